import type { SchemaElement, TimeAnnotation } from "../../../parquet/thrift-footer.js";

/** The physical types, in the order of their numbers in parquet.thrift. */
export const PHYSICAL_TYPES = ["BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTES", "FIXED"] as const;

/** The older annotations, which Parquet calls converted types, in the order of their numbers. */
export const CONVERTED_TYPES = [
  ...["STRING", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE"],
  ...["TIME_MILLIS", "TIME_MICROS", "TIMESTAMP_MILLIS", "TIMESTAMP_MICROS"],
  ...["UINT_8", "UINT_16", "UINT_32", "UINT_64", "INT_8", "INT_16", "INT_32", "INT_64"],
  ...["JSON", "BSON", "INTERVAL", undefined, undefined, "UNKNOWN"],
];

/** The newer annotations, which Parquet calls logical types, by their numbers. */
const LOGICAL_TYPES = [
  ...[undefined, "STRING", "MAP", "LIST", "ENUM", "DECIMAL", "DATE", "TIME", "TIMESTAMP", undefined, "INTEGER"],
  ...["UNKNOWN", "JSON", "BSON", "UUID", "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY"],
];

const UNITS: Readonly<Record<string, string>> = { field_1: "MILLIS", field_2: "MICROS", field_3: "NANOS" };

/**
 * One name for an element's annotation, in whichever of the two ways it was written, such as `UINT_8` or `TIME_NANOS`.
 * An annotation that is newer than this list counts as none, since it leaves the meaning of the physical type intact.
 */
export function annotationOf({ field_6: converted, field_10: logical = {} }: SchemaElement): string | undefined {
  const [key] = Object.keys(logical);
  const name = LOGICAL_TYPES[Number(key?.slice("field_".length))];
  if (name === "INTEGER") return `${logical.field_10!.field_2 ? "INT" : "UINT"}_${logical.field_10!.field_1}`;
  if (name === "TIME" || name === "TIMESTAMP") return `${name}_${unitOf(logical.field_7 ?? logical.field_8!)}`;
  return name ?? CONVERTED_TYPES[converted ?? -1];
}

function unitOf({ field_2: unit = {} }: TimeAnnotation): string {
  return UNITS[Object.keys(unit)[0] ?? ""] ?? "UNKNOWN";
}
