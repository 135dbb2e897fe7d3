import { formatTableName, type Catalog, type Name } from "../../formats/catalog.js";
import { runtimeOf } from "../../runtime/runtime.js";
import { nameIn } from "../../sql/tokens/cursor.js";
import { warehouseOf } from "../../sql/session/open-warehouse.js";
import { joinLocation } from "../../storage/location.js";
import { resolveTable } from "../../table/locate/in-catalog.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { findTable } from "../../table/locate/locate.js";
import { requireTable } from "../../table/open.js";
import type { TableContext } from "../../table/shared/context.js";
import type { TableOptions } from "../../table/shared/options.js";
import { InputError } from "../../util/errors.js";

/** What a search found: a table, or a folder or namespace that could not be searched. */
export type Found = { readonly name: string } | { readonly name: string; readonly error: unknown };

/** The tables that a command maintains. */
export interface Targets {
  /** Whether the user named each one, so that one that is missing or a mirror is an error. */
  readonly areNamed: boolean;
  /** It need not look at a table that `isKnown`, to see that it is one. */
  search(isKnown: (name: string) => boolean): AsyncIterable<Found> | Iterable<Found>;
  open(name: string): Promise<TableContext>;
}

export function targetsOf(tables: readonly string[], folder: string | undefined, options: TableOptions): Targets {
  const warehouse = folder === undefined ? undefined : warehouseOf(folder, options);
  const open = (name: string): Promise<TableContext> => requireTable(resolveTable(name, options), options);
  if (tables.length > 0) {
    return {
      areNamed: true,
      search: () => Array.from(new Set(tables), (name) => ({ name })),
      open: async (name) => (warehouse ? requireTable(...(await warehouse.locate(nameIn(name, 0)))) : open(name)),
    };
  }
  if (folder !== undefined)
    return { areNamed: false, search: (isKnown) => inWarehouse(resolveLocation(folder), options, isKnown), open };
  if (options.catalog !== undefined) return { areNamed: false, search: () => inCatalog(options), open };
  // Maintenance deletes files, so the working folder is no default.
  throw new InputError("Name the tables to maintain, or give --warehouse or --catalog for all of them.");
}

/** Hidden folders, and the partitions of a data set that is no table, which may be thousands. */
const NOT_SEARCHED = /^\.|=/;

async function* inWarehouse(
  root: string,
  options: TableOptions,
  isKnown: (name: string) => boolean,
): AsyncGenerator<Found> {
  const store = runtimeOf(options).openStore(root, options.storage);
  async function* search(name: string, isLink: boolean): AsyncGenerator<Found> {
    try {
      if (isKnown(name) || (await findTable(name, options))) {
        yield { name };
        return;
      }
      // A link may lead to a table, but following it further could go round in a circle.
      if (isLink) return;
      const entries = await store.entries(name);
      if (name === root && entries.length === 0 && (await store.realLocation(root)) === undefined)
        throw new InputError("There is no such folder.");
      for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        if (entry.kind !== "file" && !NOT_SEARCHED.test(entry.name))
          yield* search(joinLocation(name, entry.name), entry.kind === "other");
      }
    } catch (error) {
      yield { name, error };
    }
  }
  yield* search(root, false);
}

async function* inCatalog(options: TableOptions): AsyncGenerator<Found> {
  async function* search(namespace: Name): AsyncGenerator<Found> {
    try {
      const catalog: Catalog = await runtimeOf(options).openCatalog(options.catalog!);
      const tables = namespace.length > 0 ? await catalog.listTables(namespace) : [];
      for (const name of tables.map(formatTableName).sort()) yield { name };
      // A catalog without nested namespaces may ignore the parent, and answer with those at the top.
      for (const inner of await catalog.listNamespaces(namespace))
        if (inner.length > namespace.length) yield* search(inner);
    } catch (error) {
      yield { name: formatTableName(namespace), error };
    }
  }
  yield* search([]);
}
