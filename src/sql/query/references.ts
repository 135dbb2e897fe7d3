import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";
import type { Input } from "./inputs.js";
import type { QueryNode } from "./query-tree.js";

/** A place where a query reads one of Varve's tables or a file. */
export interface Reference {
  readonly isChanges: boolean;
  /** In bytes of the query's text. */
  readonly offset: number;
  readonly alias: string | undefined;
  /** A WHERE clause that every row used from this table must pass, and the FROM clause that it applies to. */
  readonly filter?: { readonly where: SyntaxNode; readonly from: QueryNode };
}

/** A reference, with what it stands for. */
export interface OpenTable extends Reference {
  readonly alias: string;
  readonly input: Input;
  /** The name that takes the table's place in the text. */
  readonly view: string;
}

/** By the offset of the reference. */
export type OpenTables = ReadonlyMap<number | undefined, OpenTable>;

export function findReferences(root: unknown): Reference[] {
  // By offset, because the parser copies some parts of a query, such as the subject of `CASE x WHEN`.
  const references = new Map<number, Reference>();
  const filters = new Map<QueryNode, Reference["filter"]>();

  // An explicit stack, because recursion would overflow on a long chain of EXCEPTs.
  const pending: [item: object, named: ReadonlySet<string>][] = [];
  function visit(item: unknown, named: ReadonlySet<string>): void {
    if (typeof item === "object" && item !== null) pending.push([item, named]);
  }

  function lookAt(item: object, named: ReadonlySet<string>): void {
    const node = item as QueryNode;
    const { cte_map: ctes } = node;
    // Each WITH query sees those before it, and itself only if it is recursive.
    const visible = ctes?.map || node.cte_name ? new Set(named) : named;
    if (node.cte_name) (visible as Set<string>).add(node.cte_name.toLowerCase());
    for (const { key, value } of ctes?.map ?? []) {
      visit(value, new Set(visible));
      (visible as Set<string>).add(key.toLowerCase());
    }
    if (node.type === "SELECT_NODE" && node.where_clause && node.from_table && !node.sample) {
      const filter = { where: node.where_clause, from: node.from_table };
      for (const table of filtered(node.from_table)) filters.set(table, filter);
    }
    const isTable =
      node.type === "BASE_TABLE" && (node.schema_name !== undefined || !visible.has(node.table_name!.toLowerCase()));
    const isChanges = node.type === "TABLE_FUNCTION" && node.function?.function_name?.toLowerCase() === "table_changes";
    const offset = node.query_location!;
    if (isTable || isChanges)
      references.set(offset, { isChanges, offset, alias: node.alias, filter: filters.get(node) });
    for (const inner of Object.values(node)) if (inner !== ctes) visit(inner, visible);
  }

  visit(root, new Set());
  for (let next; (next = pending.pop());) lookAt(...next);
  return [...references.values()].sort((a, b) => a.offset - b.offset);
}

/**
 * The tables whose rows reach the WHERE clause as they are. Leaving rows out of the side of a join that can be padded
 * with nulls, or whose nearest or nth row is wanted, would change the result.
 */
function filtered(from: QueryNode): QueryNode[] {
  if (from.sample || from.column_name_alias) return [];
  if (from.type !== "JOIN") return [from];
  if (!["REGULAR", "CROSS", "NATURAL"].includes(from.ref_type ?? "")) return [];
  const sides = {
    INNER: [from.left!, from.right!],
    LEFT: [from.left!],
    SEMI: [from.left!],
    ANTI: [from.left!],
    RIGHT: [from.right!],
  };
  return (sides[from.join_type as keyof typeof sides] ?? []).flatMap(filtered);
}
