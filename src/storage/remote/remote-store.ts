import { rm, stat } from "node:fs/promises";
import { messageOf, StorageError, UnsupportedError, VarveError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import { Cache, type CacheSource } from "../cache/cache.js";
import type { Downloaded } from "../cache/copy.js";
import { readRange } from "../disk.js";
import type { Access, StorageOptions } from "../options.js";
import { LEASES_PER_CACHE, NotWrittenError } from "../store.js";
import type { ByteRange, CopyHint, DataStore, FileInfo, FolderEntry, Lease, PutOptions, Store } from "../store.js";
import { proveConditionalWrites, type Proofs } from "./conditional-writes.js";
import { LateHints } from "./late-hints.js";
import { Requests, type SendOptions } from "./requests.js";
import { RequestError, type Send, type Service } from "./service.js";
import type { Environment } from "../../util/environment.js";
import { asCleanup } from "../cancellation.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import type { Emit } from "../../util/events/events.js";

const PART_BYTES = 8 * 2 ** 20;
/** The most parts in one upload. This is S3's limit, which is the lowest among the services. */
const MAX_PARTS = 10_000;
/** The most clients that a store keeps, if its files have credentials of their own. */
const MAX_SERVICES = 16;

/** What the remote stores of one runtime share. */
export interface StoreServices {
  readonly environment: Environment;
  readonly emit?: Emit;
  readonly proofs: Proofs;
  /** Has the runtime's `close` wait for work that outlives its call. */
  readonly track?: (work: Promise<unknown>) => void;
}

/** A store on top of a `Service`. It adds what all of them share: request limits, retries and the cache. */
export class RemoteStore implements DataStore {
  readonly isRemote = true;
  readonly seeks: boolean;
  readonly readsOnlyByName: boolean;
  readonly listsInNoOrder: boolean;
  readonly #root: string;
  readonly #load: (access: Access) => Promise<Service>;
  readonly #accessTo: NonNullable<StorageOptions["accessTo"]>;
  readonly #requests: Requests;
  readonly #cache: Cache;
  readonly #proofs: Proofs;
  readonly #lateHints: LateHints;
  readonly #emit: Emit | undefined;
  readonly #services = new Map<Access, Promise<Service>>();

  constructor(
    root: string,
    load: (access: Access) => Promise<Service>,
    options: StorageOptions,
    { environment, emit, proofs, track, events }: StoreServices & { readonly events: RequestEvents },
    {
      seeks = false,
      readsOnlyByName = false,
      listsInNoOrder = false,
    }: Pick<Store, "seeks" | "readsOnlyByName" | "listsInNoOrder"> = {},
  ) {
    this.#proofs = proofs;
    this.#lateHints = new LateHints(environment, track);
    this.#emit = emit;
    this.#root = root;
    this.#load = load;
    const only = { root, options };
    this.#accessTo = options.accessTo ?? (() => only);
    this.#requests = new Requests(options, environment, events);
    this.#cache = new Cache(options.cache, emit);
    this.seeks = seeks;
    this.listsInNoOrder = listsInNoOrder;
    this.readsOnlyByName = readsOnlyByName;
  }

  get maxLeaseBytes(): number {
    return this.#cache.maxBytes / LEASES_PER_CACHE;
  }

  async read(location: string, range?: ByteRange, signal?: AbortSignal): Promise<Uint8Array | undefined> {
    // HTTP has no empty range.
    if (range?.length === 0) return this.stat(location).then((info) => info && new Uint8Array(0));
    const found = await this.download(location, range, signal);
    return found && Buffer.concat(found.chunks);
  }

  download(location: string, range?: ByteRange, signal?: AbortSignal): Promise<Downloaded | undefined> {
    const download = async (service: Service, signal: AbortSignal, progress: () => void) => {
      const found = await service.get(location, range, signal);
      if (!found) return undefined;
      const chunks: Uint8Array[] = [];
      try {
        for await (const chunk of found.body) {
          chunks.push(chunk);
          progress();
        }
      } catch (error) {
        throw error instanceof RequestError ? error : RequestError.of(undefined, "the download broke off");
      }
      const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
      if (range && length > range.length) throw new Error("the server ignores the Range header");
      return { chunks, length, info: found.info };
    };
    return this.#send("read", location, download, { signal, expectedBytes: range?.length });
  }

  describesDownloads(location: string): Promise<boolean> {
    return this.#using("read", location, (service) => Promise.resolve(service.describesDownloads ?? false));
  }

  stat(location: string): Promise<FileInfo | undefined> {
    return this.#send("read", location, (service, signal) => service.stat(location, signal));
  }

  async list(folder: string, { startAfter = "" } = {}): Promise<string[]> {
    return [...(await this.listAfter(folder, startAfter)).keys()];
  }

  async listAfter(folder: string, startAfter: string): Promise<Map<string, FileInfo>> {
    const entries = await this.entries(folder, startAfter || undefined);
    const files = entries.filter(({ name, kind }) => kind === "file" && name > startAfter);
    return new Map(files.sort((a, b) => (a.name < b.name ? -1 : 1)).map(({ name, info }) => [name, info!]));
  }

  async entries(folder: string, startAfter?: string): Promise<FolderEntry[]> {
    const pages: (readonly FolderEntry[])[] = [];
    let token: string | undefined;
    do {
      const page = await this.#send("list", folder, (service, signal) =>
        service.list(folder, { startAfter, token }, signal),
      );
      if (token !== undefined && page.token === token)
        throw new StorageError(`Cannot list ${folder}: the server gives the same page again and again.`);
      pages.push(page.entries);
      token = page.token;
    } while (token !== undefined);
    return pages.flat();
  }

  async put(location: string, bytes: Uint8Array, { onTag, ifThrottled }: PutOptions = {}): Promise<void> {
    const unlessThrottled = (error: unknown): false => {
      if (ifThrottled && error instanceof RequestError && error.isThrottled) return false;
      throw error;
    };
    const write = async (content: Uint8Array): Promise<boolean> => {
      const request = (service: Service, signal: AbortSignal) =>
        service.put(location, content, signal).catch(unlessThrottled);
      const tag = await this.#send("write", location, request, { bytes: content.length });
      if (tag && content === bytes) onTag?.(tag);
      return tag !== false;
    };
    await (ifThrottled ? this.#lateHints.put(location, bytes, ifThrottled, write) : write(bytes));
  }

  create(location: string, bytes: Uint8Array): Promise<boolean> {
    return this.#using("create", location, async (service) => {
      await proveConditionalWrites(
        service,
        location,
        (request) => this.#requests.send(request),
        this.#proofs,
        this.#emit,
      );
      return this.#requests.send((signal) => service.create(location, bytes, signal), { bytes: bytes.length });
    });
  }

  async delete(location: string): Promise<boolean> {
    // Evict the cached copy too, so that deleted rows do not remain on the local disk.
    await this.#cache.forget(location);
    return asCleanup(() => this.#send("delete", location, (service, signal) => service.delete(location, signal)));
  }

  realLocation(location: string): Promise<string> {
    return this.#using("read", location, () => Promise.resolve(location));
  }

  deleteFolder(folder: string, unchangedSince = Infinity): Promise<boolean> {
    return this.#send(
      "delete",
      folder,
      async (service, signal) => (await service.deleteFolder?.(folder, unchangedSince, signal)) ?? false,
    );
  }

  acquireLocal(locations: readonly string[], hints?: readonly CopyHint[]): Promise<Lease> {
    return this.#cache.acquireLocal(this satisfies CacheSource, locations, hints);
  }

  reserveLocal(bytes: number): Promise<() => void> {
    return this.#cache.reserve(bytes);
  }

  stagingFolder(): Promise<string> {
    return this.#cache.workFolder();
  }

  async moveIn(moves: readonly { readonly from: string; readonly to: string }[]): Promise<void> {
    await settleAll(moves.map(({ from, to }) => this.#upload(from, to)));
  }

  #upload(path: string, location: string): Promise<void> {
    return this.#using("write", location, async (service) => {
      const { size } = await stat(path);
      const length = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
      const read = (index: number) => readRange(path, { offset: index * length, length });
      const send: Send = (request) => this.#requests.send(request, { bytes: Math.min(size, length) });
      if (size > length) await service.upload(location, { size, count: Math.ceil(size / length), read }, send);
      else await send(async (signal) => service.put(location, await read(0), signal));
      await rm(path);
    });
  }

  #send<T>(
    verb: string,
    location: string,
    request: (service: Service, signal: AbortSignal, progress: () => void) => Promise<T>,
    options?: SendOptions,
  ): Promise<T> {
    return this.#using(
      verb,
      location,
      (service) => this.#requests.send((signal, progress) => request(service, signal, progress), options),
      options?.signal,
    );
  }

  #serviceFor(access: Access): Promise<Service> {
    const service = this.#services.get(access) ?? this.#load(access);
    this.#services.set(access, service);
    if (this.#services.size > MAX_SERVICES) this.#services.delete(this.#services.keys().next().value!);
    return service;
  }

  async #using<T>(
    verb: string,
    location: string,
    work: (service: Service) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const service = await this.#serviceFor(this.#accessTo(location, verb === "delete"));
    if (!service.serves(location)) {
      throw new UnsupportedError(
        `Cannot ${verb} ${location}: a table at ${this.#root} can have only files in the same kind of storage and account, or on the same web server.`,
      );
    }
    try {
      return await work(service);
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof VarveError) throw error;
      const Failure =
        verb === "create" && error instanceof RequestError && error.notApplied ? NotWrittenError : StorageError;
      throw new Failure(`Cannot ${verb} ${location}: ${messageOf(error)}`);
    }
  }
}
