import { DuckDBEngine } from "../engine/duckdb/engine.js";
import type { FormatContext } from "../formats/format.js";
import { ScratchSpace } from "../storage/scratch.js";
import type { DataStore } from "../storage/store.js";
import { systemEnvironment } from "../storage/system-environment.js";
import type { Environment } from "../util/environment.js";
import type { Emit, RuntimeEvent } from "../util/events.js";
import { parquetQueries } from "./parquet-queries.js";
import type { CatalogOptions } from "../formats/catalog-options.js";
import type { Catalog } from "../formats/catalog.js";
import { newCatalog } from "../formats/providers.js";
import { openStore } from "../storage/open-store.js";
import type { StorageOptions } from "../storage/options.js";
import type { Proofs } from "../storage/remote/conditional-writes.js";

export interface RuntimeOptions {
  /** By default the system's clock and randomness. */
  readonly environment?: Environment;
  /** Is given each event. What it throws is ignored. */
  readonly onEvent?: (event: RuntimeEvent) => void;
}

/** Owns all that tables share and that outlives a call. Making one costs nothing: each part starts on first use. */
export class Runtime {
  readonly environment: Environment;
  readonly scratch = new ScratchSpace();
  readonly engine = new DuckDBEngine(this.scratch);
  readonly #proofs: Proofs = new Map();
  readonly #catalogs = new WeakMap<CatalogOptions, Catalog>();
  readonly #onEvent: RuntimeOptions["onEvent"];

  constructor({ environment = systemEnvironment, onEvent }: RuntimeOptions = {}) {
    this.environment = environment;
    this.#onEvent = onEvent;
  }

  readonly emit: Emit = (event) => {
    try {
      this.#onEvent?.(event);
    } catch {
      // An event may follow a commit that has landed, and a listener's fault must not make that commit look failed.
    }
  };

  openStore(root: string, options: StorageOptions = {}): DataStore {
    return openStore(root, options, { environment: this.environment, proofs: this.#proofs });
  }

  /** Tables that are opened with one options object share the catalog's configuration and its token. */
  async openCatalog(options: CatalogOptions): Promise<Catalog> {
    if (!this.#catalogs.has(options)) {
      const catalog = await newCatalog(options, this.environment);
      // Another call may have made one while the module was loading.
      if (!this.#catalogs.has(options)) this.#catalogs.set(options, catalog);
    }
    return this.#catalogs.get(options)!;
  }

  /** What a format is given of this runtime, for a table in this store. */
  formatContext(store: DataStore): FormatContext & { readonly store: DataStore } {
    const { environment, emit, engine } = this;
    return { store, environment, emit, parquetQueries: parquetQueries(engine, store) };
  }

  /** Stops the engine and removes the scratch folder. It does not wait for work that is still running. */
  async close(): Promise<void> {
    await this.engine.close();
    this.scratch.close();
  }
}

/** Serves every table and lake that is given no other. It lasts as long as the process. */
export const defaultRuntime = new Runtime();

/** The key of the option that carries a runtime. It is a symbol so that no list of options in a message shows it. */
export const RUNTIME = Symbol("runtime");

export function runtimeOf(options: { readonly [RUNTIME]?: Runtime }): Runtime {
  return options[RUNTIME] ?? defaultRuntime;
}
