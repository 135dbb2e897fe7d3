import {
  fractionDigits,
  isBytes,
  isDated,
  isFloating,
  isPrimitive,
  isTimestamp,
  isZoned,
  spatialOf,
  type PrimitiveType,
  type Type,
} from "../../model/types/types.js";
import { fitsTimestamp, formatValue } from "../../model/values/value-text.js";
import { cast, LAST_TIMESTAMP, literal, sqlType, textLiteral } from "./sql-text.js";

/** A cast, with the condition under which it is exact. DuckDB's casts round silently. */
export interface ExactCast {
  readonly value: string;
  /** SQL that is true for a non-null value that the cast keeps. Absent when it keeps them all. */
  readonly fits?: string;
  /** Advice on what would fit, to append to the type's name in an error. */
  readonly hint?: string;
}

/** Undefined when no value of the one type is a value of the other. */
export function exactCast(sql: string, from: Type, to: Type): ExactCast | undefined {
  if (!isPrimitive(from) || !isPrimitive(to)) return undefined;
  if (sqlType(from) === sqlType(to)) {
    if (spatialOf(to)) return { value: sql, fits: `varve_wkb(${sql}) IS NOT NULL`, hint: ": it is not ISO WKB" };
    return to.kind === "fixed" ? { value: sql, fits: `octet_length(${sql}) = ${to.length}` } : { value: sql };
  }
  if (from.kind === "string") return fromText(sql, to);
  if (from.kind === "uuid" && to.kind === "string") return { value: cast(sql, to) };
  if (isBytes(from)) {
    return to.kind === "uuid" ? { value: cast(sql, to), fits: `octet_length(${sql}) = 16` } : undefined;
  }

  const value = tryCast(sql, to);
  const reversible = { value, fits: `${tryCast(value, from)} = ${sql}` };
  if (isDated(from) && isDated(to)) {
    if (isTimestamp(from) && isTimestamp(to) && fractionDigits(from) === fractionDigits(to)) return reversible;
    // DuckDB takes the last value of each range for infinity, and casts it to the last value of the other range.
    const unzoned = from.kind === "timestamptz_ns" ? cast(sql, { kind: "timestamp_ns" }) : sql;
    return { value, fits: `isfinite(${unzoned}) AND ${reversible.fits}` };
  }
  const [source, target] = [digitsOf(from), digitsOf(to)];
  if (source && target) {
    const always =
      source.scale <= target.scale &&
      source.whole <= target.whole &&
      (to.kind === "decimal" || from.kind !== "decimal");
    return always ? { value: cast(sql, to) } : { ...reversible, hint: source.scale > target.scale ? ROUNDING : "" };
  }
  // Between floating point and decimal, a value means the number that its shortest text shows.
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

const WHOLE_DIGITS: Partial<Record<Type["kind"], number>> = { byte: 3, short: 5, int: 10, long: 19 };

function digitsOf(type: PrimitiveType): { whole: number; scale: number } | undefined {
  if (type.kind === "decimal") return { whole: type.precision - type.scale, scale: type.scale };
  const whole = WHOLE_DIGITS[type.kind];
  return whole === undefined ? undefined : { whole, scale: 0 };
}

function fromText(sql: string, to: PrimitiveType): ExactCast | undefined {
  if (isBytes(to)) return undefined;
  const value = parseText(sql, to);
  return { value, fits: `${value} IS NOT NULL`, hint: spellingHint(to) };
}

export function matches(sql: string, pattern: string): string {
  return `regexp_full_match(${sql}, ${textLiteral(pattern)}, 'i')`;
}

const ISO_DATE = String.raw`[+-]?\d{4,7}-\d\d-\d\d`;
export const ZONE = String.raw` ?(?:Z|UTC|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)`;

/** `parseValue` in SQL: the value that the text spells, or null if it spells none that the type holds exactly. */
export function parseText(sql: string, to: PrimitiveType): string {
  const value = tryCast(sql, to);
  const spelled = (pattern: string, result = value): string => `CASE WHEN ${matches(sql, pattern)} THEN ${result} END`;
  const scale = digitsOf(to)?.scale;
  if (scale !== undefined) {
    // A double tells two numbers of at most 15 digits apart.
    const double = `TRY_CAST(${sql} AS DOUBLE)`;
    const exact = `CAST(CAST(${value} AS VARCHAR) AS DOUBLE) = ${double} AND (${double} <> 0 OR ${matches(sql, "[+-]?[0.]+e.*")})`;
    const plain = spelled(String.raw`[+-]?(\d+|\d*\.${scale > 0 ? String.raw`\d{0,${scale}}` : ""}0*)`);
    const exponent = spelled(String.raw`[+-]?\d(\.\d{1,14}0*)?e[+-]?\d{1,3}`, `CASE WHEN ${exact} THEN ${value} END`);
    return `coalesce(${plain}, ${exponent})`;
  }
  const time = String.raw`([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,${fractionDigits(to)}}0*)?)?`;
  switch (to.kind) {
    case "string":
      return sql;
    case "float":
    case "double": {
      const finite = `nullif(nullif(${value}, ${cast("'inf'", to)}), ${cast("'-inf'", to)})`;
      // With no exponent, 38 digits cannot overflow even a float.
      return `coalesce(${spelled(String.raw`-?\d{1,38}(\.\d+)?|[+-]?(nan|inf|infinity)`)}, ${spelled(String.raw`[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?`, finite)})`;
    }
    case "boolean":
      return spelled("true|false");
    case "uuid":
      return spelled("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
    case "time":
      return spelled(time);
    case "binary":
      return spelled("([0-9a-f]{2})*", to.spatial ? `varve_wkb(from_hex(${sql}))` : `from_hex(${sql})`);
    case "fixed":
      return `CASE WHEN length(${sql}) = ${2 * to.length} THEN ${parseText(sql, { kind: "binary" })} END`;
    default: {
      const clock = to.kind === "date" ? "" : `([T ]${time}${isZoned(to) ? `(${ZONE})?` : ""})?`;
      // DuckDB wants capitals, seconds before a zone, and neither a plus before the year nor a space before an offset.
      const withSeconds = String.raw`regexp_replace(upper(ltrim(${sql}, '+')), '([T ]\d\d:\d\d)([ ZU+-])', '\1:00\2')`;
      const tidied = String.raw`regexp_replace(${withSeconds}, ' ?UTC$| ([Z+-])', '\1')`;
      return spelled(ISO_DATE + clock, `coalesce(${[value, tryCast(tidied, to), ...rangeEnds(sql, to)].join(", ")})`);
    }
  }
}

/** SQL for the timestamps that DuckDB calls infinity, and so does not parse, where the text is as an export writes it. */
function rangeEnds(sql: string, to: PrimitiveType): string[] {
  const ends = isTimestamp(to) ? [LAST_TIMESTAMP, -LAST_TIMESTAMP].filter((end) => fitsTimestamp(to, end)) : [];
  return ends.map((end) => `CASE WHEN ${sql} = ${textLiteral(formatValue(to, end))} THEN ${literal(to, end)} END`);
}

/** Advice on what text would fit, to append to the type's name in an error. */
export function spellingHint(to: Type): string {
  if (isTimestamp(to)) return `: write it as 2024-01-31T13:45:00${isZoned(to) ? "Z" : ", with no zone"}`;
  if (spatialOf(to)) return ": write ISO WKB in hexadecimal digits";
  return HINTS[to.kind] ?? "";
}

const HINTS: Partial<Record<Type["kind"], string>> = {
  boolean: ": write true or false",
  date: ": write it as 2024-01-31",
  time: ": write it as 13:45:00",
  binary: ": write it in hexadecimal",
  fixed: ": write it in hexadecimal",
};
