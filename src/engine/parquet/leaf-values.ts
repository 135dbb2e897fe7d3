import { LEAST_MICROS } from "../../model/values/calendar.js";
import { quoted } from "../../util/errors.js";
import { FIRST_AGREED_SECOND, FIRST_GREGORIAN_DAY, timestampRebaser } from "../../model/table/julian.js";
import { fractionDigits, isZoned } from "../../model/types/types.js";
import { sqlType, textLiteral } from "../sql/sql-text.js";
import type { StoredColumn } from "./footer/column-tree.js";
import { MAX_MILLIS, type Leaf } from "./footer/leaf-types.js";

/** How to get a leaf's true values from what DuckDB delivers. */
export interface LeafValue {
  /** The type of the result. A value that may not fit the leaf's own table type comes as text, which is exact. */
  readonly sqlType: string;
  /**
   * Absent if DuckDB delivers the values as they are. The SQL never fails: it gives null for a value it cannot decode.
   */
  readonly decode?: (sql: string) => string;
  /** What is wrong with a value for which `decode` gives null. */
  readonly fault?: string;
}

export function leafValue(leaf: Leaf): LeafValue {
  const value = decoded(leaf);
  const { legacyZone: zone, type } = leaf;
  if (zone === undefined || fractionDigits(type) === 9) return value;
  const rebase = (sql: string): string => {
    if (type.kind === "date") {
      const rebased = `make_date(varve_rebase_days(CAST(${sql} - DATE '1970-01-01' AS INTEGER)))`;
      return `CASE WHEN ${sql} >= make_date(${FIRST_GREGORIAN_DAY}) THEN ${sql} WHEN isfinite(${sql}) THEN ${rebased} END`;
    }
    const make = value.sqlType === "TIMESTAMP" ? "make_timestamp" : "make_timestamptz";
    const rebased = `${make}(varve_rebase_micros(epoch_us(${sql}), ${textLiteral(zone)}))`;
    return `CASE WHEN ${sql} >= ${make}(${FIRST_AGREED_SECOND}000000) THEN ${sql} ELSE ${rebased} END`;
  };
  const fault =
    type.kind === "date" || timestampRebaser(zone)
      ? OUT_OF_RANGE
      : `it is from before 1900 in Spark's legacy calendar, and the history of the time zone ${quoted(zone)} is not known`;
  return { sqlType: value.sqlType, decode: (sql) => rebase(value.decode?.(sql) ?? sql), fault };
}

export const OUT_OF_RANGE = "it lies outside the range of its type";

function decoded({ decoding, type, sqlType: delivered }: Leaf): LeafValue {
  switch (decoding?.from) {
    case undefined:
      return { sqlType: delivered };
    case "utf8":
      return { sqlType: "VARCHAR", decode: (sql) => `TRY(decode(${sql}))`, fault: "it is not UTF-8 text" };
    case "wide-decimal":
      return { sqlType: "VARCHAR", decode: (sql) => `varve_decimal_text(${sql}, ${decoding.scale})` };
    case "interval":
      return {
        sqlType: "VARCHAR",
        // The months and days have no sign in Parquet, but DuckDB reads them as if they had one.
        decode: (sql) =>
          `CASE WHEN least(year(${sql}), month(${sql}), day(${sql})) >= 0 THEN CAST(${sql} AS VARCHAR) END`,
        fault: "it has more than 2^31 months or days",
      };
    case "time": {
      const { digits } = decoding;
      const text = (sql: string): string =>
        `substr(CAST(make_timestamp_ns(CAST(${sql} AS BIGINT) * ${10 ** (9 - digits)}) AS VARCHAR), 12)`;
      return {
        sqlType: "VARCHAR",
        decode: (sql) => `CASE WHEN ${sql} >= 0 AND ${sql} < ${86_400 * 10 ** digits} THEN ${text(sql)} END`,
        fault: "it is not a time of day",
      };
    }
    case "timestamp-millis": {
      const make = isZoned(type) ? "make_timestamptz" : "make_timestamp";
      return {
        sqlType: sqlType(type),
        decode: (sql) =>
          `CASE WHEN ${sql} BETWEEN ${LEAST_MICROS / 1000n} AND ${MAX_MILLIS} THEN ${make}(${sql} * 1000) END`,
        fault: OUT_OF_RANGE,
      };
    }
    case "int96": {
      const micros = decoding.isSpark ? "spark_micros" : "micros";
      const [make, unit] = fractionDigits(type) === 9 ? ["make_timestamp_ns", "nanos"] : ["make_timestamp", micros];
      return {
        sqlType: sqlType(type),
        decode: (sql) => `${make}(varve_int96_${unit}(${sql}))`,
        fault: "no timestamp type has both its range and its precision",
      };
    }
  }
}

/** SQL for a value that is decoded and then perhaps converted, which raises `failure` if either step gives null. */
export function failIfLost(sql: string, result: string, failure: string): string {
  return `CASE WHEN ${sql} IS NOT NULL THEN coalesce(${result}, ${failure}) END`;
}

/**
 * SQL that fails on a map with a repeated or null key. Parquet lets a writer repeat a key, and old writers allowed null
 * keys. DuckDB reads such a map, and fails on it later.
 */
export function withKeyCheck({ children }: StoredColumn, map: string, result: string, failure: string): string {
  // Comparing keys copies them, so a map that is too small to be wrong is left alone.
  const isSmall = `cardinality(${map}) <= ${children[0]!.optional ? 0 : 1}`;
  const isValid = `CASE WHEN ${isSmall} THEN true ELSE list_unique(map_keys(${map})) = cardinality(${map}) END`;
  return `CASE WHEN NOT ${isValid} THEN ${failure} ELSE ${result} END`;
}

export const INVALID_KEYS = "it is a map with a null key, or with one key twice";
