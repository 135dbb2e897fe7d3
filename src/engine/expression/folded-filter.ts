// A filter such as `day > current_date - 7` prunes once DuckDB's optimizer has worked out its constants.
import { isExact, NO_ROWS, type Predicate } from "../../model/table/predicate.js";
import type { Field, Schema } from "../../model/types/types.js";
import { foldCase } from "../../util/sql-lexer.js";
import type { Session } from "../duckdb/engine.js";
import { clockValues, mayReadClock } from "../plan/clock.js";
import { optimizedPlan, standInSql } from "../plan/optimized-plan.js";
import { tableScans } from "../plan/table-scans.js";
import { predicateOfAll } from "../plan/term-predicates.js";
import { sqlNames } from "../sql/sql-text.js";
import { columnReferences, isBareFunction } from "../syntax/column-references.js";
import type { SyntaxNode } from "../syntax/syntax-node.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";

type Paths = ReadonlyMap<SyntaxNode, readonly Field[]>;

/**
 * Replaces the filter's clock functions with the current time, so that every statement that runs the filter sees the
 * same time. Returns whether the filter may depend on the time. `paths` has the names that are columns.
 */
export function pinClock(tree: SyntaxTree, paths: Paths): boolean {
  const textOf = ({ function_name: name, column_names: names }: SyntaxNode) => (name ? `${name}(` : String(names));
  if (![...tree.nodes()].some((node) => mayReadClock(textOf(node)))) return false;
  const values = clockValues(Date.now());
  for (const { node, names } of columnReferences(tree.root)) {
    const value = names.length === 1 && isBareFunction(names[0]!) ? values.get(foldCase(names[0]!)) : undefined;
    if (value !== undefined && !paths.has(node)) tree.replace(node, ` ${value} `);
  }
  for (const node of tree.nodes()) {
    const name = node.class === "FUNCTION" ? /^(\w+)\s*\(\s*\)$/.exec(tree.source(node))?.[1] : undefined;
    const value = values.get(foldCase(name ?? ""));
    if (value !== undefined) tree.replace(node, ` ${value} `);
  }
  return true;
}

/** Whether the optimizer may find more to prune by than the `written` predicate has. Asking it costs a call. */
export function mayFold(tree: SyntaxTree, paths: Paths, written: Predicate): boolean {
  if (paths.size === 0 || isExact(written)) return false;
  const nodes = [...tree.nodes()];
  if (nodes.some((node) => tree.storedSubquery(node))) return false;
  for (const node of nodes) {
    if (node.class === "CAST" || node.class === "CASE" || node.type === "OPERATOR_COALESCE") return true;
    if (node.class === "COLUMN_REF" && !paths.has(node)) return true;
    if (node.class === "FUNCTION" && node.function_name !== "~~") return true;
  }
  return false;
}

/** The predicate of a condition over the `columns`, given the one that its text shows. */
export async function foldedPredicate(
  session: Session,
  condition: string,
  schema: Schema,
  columns: Schema,
  written: Predicate,
): Promise<Predicate> {
  // The names that stand in for unusable ones depend on a column's position in the whole schema.
  const names = sqlNames(schema);
  const isRenamed = columns.some((field, index) => sqlNames(columns)[index] !== names[schema.indexOf(field)]);
  if (isRenamed || mayReadClock(condition)) return written;
  const plan = await optimizedPlan(
    session,
    [],
    `SELECT count(*) FROM (${standInSql(NAME, columns)}) WHERE ${condition}`,
  );
  if (!plan) return written;
  const [scan, ...others] = tableScans(plan, new Map([[NAME, { columns, stored: columns }]]));
  if (!scan) return NO_ROWS;
  if (others.length > 0) return written;
  const folded = predicateOfAll(scan.conditions);
  // The rows are counted as they come only if the scan's conditions are the whole filter.
  return scan.purpose && isExact(folded) ? folded : { op: "and", terms: [written, folded] };
}

const NAME = "varve_filtered";
