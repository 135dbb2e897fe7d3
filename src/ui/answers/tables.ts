// The tables that the command was started for. The page can name no other.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, isAbsolute, join, sep } from "node:path";
import { createRuntime, InputError, listTables, openTable } from "../../index.js";
import type { ListedTable, Runtime, Snapshot, Table, TableOptions } from "../../index.js";

/** One table, or else all those of the warehouse or of the options' catalog. */
export interface Scope {
  readonly table: string | undefined;
  readonly warehouse: string | undefined;
  readonly options: TableOptions;
  readonly memoryLimit: string | undefined;
  /** The arguments that name a table on the command line, quoted for a shell. */
  readonly argumentsFor: (target: string) => string;
}

/** One request from the page, with access to the table that it is about. */
export interface PageRequest {
  readonly scope: Scope;
  readonly signal: AbortSignal;
  /** A parameter. One that is empty counts as absent. */
  readonly get: (name: string) => string | undefined;
  list(): Promise<readonly ListedTable[]>;
  /** What `openTable` takes for the table that the question is about. */
  target(): Promise<string>;
  table(): Promise<Table>;
  /** The same table, in an engine that can open no files but those of these versions. Rows are read only through it. */
  sandboxed(versions: readonly Snapshot[]): Promise<Table>;
}

interface Sandbox {
  readonly table: Table;
  readonly runtime: Runtime;
  readonly cache: string;
}

/** A handle keeps a table's list of files in memory, and an engine has threads and memory of its own. */
const [MAX_HANDLES, MAX_ENGINES] = [16, 3];

export class Tables {
  readonly #scope: Scope;
  #listed: readonly ListedTable[] = [];
  readonly #handles = new Map<string, Promise<Table>>();
  readonly #engines = new Map<string, Promise<Sandbox>>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** A damaged table is no reason not to start: the page shows what is wrong with it. */
  async checkScope(signal: AbortSignal): Promise<void> {
    await this.#list(signal);
    if (this.#scope.table === undefined) return;
    await this.#open(this.#scope.table).catch((error: unknown) => {
      if (error instanceof InputError) throw error;
    });
  }

  async answer<T>(
    answerer: (request: PageRequest) => Promise<T>,
    parameters: URLSearchParams,
    signal: AbortSignal,
  ): Promise<T> {
    try {
      return await answerer(this.#requestOf(parameters, signal));
    } catch (error) {
      // If the request names only a table, the error means that the table was dropped. Forget its handle, since a table
      // that is created in its place needs a new one.
      const listed = this.#listed.find(({ name }) => name === parameters.get("table"));
      if (listed && error instanceof InputError && parameters.size === 1)
        this.#handles.delete(listed.location ?? listed.name);
      throw error;
    }
  }

  #requestOf(parameters: URLSearchParams, signal: AbortSignal): PageRequest {
    const target = (): Promise<string> => this.#targetOf(parameters.get("table"), signal);
    return {
      scope: this.#scope,
      signal,
      get: (name) => parameters.get(name)?.trim() || undefined,
      list: () => this.#list(signal),
      target,
      table: async () => this.#open(await target()),
      sandboxed: async (versions) => this.#sandbox(await target(), versions, signal),
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#engines.values()].map(release));
    await this.#scope.options.runtime?.close();
  }

  async #list(signal: AbortSignal): Promise<readonly ListedTable[]> {
    const { table, warehouse, options } = this.#scope;
    const { catalog, storage, runtime } = options;
    return (this.#listed =
      table === undefined
        ? await listTables({ warehouse, catalog, storage, runtime, signal })
        : [{ name: catalog ? table : basename(table) || table, location: table }]);
  }

  async #targetOf(name: string | null, signal: AbortSignal): Promise<string> {
    const isIt = (listed: ListedTable): boolean => listed.name === name;
    const found = this.#listed.find(isIt) ?? (await this.#list(signal)).find(isIt);
    if (!found) throw new InputError("There is no table of this name here.", { code: "TABLE_NOT_FOUND" });
    return found.location ?? found.name;
  }

  #open(target: string): Promise<Table> {
    return cached(this.#handles, target, MAX_HANDLES, () => openTable(target, this.#scope.options));
  }

  async #sandbox(target: string, versions: readonly Snapshot[], signal: AbortSignal): Promise<Table> {
    const { location, format } = await this.#open(target);
    // A clone, or a table to which files were added, has some outside its folder.
    const own = new Set([location]);
    for (const version of isAbsolute(location) ? versions : [])
      for (const file of await version.files({ signal }))
        if (!file.location.startsWith(location + sep)) own.add(file.location);
    const paths = [...own].filter((path) => isAbsolute(path));
    const start = async (): Promise<Sandbox> => {
      // The usual cache has the files of other remote tables too.
      const cache = await mkdtemp(join(tmpdir(), "varve-ui-"));
      const { options, memoryLimit } = this.#scope;
      // With one thread, rows come in the same order each time, so one page goes on where the last ended.
      const runtime = createRuntime({ allowedPaths: [cache, ...paths], memoryLimit, threads: 1 });
      const storage = { ...options.storage, cache: { folder: cache } };
      try {
        return { table: await openTable(target, { ...options, runtime, storage }), runtime, cache };
      } catch (error) {
        await release({ runtime, cache });
        throw error;
      }
    };
    const key = JSON.stringify([target, format, location, paths]);
    return (await cached(this.#engines, key, MAX_ENGINES, start, (oldest) => void release(oldest))).table;
  }
}

async function release(started: Promise<Sandbox> | Omit<Sandbox, "table">): Promise<void> {
  const sandboxed = await Promise.resolve(started).catch(() => undefined);
  await sandboxed?.runtime.close();
  if (sandboxed) await rm(sandboxed.cache, { recursive: true, force: true });
}

/** Looks a key up in a least-recently-used cache, and makes its value if it is missing. Failures are not cached. */
function cached<T>(
  values: Map<string, Promise<T>>,
  key: string,
  most: number,
  make: () => Promise<T>,
  onDropped?: (value: Promise<T>) => void,
): Promise<T> {
  const value = values.get(key) ?? make();
  values.delete(key);
  values.set(key, value);
  value.catch(() => values.get(key) === value && values.delete(key));
  for (const [oldest, dropped] of [...values].slice(0, -most)) {
    values.delete(oldest);
    onDropped?.(dropped);
  }
  return value;
}
