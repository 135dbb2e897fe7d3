// What is known of the columns that an operator of a plan gives, in terms of the sources below it.
import type { Field } from "../../model/types/types.js";
import { expressionsIn, type BoundExpression } from "./optimized-plan.js";
import type { Origin, Source, TableScan } from "./sources.js";
import { termOf } from "./terms.js";

export interface Column {
  /**
   * Where the column's values come from. There is one origin for each branch of a union, and none if the column is not
   * understood. Every value is either null or comes from one of the origins.
   */
  readonly origins: readonly Origin[];
  /** Columns with the same token take their values from the same row of a source. */
  readonly row?: object;
  /** Whether dropping a row of the source drops exactly the rows here that were made from it, and changes no other. */
  readonly isDirect?: boolean;
  /** Whether it may also be null where no row of a source is, as after an outer join. */
  readonly isPadded?: boolean;
  /** The columns of tables that must be read if this one is. Empty once an operator has computed it. */
  readonly needs?: readonly (readonly [TableScan, Field])[];
}

export interface Relation {
  /** Undefined if not even their number is known. */
  readonly columns: readonly Column[] | undefined;
  /** Present if the rows are exactly those of this source that pass its conditions. */
  readonly whole?: Source | undefined;
}

export const NOT_UNDERSTOOD: Column = { origins: [] };

export function markRead(columns: readonly Column[] | undefined, as: "used" | "tested" = "used"): void {
  for (const { needs = [] } of columns ?? []) for (const [scan, field] of needs) scan[as].add(field);
}

/** The columns of an operator's input that some part of it refers to. */
export function referencesOf(part: unknown, { columns }: Relation): Column[] {
  const references = [...expressionsIn(part)].filter(({ expression_class: kind }) => kind === "BOUND_REF");
  return references.map(({ index = 0 }) => columns?.[index] ?? NOT_UNDERSTOOD);
}

/** The column that an expression computes from an input. This does not mark what it reads. */
export function lineageOf(expression: BoundExpression, input: Relation): Column {
  const references = referencesOf(expression, input);
  const [first] = references;
  const needs = references.flatMap((column) => column.needs ?? []);
  const isPadded = references.some((column) => column.isPadded);
  if (!first?.row || references.some(({ row }) => row !== first.row) || (isPadded && !keepsNull(expression)))
    return { ...NOT_UNDERSTOOD, needs };
  const origins = first.origins.map(({ source }, branch) => ({
    source,
    term: termOf(expression, (index) => input.columns![index]!.origins[branch]!.term),
  }));
  return { origins, row: first.row, isDirect: references.every((column) => column.isDirect), isPadded, needs };
}

function keepsNull({ type, children = [], qname }: BoundExpression): boolean {
  const isStrict = type === "OPERATOR_CAST" || (type === "BOUND_FUNCTION" && /^[+-]$/.test(qname?.path.at(-1) ?? ""));
  return type === "BOUND_REF" || type === "VALUE_CONSTANT" || (isStrict && children.every(keepsNull));
}

/** As `lineageOf`, for an expression that the operator evaluates. */
export function evaluate(expression: BoundExpression, input: Relation): Column {
  const column = lineageOf(expression, input);
  markRead([column]);
  return { ...column, needs: [] };
}

/** The columns after an operator that chooses rows, or pads them with nulls. */
export function indirect(columns: readonly Column[] | undefined, isPadded = false): Column[] | undefined {
  return columns?.map((column) => ({ ...column, isDirect: false, isPadded: isPadded || column.isPadded }));
}

/** The columns that a projection map keeps. An empty map keeps all. */
export function mapped({ columns }: Relation, map: readonly number[] = []): readonly Column[] | undefined {
  return map.length === 0 ? columns : map.map((index) => columns?.[index] ?? NOT_UNDERSTOOD);
}
