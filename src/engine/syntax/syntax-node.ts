import type { Comparison } from "../../model/table/predicate.js";
import type { Span } from "./text-edits.js";

/** The parts of DuckDB's parse tree that Varve looks at. */
export interface SyntaxNode {
  readonly class: string;
  readonly type: string;
  readonly alias?: string;
  readonly query_location?: number;
  readonly query_location_length?: number;
  readonly children?: readonly SyntaxNode[];
  readonly child?: SyntaxNode;
  readonly left?: SyntaxNode;
  readonly right?: SyntaxNode;
  readonly input?: SyntaxNode;
  readonly lower?: SyntaxNode;
  readonly upper?: SyntaxNode;
  readonly column_names?: readonly string[];
  readonly identifier?: string;
  readonly literal?: { readonly kind: string; readonly text?: string };
  readonly type_expr?: { readonly type_name?: string; readonly children?: readonly unknown[] };
  readonly function_name?: string;
  readonly qualified_name?: { readonly path: readonly string[] };
  readonly arguments?: readonly { readonly expression: SyntaxNode }[];
  readonly subquery?: { readonly node?: { readonly type?: string; readonly select_list?: readonly SyntaxNode[] } };
  readonly subquery_type?: string;
  readonly comparison_type?: string;
  readonly syntax_type?: string;
  readonly lhs?: SyntaxNode;
  readonly expr?: SyntaxNode;
}

/**
 * A node's range in the text. It is exact for constants, names, AND, OR and NOT. For other nodes it may be only a part.
 */
export function spanOf({ query_location: start = Infinity, query_location_length: length = 0 }: SyntaxNode): Span {
  return { start, end: start + length };
}

/** The operator of each type of comparison, in a parse tree or in a plan. */
export const COMPARISONS: Readonly<Record<string, Comparison>> = {
  COMPARE_EQUAL: "=",
  COMPARE_NOTEQUAL: "!=",
  COMPARE_LESSTHAN: "<",
  COMPARE_LESSTHANOREQUALTO: "<=",
  COMPARE_GREATERTHAN: ">",
  COMPARE_GREATERTHANOREQUALTO: ">=",
};
