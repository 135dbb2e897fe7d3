import {
  fractionDigits,
  isFloating,
  isPrimitive,
  isTimestamp,
  isZoned,
  type PrimitiveType,
  type Type,
} from "../model/types.js";
import { cast, sqlType, textLiteral } from "./sql-text.js";

/** DuckDB's casts round, so each comes with the condition under which it does not. */
export interface ExactCast {
  readonly value: string;
  /** SQL that is true for a non-null value that the cast keeps. Absent when it keeps them all. */
  readonly fits?: string;
  /** What would fit, to follow the type in an error. */
  readonly hint?: string;
}

/** Undefined when no value of the one type is a value of the other. */
export function exactCast(sql: string, from: Type, to: Type): ExactCast | undefined {
  if (!isPrimitive(from) || !isPrimitive(to)) return undefined;
  if (sqlType(from) === sqlType(to)) {
    return to.kind === "fixed" ? { value: sql, fits: `octet_length(${sql}) = ${to.length}` } : { value: sql };
  }
  if (from.kind === "string") return fromText(sql, to);
  if (from.kind === "uuid" && to.kind === "string") return { value: cast(sql, to) };
  if (from.kind === "binary" || from.kind === "fixed") {
    return to.kind === "uuid" ? { value: cast(sql, to), fits: `octet_length(${sql}) = 16` } : undefined;
  }

  const value = tryCast(sql, to);
  const reversible = { value, fits: `${tryCast(value, from)} = ${sql}` };
  if (isTemporal(from) && isTemporal(to)) return reversible;
  const [source, target] = [digitsOf(from), digitsOf(to)];
  if (source && target) {
    const always =
      source.scale <= target.scale &&
      source.whole <= target.whole &&
      (to.kind === "decimal" || from.kind !== "decimal");
    return always ? { value: cast(sql, to) } : { ...reversible, hint: source.scale > target.scale ? ROUNDING : "" };
  }
  // Between binary and decimal fractions, the number meant is the shortest text of the value.
  const asText = cast(sql, { kind: "string" });
  if (isFloating(from) && to.kind === "decimal") return { ...fromText(asText, to)!, hint: ROUNDING };
  if (from.kind === "decimal" && isFloating(to)) return fromText(asText, to);
  if (isFloating(from) && isFloating(to)) return { value, fits: `isfinite(${value}) = isfinite(${sql})` };
  if (isFloating(from) && target) return { ...reversible, hint: ROUNDING };
  return source && isFloating(to) ? reversible : undefined;
}

const ROUNDING = ": Varve never rounds, so round it first if that is meant";

function tryCast(sql: string, type: Type): string {
  return `TRY_CAST(${sql} AS ${sqlType(type)})`;
}

function isTemporal(type: Type): boolean {
  return type.kind === "date" || isTimestamp(type);
}

const WHOLE_DIGITS: Partial<Record<Type["kind"], number>> = { byte: 3, short: 5, int: 10, long: 19 };

function digitsOf(type: PrimitiveType): { whole: number; scale: number } | undefined {
  if (type.kind === "decimal") return { whole: type.precision - type.scale, scale: type.scale };
  const whole = WHOLE_DIGITS[type.kind];
  return whole === undefined ? undefined : { whole, scale: 0 };
}

const DATE = String.raw`-?\d{4,6}-\d\d-\d\d`;

/** The same spellings as `parseValue`. */
function fromText(sql: string, to: PrimitiveType): ExactCast | undefined {
  const value = tryCast(sql, to);
  const matches = (pattern: string): string => `regexp_full_match(${sql}, ${textLiteral(pattern)}, 'i')`;
  const spelled = (pattern: string, hint = ""): ExactCast => ({
    value,
    fits: `${matches(pattern)} AND ${value} IS NOT NULL`,
    hint,
  });
  const time = String.raw`([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,${fractionDigits(to)}}0*)?)?`;
  const scale = digitsOf(to)?.scale;
  if (scale !== undefined) {
    const plain = matches(String.raw`[+-]?(\d+|\d*\.${scale > 0 ? String.raw`\d{0,${scale}}` : ""}0*)`);
    // A double tells two numbers of at most 15 digits apart.
    const exponent =
      `${matches(String.raw`[+-]?\d(\.\d{1,14})?e[+-]?\d{1,3}`)} AND ` +
      `CAST(CAST(${value} AS VARCHAR) AS DOUBLE) = TRY_CAST(${sql} AS DOUBLE)`;
    return { value, fits: `${value} IS NOT NULL AND (${plain} OR (${exponent}))` };
  }
  switch (to.kind) {
    case "float":
    case "double": {
      const finite = `${matches(String.raw`[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?`)} AND isfinite(${value})`;
      return { value, fits: `(${finite}) OR ${matches("[+-]?(nan|inf|infinity)")}` };
    }
    case "boolean":
      return spelled("true|false", ": write true or false");
    case "uuid":
      return spelled("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
    case "date":
      return spelled(DATE, ": write it as 2024-01-31");
    case "time":
      return spelled(time, ": write it as 13:45:00");
    case "binary":
    case "fixed":
      return undefined;
    default: {
      const zone = isZoned(to) ? String.raw`( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?` : "";
      return spelled(
        `${DATE}([T ]${time}${zone})?`,
        `: write it as 2024-01-31T13:45:00${zone ? "Z" : ", with no zone"}`,
      );
    }
  }
}
