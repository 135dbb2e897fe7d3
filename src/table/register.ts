import { MIRROR_FOLDER } from "../formats/mirror.js";
import { PROVIDERS } from "../formats/providers.js";
import { nameOf } from "../storage/location.js";
import { resolveLocation } from "../storage/resolve-location.js";
import { InputError, UnsupportedError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { catalogOf, resolveTable, storesOf } from "./locate/in-catalog.js";
import { TABLE_KEYS } from "./locate/locate.js";
import { openContext, requireTable } from "./open.js";
import type { CatalogOptions } from "../formats/catalog-options.js";
import { runCall } from "./shared/context.js";
import type { SignalOptions, TableOptions } from "./shared/options.js";
import type { Table } from "./table.js";

/** The catalog to register a table in, and the options of its handle. */
export interface RegisterTableOptions extends TableOptions, SignalOptions {
  readonly catalog: CatalogOptions;
}

/**
 * Gives an existing Iceberg table a name in a catalog, and opens it by that name. `location` is its folder or its current
 * metadata file. Nothing is copied. From then on, every writer must go through the catalog.
 *
 * A Delta table, a mirror, and a table that was moved or copied cannot be registered.
 */
export async function registerTable(
  name: string,
  location: string | URL,
  options: RegisterTableOptions,
): Promise<Table> {
  if ((options as TableOptions | undefined)?.catalog === undefined)
    throw new InputError("Registering a table needs a catalog.");
  return runCall(resolveTable(name, options), options, async () => {
    checkKeys(options, ["signal", ...TABLE_KEYS], "registerTable");
    const [catalog, parts] = await catalogOf(name, options);
    const provider = PROVIDERS[catalog.format];
    if (!catalog.register || !provider.metadataFileOf)
      throw new UnsupportedError("This catalog cannot register a table.");
    const place = resolveLocation(location);
    const { format } = await requireTable(place, { ...options, catalog: undefined });
    if (nameOf(format.root) === MIRROR_FOLDER)
      throw new InputError("A mirror is read-only, so a catalog cannot take it over.");
    if (format.name !== catalog.format) {
      throw new InputError(`This catalog holds only ${catalog.format} tables, and ${place} is a ${format.name} table.`);
    }
    const file = await provider.metadataFileOf(await format.load(), place);
    const stores = storesOf(options);
    // A table that could not be opened by its name afterwards is refused now.
    stores(format.root);
    await catalog.register(parts, file, stores);
    return openContext(await requireTable(name, options));
  });
}
