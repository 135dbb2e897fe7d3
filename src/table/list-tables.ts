import { CancelledError } from "../storage/cancellation.js";
import { resolveLocation } from "../storage/resolve-location.js";
import { InputError, VarveError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { checkTableOptions } from "./locate/locate.js";
import { inCatalog, inWarehouse } from "./locate/search.js";
import { runCall } from "./shared/context.js";
import type { SignalOptions, TableOptions } from "./shared/options.js";

/** Where to look for tables. Give either `warehouse` or `catalog`. */
export interface ListTablesOptions extends Pick<TableOptions, "catalog" | "storage" | "runtime">, SignalOptions {
  /** A folder or URL that holds tables, at any depth. */
  readonly warehouse?: string | URL;
}

/** A table, or a folder or namespace that could not be searched. */
export interface ListedTable {
  /** In a catalog, the table's name, which `openTable` takes. In a warehouse, its path relative to the warehouse. */
  readonly name: string;
  /** The table's location, which `openTable` takes. Present only in a warehouse. */
  readonly location?: string;
  /** Present if this entry is a folder or namespace that could not be searched. It says why. */
  readonly error?: VarveError;
}

/**
 * Lists the tables of a warehouse or a catalog. A folder or namespace that cannot be searched is listed with an
 * `error`. The call itself fails only if the warehouse or catalog cannot be searched at all.
 */
export function listTables(options: ListTablesOptions): Promise<ListedTable[]> {
  return runCall(undefined, options, async () => {
    checkKeys(options, ["warehouse", "catalog", "storage", "runtime", "signal"], "listTables");
    const { warehouse, catalog, storage, runtime } = options;
    if ((warehouse === undefined) === (catalog === undefined))
      throw new InputError("Give one of warehouse and catalog.");
    const reach = { catalog, storage, runtime };
    checkTableOptions(reach);
    const root = warehouse === undefined ? "" : resolveLocation(warehouse);
    const listed: ListedTable[] = [];
    for await (const found of root ? inWarehouse(root, reach) : inCatalog(reach)) {
      const name = root ? found.name.slice(root.length).replace(/^\//, "") || "." : found.name;
      const error = "error" in found ? found.error : undefined;
      const isFatal = !(error instanceof VarveError) || error instanceof CancelledError || found.name === root;
      if (error !== undefined && isFatal) throw error as Error;
      listed.push({ name, ...(root && { location: found.name }), ...(error instanceof VarveError && { error }) });
    }
    return listed;
  });
}
