// Spark's CAST in its ANSI mode, with UTC as the session's zone.
import {
  isFloating,
  isInteger,
  isNumeric,
  isPrimitive,
  type Field,
  type PrimitiveType,
  type Type,
} from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { parseValue } from "../../../../model/values/value-text.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast, literal, packStruct, sqlNames } from "../../../sql/sql-text.js";
import { fromText, tryCast } from "./from-text.js";
import { readTime } from "./read-time.js";
import {
  eachItem,
  exactTerm,
  failureOn,
  memberAt,
  once,
  orFail,
  requiring,
  term,
  unlessNull,
  type Term,
} from "./term.js";
import { clockOf, instantOf, toText } from "./to-text.js";
import { BINARY, decimal, decimalOf, DOUBLE, INT, isTemporal, LONG, sameType, STRING, TIMESTAMP } from "./types.js";

/** With `orNull` it is TRY_CAST. */
export function convert(given: Term, to: Type, orNull = false): Term {
  if (sameType(given.type, to)) return given;
  const value = asSparkSees(given);
  const { sql, type: from } = value;
  if (sameType(from, to)) return value;
  if (from.kind === "void") return term("NULL", to);
  const folded = value.constant === undefined ? undefined : fold(value.constant, from, to);
  if (folded) return folded;
  const converted =
    to.kind === "string"
      ? toText(value)
      : !isPrimitive(to)
        ? orNull
          ? undefined
          : nested(value, to)
        : widened(value, to);
  if (converted !== undefined) return term(converted, to);
  const checked = once([sql], (x) => {
    const result = (from.kind === "string" ? fromText(x, to) : narrowed(x, from, to)) ?? noCast(from, to, orNull);
    // Spark casts NaN and the infinities to a null decimal, even in its ANSI mode.
    const isExpected = isFloating(from) && to.kind === "decimal" ? `isfinite(${x})` : `${x} IS NOT NULL`;
    const complaint = failureOn(x, `cannot be cast to ${sparkTypeName(to)}`);
    return orNull ? result : orFail(result, isExpected, complaint);
  });
  return term(checked, to);
}

function noCast(from: Type, to: Type, orNull = false): never {
  return unsupported(`a ${orNull ? "try_cast" : "cast"} from ${sparkTypeName(from)} to ${sparkTypeName(to)}`);
}

/** Spark reads a `uuid` column as text, and a `fixed` one as binary. */
export function asSparkSees(value: Term): Term {
  if (value.type.kind === "uuid") return term(value.sql, STRING);
  return value.type.kind === "fixed" ? { ...value, type: BINARY } : value;
}

/** A literal in place of the cast of one, so that files can be pruned by it. */
function fold(text: string, from: Type, to: Type): Term | undefined {
  const isNumber = isNumeric(to) && to.kind !== "float" && (isNumeric(from) || /^-?\d+$/.test(text));
  const isTime = isTemporal(to) && (from.kind === "string" || from.kind === "date");
  const value = isTime ? readTime(text, to.kind) : isNumber ? parseValue(to as PrimitiveType, text) : null;
  return value === null || value === undefined ? undefined : exactTerm(literal(to, value), to);
}

/** Whether every value of one exact numeric type is a value of another. */
function holds(from: Type, to: Type): boolean {
  if (isFloating(from) || (from.kind === "decimal" && isInteger(to))) return false;
  const [x, y] = [decimalOf(from), decimalOf(to)];
  return x.scale <= y.scale && x.precision - x.scale <= y.precision - y.scale;
}

/** The casts that never fail. */
function widened({ sql, type: from }: Term, to: Type): string | undefined {
  if (isTemporal(from) && isTemporal(to)) {
    const clock = from.kind === "timestamptz" ? clockOf(sql) : cast(sql, TIMESTAMP);
    return to.kind === "timestamptz" ? instantOf(clock) : clock;
  }
  if (from.kind === "boolean") return isNumeric(to) && to.kind !== "decimal" ? cast(sql, INT) : undefined;
  if (from.kind === "timestamptz" && isFloating(to)) return `${cast(`epoch_us(${sql})`, DOUBLE)} / 1e6`;
  if (!isNumeric(from)) return undefined;
  if (to.kind === "boolean") return `${sql} <> 0`;
  if (from.kind === "double" && to.kind === "float") {
    return once([sql], (x) => `coalesce(${tryCast(x, to)}, ${cast(`${x} * ${cast("'inf'", DOUBLE)}`, to)})`);
  }
  // DuckDB's own cast of a decimal rounds twice, unless a double holds all its digits.
  if (isFloating(to))
    return from.kind === "decimal" && (from.precision > 15 || to.kind === "float") ? cast(sql, STRING) : sql;
  return isNumeric(to) && holds(from, to) ? sql : undefined;
}

