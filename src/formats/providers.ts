import type { Environment } from "../util/environment.js";
import type { Type } from "../model/types/types.js";
import type { CatalogOptions } from "./catalog-options.js";
import { deltaProvider } from "./delta/provider.js";
import type { FormatName } from "./format.js";
import { icebergProvider } from "./iceberg/provider.js";
import type { FormatProvider } from "./provider.js";
import type { Catalog } from "./catalog.js";
import type { Emit } from "../util/events.js";

/** A folder that holds tables of both formats is opened as the first. */
export const PROVIDERS: Readonly<Record<FormatName, FormatProvider>> = {
  delta: deltaProvider,
  iceberg: icebergProvider,
};

/** The format of a new table outside a catalog, unless its options name one. */
export const DEFAULT_FORMAT: FormatName = "delta";

/** The format of a table's mirror, or of a mirror's owner. */
export function otherFormat(format: FormatName): FormatName {
  return format === "delta" ? "iceberg" : "delta";
}

/** Makes the client of the catalog that the options describe. Nothing is sent yet. */
export async function newCatalog(options: CatalogOptions, environment: Environment, emit: Emit): Promise<Catalog> {
  const { RestCatalog } = await import("./iceberg/rest/rest-catalog.js");
  return new RestCatalog(options, environment, emit);
}

/** The type that a new table takes for a source's column, where the format lacks its own. Values must still fit exactly. */
export function nearestType(format: FormatName, type: Type): Type {
  const kind = PROVIDERS[format].substituteTypes[type.kind];
  return kind ? { kind } : type;
}
