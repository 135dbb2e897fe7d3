import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";

/** The parts of DuckDB's parse tree of a query, or of an item of a FROM clause, that Varve looks at. */
export interface QueryNode {
  readonly type?: string;
  readonly alias?: string;
  readonly query_location?: number;
  readonly cte_map?: { readonly map?: readonly { readonly key: string; readonly value: WithQuery }[] };
  readonly cte_name?: string;
  readonly select_list?: readonly (SyntaxNode & { readonly relation_name?: string })[];
  readonly from_table?: QueryNode;
  readonly where_clause?: SyntaxNode;
  readonly group_expressions?: readonly SyntaxNode[];
  readonly having?: SyntaxNode;
  readonly qualify?: SyntaxNode;
  readonly children?: readonly QueryNode[];
  readonly setop_type?: string;
  readonly left?: QueryNode;
  readonly right?: QueryNode;
  readonly join_type?: string;
  readonly ref_type?: string;
  readonly condition?: SyntaxNode;
  readonly using_columns?: readonly string[];
  readonly sample?: unknown;
  readonly column_name_alias?: readonly string[];
  readonly schema_name?: string;
  readonly table_name?: string;
  readonly qualified_name?: { readonly path: readonly string[] };
  readonly at_clause?: unknown;
  readonly relation_name?: string;
  readonly function?: SyntaxNode;
  readonly subquery?: { readonly node: QueryNode };
  readonly values?: readonly (readonly SyntaxNode[])[];
}

/** One query of a WITH clause. */
export interface WithQuery {
  readonly aliases?: readonly string[];
  readonly query_node: QueryNode;
}

/** Yields every object in a parse tree. It does not descend into an object for which `enters` returns false. */
export function* partsOf(root: object, enters: (part: QueryNode) => boolean = () => true): Generator<QueryNode> {
  const pending = [root];
  for (let item; (item = pending.pop());) {
    if (!Array.isArray(item)) yield item;
    if (!enters(item)) continue;
    for (const inner of Object.values(item) as unknown[]) if (typeof inner === "object" && inner) pending.push(inner);
  }
}

/** The items of a FROM clause whose columns the query can name, from left to right. */
export function tablesIn(from: QueryNode): QueryNode[] {
  if (from.type !== "JOIN") return from.type === "EMPTY" ? [] : [from];
  const hidesRight = from.join_type === "SEMI" || from.join_type === "ANTI";
  return [...tablesIn(from.left!), ...(hidesRight ? [] : tablesIn(from.right!))];
}
