import type { Environment } from "../util/environment.js";
import type { PLAIN_KINDS, Type } from "../model/types/types.js";
import type { Checker } from "./check.js";
import type { CatalogOptions } from "./catalog-options.js";
import type { FormatName, FormatProvider } from "./format.js";
import type { MirrorFormat } from "./mirror.js";
import type { Catalog } from "./catalog.js";

/** Each format is loaded on first use. A folder that holds both is opened as the first. */
export const PROVIDERS: Readonly<Record<FormatName, () => Promise<FormatProvider>>> = {
  delta: async () => (await import("./delta/provider.js")).deltaProvider,
  iceberg: async () => (await import("./iceberg/provider.js")).icebergProvider,
};

const catalogs = new WeakMap<CatalogOptions, Catalog>();

/** Tables that are opened with one options object share its configuration and its token. Nothing is sent yet. */
export async function openCatalog(options: CatalogOptions, environment: Environment): Promise<Catalog> {
  const { RestCatalog } = await import("./iceberg/rest/rest-catalog.js");
  const catalog = catalogs.get(options) ?? new RestCatalog(options, environment);
  catalogs.set(options, catalog);
  return catalog;
}

const SHARED = { void: "string", timestamp_ns: "timestamp", timestamptz_ns: "timestamptz" } as const;

const STAND_INS: Readonly<Record<FormatName, Partial<Record<Type["kind"], (typeof PLAIN_KINDS)[number]>>>> = {
  delta: { ...SHARED, uuid: "string", fixed: "binary" },
  iceberg: { ...SHARED, byte: "int", short: "int" },
};

/** The type that a new table takes for a source's column, where the format lacks its own. Values must still fit exactly. */
export function nearestType(format: FormatName, type: Type): Type {
  const kind = STAND_INS[format][type.kind];
  return kind ? { kind } : type;
}

export const CHECKERS: Readonly<Record<FormatName, () => Promise<Checker>>> = {
  delta: async () => ({
    ...(await import("./delta/maintenance/check.js")),
    ...(await import("./delta/maintenance/last-configuration.js")),
    ...(await import("./delta/maintenance/retention-status.js")),
  }),
  iceberg: async () => ({
    ...(await import("./iceberg/maintenance/check.js")),
    ...(await import("./iceberg/maintenance/retention-status.js")),
  }),
};

export const MIRROR_FORMATS: Readonly<Record<FormatName, () => Promise<MirrorFormat>>> = {
  delta: async () => (await import("./delta/mirror.js")).deltaMirror,
  iceberg: async () => (await import("./iceberg/mirror.js")).icebergMirror,
};
