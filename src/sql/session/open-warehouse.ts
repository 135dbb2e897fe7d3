import { InputError } from "../../util/errors.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import type { TableOptions } from "../../table/shared/options.js";
import { CatalogWarehouse } from "./catalog-warehouse.js";
import { FolderWarehouse } from "./folder-warehouse.js";
import type { Warehouse } from "./warehouse.js";

/** Where a connection finds tables by name: the options' catalog, or else a folder. */
export function warehouseOf(folder: string | URL | undefined, options: TableOptions): Warehouse {
  if (options.catalog === undefined) return new FolderWarehouse(resolveLocation(folder ?? "."), options);
  if (folder === undefined) return new CatalogWarehouse(options);
  throw new InputError(
    "Give a warehouse folder or a catalog, not both. A catalog's own warehouse is one of its options.",
  );
}
