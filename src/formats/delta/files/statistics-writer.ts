import { formatTimestamp } from "../../../model/values/calendar.js";
import { truncateLower, truncateUpper, type ColumnMetrics } from "../../../model/table/statistics.js";
import {
  isFloating,
  isPrimitiveField,
  isTimestamp,
  isZoned,
  type Field,
  type PrimitiveType,
  type Schema,
} from "../../../model/types/types.js";
import { formatValue } from "../../../model/values/value-text.js";
import { floorDiv, type Value } from "../../../model/types/values.js";
import { setting } from "../metadata/properties.js";
import { indexedColumns } from "../metadata/statistics-columns.js";
import { DOUBLE_DIGITS, EXACT_BOUNDS_TAG } from "./statistics.js";
import type { Metadata } from "../metadata/table-configuration.js";

/** Whatever is absent from the metrics is unknown. */
interface Counted {
  readonly rows: number;
  readonly metrics: ReadonlyMap<number, Partial<ColumnMetrics>>;
}

/**
 * The `stats` and `tags` of new files. The JSON is put together by hand, so that every number keeps its digits.
 * The `unbounded` fields get only their counts of nulls.
 */
export function statisticsWriter(
  metadata: Metadata,
  unbounded: ReadonlySet<number> = new Set(),
): (file: Counted) => { stats: string; tags?: Record<string, string> } {
  const { schema, properties } = metadata.configuration;
  const indexed = indexedColumns(metadata);
  const prefixLength = setting(properties, "delta.dataSkippingStringPrefixLength");
  const tagged = [...indexed.values()].some(
    ({ type }) => isFloating(type) || (type.kind === "decimal" && type.precision > DOUBLE_DIGITS),
  );
  return (file) => {
    const columns = new Map<number, readonly (string | undefined)[]>();
    for (const field of indexed.values()) {
      const metrics = file.metrics.get(field.id);
      if (!metrics || !isPrimitiveField(field)) continue;
      const bounds = unbounded.has(field.id) ? undefined : boundsJson(field.type, metrics, prefixLength);
      columns.set(field.id, [metrics.nulls?.toString(), ...(bounds ?? [])]);
    }
    const section = (index: number): string => mirror(schema, (field) => columns.get(field.id)?.[index]) ?? "{}";
    return {
      stats: `{"numRecords":${file.rows},"minValues":${section(1)},"maxValues":${section(2)},"nullCount":${section(0)}}`,
      ...(tagged && { tags: { [EXACT_BOUNDS_TAG]: "true" } }),
    };
  };
}

/**
 * Sets `tightBounds` to false, for a file that gets a deletion vector. It edits the text, so that no number loses
 * digits.
 */
export function loosenStatistics(stats: string): string {
  let depth = 0;
  let found = false;
  const edited = stats.replace(/("tightBounds"\s*:\s*[a-z]+)|"(?:[^"\\]|\\.)*"|[{}]/g, (token, flag?: string) => {
    depth += token === "{" ? 1 : token === "}" ? -1 : 0;
    if (flag === undefined || depth > 1) return token;
    found = true;
    return '"tightBounds":false';
  });
  return found ? edited : `${edited.trimEnd().slice(0, -1)},"tightBounds":false}`;
}

/** Spark keeps no bounds for the other types. */
export function hasBounds({ kind }: PrimitiveType): boolean {
  return kind !== "boolean" && kind !== "binary";
}

/**
 * Both bounds or neither. A column that may hold NaN gets none, since engines order NaN differently; JSON has no
 * infinity.
 */
function boundsJson(
  type: PrimitiveType,
  { lower, upper, nans }: Partial<ColumnMetrics>,
  prefixLength: number,
): string[] | undefined {
  if (lower === undefined || upper === undefined || !hasBounds(type) || (isFloating(type) && nans !== 0))
    return undefined;
  const bounds = [boundJson(type, lower, false, prefixLength), boundJson(type, upper, true, prefixLength)];
  return bounds.every((bound) => bound !== undefined) ? bounds : undefined;
}

function boundJson(type: PrimitiveType, value: Value, isUpper: boolean, prefixLength: number): string | undefined {
  if (typeof value === "string") {
    const cut = isUpper ? truncateUpper(value, prefixLength) : truncateLower(value, prefixLength);
    return cut === undefined ? undefined : JSON.stringify(cut);
  }
  if (isTimestamp(type)) {
    // Round outwards to milliseconds, because not every reader allows for a truncated maximum.
    const rounded = floorDiv((value as bigint) + (isUpper ? 999n : 0n), 1000n) * 1000n;
    const zone = isZoned(type) ? "Z" : "";
    const text = (ticks: bigint): string => formatTimestamp(ticks, 6).replace(/:\d\d$/, "$&.000") + zone;
    // The last millisecond of 9999 is a common "never" and cannot be rounded up, so it is written exactly.
    return dateJson(text(rounded)) ?? dateJson(text(value as bigint));
  }
  if (type.kind === "date") return dateJson(formatValue(type, value));
  if (!isFloating(type)) return formatValue(type, value);
  // Some readers order -0 below 0, but the metrics treat them as equal, so a bound of zero must cover both.
  if (value === 0) return isUpper ? "0.0" : "-0.0";
  return Number.isFinite(value) ? formatValue(type, value) : undefined;
}

/** Engines agree on how to spell only the years 1 to 9999. */
function dateJson(text: string): string | undefined {
  return /^(?!0000)\d{4}-/.test(text) ? `"${text}"` : undefined;
}

/** A JSON object in the shape of the schema. Undefined if no leaf has a value. */
function mirror(fields: Schema, leaf: (field: Field) => string | undefined): string | undefined {
  const members = fields.flatMap((field) => {
    const json = field.type.kind === "struct" ? mirror(field.type.fields, leaf) : leaf(field);
    return json === undefined ? [] : `${JSON.stringify(field.physicalName)}:${json}`;
  });
  return members.length === 0 ? undefined : `{${members.join()}}`;
}
