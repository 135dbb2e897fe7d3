import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";
import { refuse } from "./text.js";

/** An expression in DuckDB's parse tree. */
export interface Node extends SyntaxNode {
  readonly children?: readonly Node[];
  readonly child?: Node;
  readonly left?: Node;
  readonly right?: Node;
  readonly arguments?: readonly { readonly name?: string; readonly expression: Node }[];
  readonly type_name?: string;
  readonly type_expr?: Node;
  readonly try_cast?: boolean;
  readonly case_checks?: readonly { readonly when_expr: Node; readonly then_expr: Node }[];
  readonly else_expr?: Node;
  readonly distinct?: boolean;
  readonly filter?: Node;
  readonly order_bys?: { readonly orders?: readonly Order[] };
  readonly subquery?: { readonly node: ParsedQuery };
  readonly subquery_type?: string;
  readonly comparison_type?: string;
  readonly relation_name?: string;
  readonly exclude_list?: readonly string[];
  readonly columns?: boolean;
  readonly partitions?: readonly Node[];
  readonly orders?: readonly Order[];
  readonly start?: string;
  readonly end?: string;
  readonly start_expr?: Node;
  readonly end_expr?: Node;
}

/** One key of an ORDER BY. */
export interface Order {
  readonly type: string;
  readonly null_order: string;
  readonly expression: Node;
}

/** What follows a query: DISTINCT, ORDER BY or LIMIT. */
export interface Modifier {
  readonly type: string;
  readonly orders?: readonly Order[];
  readonly limit?: Node;
  readonly offset?: Node;
}

/** A SELECT, or a union of some. */
export interface ParsedQuery {
  readonly type: string;
  readonly modifiers?: readonly Modifier[];
  readonly cte_map?: { readonly map?: readonly { readonly key: string; readonly value: WithNode }[] };
  readonly select_list?: readonly Node[];
  readonly from_table?: FromNode;
  readonly where_clause?: Node;
  readonly group_expressions?: readonly Node[];
  readonly group_sets?: readonly (readonly number[])[];
  readonly aggregate_handling?: string;
  readonly having?: Node;
  readonly setop_type?: string;
  readonly setop_all?: boolean;
  readonly children?: readonly ParsedQuery[];
}

interface WithNode {
  readonly aliases?: readonly string[];
  readonly query_node: ParsedQuery;
}

/** An item of a FROM clause. */
export interface FromNode {
  readonly type: string;
  readonly alias?: string;
  readonly column_name_alias?: readonly string[];
  readonly table_name?: string;
  readonly subquery?: { readonly node: ParsedQuery };
  readonly values?: readonly (readonly Node[])[];
  readonly left?: FromNode;
  readonly right?: FromNode;
  readonly join_type?: string;
  readonly ref_type?: string;
  readonly condition?: Node;
  readonly using_columns?: readonly string[];
}

const ALWAYS = ["class", "type", "alias", "query_location", "query_location_length", "qualified_name"];

/** What a node says when a feature is not used. */
const UNUSED = new Set<unknown>([false, "NO_OTHER", "ROW_COUNT"]);

/** Refuses a node that has more than these keys, so that a translation never silently drops a clause. */
export function refuseOtherKeys(node: object, owner: string, ...keys: string[]): void {
  for (const [key, value] of Object.entries(node)) {
    if (!ALWAYS.includes(key) && !keys.includes(key) && !UNUSED.has(value)) refuse(`${owner} with ${inWords(key)}`);
  }
}

/** Turns one of the parser's identifiers, such as `COMPARE_NOT_IN`, into words, such as `NOT IN`. */
export function inWords(word: string): string {
  return word
    .replace(/^(OPERATOR|COMPARE)_|_(NODE|MODIFIER)$/g, "")
    .replaceAll("_", " ")
    .toUpperCase();
}

/** Maps the items one after another, because a session runs one statement at a time. */
export async function mapInSeries<T, U>(
  items: readonly T[],
  work: (item: T, index: number) => Promise<U>,
): Promise<U[]> {
  const results: U[] = [];
  for (const item of items) results.push(await work(item, results.length));
  return results;
}
