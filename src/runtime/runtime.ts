import { resolve } from "node:path";
import { DuckDBEngine, type Limits } from "../engine/duckdb/engine.js";
import { QueryQueue } from "../engine/duckdb/query-queue.js";
import type { FormatContext } from "../formats/format.js";
import { Databases } from "../storage/database/databases.js";
import { ScratchSpace } from "../storage/scratch.js";
import type { DataStore } from "../storage/store.js";
import { systemEnvironment } from "../storage/system-environment.js";
import type { Environment } from "../util/environment.js";
import type { Emit } from "../util/events/events.js";
import { parquetQueries } from "./parquet-queries.js";
import type { CatalogOptions } from "../formats/catalog-options.js";
import type { Catalog } from "../formats/catalog.js";
import { newCatalog } from "../formats/providers.js";
import type { SourceHost } from "../engine/sources/source.js";
import { openStore } from "../storage/open-store.js";
import type { StorageOptions } from "../storage/options.js";
import type { Proofs } from "../storage/remote/conditional-writes.js";
import type { KnownBuckets } from "../storage/s3/buckets.js";
import { InputError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { isText } from "../util/setting-checks.js";
import { WriteGates } from "../transaction/write-gate.js";
import { Lifetime } from "./lifetime.js";
import { limitsOf, readCount } from "./limits.js";
import type { Runtime as PublicRuntime, RuntimeOptions } from "./options.js";
import { emitterOf } from "./emitter.js";

interface InternalOptions extends RuntimeOptions {
  /** By default the system's clock and randomness. */
  readonly environment?: Environment;
}

/** Owns all that tables share and that outlives a call. Making one costs nothing: each part starts on first use. */
export class Runtime implements PublicRuntime {
  readonly environment: Environment;
  readonly emit: Emit;
  readonly scratch: ScratchSpace;
  readonly engine: DuckDBEngine;
  readonly lifetime = new Lifetime();
  readonly gates: WriteGates;
  readonly #parts = new Map<unknown, unknown>();
  readonly #proofs: Proofs = new Map();
  readonly #buckets: KnownBuckets = new Map();
  readonly #catalogs = new WeakMap<CatalogOptions, Catalog>();
  readonly #databases: Databases;
  readonly #options: RuntimeOptions;
  readonly #queries: QueryQueue;
  #limits: Limits | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: InternalOptions = {}) {
    const { environment = systemEnvironment, onEvent, tempFolder, maxConcurrentQueries } = options;
    this.environment = environment;
    this.emit = emitterOf(onEvent);
    this.gates = new WriteGates(environment);
    this.scratch = new ScratchSpace(tempFolder, this.emit);
    this.#databases = new Databases(environment);
    this.#options = { ...options, allowedPaths: options.allowedPaths?.map((path) => resolve(path)) };
    this.#queries = new QueryQueue(this.emit, environment, readCount(maxConcurrentQueries, "maxConcurrentQueries"));
    this.engine = new DuckDBEngine(this.scratch, this.#queries, () => this.limits(), this.emit);
  }

  /**
   * Throws if a limit is invalid. Limits are read on first use, so that a bad variable does not fail the import of
   * Varve.
   */
  limits(): Limits {
    return (this.#limits ??= { ...limitsOf(this.#options), allowedPaths: this.#options.allowedPaths });
  }

  /** This runtime's one instance of a class from a higher layer, which is made on first use. */
  part<T>(kind: new (runtime: Runtime) => T): T {
    if (!this.#parts.has(kind)) this.#parts.set(kind, new kind(this));
    return this.#parts.get(kind) as T;
  }

  /**
   * What a source of rows needs in order to be read. Its remote files are reached with `storage`, unless the source has
   * options of its own.
   */
  sourceHost(storage: StorageOptions | undefined): SourceHost {
    return { engine: this.engine, openStore: (location, own = storage) => this.openStore(location, own) };
  }

  openStore(root: string, options: StorageOptions = {}): DataStore {
    return openStore(root, options, {
      environment: this.environment,
      emit: this.emit,
      proofs: this.#proofs,
      buckets: this.#buckets,
      track: (work) => this.lifetime.track(work),
    });
  }

  /** Tables that are opened with one options object share the catalog's configuration and its token. */
  async openCatalog(options: CatalogOptions): Promise<Catalog> {
    if (!this.#catalogs.has(options)) {
      const catalog = await newCatalog(options, this.environment, this.emit, this.#databases);
      // Another call may have made one while the module was loading.
      if (!this.#catalogs.has(options)) this.#catalogs.set(options, catalog);
    }
    return this.#catalogs.get(options)!;
  }

  /** The parts of this runtime that a format may use, for a table in this store. */
  formatContext(store: DataStore): FormatContext & { readonly store: DataStore } {
    const { environment, emit, engine } = this;
    return { store, environment, emit, parquetQueries: parquetQueries(engine, store) };
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    // Short work goes on for now, because the last commits of writers may need the engine.
    await Promise.all([this.#queries.stop("long"), this.lifetime.end()]);
    await Promise.all([this.engine.close(), this.#databases.close()]);
    this.scratch.close();
  }
}

/** Serves every table and lake that is given no other. It lasts as long as the process. */
export const defaultRuntime = new Runtime();

/** Makes a runtime with its own limits, to pass as the `runtime` option. It starts nothing until it is used. */
export function createRuntime(options: RuntimeOptions = {}): PublicRuntime {
  const keys = ["memoryLimit", "threads", "maxConcurrentQueries", "tempFolder", "allowedPaths", "onEvent"];
  checkKeys(options, keys, "createRuntime");
  const { tempFolder, allowedPaths = [], onEvent } = options;
  const isPath = (path: unknown): boolean => isText(path) && !path.includes("\0");
  if (tempFolder !== undefined && !isPath(tempFolder)) throw new InputError("tempFolder must be a path.");
  if (!Array.isArray(allowedPaths) || !allowedPaths.every(isPath))
    throw new InputError("allowedPaths must be an array of paths.");
  if (onEvent !== undefined && typeof onEvent !== "function") throw new InputError("onEvent must be a function.");
  const runtime = new Runtime(options);
  runtime.limits();
  return runtime;
}

/** The runtime that a call should use. It throws if that cannot take new work. */
export function runtimeOf({ runtime = defaultRuntime }: { readonly runtime?: PublicRuntime }): Runtime {
  if (!(runtime instanceof Runtime)) throw new InputError("runtime must be what createRuntime returned.");
  runtime.lifetime.checkOpen();
  runtime.limits();
  return runtime;
}
