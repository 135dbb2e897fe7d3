// An expression cannot read a table. So a SQL statement runs its subqueries first and stores their rows, and the
// expression reads those.
import { anyOf, type Predicate } from "../../model/table/predicate.js";
import { isPrimitiveField, type Field, type Type } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import { cast, HIDDEN } from "../sql/sql-text.js";
import { membersOf } from "../syntax/list-shortcuts.js";
import { selectListOf, type StoredSubquery } from "../syntax/stored-subquery.js";
import { spanOf, type SyntaxNode } from "../syntax/syntax-node.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";
import { keyPredicate } from "./key-predicate.js";

/**
 * The alias that a query must give to the rows of an update or a delete. Inside a subquery, DuckDB would take a bare
 * `user` for its function, and not for the outer row's column.
 */
export const ROW = `${HIDDEN}row_of_table`;

type Paths = ReadonlyMap<SyntaxNode, readonly Field[]>;

interface Use {
  readonly stored: StoredSubquery;
  readonly keys: readonly SyntaxNode[];
  /** A query for the stored rows. */
  readonly rows: string;
  readonly columns: readonly { readonly sql: string; readonly type: Type }[];
}

function useOf(tree: SyntaxTree, node: SyntaxNode): Use | undefined {
  const stored = tree.storedSubquery(node);
  if (!stored) return undefined;
  const names = stored.types.map((_, index) => `${HIDDEN}stored_${index}`);
  const columns = stored.types.map((type, index) => ({
    type,
    sql: type.kind === "void" ? "NULL" : cast(names[index]!, type),
  }));
  const rows = `FROM ${stored.from} ${HIDDEN}stored(${names.join(", ")})`;
  return { stored, keys: selectListOf(node).slice(1), rows, columns };
}

/** Makes each subquery read its stored rows. The columns must have been resolved. */
export function bindSubqueries(tree: SyntaxTree, paths: Paths): void {
  for (const node of tree.nodes()) {
    const use = useOf(tree, node);
    if (!use) continue;
    // The two rows of a merge, which have negative ids, are named already.
    const outer = use.keys.map((key) => (paths.get(key)![0]!.id < 0 ? "" : `${ROW}.`) + tree.textOf(key));
    const all = use.columns.map(({ sql }) => sql);
    const [keys, own] = [all.slice(0, outer.length), all.slice(outer.length)];
    if (outer.length > 0 && node.child && own.length > 1 && membersOf(node.child).length > 1) {
      // DuckDB has no correlated IN of several columns, so the keys join the tuple. In a list, null equals null.
      const end = spanOf(node.child).end - 1;
      tree.replace({ start: end, end }, outer.map((key) => `, [${key}]`).join(""));
      tree.replaceSelectList(node, `${[...own, ...keys.map((key) => `[${key}]`)].join(", ")} ${use.rows}`);
    } else {
      const equal = outer.map((key, index) => `${keys[index]} IS NOT DISTINCT FROM ${key}`);
      tree.replaceSelectList(node, `${own.join(", ") || "1"} ${use.rows} WHERE ${equal.join(" AND ") || "true"}`);
    }
  }
}

/** What holds for every row that passes a condition, because one of its terms is EXISTS or IN. */
export async function subqueryPredicates(
  session: Session,
  tree: SyntaxTree,
  paths: Paths,
  node = tree.root,
): Promise<Predicate[]> {
  const terms: Predicate[] = [];
  for (const child of node.type === "CONJUNCTION_AND" ? node.children! : [])
    terms.push(...(await subqueryPredicates(session, tree, paths, child)));
  const use = useOf(tree, node);
  if (!use || node.subquery_type === "SCALAR") return terms;
  const members = node.child && node.comparison_type === "COMPARE_EQUAL" ? membersOf(node.child) : [];
  const compared = [...use.keys, ...(use.keys.length + members.length === use.columns.length ? members : [])];
  for (const [index, subject] of compared.entries()) {
    const path = paths.get(subject);
    const field = path?.length === subject.column_names?.length ? path?.at(-1) : undefined;
    const column = use.columns[index]!;
    const among = field && isPrimitiveField(field) && (await keyPredicate(session, field, column, use.rows));
    if (!among) continue;
    const matchesNull =
      index < use.keys.length && (await session.json(`${use.rows} WHERE ${column.sql} IS NULL LIMIT 1`)).length > 0;
    terms.push(matchesNull ? anyOf([among, { op: "isNull", field }]) : among);
  }
  return terms;
}
