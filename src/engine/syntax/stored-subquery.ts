import type { Type } from "../../model/types/types.js";
import type { SyntaxNode } from "./syntax-node.js";

/**
 * The result of a subquery, in a temporary file. An expression uses it as `(SELECT ${stored}, key, ...)`, where the keys
 * are the columns of the outer row on which the result depends. That stands for the stored rows that have these keys.
 */
export class StoredSubquery {
  /** As the user wrote it, for the history. */
  readonly text: string;
  /** For a FROM clause. It has the keys, and then the subquery's own columns. */
  readonly from: string;
  readonly types: readonly Type[];

  constructor(text: string, from: string, types: readonly Type[]) {
    this.text = text;
    this.from = from;
    this.types = types;
  }
}

/** The SELECT list of a subquery. Empty for any other node. */
export function selectListOf(node: SyntaxNode): readonly SyntaxNode[] {
  return node.subquery?.node?.select_list ?? [];
}
