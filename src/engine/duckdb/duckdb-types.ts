import { DuckDBTypeId as Id, type DuckDBType } from "@duckdb/node-api";
import { newField } from "../../model/schema/schema-spec.js";
import type { Type } from "../../model/types/types.js";
import { WIDE_DECIMAL } from "../sql/wide-integers.js";

const PLAIN = new Map<Id, Type>([
  [Id.BOOLEAN, { kind: "boolean" }],
  [Id.TINYINT, { kind: "byte" }],
  [Id.SMALLINT, { kind: "short" }],
  [Id.INTEGER, { kind: "int" }],
  [Id.BIGINT, { kind: "long" }],
  [Id.UTINYINT, { kind: "short" }],
  [Id.USMALLINT, { kind: "int" }],
  [Id.UINTEGER, { kind: "long" }],
  [Id.UBIGINT, { kind: "decimal", precision: 20, scale: 0 }],
  [Id.HUGEINT, WIDE_DECIMAL],
  [Id.UHUGEINT, WIDE_DECIMAL],
  [Id.FLOAT, { kind: "float" }],
  [Id.DOUBLE, { kind: "double" }],
  [Id.DATE, { kind: "date" }],
  [Id.TIME, { kind: "time" }],
  [Id.TIMESTAMP_S, { kind: "timestamp" }],
  [Id.TIMESTAMP_MS, { kind: "timestamp" }],
  [Id.TIMESTAMP, { kind: "timestamp" }],
  [Id.TIMESTAMP_NS, { kind: "timestamp_ns" }],
  [Id.TIMESTAMP_TZ, { kind: "timestamptz" }],
  [Id.TIMESTAMP_TZ_NS, { kind: "timestamptz_ns" }],
  [Id.UUID, { kind: "uuid" }],
  [Id.BLOB, { kind: "binary" }],
  [Id.VARIANT, { kind: "variant" }],
  [Id.SQLNULL, { kind: "void" }],
]);

/** The table type that holds a DuckDB type without loss. A type that tables lack, such as an interval, becomes text. */
export function fromDuckDB(type: DuckDBType, hugeInteger?: Type): Type {
  // A sum of integers has 128 bits in DuckDB, where people expect a long.
  if (hugeInteger && type.typeId === Id.HUGEINT) return hugeInteger;
  switch (type.typeId) {
    case Id.DECIMAL:
      return { kind: "decimal", precision: type.width, scale: type.scale };
    case Id.STRUCT:
      return {
        kind: "struct",
        fields: type.entryNames.map((name, i) => newField(name, fromDuckDB(type.entryTypes[i]!))),
      };
    case Id.LIST:
    case Id.ARRAY:
      return { kind: "list", element: newField("element", fromDuckDB(type.valueType)) };
    case Id.MAP:
      return {
        kind: "map",
        key: newField("key", fromDuckDB(type.keyType), true),
        value: newField("value", fromDuckDB(type.valueType)),
      };
    default:
      return PLAIN.get(type.typeId) ?? { kind: "string" };
  }
}
