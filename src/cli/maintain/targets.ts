import { nameIn } from "../../sql/tokens/cursor.js";
import { warehouseOf } from "../../sql/session/open-warehouse.js";
import { resolveTable } from "../../table/locate/in-catalog.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { inCatalog, inWarehouse, type Found } from "../../table/locate/search.js";
import { requireTable } from "../../table/open.js";
import type { TableContext } from "../../table/shared/context.js";
import type { TableOptions } from "../../table/shared/options.js";
import { InputError } from "../../util/errors.js";

/** The tables that a command maintains. */
export interface Targets {
  /** Whether the user named each one, so that one that is missing or a mirror is an error. */
  readonly areNamed: boolean;
  /** Finds the tables. A name for which `isKnown` is true is taken to be a table, without checking again. */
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
