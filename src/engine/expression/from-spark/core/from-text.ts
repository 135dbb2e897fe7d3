import { isInteger, type Type } from "../../../../model/types/types.js";
import { fitsPrecision, formatScaled } from "../../../../model/values/value-text.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast, sqlType } from "../../../sql/sql-text.js";
import { readTime } from "./read-time.js";
import { fullMatch, orFail, throwUnknown, unknownFor } from "./term.js";
import { instantOf } from "./to-text.js";
import { DATE, decimal, INT, LONG, TIMESTAMP } from "./types.js";

/** The characters that Java trims. Spark's own trimming takes the delete character too. */
const BLANKS = String.raw`[\x00-\x20]*`;
const CONTROLS = String.raw`[\x00-\x20\x7f]*`;
const DIGITS = String.raw`[+-]?(?:\d+\.?\d*|\.\d+)`;

const inside = (text: string, blanks: string, pattern: string): string =>
  `regexp_extract(${text}, '^${blanks}${pattern}${blanks}$', 1)`;

export const tryCast = (sql: string, type: Type): string => `TRY_CAST(${sql} AS ${sqlType(type)})`;

/** SQL for the value that Spark reads in a text, or null if it reads none. It repeats `text`. */
export function fromText(text: string, to: Type): string | undefined {
  if (isInteger(to)) return tryCast(inside(text, CONTROLS, String.raw`([+-]?\d+)`), to);
  switch (to.kind) {
    case "binary":
      return `encode(${text})`;
    case "boolean": {
      const spells = (words: string): string => fullMatch(text, `(?i)${CONTROLS}(${words})${CONTROLS}`);
      return `CASE WHEN ${spells("t|true|y|yes|1")} THEN true WHEN ${spells("f|false|n|no|0")} THEN false END`;
    }
    case "float":
    case "double": {
      const finite = inside(text, BLANKS, String.raw`(${DIGITS}(?:[eE][+-]?\d+)?)[dDfF]?`);
      const named = inside(text, BLANKS, "((?i:[+-]?inf(?:inity)?|nan)|[+-]NaN)");
      const value = `coalesce(${tryCast(finite, to)}, ${tryCast(named, to)})`;
      return orFail(value, `regexp_matches(${text}, '(?i)0x.*p')`, unknownFor(text, `as ${to.kind}`));
    }
    case "decimal": {
      const plain = fullMatch(text, String.raw`-?\d{1,18}(\.\d{1,18})?`);
      const other = readDecimal(text, `'${to.precision}'`, `'${to.scale}'`);
      return `CASE WHEN ${text} IS NULL THEN NULL WHEN ${plain} THEN ${tryCast(tryCast(text, decimal(38, 18)), to)} ELSE ${cast(other, to)} END`;
    }
    case "date":
    case "timestamp":
    case "timestamptz": {
      const clock = String.raw`([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?Z?)?`;
      const usual = fullMatch(text, String.raw`[1-9]\d{3}-\d\d-\d\d${clock}`);
      const number = cast(readOtherTime(text, `'${to.kind}'`), to.kind === "date" ? INT : LONG);
      const other = to.kind === "date" ? `DATE '1970-01-01' + ${number}` : `make_timestamp(${number})`;
      const value = `CASE WHEN ${text} IS NULL THEN NULL WHEN ${usual} THEN ${tryCast(text, to.kind === "date" ? DATE : TIMESTAMP)} ELSE ${other} END`;
      return to.kind === "timestamptz" ? instantOf(value) : value;
    }
    default:
      return undefined;
  }
}

const readOtherTime = defineScript((text, kind) => {
  const value = readTime(text!, kind!);
  return value === undefined ? throwUnknown(text!, "as a date or time") : value === null ? null : String(value);
});

/** The quotient, with halves rounded away from zero. */
export function divideRounding(dividend: bigint, divisor: bigint): bigint {
  const tenths = (dividend * 10n) / divisor;
  return (tenths + (tenths < 0n ? -5n : 5n)) / 10n;
}

/** The quotient of a division by a positive number, with halves rounded to the even neighbour. */
export function divideHalfEven(dividend: bigint, divisor: bigint): bigint {
  const isEvenHalf = (2n * dividend) % divisor === 0n && (dividend / divisor) % 2n === 0n;
  return isEvenHalf ? dividend / divisor : divideRounding(dividend, divisor);
}

const DECIMAL_TEXT = /^[\0- ]*([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?[\0- ]*$/i;

/** The text of the nearest decimal of a type, or null if the text is no number or the number is too large. */
export function roundedDecimal(text: string, precision: number, scale: number): string | null {
  const [, sign, whole, fraction = "", exponent = "0"] = DECIMAL_TEXT.exec(text) ?? [];
  // Java reads the digits of every script.
  if (whole === undefined) return /(?!\d)\p{Nd}/u.test(text) ? throwUnknown(text, "as a decimal") : null;
  const shift = scale - fraction.length + Number(exponent);
  if (Math.abs(shift) > 1000 || text.length > 1000) throwUnknown(text, "as a decimal");
  const digits = BigInt(`${sign}${whole}${fraction}`);
  if (digits === 0n && Number(exponent) > 0) throwUnknown(text, "as a decimal");
  const units = shift < 0 ? divideRounding(digits, 10n ** BigInt(-shift)) : digits * 10n ** BigInt(shift);
  return fitsPrecision(units, precision) ? formatScaled(units, scale) : null;
}

const readDecimal = defineScript((text, precision, scale) => roundedDecimal(text!, Number(precision), Number(scale)));
