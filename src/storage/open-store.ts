import { UnsupportedError } from "../util/errors.js";
import { LocalStore } from "./local-store.js";
import { schemeOf } from "./location.js";
import type { Access, StorageOptions } from "./options.js";
import { RemoteStore, type StoreServices } from "./remote/remote-store.js";
import type { Service } from "./remote/service.js";
import { isInDirectoryBucket, type KnownBuckets } from "./s3/buckets.js";
import type { DataStore, Store } from "./store.js";
import { RequestEvents } from "../util/events/request-events.js";
import type { Service as ServiceName } from "../util/events/events.js";

interface Kind extends Pick<Store, "seeks" | "readsOnlyByName"> {
  readonly name: ServiceName;
  readonly schemes: readonly string[];
  /** Imports the SDK, which a program with only local tables never loads. */
  readonly load: (
    root: string,
    options: StorageOptions,
    events: RequestEvents,
    buckets: KnownBuckets,
  ) => Promise<Service>;
}

const KINDS: readonly Kind[] = [
  {
    name: "s3",
    schemes: ["s3", "s3a"],
    seeks: true,
    load: async (_, { s3 = {} }, events, buckets) => (await import("./s3/service.js")).s3Service(s3, events, buckets),
  },
  {
    name: "azure",
    schemes: ["abfss", "abfs", "az"],
    load: async (root, { azure = {} }, events) =>
      (await import("./azure/service.js")).azureService(root, azure, events),
  },
  {
    name: "gcs",
    schemes: ["gs"],
    seeks: true,
    load: async (root, { gcs = {} }, events) => (await import("./gcs/service.js")).gcsService(root, gcs, events),
  },
  {
    name: "https",
    schemes: ["https"],
    readsOnlyByName: true,
    load: async (root, { https = {} }, events) =>
      (await import("./https/service.js")).httpsService(root, https, events),
  },
  {
    name: "hdfs",
    schemes: ["hdfs", "webhdfs", "swebhdfs"],
    seeks: true,
    load: async (root, { hdfs = {} }, events) => (await import("./hdfs/service.js")).hdfsService(root, hdfs, events),
  },
];

const kindOf = (scheme: string | undefined): Kind | undefined => KINDS.find((it) => it.schemes.includes(scheme ?? ""));

/** Whether one store can reach both locations. */
export function isSameKind(a: string, b: string): boolean {
  return kindOf(schemeOf(a)) === kindOf(schemeOf(b));
}

/**
 * Opens the store for a table or warehouse. The store accesses only the same kind of storage as `root`, whatever
 * locations the table's metadata names.
 */
export function openStore(
  root: string,
  options: StorageOptions,
  services: StoreServices & { readonly buckets: KnownBuckets },
): DataStore {
  const scheme = schemeOf(root);
  if (scheme === undefined) return new LocalStore(services.emit);
  const kind = kindOf(scheme);
  if (kind) {
    const events = new RequestEvents(kind.name, services.environment, services.emit);
    const load = (access: Access): Promise<Service> => kind.load(access.root, access.options, events, services.buckets);
    const abilities = isInDirectoryBucket(root) ? { listsInNoOrder: true } : kind;
    return new RemoteStore(root, load, options, { ...services, events }, abilities);
  }
  const known = KINDS.flatMap(({ schemes }) => schemes.map((name) => `${name}:`));
  throw new UnsupportedError(`${scheme}: locations are not supported. Use a local path or ${known.join(", ")}.`);
}
