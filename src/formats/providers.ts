import type { Environment } from "../util/environment.js";
import { InputError } from "../util/errors.js";
import { isDatabaseUri } from "../storage/database/address.js";
import type { Databases } from "../storage/database/databases.js";
import type { Type } from "../model/types/types.js";
import type { CatalogOptions } from "./catalog-options.js";
import { deltaProvider } from "./delta/provider.js";
import type { FormatName } from "./format.js";
import { icebergProvider } from "./iceberg/provider.js";
import type { FormatProvider } from "./provider.js";
import type { Catalog } from "./catalog.js";
import type { Emit } from "../util/events/events.js";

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

type CatalogClass = new (
  options: CatalogOptions,
  environment: Environment,
  emit: Emit,
  databases: Databases,
) => Catalog;

/** Each type of catalog is loaded on first use. */
const CATALOGS: Readonly<Record<NonNullable<CatalogOptions["type"]>, () => Promise<CatalogClass>>> = {
  rest: async () => (await import("./iceberg/rest/rest-catalog.js")).RestCatalog,
  sql: async () => (await import("./iceberg/sql/sql-catalog.js")).SqlCatalog,
  unity: async () => (await import("./delta/unity/unity-catalog.js")).UnityCatalog,
};

/** Makes the client of the catalog that the options describe. Nothing is sent yet. */
export async function newCatalog(
  options: CatalogOptions,
  environment: Environment,
  emit: Emit,
  databases: Databases,
): Promise<Catalog> {
  // The client checks the other options, and that they are an object at all.
  const type = (options as CatalogOptions | null)?.type ?? "rest";
  if (!Object.hasOwn(CATALOGS, type)) {
    throw new InputError(`The option catalog.type is wrong: it must be one of ${Object.keys(CATALOGS).join(", ")}.`);
  }
  if (type === "rest" && isDatabaseUri(String(options?.uri))) {
    throw new InputError('The option catalog.uri is the address of a database, so the catalog needs type: "sql".');
  }
  return new (await CATALOGS[type]())(options, environment, emit, databases);
}

/** The type that a new table takes for a source's column, where the format lacks its own. Values must still fit exactly. */
export function nearestType(format: FormatName, type: Type): Type {
  const kind = PROVIDERS[format].substituteTypes[type.kind];
  return kind ? { kind } : type;
}
