// DuckDB's optimizer compares each term of a condition with every other, which takes seconds for a thousand terms. It
// does not look inside a CASE, so a long condition is wrapped in one. Little is lost, since Varve has already pruned
// files by those terms.
import { columnReferences } from "../syntax/column-references.js";
import { spanOf, type SyntaxNode } from "../syntax/syntax-node.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";

const MOST_VISIBLE_TERMS = 128;

/**
 * Wraps a long condition in a CASE. That turns null into false, so use it only where they mean the same, as in WHERE.
 */
export function hideLongChains(tree: SyntaxTree, condition: SyntaxNode): void {
  const terms = termsOf(condition);
  if (terms.length <= MOST_VISIBLE_TERMS) return;
  const conjuncts = condition.type === "CONJUNCTION_AND" ? condition.children! : [];
  // A join must see its keys, or it would try every pair of rows. Keys that are plain columns are repeated outside the
  // CASE.
  const keys = terms.filter(mayBeJoinKey);
  const isRepeatable = (key: SyntaxNode): boolean =>
    key.left!.class === "COLUMN_REF" && key.right!.class === "COLUMN_REF" && conjuncts.includes(key);
  const isLongItself = conjuncts.length === 0 || conjuncts.length - keys.length > MOST_VISIBLE_TERMS / 2;
  if (!isLongItself || !keys.every(isRepeatable)) {
    for (const conjunct of conjuncts) hideLongChains(tree, conjunct);
    if (conjuncts.some((conjunct) => termsOf(conjunct).length > MOST_VISIBLE_TERMS) || keys.length > 0) return;
  }
  const { start, end } = spanOf(condition);
  const repeated = (): string =>
    keys.map((key) => `${tree.textOf(key.left!)} = ${tree.textOf(key.right!)} AND `).join("");
  tree.addShortcut({ start, end: start }, () => `(${repeated()}CASE WHEN `);
  tree.addShortcut({ start: end, end }, " THEN true ELSE false END)");
}

function termsOf(node: SyntaxNode): SyntaxNode[] {
  return node.class === "CONJUNCTION" || node.type === "OPERATOR_NOT" ? node.children!.flatMap(termsOf) : [node];
}

function mayBeJoinKey({ type, left, right }: SyntaxNode): boolean {
  const readsColumn = (side: unknown): boolean => !columnReferences(side).next().done;
  return (type === "COMPARE_EQUAL" || type === "COMPARE_NOT_DISTINCT_FROM") && readsColumn(left) && readsColumn(right);
}
