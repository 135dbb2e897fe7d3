// The part of `core/` and `functions/` that `syntax/` and `analysis/` use, to give each expression its type and its
// translation into DuckDB's SQL.
import type { Type } from "../../../model/types/types.js";
import { convert } from "./core/casts.js";
import { intervalAsNumber } from "./core/intervals.js";
import { exactTerm, isInterval, withTraits, type Operand, type Term } from "./core/term.js";
import { parseJson } from "./functions/from-json.js";
import { memberOf } from "./functions/maps.js";

export { assign, commonType, condition } from "./core/coercion.js";
export { checkOrderable, sortKey } from "./core/comparisons.js";
export { intervalLiteral } from "./core/intervals.js";
export { booleanLiteral, NULL, numberLiteral, stringLiteral, typedLiteral } from "./core/literals.js";
export { asTerm, checkLength, isRandom, once, type Argument, type Operand, type Term } from "./core/term.js";
export { listOf, mapOf, sparkType, structOf } from "./core/types.js";
export { aggregate, call, kindOf } from "./functions/registry.js";

/** CAST, or with `orNull` TRY_CAST. */
export function castTo(value: Operand, type: Type, { orNull = false }: { orNull?: boolean } = {}): Term {
  const result = isInterval(value) ? intervalAsNumber(value, type, orNull) : convert(value, type, orNull);
  return withTraits(exactTerm(result.sql, result.type), [value]);
}

export const member = (value: Term, name: string): Term => withTraits(memberOf(value, name), [value]);
export const fromJson = (value: Term, type: Type): Term => withTraits(parseJson(value, type), [value]);
