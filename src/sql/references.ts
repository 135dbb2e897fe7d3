import type { SyntaxNode } from "../engine/syntax-tree.js";

/** The parts of DuckDB's parse tree of a query that say which tables it reads. */
interface QueryNode {
  readonly type?: string;
  readonly class?: string;
  readonly alias?: string;
  readonly query_location?: number;
  readonly cte_map?: { readonly map?: readonly { readonly key: string; readonly value: unknown }[] };
  readonly cte_name?: string;
  readonly from_table?: QueryNode;
  readonly where_clause?: SyntaxNode;
  readonly left?: QueryNode;
  readonly right?: QueryNode;
  readonly join_type?: string;
  readonly ref_type?: string;
  readonly sample?: unknown;
  readonly at_clause?: unknown;
  readonly column_name_alias?: readonly string[];
  readonly schema_name?: string;
  readonly table_name?: string;
  readonly function?: { readonly function_name?: string };
}

/** A place where a query reads one of Varve's tables or a file. */
export interface Reference {
  readonly isChanges: boolean;
  /** In bytes of the query's text. */
  readonly offset: number;
  readonly alias: string | undefined;
  /** A condition without which none of its rows counts, and the names that the tables in that clause go by. */
  readonly filter?: { readonly where: SyntaxNode; readonly aliases: readonly string[] };
}

export function findReferences(root: unknown): Reference[] {
  const references: Reference[] = [];
  const filters = new Map<QueryNode, Reference["filter"]>();

  function visit(item: unknown, named: ReadonlySet<string>): void {
    if (typeof item !== "object" || item === null) return;
    const { cte_map: ctes, ...node } = item as QueryNode;
    // Each WITH query sees those before it, and itself only if it is recursive.
    const visible = ctes?.map || node.cte_name ? new Set(named) : named;
    if (node.cte_name) (visible as Set<string>).add(node.cte_name.toLowerCase());
    for (const { key, value } of ctes?.map ?? []) {
      visit(value, new Set(visible));
      (visible as Set<string>).add(key.toLowerCase());
    }
    if (node.type === "SELECT_NODE" && node.where_clause && node.from_table && !node.sample) {
      const filter = { where: node.where_clause, aliases: aliasesIn(node.from_table) };
      for (const table of filtered(node.from_table)) filters.set(table, filter);
    }
    const isTable =
      node.type === "BASE_TABLE" && (node.schema_name !== undefined || !visible.has(node.table_name!.toLowerCase()));
    const isChanges = node.type === "TABLE_FUNCTION" && node.function?.function_name?.toLowerCase() === "table_changes";
    if (isTable || isChanges)
      references.push({ isChanges, offset: node.query_location!, alias: node.alias, filter: filters.get(item) });
    for (const inner of Object.values(node)) visit(inner, visible);
  }

  visit(root, new Set());
  return references;
}

/** The rows of each VALUES list. */
export function findValues(item: unknown): SyntaxNode[][][] {
  if (typeof item !== "object" || item === null) return [];
  const { type, values } = item as { type?: unknown; values?: SyntaxNode[][] };
  return type === "EXPRESSION_LIST" && values ? [values] : Object.values(item).flatMap(findValues);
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

function aliasesIn(from: QueryNode): string[] {
  if (from.type === "JOIN") return [from.left!, from.right!].flatMap(aliasesIn);
  return [(from.alias ?? from.table_name ?? "").toLowerCase()];
}
