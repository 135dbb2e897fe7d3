import { isUint8Array } from "../../util/built-ins.js";
import { toHex } from "../../util/bytes.js";
import { memoizeWeakly } from "../../util/collections.js";
import { quoteName } from "../../util/sql-fragment.js";
import { isTimestamp, type Field, type PrimitiveType, type Type } from "../../model/types/types.js";
import { formatValue } from "../../model/values/value-text.js";
import type { Datum, Value } from "../../model/types/values.js";

export function textLiteral(text: string): string {
  const pieces = text.split("\0").map((piece) => `'${piece.replaceAll("'", "''")}'`);
  return pieces.length === 1 ? pieces[0]! : `concat_ws(chr(0), ${pieces.join(", ")})`;
}

/** DuckDB takes a file name as a glob: asked for `x[1].parquet`, it would read `x1.parquet`. */
export function pathList(paths: readonly string[]): string {
  return `[${paths.map((path) => textLiteral(path.replace(/[*?[]/g, "[$&]"))).join(", ")}]`;
}

/**
 * Reads Parquet files without taking columns from folder names, and without trusting a float's maximum to cover NaN.
 */
export function readParquet(paths: readonly string[]): string {
  return `read_parquet(${pathList(paths)}, hive_partitioning = false, can_have_nan = true)`;
}

/** The quoted SQL names of sibling fields. A field whose name DuckDB cannot use or tell apart gets a stand-in name. */
export const sqlNames = memoizeWeakly((fields: readonly Field[]): readonly string[] => {
  const taken = new Set<string>();
  return fields.map(({ name }, index) => {
    const lower = name.toLowerCase();
    const isUsable = name !== "" && !name.includes("\0") && !lower.startsWith(HIDDEN) && !taken.has(lower);
    taken.add(lower);
    return quoteName(isUsable ? name : `${HIDDEN}column_${index}`);
  });
});

/** The quoted SQL name of one of the fields. */
export function sqlNameIn(fields: readonly Field[], field: Field): string {
  return sqlNames(fields)[fields.indexOf(field)]!;
}

/** The start of every name that Varve itself puts beside a table's columns. */
export const HIDDEN = "__varve_";

const SQL_TYPES = {
  boolean: "BOOLEAN",
  byte: "TINYINT",
  short: "SMALLINT",
  int: "INTEGER",
  long: "BIGINT",
  float: "FLOAT",
  double: "DOUBLE",
  date: "DATE",
  time: "TIME",
  timestamp: "TIMESTAMP",
  timestamptz: "TIMESTAMPTZ",
  timestamp_ns: "TIMESTAMP_NS",
  timestamptz_ns: "TIMESTAMPTZ_NS",
  string: "VARCHAR",
  uuid: "UUID",
  binary: "BLOB",
  fixed: "BLOB",
  variant: "VARIANT",
  void: "INTEGER",
};

export function sqlType(type: Type): string {
  switch (type.kind) {
    case "decimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "struct": {
      if (type.fields.length === 0) return "STRUCT";
      const names = sqlNames(type.fields);
      return `STRUCT(${type.fields.map((field, index) => `${names[index]} ${sqlType(field.type)}`).join(", ")})`;
    }
    case "list":
      return `${sqlType(type.element.type)}[]`;
    case "map":
      return `MAP(${sqlType(type.key.type)}, ${sqlType(type.value.type)})`;
    default:
      return SQL_TYPES[type.kind];
  }
}

export function cast(expression: string, type: Type): string {
  return `CAST(${expression} AS ${sqlType(type)})`;
}

/** A constant of exactly this type. */
export function literal(type: Type, datum: Datum): string {
  if (datum === null || type.kind === "void") return cast("NULL", type);
  const items = datum as readonly Datum[];
  switch (type.kind) {
    case "struct":
      return packStruct(
        sqlNames(type.fields),
        type.fields.map((field, index) => literal(field.type, items[index] ?? null)),
      );
    case "list":
      return cast(`[${items.map((item) => literal(type.element.type, item)).join(", ")}]`, type);
    case "map": {
      const entries = (items as [Datum, Datum][]).map(
        ([key, value]) => `${literal(type.key.type, key)}: ${literal(type.value.type, value)}`,
      );
      return cast(`MAP {${entries.join(", ")}}`, type);
    }
    case "variant":
      return `variant_bytes_to_variant(from_hex('${(items as Uint8Array[]).map(toHex).join("")}'))`;
    default:
      return primitiveLiteral(type, datum as Value);
  }
}

/** DuckDB calls this timestamp infinity, and does not parse its date. */
export const LAST_TIMESTAMP = 2n ** 63n - 1n;

function primitiveLiteral(type: PrimitiveType, value: Value): string {
  if (isUint8Array(value)) return `from_hex('${toHex(value)}')`;
  if (isTimestamp(type) && (value === LAST_TIMESTAMP || value === -LAST_TIMESTAMP)) {
    return cast(value === LAST_TIMESTAMP ? "'infinity'" : "'-infinity'", type);
  }
  const text = formatValue(type, value);
  // DuckDB does not read ISO 8601's plus sign before a year past 9999.
  return cast(textLiteral(type.kind === "string" ? text : text.replace(/^\+/, "")), type);
}

export function packStruct(names: readonly string[], members: readonly string[]): string {
  return `struct_pack(${members.map((member, index) => `${names[index]} := ${member}`).join(", ")})`;
}
