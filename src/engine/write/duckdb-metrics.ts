import type { TableConfiguration } from "../../model/table/configuration.js";
import { withBothZeros, type ColumnMetrics } from "../../model/table/statistics.js";
import {
  isFloating,
  isPrimitive,
  isTimestamp,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../../model/types/types.js";
import { parseValue } from "../../model/values/value-text.js";
import type { Value } from "../../model/types/values.js";
import { LAST_TIMESTAMP, sqlNames } from "../sql/sql-text.js";
import { storedColumns } from "./written-file.js";

export type Pairs<T> = readonly (readonly [string, T])[];

/** The SQL names of the stored columns, under which DuckDB writes them and reports on them. */
export function copiedNames(configuration: TableConfiguration): string[] {
  const { schema } = configuration;
  const stored = new Set(storedColumns(configuration));
  return sqlNames(schema).filter((_, index) => stored.has(schema[index]!));
}

/** The metrics of one file by field id, from what `RETURN_STATS` says of each path of SQL names. */
export function metricsOf(
  byPath: ReadonlyMap<string, Pairs<string>>,
  configuration: TableConfiguration,
): Map<number, ColumnMetrics> {
  const metrics = new Map<number, ColumnMetrics>();
  for (const [path, field] of fieldsByPath(storedColumns(configuration), copiedNames(configuration))) {
    const { type } = field;
    const pairs = byPath.get(path);
    if (!pairs || !isPrimitive(type)) continue;
    const found = new Map(pairs);
    const count = (key: string): number | undefined => (found.has(key) ? Number(found.get(key)) : undefined);
    const [values, nulls, nans] = [count("num_values"), count("null_count"), count("nan_count")];
    if (values === undefined || nulls === undefined || (found.get("has_nan") === "true" && !nans)) continue;
    const bound = (key: string): Value | undefined => (found.has(key) ? parseDuckDB(type, found.get(key)!) : undefined);
    const bounds = values === nulls + (nans ?? 0) ? {} : { lower: bound("min"), upper: bound("max") };
    const bytes = count("column_size_bytes") ?? 0;
    metrics.set(
      field.id,
      isFloating(type)
        ? { ...withBothZeros(bounds), values, nulls, nans: nans ?? 0, bytes }
        : { ...bounds, values, nulls, bytes },
    );
  }
  return metrics;
}

/** The fields that lie outside every list and map. */
function fieldsByPath(fields: Schema, names: readonly string[], prefix = ""): [path: string, field: Field][] {
  return fields.flatMap((field, index): [string, Field][] => {
    const [path, { type }] = [prefix + names[index]!, field];
    return type.kind === "struct" ? fieldsByPath(type.fields, sqlNames(type.fields), `${path}.`) : [[path, field]];
  });
}

/**
 * Parses a value as DuckDB prints it. DuckDB writes BC years where ISO 8601 has a year 0 and negative years, and prints
 * the extreme timestamps as infinity.
 */
export function parseDuckDB(type: PrimitiveType, text: string): Value | undefined {
  if (type.kind === "string") return text;
  if (type.kind === "boolean") return text === "1" || text === "true";
  if (isTimestamp(type) && text.endsWith("infinity")) return text === "infinity" ? LAST_TIMESTAMP : -LAST_TIMESTAMP;
  const iso = text.replace(/^(\d+)(-\d\d-\d\d) \(BC\)/, (_, year: string, rest: string) => {
    return `-${String(Number(year) - 1).padStart(4, "0")}${rest}`;
  });
  return parseValue(type, iso);
}
