import { formatType, type Type } from "./types.js";

/** The types that Spark calls by another name than Varve does. */
export const SPARK_TYPE_NAMES: Partial<Record<Type["kind"], string>> = {
  byte: "tinyint",
  short: "smallint",
  long: "bigint",
  timestamp: "timestamp_ntz",
  timestamptz: "timestamp",
};

/** The type as Spark's `typeof` spells it. */
export function sparkTypeName(type: Type): string {
  switch (type.kind) {
    case "list":
      return `array<${sparkTypeName(type.element.type)}>`;
    case "map":
      return `map<${sparkTypeName(type.key.type)},${sparkTypeName(type.value.type)}>`;
    case "struct":
      return `struct<${type.fields.map(({ name, type }) => `${name}:${sparkTypeName(type)}`).join(",")}>`;
    default:
      return SPARK_TYPE_NAMES[type.kind] ?? formatType(type);
  }
}
