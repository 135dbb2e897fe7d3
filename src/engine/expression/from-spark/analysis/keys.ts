// Values by which rows are sorted, grouped or matched.
import { isFloating } from "../../../../model/types/types.js";
import { cast } from "../../../sql/sql-text.js";
import type { Expression, SortKey } from "../syntax/tree.js";
import { checkOrderable, sortKey, type Term } from "../typed.js";

/** A value as a key for grouping or for DISTINCT. In such a key Spark turns -0.0 into 0.0. */
export function equalityKey(value: Term, clause: string): Term {
  const { sql, type } = value;
  checkOrderable(type, clause);
  return isFloating(type) ? { sql: `(${sql} + ${cast("0", type)})`, type } : value;
}

/** One item of ORDER BY. `plain` stands for a value that DuckDB orders as Spark does: its position, say. */
export function sortItem({ descending, nullsFirst }: SortKey, value: Term, plain: string): string {
  const key = sortKey(value);
  return `${key === value.sql ? plain : key} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
}

/** The number in `ORDER BY 2` or `GROUP BY 2`. */
export function ordinalOf(node: Expression): number | undefined {
  const isInt = node.kind === "literal" && node.form === "number" && /^-?\d+$/.test(node.text);
  return isInt && Math.abs(Number(node.text)) < 2 ** 31 ? Number(node.text) : undefined;
}

export const isAll = (nodes: readonly Expression[]): boolean =>
  nodes.length === 1 && nodes[0]!.kind === "name" && nodes[0]!.parts.join(".").toLowerCase() === "all";
