import { foldCase } from "../../util/sql-lexer.js";
import type { SyntaxNode } from "./syntax-node.js";

/** A place where SQL may name a column. */
export interface ColumnReference {
  readonly node: SyntaxNode;
  /** The parts of a dotted name. For a call such as `name.upper()`, they are the parts before the function. */
  readonly names: readonly string[];
  /** The parameters of the lambdas around it, which hide columns of the same names. Their case is folded. */
  readonly parameters: ReadonlySet<string>;
}

/** The names that DuckDB takes for a call of a function when it finds no such column, whether quoted or not. */
const BARE_FUNCTION =
  /^(?:user|session_user|current_(?:user|role|schema|catalog|date|time|timestamp)|localtime|localtimestamp)$/i;

export function isBareFunction(name: string): boolean {
  return BARE_FUNCTION.test(name);
}

/**
 * The column references below a node, other than those to a lambda's parameters. It visits only what `enters` accepts.
 */
export function* columnReferences(
  root: unknown,
  enters: (item: object) => boolean = () => true,
): Generator<ColumnReference> {
  const pending: [item: unknown, parameters: ReadonlySet<string>][] = [[root, new Set()]];
  for (let next; (next = pending.pop());) {
    const [item, parameters] = next;
    if (typeof item !== "object" || item === null || !enters(item)) continue;
    const node = item as SyntaxNode;
    // The arrow of `json -> 'key'` is parsed as a lambda too, but it has no parameters.
    if (node.class === "LAMBDA" && node.syntax_type === "LAMBDA_KEYWORD") {
      const own = Array.from(columnReferences(node.lhs), ({ names }) => foldCase(names[0]!));
      pending.push([node.expr, new Set([...parameters, ...own])]);
      continue;
    }
    const names = node.class === "FUNCTION" ? node.qualified_name?.path.slice(0, -1) : node.column_names;
    if (names?.length && !parameters.has(foldCase(names[0]!))) yield { node, names, parameters };
    for (const inner of Object.values(item).reverse()) if (typeof inner === "object") pending.push([inner, parameters]);
  }
}
