import type { Partition } from "../../../model/table/partitioning.js";
import {
  truncateLower,
  truncateUpper,
  withBothZeros,
  type ColumnMetrics,
  type ColumnStatistics,
} from "../../../model/table/statistics.js";
import { isFloating, spatialOf, type PrimitiveField, type PrimitiveType } from "../../../model/types/types.js";
import { compareValues, type Value } from "../../../model/types/values.js";
import { ByteReader } from "../avro/binary.js";
import { packMap, seekKey, type AvroMap, type MapValue, type PackedMap } from "../avro/schema.js";
import type { FieldSummary } from "./manifest-list.js";
import type { ContentFile } from "./manifest.js";
import type { MetricsMode } from "../metadata/metrics-modes.js";
import { decodeValue, encodeValue } from "../util/single-value.js";

/** `underOptional` is for a field in a struct that may be null. Some writers leave such rows out of its null count. */
export function fileStatistics(file: ContentFile, field: PrimitiveField, underOptional: boolean): ColumnStatistics {
  const count = (map: PackedMap | undefined): number | undefined => {
    const found = lookUp(map, "long", field.id)?.number();
    return found !== undefined && found >= 0 ? found : undefined;
  };
  const [values, nulls, nans] = [count(file.value_counts), count(file.null_value_counts), count(file.nan_value_counts)];
  // The bounds are destructured because spreading them would take a fifth of the time of planning a scan.
  const { lower, upper } = fileBounds(file, field.id, field.type);
  return {
    lower,
    upper,
    mayHaveNull: nulls === undefined || underOptional ? undefined : nulls > 0,
    // A value count of zero means that the writer did not count.
    mayHaveValue: nulls === undefined || !values ? undefined : nulls !== values || lower !== undefined,
    mayHaveNaN: nans === undefined ? undefined : nans > 0,
  };
}

export function fileBounds(file: ContentFile, id: number, type: PrimitiveType): Bounds {
  const bound = (map: PackedMap | undefined): Uint8Array | undefined => lookUp(map, "bytes", id)?.bytes();
  return decodeBounds(type, bound(file.lower_bounds), bound(file.upper_bounds));
}

export function lookUp(map: PackedMap | undefined, values: AvroMap["value"], id: number): ByteReader | undefined {
  const reader = map && new ByteReader(map.bytes, map.start);
  return reader && seekKey(reader, values, id) ? reader : undefined;
}

export function summaryStatistics(summary: FieldSummary | undefined, type: PrimitiveType): ColumnStatistics {
  if (!summary) return {};
  const { contains_null: mayHaveNull, contains_nan: mayHaveNaN, lower_bound: lower, upper_bound: upper } = summary;
  const onlyNulls = mayHaveNull && !lower && !upper && (!isFloating(type) || mayHaveNaN === false);
  return { ...decodeBounds(type, lower, upper), mayHaveNull, mayHaveNaN, mayHaveValue: !onlyNulls };
}

type Bounds = Pick<ColumnStatistics, "lower" | "upper">;

function decodeBounds(type: PrimitiveType, lowerBytes?: Uint8Array, upperBytes?: Uint8Array): Bounds {
  // These bounds are the corners of a box, and say nothing of the order of the bytes.
  if (spatialOf(type)) return {};
  const [lower, upper] = [lowerBytes && decodeValue(type, lowerBytes), upperBytes && decodeValue(type, upperBytes)];
  // If a writer let NaN into one bound, the other cannot be trusted either.
  if (Number.isNaN(lower) || Number.isNaN(upper) || hasAmbiguousOrder(type, lower, upper)) return {};
  return lower !== undefined && upper !== undefined && compareValues(lower, upper) > 0 ? {} : { lower, upper };
}

/** Java orders uuids as signed numbers and others as bytes, so no range of them means the same to every engine. */
function hasAmbiguousOrder({ kind }: PrimitiveType, lower: Value | undefined, upper: Value | undefined): boolean {
  return kind === "uuid" && lower !== upper;
}

/** The statistics of a new file's manifest entry. */
export function encodeMetrics(
  metrics: ReadonlyMap<number, Partial<ColumnMetrics>>,
  modes: ReadonlyMap<number, MetricsMode>,
): Partial<ContentFile> {
  const columns = [...metrics].flatMap(([id, column]) => {
    const mode = modes.get(id);
    return mode
      ? [{ id, ...column, nans: isFloating(mode.type) ? column.nans : undefined, ...bounds(column, mode) }]
      : [];
  });
  const pack = (key: "bytes" | "values" | "nulls" | "nans" | "lower" | "upper"): PackedMap =>
    packMap(
      columns.flatMap((column): [number, MapValue][] => (column[key] === undefined ? [] : [[column.id, column[key]]])),
    );
  return {
    column_sizes: pack("bytes"),
    value_counts: pack("values"),
    null_value_counts: pack("nulls"),
    nan_value_counts: pack("nans"),
    lower_bounds: pack("lower"),
    upper_bounds: pack("upper"),
  };
}

function bounds(
  { lower, upper, nans }: Bounds & Pick<ColumnMetrics, "nans">,
  { type, length }: MetricsMode,
): Record<"lower" | "upper", Uint8Array | undefined> {
  if (length === 0 || spatialOf(type) || hasAmbiguousOrder(type, lower, upper))
    return { lower: undefined, upper: undefined };
  if (type.kind === "string" || type.kind === "binary") {
    lower = lower === undefined ? lower : truncateLower(lower as string | Uint8Array, length);
    upper = upper === undefined ? upper : truncateUpper(upper as string | Uint8Array, length);
  }
  if (isFloating(type)) ({ lower, upper } = withBothZeros({ lower, upper }));
  // With NaN, write no upper bound. Spark orders NaN above every number, but prunes by that bound whatever the NaN
  // count.
  if (nans) upper = undefined;
  const encode = (value: Value | undefined) => (value === undefined ? undefined : encodeValue(type, value));
  return { lower: encode(lower), upper: encode(upper) };
}

/** The partition summaries of a manifest, or undefined if there are none that every engine would read alike. */
export function summarize(
  types: readonly PrimitiveType[],
  partitions: readonly Partition[],
): FieldSummary[] | undefined {
  const summaries: FieldSummary[] = [];
  for (const [index, type] of types.entries()) {
    let lower: Value | undefined, upper: Value | undefined;
    const summary = { contains_null: false, contains_nan: false };
    for (const partition of partitions) {
      const value = partition[index] ?? null;
      if (value === null) summary.contains_null = true;
      else if (Number.isNaN(value)) summary.contains_nan = true;
      else {
        if (lower === undefined || compareValues(value, lower) < 0) lower = value;
        if (upper === undefined || compareValues(value, upper) > 0) upper = value;
      }
    }
    // Omit all the summaries, because a summary without bounds would mean that every value is null.
    if (hasAmbiguousOrder(type, lower, upper)) return undefined;
    const encoded = bounds({ lower, upper }, { type, length: Infinity });
    summaries.push({ ...summary, lower_bound: encoded.lower, upper_bound: encoded.upper });
  }
  return summaries;
}
