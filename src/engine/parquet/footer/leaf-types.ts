// Decides, for every Parquet type, what its values mean and how to get them from DuckDB exactly. The types are those of
// LogicalTypes.md in the Parquet specification.
import { LEAST_MICROS } from "../../../model/values/calendar.js";
import { FIRST_AGREED_SECOND, FIRST_GREGORIAN_DAY } from "../../../model/table/julian.js";
import type { Type } from "../../../model/types/types.js";
import type { SchemaElement } from "../../../parquet/thrift-footer.js";
import { sqlType } from "../../sql/sql-text.js";
import { annotationOf, CONVERTED_TYPES, PHYSICAL_TYPES } from "./annotations.js";

/** How a column without children is read. */
export interface Leaf {
  /** The table type that suits its values. */
  readonly type: Type;
  /** The type in which DuckDB delivers it. */
  readonly sqlType: string;
  /** The physical type and annotations that the footer must have for DuckDB to read the column exactly. */
  readonly shown: SchemaElement;
  /** Whether DuckDB would misread or refuse the file's own footer. It then reads a copy whose footer has `shown`. */
  readonly needsCopy?: boolean;
  /** What `leafValue` must still do to what DuckDB delivers. */
  readonly decoding?: Decoding;
  /** The writer's time zone, if the column may hold values that Spark's legacy calendar counts differently. */
  readonly legacyZone?: string;
  /** It may hold times before `LEAST_MICROS`, which DuckDB reads but cannot write. */
  readonly mayBeUnwritable?: boolean;
  /** It has values of more than 1 GiB, which DuckDB runs out of memory in writing. */
  readonly hasHugeValues?: boolean;
}

export type Decoding =
  | { readonly from: "wide-decimal"; readonly scale: number }
  /** A count of units since midnight, which have this many digits after the second. */
  | { readonly from: "time"; readonly digits: number }
  | { readonly from: "int96"; readonly isSpark: boolean }
  | { readonly from: "timestamp-millis" | "interval" | "utf8" };

/** What the footer's statistics and metadata say about one leaf. */
export interface Evidence {
  /** Whether the statistics prove that every stored integer lies between these two, which are included. */
  readonly isWithin: (least: bigint, most: bigint) => boolean;
  /** The writer's time zone, if Spark wrote this physical type in its legacy calendar. */
  readonly legacyZone: string | undefined;
}

