import type { TableConfiguration } from "../../../model/table/configuration.js";
import { dottedName, fieldsById } from "../../../model/types/schema.js";
import { isPrimitiveField, type PrimitiveType } from "../../../model/types/types.js";
import { badProperty, integer } from "./properties.js";

const PREFIX = "write.metadata.metrics";

/** What manifests record of a column, beyond its counts. */
export interface MetricsMode {
  readonly type: PrimitiveType;
  /** The longest bound, in characters or bytes. Zero means no bounds. */
  readonly length: number;
}

const cache = new WeakMap<TableConfiguration, ReadonlyMap<number, MetricsMode>>();

/** By field id. A column that is to have no statistics is left out. */
export function metricsModes(configuration: TableConfiguration): ReadonlyMap<number, MetricsMode> {
  const cached = cache.get(configuration);
  if (cached) return cached;
  const { schema, properties } = configuration;
  const inferred = integer(properties, `${PREFIX}.max-inferred-column-defaults`, 0) ?? 100;
  const modes = new Map<number, MetricsMode>();
  let position = 0;
  for (const { field, path, repeated } of fieldsById(schema).values()) {
    if (repeated || !isPrimitiveField(field)) continue;
    const own = `${PREFIX}.column.${dottedName(path)}`;
    const key = own in properties ? own : `${PREFIX}.default`;
    const isInferred = position++ < inferred;
    const length = parseMode(key, properties[key] ?? (isInferred ? "truncate(16)" : "none"));
    if (length !== undefined) modes.set(field.id, { type: field.type, length });
  }
  cache.set(configuration, modes);
  return modes;
}

function parseMode(key: string, text: string): number | undefined {
  const mode = text.trim().toLowerCase();
  if (mode === "none") return undefined;
  if (mode === "counts") return 0;
  if (mode === "full") return Infinity;
  const length = /^truncate\(([1-9]\d*)\)$/.exec(mode)?.[1];
  if (length === undefined) throw badProperty(key, text, "one of none, counts, truncate(N), full");
  return Number(length);
}
