import { InputError, quoted } from "../../../../util/errors.js";
import { fromHex } from "../../../../util/bytes.js";
import { isFloating, isInteger, type PrimitiveType } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { formatValue, parseValue } from "../../../../model/values/value-text.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { literal, textLiteral } from "../../../sql/sql-text.js";
import { readTime } from "./read-time.js";
import { exactTerm, term, type Term } from "./term.js";
import {
  BINARY,
  BOOLEAN,
  BYTE,
  DATE,
  decimal,
  DOUBLE,
  FLOAT,
  INSTANT,
  INT,
  LONG,
  SHORT,
  STRING,
  TIMESTAMP,
  VOID,
} from "./types.js";

const fixed = (value: Term, constant?: string): Term => ({
  ...value,
  fixed: true,
  ...(constant !== undefined && { constant }),
});

export const NULL = fixed(term("NULL", VOID));

export const booleanLiteral = (value: boolean): Term => fixed(exactTerm(String(value), BOOLEAN), String(value));
export const stringLiteral = (text: string): Term => fixed(term(textLiteral(text), STRING), text);

const SUFFIXES = new Map<string, PrimitiveType>(Object.entries({ y: BYTE, s: SHORT, l: LONG, f: FLOAT, d: DOUBLE }));

/**
 * A number with a point is a decimal, and one with an exponent a double. Any other is the narrowest of int, long and
 * decimal that holds it.
 */
export function numberLiteral(text: string): Term {
  const [, digits = "", suffix = ""] = /^(.*?)(bd|[lsydf])?$/.exec(text.toLowerCase())!;
  const whole = /^-?\d+$/.test(digits);
  const type =
    SUFFIXES.get(suffix) ??
    (suffix === "" && digits.includes("e") ? DOUBLE : undefined) ??
    (suffix === "" && whole ? [INT, LONG].find((kind) => parseValue(kind, digits) !== undefined) : undefined) ??
    decimalType(digits);
  const value = parseValue(type, digits);
  return fixed(parsed(type, digits, value), isFloating(type) ? undefined : formatValue(type, value!));
}

function decimalType(digits: string): PrimitiveType {
  const [whole = "", fraction = ""] = digits.replace(/^-?0*/, "").split(".");
  const precision = Math.max(whole.length + fraction.length, 1);
  if (precision > 38 || digits.includes("e")) unsupported(`the number ${quoted(digits)}`);
  return decimal(precision, fraction.length);
}

const PREFIXES = new Map<string, PrimitiveType>(
  Object.entries({ date: DATE, timestamp: INSTANT, timestamp_ltz: INSTANT, timestamp_ntz: TIMESTAMP, x: BINARY }),
);

/** Such as `DATE '2024-01-31'`. */
export function typedLiteral(prefix: string, text: string): Term {
  const type = PREFIXES.get(prefix.toLowerCase()) ?? unsupported(`a literal of the kind ${quoted(prefix)}`);
  if (type.kind === "binary") return fixed(parsed(type, text, fromHex(text.length % 2 ? `0${text}` : text)));
  // Spark refuses a zone in a literal without one, though it ignores one in a cast.
  const isZoned = type.kind === "timestamp" && /:[\d.]+[^\d:.\s]|:[\d.]+\s+\S/.test(text);
  const value = isZoned ? null : readTime(text, type.kind);
  return fixed(parsed(type, text, value), type.kind === "date" ? formatValue(type, value!) : undefined);
}

function parsed(type: PrimitiveType, text: string, value: ReturnType<typeof parseValue> | null): Term {
  if (value === undefined || value === null)
    throw new InputError(`Varve cannot read ${quoted(text)} as a ${sparkTypeName(type)}.`);
  return exactTerm(literal(type, value), type);
}

/** The text of an argument that decides what SQL is written, such as a pattern. */
export function literalText({ type, constant }: Term, owner: string, what = "format"): string {
  return type.kind === "string" && constant !== undefined
    ? constant
    : unsupported(`${owner} without a literal ${what}`);
}

export function literalInteger({ type, constant }: Term, owner: string, what: string): number {
  return isInteger(type) && type.kind !== "long" && constant !== undefined
    ? Number(constant)
    : unsupported(`${owner} without a literal ${what}`);
}

export function literalFlag({ type, constant }: Term, owner: string): boolean {
  return type.kind === "boolean" && constant !== undefined
    ? constant === "true"
    : unsupported(`${owner} without a literal true or false`);
}
