import { fractionDigits, isTimestamp, isZoned, type PrimitiveType, type Type } from "../../model/types/types.js";
import { parseText } from "../sql/exact-cast.js";
import { cast, literal, sqlType } from "../sql/sql-text.js";
import type { Leaf } from "./footer/leaf-types.js";

/** How a stored value becomes one of its column's type. */
export interface Promotion {
  readonly convert: (sql: string) => string;
  /** Some values do not fit the type, and `convert` gives null for them. */
  readonly mayFail: boolean;
}

const INTEGER_DIGITS: Readonly<Record<string, number>> = { TINYINT: 3, SMALLINT: 5, INTEGER: 10, BIGINT: 19 };

/**
 * Converts a leaf's decoded values, of the SQL type `from`, to a different type. Only the formats' type promotions, and
 * other encodings of the same type, are allowed.
 */
export function promotion(leaf: Leaf, from: string, type: PrimitiveType): Promotion | undefined {
  const always = (convert: Promotion["convert"]): Promotion => ({ convert, mayFail: false });
  const tried = (convert: Promotion["convert"]): Promotion => ({
    convert: (sql) => `TRY(${convert(sql)})`,
    mayFail: true,
  });
  const toType = (sql: string): string => cast(sql, type);
  const when = (allowed: boolean): Promotion | undefined =>
    allowed ? (mayOverflow(from, type) ? tried(toType) : always(toType)) : undefined;
  if (from === "NULL") return always(() => literal(type, null));
  if (from === "VARCHAR" && leaf.type.kind !== "string")
    return leaf.type.kind === type.kind ? { convert: (sql) => parseText(sql, type), mayFail: true } : undefined;

  const isInteger = /^U?(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(from);
  switch (type.kind) {
    case "byte":
    case "short":
    case "int":
    case "long":
      return when(isInteger);
    case "decimal":
      return when(isInteger || (leaf.type.kind === "decimal" && leaf.type.scale <= type.scale));
    case "double":
      return when(from === "FLOAT" || (isInteger && !from.endsWith("BIGINT")));
    case "string":
      return from === "BLOB" ? tried((sql) => `decode(${sql})`) : when(from === "JSON");
    case "binary":
    case "fixed":
      if (from === "VARCHAR" || from === "JSON") return always((sql) => `encode(${sql})`);
      return when(from === "UUID");
    case "uuid":
      return from === "BLOB" ? tried(toType) : undefined;
    case "time":
      // Iceberg's Java writer marks its times as adjusted to UTC.
      return when(from === "TIMETZ");
    default:
      if (!isTimestamp(type) || !(from === "DATE" || from.startsWith("TIMESTAMP"))) return undefined;
      return from !== "DATE" && fractionDigits(leaf.type) === fractionDigits(type)
        ? always(toType)
        : rescaled(from, type);
  }
}

/**
 * Converts a date or timestamp to another precision, or to null if that is not exact. DuckDB's own cast would round,
 * and would map the last value of one type's range to the last value of the other's.
 */
function rescaled(from: string, type: Type): Promotion {
  const unzoned = (name: string): string => name.replace("TZ", "");
  const convert = (sql: string): string => {
    const stored = `CAST(${sql} AS ${unzoned(from)})`;
    const value = `TRY_CAST(${stored} AS ${unzoned(sqlType(type))})`;
    const isExact = `isfinite(${stored}) AND TRY_CAST(${value} AS ${unzoned(from)}) = ${stored}`;
    return `CASE WHEN ${isExact} THEN ${isZoned(type) ? cast(value, type) : value} END`;
  };
  return { convert, mayFail: true };
}

function mayOverflow(from: string, type: Type): boolean {
  if (/^U\w*INT/.test(from)) return true;
  const [stored, wanted] = [from, sqlType(type)].map((name) => {
    const decimal = /^DECIMAL\((\d+),(\d+)\)$/.exec(name);
    return decimal ? Number(decimal[1]) - Number(decimal[2]) : INTEGER_DIGITS[name];
  });
  return stored !== undefined && wanted !== undefined && stored > wanted;
}
