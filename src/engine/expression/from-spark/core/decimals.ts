// Decimal arithmetic is done in DuckDB's 38 digits where they are enough, and for the other rows in a script.
import { fitsPrecision, formatScaled } from "../../../../model/values/value-text.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast } from "../../../sql/sql-text.js";
import { divideRounding } from "./from-text.js";
import { failure, once, orFail, term, throwUnknown, unlessNull, type Term } from "./term.js";
import { decimal, decimalOf, STRING, type Decimal } from "./types.js";

/** Past 38 digits, Spark drops digits after the point, but keeps at least six. */
function bounded(whole: number, scale: number): Decimal {
  return whole + scale <= 38 ? decimal(whole + scale, scale) : decimal(38, Math.max(38 - whole, Math.min(scale, 6)));
}

/** The digits before and after the point that a result could need. */
function digitsOf(operator: string, x: Decimal, y: Decimal): [whole: number, scale: number] {
  const [wholeX, wholeY] = [x.precision - x.scale, y.precision - y.scale];
  if (operator === "*") return [wholeX + wholeY + 1, x.scale + y.scale];
  if (operator === "/") return [wholeX + y.scale, Math.max(6, x.scale + y.precision + 1)];
  const scale = Math.max(x.scale, y.scale);
  return [operator === "%" ? Math.min(wholeX, wholeY) : Math.max(wholeX, wholeY) + 1, scale];
}

/** The unscaled value of a decimal. */
export const unitsOf = (sql: string): string => `CAST(replace(${cast(sql, STRING)}, '.', '') AS HUGEINT)`;

export function fromUnits(sql: string, scale: number): string {
  return `${cast(sql, decimal(38, 0))} * ${cast(`'${formatScaled(1n, scale)}'`, decimal(38, scale))}`;
}

/** Exact where it does not overflow. Undefined if it always would. */
function inDuckDB(operator: string, a: string, b: string, x: Decimal, y: Decimal, type: Decimal): string | undefined {
  const [whole, scale] = digitsOf(operator, x, y);
  const wide = (sql: string, digits: number): string => cast(sql, decimal(whole + scale <= 18 ? 18 : 38, digits));
  const units = (sql: string): string => unitsOf(cast(sql, decimal(38, Math.max(x.scale, y.scale))));
  switch (operator) {
    case "*":
      return scale > 37 ? undefined : `${wide(a, x.scale)} * ${wide(b, y.scale)}`;
    case "%":
      return scale > 37 ? undefined : fromUnits(`${units(a)} % ${units(b)}`, scale);
    case "div":
      return `${units(a)} // ${units(b)}`;
    case "/": {
      // DuckDB divides decimals in floating point. One digit more than is kept decides the rounding.
      const shift = type.scale - x.scale + y.scale + 1;
      if (shift < 0 || shift > 37 || type.scale > 37) return undefined;
      const tenths = `${unitsOf(a)} * CAST('${10n ** BigInt(shift)}' AS HUGEINT) // ${unitsOf(b)}`;
      return fromUnits(
        once([tenths], (it) => `(${it} + 5 * sign(${it})) // 10`),
        type.scale,
      );
    }
    default:
      return `${wide(a, scale)} ${operator} ${wide(b, scale)}`;
  }
}

const inScript = defineScript((operator, left, right, precision, scale) => {
  const one = 10n ** 38n;
  const [a, b] = [left!, right!].map((text) => {
    const [whole, fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(38, "0"));
  }) as [bigint, bigint];
  // Java may find no remainder where the quotient has more than 39 digits.
  if (operator === "%" && !fitsPrecision(a / b / 10n, 38)) throwUnknown(left!, "in %");
  const [top, bottom] =
    operator === "*"
      ? [a * b, one * one]
      : operator === "/"
        ? [a, b]
        : operator === "div"
          ? [a / b, 1n]
          : [operator === "%" ? a % b : operator === "+" ? a + b : a - b, one];
  const units = divideRounding(top * 10n ** BigInt(scale!), bottom);
  return fitsPrecision(units, Number(precision)) ? formatScaled(units, Number(scale)) : null;
});

export function dividing(dividend: string, divisor: string, result: string, orNull = false): string {
  const byZero = orNull ? "NULL" : failure("An expression divides by zero.");
  return `CASE WHEN ${dividend} IS NULL THEN NULL WHEN ${divisor} = 0 THEN ${byZero} ELSE ${result} END`;
}

/** `+`, `-`, `*`, `/`, `%` or `div` on decimals and integers. */
export function decimalArithmetic(operator: string, left: Term, right: Term, orNull = false, result?: Decimal): Term {
  const [x, y] = [decimalOf(left.type), decimalOf(right.type)];
  const [whole, scale] = digitsOf(operator, x, y);
  const type = result ?? bounded(whole, scale);
  const divides = !["+", "-", "*"].includes(operator);
  if (!divides && whole + scale <= 38) return term(inDuckDB(operator, left.sql, right.sql, x, y, type)!, type);
  const sql = once([left.sql, right.sql], (a, b) => {
    const quick = inDuckDB(operator, a, b, x, y, type);
    const slow = cast(
      inScript(`'${operator}'`, cast(a, STRING), cast(b, STRING), `'${type.precision}'`, `'${type.scale}'`),
      type,
    );
    const overflow = orNull ? "NULL" : failure(`The result of ${operator} overflows ${sparkTypeName(type)}.`);
    const value = unlessNull(
      [a, b],
      orFail(quick ? `coalesce(TRY(${cast(quick, type)}), ${slow})` : slow, "true", overflow),
    );
    return divides ? dividing(a, b, value, orNull) : value;
  });
  return term(sql, type);
}
