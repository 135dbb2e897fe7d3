// DuckDB has 128-bit integers, for which tables have no type. Varve reads them as one of the two types below, and
// recognises those two objects by identity in the type of a result.
import { childrenOf, formatType, type Type } from "../../model/types/types.js";
import { quoted } from "../../util/errors.js";
import { shown } from "./conform.js";
import { refuse } from "./failures.js";
import { tag } from "./places.js";
import { cast, textLiteral } from "./sql-text.js";

/** For a column of a query, such as a sum of integers, where people expect a long. */
export const WIDE_LONG: Type = { kind: "long" };
/** For any other place. It holds all but the very largest values. */
export const WIDE_DECIMAL: Type = { kind: "decimal", precision: 38, scale: 0 };

export function holdsWide(type: Type): boolean {
  return type === WIDE_LONG || type === WIDE_DECIMAL || childrenOf(type).some((child) => holdsWide(child.type));
}

/**
 * Casts a column to the type that was described for it. A value that is too large fails, with an error that names
 * the column by `name`.
 */
export function castWide(column: string, type: Type, name: string): string {
  const value = cast(column, type);
  if (!holdsWide(type)) return value;
  const advice = type === WIDE_LONG ? "DECIMAL(38,0)" : "VARCHAR or DOUBLE";
  const complaint = ` does not fit ${formatType(type)}. Cast it to ${advice}.`;
  const failure = refuse(
    textLiteral(`Column ${quoted(name)}${tag({ column: name })}: `),
    shown(column),
    textLiteral(complaint),
  );
  return `CASE WHEN ${column} IS NOT NULL AND TRY(${value}) IS NULL THEN ${failure} ELSE ${value} END`;
}
