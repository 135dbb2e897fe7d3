import { StorageError } from "../../../util/errors.js";
import type { AwsCredentials, S3Options, StorageOptions } from "../../../storage/options.js";
import { cancellable } from "../../../storage/cancellation.js";
import type { Loaded, TableSource } from "./table-source.js";
import { warnOf } from "../../../util/warnings.js";

type Config = Loaded["config"];

/** How long credentials are taken to last where the catalog does not say. */
const ASSUMED_LIFE_MS = 15 * 60_000;

/** The storage options for a table: the catalog's credentials where it gave some, and else the user's own. */
export function vendedStorage(source: TableSource, first: Loaded, own: StorageOptions): StorageOptions {
  const { config, version } = first;
  const { location } = version.metadata;
  const s3 = { ...own.s3, region: own.s3?.region ?? config["s3.region"] ?? config["client.region"] };
  if (source.client.options.vendedCredentials === false) return { ...own, s3 };

  const host = /^(?:abfss?|wasbs?):\/\/[^@/]*@([^/]+)/i.exec(location)?.[1];
  const account = [host, host?.split(".")[0]].find((name) => config[`adls.sas-token.${name}`]);
  if (host && account) {
    const token = renewing(
      source,
      first,
      `adls.sas-token-expires-at-ms.${account}`,
      (it) => it[`adls.sas-token.${account}`],
    );
    return { ...own, azure: { endpoint: own.azure?.endpoint, sasToken: async () => (await token()).value } };
  }
  if (!keysIn(config)) return { ...own, s3 };
  const keys = renewing(source, first, "s3.session-token-expires-at-ms", keysIn);
  const credentials = () => keys().then(({ value, expiresAt }) => ({ ...value, expiration: new Date(expiresAt) }));
  // Only the catalog's own credentials go to an endpoint that the catalog names.
  return { ...own, s3: { ...s3, ...(own.s3?.endpoint === undefined && endpointIn(config, own.s3)), credentials } };
}

function keysIn(config: Config): AwsCredentials | undefined {
  const { "s3.access-key-id": accessKeyId, "s3.secret-access-key": secretAccessKey } = config;
  const sessionToken = config["s3.session-token"] || undefined;
  return accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
}

function endpointIn(config: Config, own: S3Options | undefined): S3Options {
  const style = config["s3.path-style-access"]?.toLowerCase();
  return {
    endpoint: config["s3.endpoint"] || undefined,
    pathStyle: own?.pathStyle ?? (style ? style === "true" : undefined),
  };
}

/** Gives the credentials of the latest load, and loads again once half their life has passed. */
function renewing<T>(source: TableSource, first: Loaded, expiryKey: string, pick: (config: Config) => T | undefined) {
  const { environment, events } = source.client;
  const expiryOf = ({ config, askedAt }: Loaded): number => Number(config[expiryKey]) || askedAt + ASSUMED_LIFE_MS;
  const isOld = (loaded: Loaded): boolean => environment.now() > (loaded.askedAt + expiryOf(loaded)) / 2;
  let held = first;
  const keepIfUsable = (loaded: Loaded | undefined): void => {
    const isSamePlace = loaded?.version.metadata.location === first.version.metadata.location;
    if (isSamePlace && pick(loaded.config) !== undefined) held = loaded;
  };
  let renewal: Promise<void> | undefined;
  return async (): Promise<{ value: T; expiresAt: number }> => {
    keepIfUsable(source.latest);
    if (isOld(held)) {
      // The storage SDK hands one renewal to all its requests, so no call's signal may stop it.
      renewal ??= cancellable(undefined, () => source.load(true))
        .then(keepIfUsable)
        .finally(() => (renewal = undefined));
      // If the catalog cannot be reached, keep using the old credentials until they expire.
      await renewal.catch((error: unknown) => {
        if (environment.now() >= expiryOf(held)) throw error;
        warnOf(events.emit, "CREDENTIALS_NOT_RENEWED", first.version.metadata.location)(error);
      });
    }
    if (environment.now() >= expiryOf(held) && expiryKey in held.config) {
      throw new StorageError("The catalog's credentials for this table's files have expired, and it gave no new ones.");
    }
    return { value: pick(held.config)!, expiresAt: expiryOf(held) };
  };
}