/** The other casts, as SQL that gives null where the value does not fit. */
function narrowed(x: string, from: Type, to: Type): string | undefined {
  if (from.kind === "boolean") return to.kind === "decimal" ? tryCast(cast(x, INT), to) : undefined;
  if (from.kind === "timestamptz") {
    if (to.kind === "decimal") return tryCast(`${cast(`epoch_us(${x})`, decimal(20, 0))} * 0.000001`, to);
    return isInteger(to) ? tryCast(floorDivide(`epoch_us(${x})`, 1_000_000), to) : undefined;
  }
  if (!isNumeric(from)) return undefined;
  if (to.kind === "timestamptz") {
    const micros = isFloating(from)
      ? `trunc(${cast(x, DOUBLE)} * 1e6)`
      : `trunc(${cast(x, decimal(38, Math.min(decimalOf(from).scale, 18)))} * 1000000)`;
    const value = requiring(
      `abs(${cast(x, DOUBLE)}) < 9e12`,
      `make_timestamptz(${cast(micros, LONG)})`,
      x,
      "as a timestamp",
    );
    return decimalOf(from).scale > 18 ? undefined : `CASE WHEN isfinite(${cast(x, DOUBLE)}) THEN ${value} END`;
  }
  if (isInteger(to)) {
    const whole = tryCast(isInteger(from) ? x : `trunc(${x})`, to);
    if (from.kind === "decimal" && from.precision > 15 && from.scale > 0 && to.kind !== "long") {
      // Spark may go by way of a double, which rounds 0.999... up.
      const isSame = `${tryCast(`trunc(${convert({ sql: x, type: from }, DOUBLE).sql})`, to)} IS NOT DISTINCT FROM ${whole}`;
      return requiring(isSame, whole, x, `as ${sparkTypeName(to)}`);
    }
    // Spark compares with the greatest long as a double, which is one more.
    return isFloating(from) && to.kind === "long"
      ? `CASE WHEN ${x} = 9223372036854775808e0 THEN 9223372036854775807 ELSE ${whole} END`
      : whole;
  }
  if (to.kind !== "decimal") return undefined;
  if (!isFloating(from)) return tryCast(x, to);
  // Spark goes by way of the number's text.
  const double = { sql: cast(x, DOUBLE), type: DOUBLE };
  const text = `CASE WHEN abs(${x}) BETWEEN 1e16 AND 1e27 THEN ${toText(double)} ELSE ${cast(double.sql, STRING)} END`;
  return once([text], (digits) => fromText(digits, to)!);
}

export function floorDivide(sql: string, divisor: number): string {
  return once([sql], (x) => `${x} // ${divisor} - ${cast(`${x} % ${divisor} < 0`, INT)}`);
}

/** Structs are cast by position. */
function nested({ sql, type: from }: Term, to: Type): string | undefined {
  const inner = (item: string, source: Field, target: Field): string =>
    convert({ sql: item, type: source.type }, target.type).sql;
  if (from.kind === "list" && to.kind === "list") return eachItem(sql, (item) => inner(item, from.element, to.element));
  if (from.kind === "map" && to.kind === "map") {
    const entry = (it: string): string =>
      `row(${inner(memberAt(it, 0), from.key, to.key)}, ${inner(memberAt(it, 1), from.value, to.value)})`;
    return `map_from_entries(${eachItem(`map_entries(${sql})`, entry)})`;
  }
  if (from.kind !== "struct" || to.kind !== "struct" || from.fields.length !== to.fields.length) return undefined;
  return once([sql], (x) => {
    const members = from.fields.map((field, index) => inner(memberAt(x, index), field, to.fields[index]!));
    return unlessNull([x], packStruct(sqlNames(to.fields), members));
  });
}
