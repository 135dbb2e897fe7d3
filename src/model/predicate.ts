import type { PrimitiveField } from "./types.js";
import type { Value } from "./values.js";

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
  | { readonly op: "in"; readonly values: readonly Value[] };

export const ALL_ROWS: Predicate = { op: "and", terms: [] };
export const NO_ROWS: Predicate = { op: "or", terms: [] };
export const OPAQUE: Predicate = { op: "opaque" };
