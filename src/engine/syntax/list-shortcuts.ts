// SQL that means the same as a long list of constants, and holds them all in one string.
import { columnReferences } from "./column-references.js";
import type { Cell, LongList } from "./long-lists.js";
import { textLiteral } from "../sql/sql-text.js";
import type { SyntaxNode } from "./syntax-node.js";
import type { Replacement, Span } from "./text-edits.js";

/** The values of one column of a list, as text that DuckDB casts to `type`. A BLOB is in hexadecimal. */
export interface ListColumn {
  readonly type: string;
  readonly texts: readonly (string | null)[];
}

/** The members of a tuple such as `(a, b)`, or else the node itself. */
export function membersOf(node: SyntaxNode): SyntaxNode[] {
  const { function_name: name, qualified_name: qualified, arguments: members = [] } = node;
  const isTuple = name === "row" && qualified?.path.length === 1 && members.length > 1;
  return isTuple ? members.map(({ expression }) => expression) : [node];
}

/** Beyond these lengths, DuckDB takes too long to plan `x IN [...]`, and a list whose items are written out. */
const MOST_IN_LIST_VALUE = 50_000;
const MOST_WRITTEN_OUT = 1000;

/** What a shortcut needs of the syntax tree that it goes into. */
interface Tree {
  nodes(): Iterable<SyntaxNode>;
  addShortcut(span: Span, sql: Replacement): void;
}

/** `node` is an IN or a `[...]`, and `columnsOf` gives the values of its list, where they have one type. */
export function addListShortcut(
  tree: Tree,
  node: SyntaxNode,
  list: LongList,
  columnsOf = (): (ListColumn | undefined)[] => list.columns.map(inOwnType),
): void {
  const isMembership = node.class === "OPERATOR";
  // A subquery is fastest, but evaluates its subject for every row, where an expression might fail. So it is used only
  // for columns.
  const joins = isMembership && membersOf(node.children![0]!).every((member) => member.class === "COLUMN_REF");
  tree.addShortcut({ start: list.start - 1, end: list.end + 1 }, () => {
    const columns = columnsOf();
    if (!columns.every((column) => column !== undefined)) return undefined;
    // A null makes `x IN (...)` null for a value that is not found, but leaves `x IN [...]` false.
    const [{ type, texts }] = columns as [ListColumn];
    const differs = columns.length > 1 || type === "BLOB" || (isMembership && texts.includes(null));
    const isTooLong = texts.length > (differs ? MOST_WRITTEN_OUT : MOST_IN_LIST_VALUE);
    // DuckDB applies a subquery after all other conditions, so it would not guard the cast in `id IN (...) AND s::int > 0`.
    if (joins && (isTooLong || !mayFailOnRow(tree))) return subqueryOf(columns);
    return differs ? undefined : `CAST(${textList(texts)} AS ${type}[])`;
  });
}

/** The commonest calls that no single row can make fail. `row` makes a tuple, and `~~` is LIKE. */
const SAFE_CALL = /^(?:row|count|sum|min|max|avg|~~)$/i;

/** Whether the SQL casts a column, or calls a function or operator on one. */
function mayFailOnRow(tree: Tree): boolean {
  for (const node of tree.nodes()) {
    const isFallible = node.class === "CAST" || (node.class === "FUNCTION" && !SAFE_CALL.test(node.function_name!));
    if (isFallible && !columnReferences(node).next().done) return true;
  }
  return false;
}

function textList(texts: ListColumn["texts"]): string {
  return `from_json(${textLiteral(JSON.stringify(texts))}, '["VARCHAR"]')`;
}

function subqueryOf(columns: readonly ListColumn[]): string {
  const items = columns.map(({ type, texts }) =>
    type === "BLOB" ? `from_hex(unnest(${textList(texts)}))` : `CAST(unnest(${textList(texts)}) AS ${type})`,
  );
  return `(SELECT ${items.length > 1 ? `row(${items.join(", ")})` : items[0]})`;
}

/** The cells in the type that they have on their own. Undefined unless they all have the same one. */
export function inOwnType(cells: readonly Cell[]): ListColumn | undefined {
  const types = new Set<string | undefined>();
  const texts = cells.map(({ constant, typed }) => {
    if (constant?.kind === "null") return null;
    const written = typed ?? (constant?.kind === "text" || constant?.kind === "number" ? constant : undefined);
    types.add(typed?.type ?? (constant?.kind === "text" ? "VARCHAR" : integerType(written?.text)));
    return written?.text ?? null;
  });
  if (types.has("BIGINT")) types.delete("INTEGER");
  const [type] = types;
  return type !== undefined && types.size === 1 ? { type, texts } : undefined;
}

function integerType(text = ""): string | undefined {
  if (!/^-?\d{1,18}$/.test(text)) return undefined;
  return Math.abs(Number(text)) < 2 ** 31 ? "INTEGER" : "BIGINT";
}
