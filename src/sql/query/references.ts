// Which tables a query names, at which versions. DuckDB's parse tree says so, and nothing is opened to find out.
import { spanOf, type SyntaxNode } from "../../engine/syntax/syntax-node.js";
import { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { InputError } from "../../util/errors.js";
import { foldCase } from "../../util/sql-lexer.js";
import { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import type { TableName, Token } from "../tokens/token.js";
import { isWord, Offsets } from "../tokens/tokens.js";
import type { Scope } from "../session/scope.js";
import { parseAt, type Travel } from "../parser/travel.js";
import type { Input } from "../pruning/read.js";
import type { QueryNode } from "./query-tree.js";
import { extractTravel } from "./time-travel.js";

/** A place where a query reads one of Varve's tables or a file. */
export interface Reference {
  readonly node: QueryNode;
  /** Absent for a call of `table_changes`. */
  readonly name: TableName | undefined;
  readonly travel: Travel | undefined;
  readonly alias: string | undefined;
  /** The indexes of the first and last tokens of the name, among those of the `ParsedQuery`. */
  readonly first: number;
  readonly last: number;
  /** The same for DuckDB's own clause of time travel, `AT (...)`, which comes after the alias. */
  readonly at?: readonly [first: number, last: number];
}

/** A reference, with what it stands for. */
export interface OpenTable extends Reference {
  readonly alias: string;
  readonly input: Input;
  /** The name that takes the table's place in the text. */
  readonly view: string;
}

/** By the `query_location` of the reference's node. */
export type OpenTables = ReadonlyMap<number | undefined, OpenTable>;

export interface ParsedQuery {
  /** Without hints, and without the clauses of time travel that DuckDB cannot parse. */
  readonly tokens: readonly Token[];
  readonly offsets: Offsets;
  readonly tree: SyntaxTree;
  /** In the order of the text. */
  readonly references: readonly Reference[];
}

export async function parseQuery(scope: Scope, all: readonly Token[]): Promise<ParsedQuery> {
  const { rest: tokens, travels } = extractTravel(all);
  const offsets = new Offsets(tokens);
  const tree = await scope.withSession((session) =>
    SyntaxTree.parseQuery(session, offsets.text, "no long lists", (error, offset) => offsets.place(error, offset)),
  );
  const references = tableNodes(tree.root).map((node): Reference => {
    const { start, end } = spanOf(node as SyntaxNode);
    // The parser gives no position for the table of a subquery such as `(DESCRIBE t)`.
    if (offsets.indexAt(start) < 0)
      throw new InputError(`Here a table must be in a FROM clause, as in (SUMMARIZE FROM ${node.table_name}).`);
    // An alias may come first, as in `FROM o: orders`.
    const first = offsets.indexAt(start) + (hasLeadingAlias(tokens, offsets.indexAt(start)) ? 2 : 0);
    const { alias } = node;
    if (node.function) return { node, alias, first, last: first, name: undefined, travel: undefined };
    const { name, last } = nameOf(node, tokens, first);
    const travel = travels.get(tokens[last]!);
    if (!node.at_clause) {
      travels.delete(tokens[last]!);
      return { node, alias, first, last, name, travel };
    }
    const at = tokens.findIndex((token, index) => index > last && isWord(token, "AT") && offsets.endOf(index) <= end);
    const cursor = new Cursor(tokens, at);
    return { node, alias, first, last, name, travel: parseAt(cursor), at: [at, cursor.consumed - 1] };
  });
  for (const token of travels.keys())
    throw withPosition(new InputError("A version must come straight after a table's name."), token.end);
  return { tokens, offsets, tree, references };
}

function hasLeadingAlias(tokens: readonly Token[], index: number): boolean {
  return isWord(tokens[index + 1], ":");
}

/** The tree has the parts of the name. Only its tokens tell a path in single quotes from a name in double quotes. */
function nameOf(node: QueryNode, tokens: readonly Token[], first: number): { name: TableName; last: number } {
  const parts = node.qualified_name!.path;
  const last = first + 2 * (parts.length - 1);
  const { kind, start, table } = tokens[first]!;
  if (table) return { name: { ...table, start }, last };
  const isSpelt = (part: string, index: number): boolean => {
    const token = tokens[first + 2 * index];
    return token?.value === part && token.kind !== "value";
  };
  if (!parts.every(isSpelt)) new Cursor(tokens, first).fail("a name");
  const hasFormat = parts.length === 2 && isWord(tokens[first], "DELTA", "ICEBERG") && /[/\\]/.test(parts[1]!);
  return { name: { parts: parts.slice(hasFormat ? 1 : 0), isPath: hasFormat || kind === "string", start }, last };
}

/** The items of FROM clauses that are tables or their changes, and not WITH queries. */
function tableNodes(root: object): QueryNode[] {
  // By offset, because the parser copies some parts of a query, such as the subject of `CASE x WHEN`.
  const found = new Map<number, QueryNode>();

  // An explicit stack, because recursion would overflow on a long chain of EXCEPTs.
  const pending: [node: QueryNode, queries: ReadonlySet<string>][] = [[root, new Set()]];
  function visit(item: unknown, queries: ReadonlySet<string>): void {
    if (typeof item === "object" && item !== null) pending.push([item, queries]);
  }

  for (let next; (next = pending.pop());) {
    const [node, outer] = next;
    const { cte_map: ctes } = node;
    // Each WITH query sees those before it, and itself only if it is recursive.
    let queries = node.cte_name ? new Set(outer).add(foldCase(node.cte_name)) : outer;
    for (const { key, value } of ctes?.map ?? []) {
      visit(value, queries);
      queries = new Set(queries).add(foldCase(key));
    }
    const isLocal = node.schema_name === undefined || foldCase(node.schema_name) === "recurring";
    const isTable = node.type === "BASE_TABLE" && !(isLocal && queries.has(foldCase(node.table_name ?? "")));
    if (isTable || foldCase(node.function?.function_name ?? "") === "table_changes")
      found.set(node.query_location!, node);
    for (const inner of Object.values(node)) if (inner !== ctes) visit(inner, queries);
  }
  return [...found].sort(([a], [b]) => a - b).map(([, node]) => node);
}
