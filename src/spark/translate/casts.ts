import { childrenOf, formatType, isFloating, isInteger, isNumeric, type Type } from "../../model/types/types.js";
import { raise, refuse, sparkCast, sparkText, sparkType } from "./text.js";
import type { Typed } from "./typed.js";

/** Whether a type is a date, or a timestamp that Spark can hold. */
export const isTemporal = ({ kind }: Type): boolean => ["date", "timestamp", "timestamptz"].includes(kind);

/** Spark's SQL for DuckDB's CAST. Where the two could differ it fails, and never gives another value. */
export function convert({ sql, type: from }: Typed, to: Type): string {
  if (from.kind === to.kind && sparkType(from) === sparkType(to)) return sql;
  if (from.kind === "void") return sparkCast("NULL", to);
  if (from.kind === "string" && spellingOf(to)) {
    const advice = ` as ${formatType(to)} on Spark, where text must spell a value plainly and exactly.`;
    return guarded(sql, fromText(sql, to)!, raise(sparkText("Cannot read "), shown(sql), sparkText(advice)));
  }
  // DuckDB rounds where Spark truncates: a decimal's half away from zero, and a double's to the even side.
  if (isInteger(to) && from.kind === "decimal") return sparkCast(`round(${sql})`, to);
  if (isInteger(to) && isFloating(from)) return sparkCast(`rint(${sql})`, to);
  if (to.kind === "decimal" && from.kind === "double" && to.precision <= 18) {
    const scaled = sparkCast(`round(${sql} * 1e${to.scale}D)`, { kind: "long" });
    return sparkCast(`CAST(${scaled} AS DECIMAL(19,0)) * 1e-${to.scale}BD`, to);
  }
  if (isSameCast(from, to)) return sparkCast(sql, to);
  return refuse(`A cast from ${formatType(from)} to ${formatType(to)}`);
}

function isSameCast(from: Type, to: Type): boolean {
  if (to.kind === "string") {
    // DuckDB writes a decimal that has no room for a whole digit as .5, and a float in its own way.
    if (from.kind === "decimal") return from.precision > from.scale;
    return isInteger(from) || ["boolean", "date", "timestamp", "uuid"].includes(from.kind);
  }
  if (isFloating(from)) return to.kind === "double";
  if (isNumeric(from)) return isNumeric(to) || to.kind === "boolean";
  if (from.kind === "boolean") return isInteger(to);
  if (from.kind === "fixed") return to.kind === "binary";
  const [before, after] = [childrenOf(from), childrenOf(to)];
  if (before.length === 0) return isTemporal(from) && isTemporal(to);
  const widens = (a: Type, b: Type): boolean => formatType(a) === formatType(b) || (isInteger(a) && isInteger(b));
  return (
    from.kind === to.kind &&
    before.length === after.length &&
    before.every(({ name, type }, index) => name === after[index]!.name && widens(type, after[index]!.type))
  );
}

/** SQL for a converted value, which fails with `failure` if the conversion made a null of something else. */
export function guarded(original: string, converted: string, failure: string): string {
  return `CASE WHEN ${original} IS NOT NULL THEN coalesce(${converted}, ${failure}) END`;
}

/** SQL for a value as a message shows it. */
export function shown(sql: string): string {
  return `concat('"', left(CAST(${sql} AS STRING), 80), '"')`;
}

const DATE = String.raw`\d{4}-\d\d-\d\d`;
const CLOCK = String.raw`[T ]([01]\d|2[0-3]):\d\d(:[0-5]\d(\.\d{1,6}0*)?)?`;

/** The pattern of the text that both engines read as the same value of a type, with nothing rounded or cut. */
function spellingOf(type: Type): string | undefined {
  if (isInteger(type)) return String.raw`[+-]?\d+`;
  switch (type.kind) {
    case "decimal":
      return String.raw`[+-]?(?=\.?\d)\d*(\.\d{0,${type.scale}}0*)?`;
    case "float":
    case "double":
      return String.raw`[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i)nan|[+-]?inf(inity)?`;
    case "boolean":
      return "(?i)true|false";
    case "uuid":
      return "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    case "date":
      return DATE;
    case "timestamp":
      return `${DATE}(${CLOCK})?`;
    case "timestamptz":
      return String.raw`${DATE}(${CLOCK}(Z|[+-]\d\d(:?\d\d)?)?)?`;
    default:
      return undefined;
  }
}

/** SQL for the value that text spells exactly, or else null. Undefined for a type that has no such spelling. */
export function fromText(sql: string, to: Type): string | undefined {
  const spelling = spellingOf(to);
  if (spelling === undefined) return undefined;
  const value = to.kind === "uuid" ? `lower(${sql})` : `try_cast(${sql} AS ${sparkType(to)})`;
  const overflows = `abs(${value}) = double('inf') AND ${sql} RLIKE '[0-9]'`;
  const spelled = `${sql} RLIKE ${sparkText(String.raw`\A(?:${spelling})\z`)}`;
  return `CASE WHEN ${spelled}${isFloating(to) ? ` AND NOT (${overflows})` : ""} THEN ${value} END`;
}
