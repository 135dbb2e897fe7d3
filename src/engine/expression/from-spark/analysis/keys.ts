// Values by which rows are sorted, grouped or matched.
import { childrenOf, isFloating, isPrimitive, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { cast } from "../../../sql/sql-text.js";
import type { Expression, SortKey } from "../syntax/tree.js";
import { sparkTypeName, type Term } from "../typed.js";

const holds = (type: Type, test: (type: Type) => boolean): boolean =>
  test(type) || childrenOf(type).some((child) => holds(child.type, test));

/** A value by which rows are told apart. Spark gives 0.0 for -0.0 there. */
export function equalityKey(value: Term, clause: string): Term {
  const { sql, type } = value;
  if (holds(type, ({ kind }) => kind === "map" || kind === "variant"))
    unsupported(`${clause} on ${sparkTypeName(type)}`);
  return isFloating(type) ? { sql: `(${sql} + ${cast("0", type)})`, type } : value;
}

/** One item of ORDER BY. `sql` may be the key's position among the columns. */
export function sortItem({ descending, nullsFirst }: SortKey, { type }: Term, sql: string): string {
  // Spark puts a null inside an array or a struct first, and DuckDB last.
  if (!isPrimitive(type) && type.kind !== "void") unsupported(`ORDER BY on ${sparkTypeName(type)}`);
  return `${sql} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
}

/** The number in `ORDER BY 2` or `GROUP BY 2`. */
export function ordinalOf(node: Expression): number | undefined {
  const isInt = node.kind === "literal" && node.form === "number" && /^-?\d+$/.test(node.text);
  return isInt && Math.abs(Number(node.text)) < 2 ** 31 ? Number(node.text) : undefined;
}

export const isAll = (nodes: readonly Expression[]): boolean =>
  nodes.length === 1 && nodes[0]!.kind === "name" && nodes[0]!.parts.join(".").toLowerCase() === "all";