/** Undefined if the annotation does not go with the physical type. */
export function leafOf(element: SchemaElement, evidence: Evidence): Leaf | undefined {
  const { field_1: number, field_2: length, field_6: converted, field_10: logical } = element;
  const [physical, annotation] = [PHYSICAL_TYPES[number ?? -1], annotationOf(element)];
  const bare = { field_1: number, field_2: length };
  if (!physical || (physical === "FIXED" && !(length! > 0))) return undefined;
  const isBytes = physical === "BYTES" || physical === "FIXED";
  /** DuckDB knows these annotations only by their converted type, which a writer may leave out. */
  const byConverted = (type: Type, delivered = sqlType(type)): Leaf => {
    const shown = { ...bare, field_6: CONVERTED_TYPES.indexOf(annotation) };
    return { type, sqlType: delivered, shown, needsCopy: shown.field_6 !== converted };
  };
  const byLogical = (type: Type, delivered = sqlType(type)): Leaf => {
    return { type, sqlType: delivered, shown: { ...bare, field_6: converted, field_10: logical } };
  };
  const stripped = (type: Type, decoding?: Decoding): Leaf => {
    const delivered = sqlType({ kind: PLAIN_KINDS[physical] });
    return { type, sqlType: delivered, shown: bare, needsCopy: true, decoding };
  };
  const when = (isValid: boolean, leaf: Leaf): Leaf | undefined => (isValid ? leaf : undefined);

  switch (annotation) {
    case undefined: {
      const type = { kind: PLAIN_KINDS[physical] };
      const legacyZone = physical === "INT96" ? evidence.legacyZone : undefined;
      return { type, sqlType: sqlType(type), shown: bare, needsCopy: converted !== undefined, legacyZone };
    }
    case "STRING":
    case "ENUM":
      return when(isBytes, byConverted({ kind: "string" }));
    case "JSON":
      return when(isBytes, byConverted({ kind: "string" }, "JSON"));
    // These are read as plain bytes, because DuckDB refuses BSON, and parses and rewrites the bytes of a geometry.
    case "BSON":
    case "GEOMETRY":
    case "GEOGRAPHY":
      return when(isBytes, stripped({ kind: "binary" }));
    case "UUID":
      return when(physical === "FIXED" && length === 16, byLogical({ kind: "uuid" }));
    case "FLOAT16":
      return when(physical === "FIXED" && length === 2, byLogical({ kind: "float" }));
    case "UNKNOWN":
      return byLogical({ kind: "void" }, "NULL");
    case "INTERVAL": {
      const leaf = byConverted({ kind: "string" }, "INTERVAL");
      return when(physical === "FIXED" && length === 12, { ...leaf, decoding: { from: "interval" } });
    }
    case "DATE": {
      const isLegacy = evidence.legacyZone !== undefined && !evidence.isWithin(BigInt(FIRST_GREGORIAN_DAY), MAX_LONG);
      const legacyZone = isLegacy ? evidence.legacyZone : undefined;
      return when(physical === "INT32", { ...byConverted({ kind: "date" }), legacyZone });
    }
    case "DECIMAL": {
      const precision = logical?.field_5?.field_2 ?? element.field_8 ?? 0;
      const scale = logical?.field_5?.field_1 ?? element.field_7 ?? 0;
      if (precision < 1 || scale < 0 || scale > Math.min(precision, MAX_SCALE)) return undefined;
      // DuckDB would make a double of it. A new table gets a type that leaves 20 digits before the point.
      const widest = { kind: "decimal", precision: 38, scale: Math.min(scale, 18) } as const;
      if (precision > 38) return when(isBytes, stripped(widest, { from: "wide-decimal", scale }));
      const leaf = byConverted({ kind: "decimal", precision, scale });
      const needsCopy = leaf.needsCopy || element.field_7 !== scale || element.field_8 !== precision;
      const shown = { ...leaf.shown, field_7: scale, field_8: precision };
      return when(isBytes || physical === "INT32" || physical === "INT64", { ...leaf, shown, needsCopy });
    }
    case "TIME_MILLIS":
    case "TIME_MICROS":
    case "TIME_NANOS": {
      const digits = digitsOf(annotation);
      // DuckDB cuts nanoseconds off an adjusted time, and wraps one that lies outside the day.
      const isExact = digits < 9 && evidence.isWithin(0n, 86_400n * 10n ** BigInt(digits) - 1n);
      const leaf = isExact
        ? byLogical({ kind: "time" }, logical?.field_7?.field_1 ? "TIMETZ" : "TIME")
        : stripped({ kind: "time" }, { from: "time", digits });
      return when(physical === (digits === 3 ? "INT32" : "INT64"), leaf);
    }
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
    case "TIMESTAMP_NANOS": {
      const digits = digitsOf(annotation);
      // A converted type alone stands for an instant, though DuckDB delivers it without a zone.
      const isInstant = logical?.field_8?.field_1 ?? true;
      const type = { kind: `timestamp${isInstant ? "tz" : ""}${digits === 9 ? "_ns" : ""}` } as const;
      const mayOverflow = digits === 3 && !evidence.isWithin(LEAST_MICROS / 1000n, MAX_MILLIS);
      const leaf = mayOverflow
        ? stripped(type, { from: "timestamp-millis" })
        : byLogical(type, logical?.field_8 ? sqlType(type) : "TIMESTAMP");
      const firstAgreed = BigInt(FIRST_AGREED_SECOND) * 10n ** BigInt(digits);
      // Spark rebases only instants, and writes no nanoseconds.
      const mayBeLegacy = evidence.legacyZone !== undefined && isInstant && digits < 9;
      const legacyZone = mayBeLegacy && !evidence.isWithin(firstAgreed, MAX_LONG) ? evidence.legacyZone : undefined;
      const mayBeUnwritable = digits === 6 && !evidence.isWithin(LEAST_MICROS, MAX_LONG);
      return when(physical === "INT64", { ...leaf, legacyZone, mayBeUnwritable });
    }
    case "INT_32":
    case "INT_64": {
      const leaf = byConverted({ kind: annotation === "INT_32" ? "int" : "long" });
      const needsCopy = leaf.needsCopy && converted !== undefined;
      return when(physical === annotation.replace("_", ""), { ...leaf, needsCopy });
    }
    default: {
      const integer = INTEGERS[annotation];
      return integer && when(physical === (annotation === "UINT_64" ? "INT64" : "INT32"), byConverted(...integer));
    }
  }
}

const PLAIN_KINDS = {
  BOOLEAN: "boolean",
  INT32: "int",
  INT64: "long",
  INT96: "timestamp",
  FLOAT: "float",
  DOUBLE: "double",
  BYTES: "binary",
  FIXED: "binary",
} as const;

const INTEGERS: Readonly<Record<string, [type: Type, delivered: string]>> = {
  INT_8: [{ kind: "byte" }, "TINYINT"],
  INT_16: [{ kind: "short" }, "SMALLINT"],
  UINT_8: [{ kind: "short" }, "UTINYINT"],
  UINT_16: [{ kind: "int" }, "USMALLINT"],
  UINT_32: [{ kind: "long" }, "UINTEGER"],
  UINT_64: [{ kind: "decimal", precision: 20, scale: 0 }, "UBIGINT"],
};

const MAX_LONG = 2n ** 63n - 1n;
/** Far beyond any real decimal. It bounds the text that a damaged footer could ask for. */
const MAX_SCALE = 1000;
/** The most milliseconds that still fit 64 bits as microseconds. */
export const MAX_MILLIS = MAX_LONG / 1000n;

function digitsOf(annotation: string): number {
  return annotation.endsWith("MILLIS") ? 3 : annotation.endsWith("MICROS") ? 6 : 9;
}
