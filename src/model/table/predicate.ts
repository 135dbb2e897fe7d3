import type { PrimitiveField } from "../types/types.js";
import { compareValues, type Value } from "../types/values.js";

/**
 * What pruning understands of a filter. It has no NOT: negations are pushed into the tests, which is sound in SQL's
 * three-valued logic because only rows where the filter is true count.
 */
export type Predicate =
  | { readonly op: "and" | "or"; readonly terms: readonly Predicate[] }
  /** Some part of the filter that only the engine can evaluate. */
  | { readonly op: "opaque" }
  | (Test & { readonly field: PrimitiveField });

export type Comparison = "=" | "!=" | "<" | "<=" | ">" | ">=";

/** A test of one value. Null passes only `isNull`. */
export type Test =
  | { readonly op: "isNull" | "notNull" }
  | { readonly op: Comparison; readonly value: Value }
  /** The values ascend. */
  | { readonly op: "in"; readonly values: readonly Value[] }
  /** The excluded values ascend. */
  | { readonly op: "notIn"; readonly excluded: readonly Value[] };

export const ALL_ROWS: Predicate = { op: "and", terms: [] };
export const NO_ROWS: Predicate = { op: "or", terms: [] };
export const OPAQUE: Predicate = { op: "opaque" };

/** Whether the predicate leaves no part of its filter to the engine. */
export function isExact(predicate: Predicate): boolean {
  return "terms" in predicate ? predicate.terms.every(isExact) : predicate.op !== "opaque";
}

/** An OR of at most this many terms is cheap enough to test term by term. */
const FEW_TERMS = 16;

/**
 * Builds an OR. If many terms each fix the value of the same column, as in `(id = 1 AND ...) OR (id = 2 AND ...)`, an
 * IN test of those values is put first. One binary search can then rule out a file, instead of a test for each term.
 */
export function anyOf(terms: readonly Predicate[]): Predicate {
  const any: Predicate = { op: "or", terms };
  if (terms.length <= FEW_TERMS) return any;
  const fixed = terms.map(fixedValues);
  const lists = [...fixed[0]!.keys()]
    .filter((field) => fixed.every((values) => values.has(field)))
    .map((field): Predicate => {
      return { op: "in", field, values: fixed.flatMap((values) => values.get(field)!).sort(compareValues) };
    });
  if (lists.length === 0) return any;
  return lists.length === 1 && terms.every((term) => "field" in term)
    ? lists[0]!
    : { op: "and", terms: [...lists, any] };
}

/** The columns that the predicate restricts to a list of values, with those values. */
function fixedValues(predicate: Predicate): Map<PrimitiveField, readonly Value[]> {
  if (predicate.op === "=") return new Map([[predicate.field, [predicate.value]]]);
  if (predicate.op === "in") return new Map([[predicate.field, predicate.values]]);
  return new Map(predicate.op === "and" ? predicate.terms.flatMap((term) => [...fixedValues(term)]) : []);
}
