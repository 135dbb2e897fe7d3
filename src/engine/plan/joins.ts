import { MIRRORED } from "../../model/table/pruning.js";
import {
  evaluate,
  indirect,
  lineageOf,
  mapped,
  markRead,
  NOT_UNDERSTOOD,
  type Column,
  type Relation,
} from "./lineage.js";
import type { Operator } from "./optimized-plan.js";
import { isComparison } from "./term-predicates.js";
import { infixOf, operatorTerm } from "./terms.js";

/**
 * What a type of join does with the rows of one side. A `matched` side gives only rows that have a partner, and a
 * `kept` side also gives those without one. A `padded` side gives nulls where the other side's row has no partner. An
 * `unseen` side gives no columns, and a `searched` side gives only the boolean result of a mark join.
 */
type Side = "matched" | "kept" | "padded" | "unseen" | "kept and padded" | "searched";

const SIDES: Readonly<Record<string, readonly [Side, Side]>> = {
  INNER: ["matched", "matched"],
  LEFT: ["kept", "padded"],
  RIGHT: ["padded", "kept"],
  FULL: ["kept and padded", "kept and padded"],
  SEMI: ["matched", "unseen"],
  ANTI: ["kept", "unseen"],
  RIGHT_SEMI: ["unseen", "matched"],
  RIGHT_ANTI: ["unseen", "kept"],
  // The mark depends on whether the right side has any rows, and any null.
  MARK: ["kept", "searched"],
};

/** A cross product, or a join by comparisons. Undefined for a type of join that is not understood. */
export function readJoin(join: Operator, left: Relation, right: Relation): Relation | undefined {
  const { join_type: type = "INNER", conditions = [] } = join;
  const sides = SIDES[type];
  if (!sides) return undefined;
  const [leftColumns, rightColumns] = [
    mapped(left, join.left_projection_map),
    mapped(right, join.right_projection_map),
  ];
  const list = type === "MARK" ? membership(join, left, right) : undefined;
  if (list) return { columns: leftColumns && [...leftColumns, list], whole: left.whole };

  // Where the left side's width is not known, no position tells which column of the right side is meant.
  if (!left.columns) markRead(right.columns);
  const both = { columns: left.columns && [...left.columns, ...(right.columns ?? [])] };
  for (const condition of conditions) {
    if (!condition.right) {
      evaluate(condition.left, both);
      continue;
    }
    const [a, b] = [evaluate(condition.left, left), evaluate(condition.right, right)];
    const op = infixOf(condition.comparison) ?? "";
    if (needsPartner(sides[0])) restrict(a, op, b);
    if (needsPartner(sides[1])) restrict(b, isComparison(op) ? MIRRORED[op] : op, a);
  }
  for (const expression of join.expressions ?? []) evaluate(expression, both);
  const [first, second] = [outputOf(sides[0], leftColumns), outputOf(sides[1], rightColumns)];
  if (first && second) return { columns: [...first, ...second] };
  markRead(first ?? second);
  return { columns: undefined };
}

const needsPartner = (side: Side): boolean => side === "matched" || side === "padded" || side === "unseen";

function outputOf(side: Side, columns: readonly Column[] | undefined): readonly Column[] | undefined {
  if (side === "unseen" || side === "searched") return side === "unseen" ? [] : [NOT_UNDERSTOOD];
  return side === "matched" || side === "kept" ? columns : indirect(columns, true);
}

function restrict({ origins, isDirect }: Column, op: string, { origins: keys }: Column): void {
  if (!isDirect || keys.length === 0) return;
  for (const { source, term } of origins) if (source.kind === "table") source.joins.push({ term, op, keys });
}

/** DuckDB turns `x IN (...)` into a join with the constants. This gives the mark of such a join as that test again. */
function membership({ conditions = [] }: Operator, left: Relation, right: Relation): Column | undefined {
  const { whole: list } = right;
  const [condition, ...others] = conditions;
  if (list?.kind !== "constants" || list.conditions.length > 0 || others.length > 0) return undefined;
  if (condition?.comparison !== "COMPARE_EQUAL" || !condition.right) return undefined;
  const key = lineageOf(condition.right, right).origins[0]?.term;
  if (key?.op !== "computed" || list.rows[0]?.length !== 1) return undefined;
  const subject = lineageOf(condition.left, left);
  const origins = subject.origins.map(({ source, term }) => ({
    source,
    term: operatorTerm("COMPARE_IN", [term, ...list.rows.flat()]),
  }));
  return { ...subject, origins };
}
