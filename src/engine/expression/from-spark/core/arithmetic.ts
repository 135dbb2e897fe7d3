import { isFloating, isInteger, isNumeric } from "../../../../model/types/types.js";
import { cast } from "../../../sql/sql-text.js";
import { convert } from "./casts.js";
import { besideDecimal, unify } from "./coercion.js";
import { decimalArithmetic, dividing } from "./decimals.js";
import { tryCast } from "./from-text.js";
import { isTrivial, lambda, once, requiring, sqlOf, term, unlessNull, refuseTypes, type Term } from "./term.js";
import { decimal, DOUBLE, LONG, STRING } from "./types.js";

/** The two sides of an arithmetic operator, with text and NULL given the type that Spark reads them in. */
export function numericSides(owner: string, left: Term, right: Term): [Term, Term] {
  const types = [left.type, right.type];
  if (types.every(isNumeric)) return [besideDecimal(left, right), besideDecimal(right, left)];
  if (types.every(({ kind }) => kind === "void")) return [convert(left, DOUBLE), convert(right, DOUBLE)];
  return types.some(isNumeric) && types.some(({ kind }) => kind === "void" || kind === "string")
    ? (unify([left, right]) as [Term, Term])
    : refuseTypes(owner, ...types);
}

export const areDecimal = (...sides: Term[]): boolean =>
  !sides.some(({ type }) => isFloating(type)) && sides.some(({ type }) => type.kind === "decimal");

/** `+`, `-`, `*`, `/`, `%` and `div`. Overflow and division by zero fail, or with `orNull` give null. */
export function arithmetic(operator: string, first: Term, second: Term, orNull = false): Term {
  // Spark looks at a divisor first, and does not cast the text if that is null.
  const waits = /[/%]/.test(operator) && first.type.kind === "string" && isTrivial(second.sql);
  const sides = numericSides(operator, waits ? term(unlessNull([second.sql], first.sql), STRING) : first, second);
  if (operator === "div") return wholeQuotient(...sides);
  if (areDecimal(...sides)) return decimalArithmetic(operator, ...sides, orNull);
  const values = operator === "/" ? sides.map((side) => convert(side, DOUBLE)) : unify(sides);
  const { type } = values[0]!;
  if (operator !== "/" && operator !== "%") {
    const plain = (a: string, b: string): string => `${a} ${operator} ${b}`;
    // TRY must not see the arguments, whose own failures count.
    if (orNull) return term(`invoke(${lambda(2, (a, b) => `TRY(${plain(a, b)})`)}, ${sqlOf(values).join(", ")})`, type);
    return term(plain(values[0]!.sql, values[1]!.sql), type);
  }
  // The least integer's remainder by -1 would overflow.
  const result = (a: string, b: string): string =>
    isInteger(type) ? `CASE WHEN ${b} = -1 THEN 0 * ${a} ELSE ${a} % ${b} END` : `${a} ${operator} ${b}`;
  if (Number(second.constant) > 0 && isInteger(second.type)) return term(sqlOf(values).join(` ${operator} `), type);
  return term(
    once(sqlOf(values), (a, b) => dividing(a, b, result(a, b), orNull)),
    type,
  );
}

function wholeQuotient(left: Term, right: Term): Term {
  if (isFloating(left.type) || isFloating(right.type)) refuseTypes("div", left.type, right.type);
  if (!areDecimal(left, right))
    return term(
      once([cast(left.sql, LONG), cast(right.sql, LONG)], (a, b) => dividing(a, b, `${a} // ${b}`)),
      LONG,
    );
  const quotient = decimalArithmetic("div", left, right, false, decimal(38, 0));
  return term(
    once([quotient.sql], (x) => requiring(`${tryCast(x, LONG)} IS NOT NULL`, x, x, "as the result of div")),
    LONG,
  );
}
