import type { PrimitiveField } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { constantOfTyped, constantOfValue, pinnedSql, valueIn, type Constant } from "./constants.js";
import { textLiteral } from "../sql/sql-text.js";
import type { SyntaxNode } from "./syntax-node.js";
import type { SyntaxTree } from "./syntax-tree.js";

/**
 * Pins a constant to a column's type: returns it as a value of that type, and edits the tree to say exactly that value.
 * Undefined if the node is not a constant, or falls between two values of the type. Without this, DuckDB would round:
 * `amount = '1.005'` would find 1.01.
 */
export function pinConstant(tree: SyntaxTree, node: SyntaxNode, field: PrimitiveField): Value | null | undefined {
  const constant = constantOf(tree, node);
  // A cast is not edited: the parser gives no reliable position for it, and its type is explicit already.
  const sql = node.class === "CAST" ? undefined : pinnedSql(constant, field);
  if (sql !== undefined) tree.replace(node, sql);
  return valueIn(constant, field);
}

export function constantOf(tree: SyntaxTree, node: SyntaxNode): Constant | undefined {
  if (node.class === "PARAMETER") return constantOfValue(tree.valueOf(node));
  if (node.class === "CAST") return constantOfCast(node);
  if (node.class !== "CONSTANT") return undefined;
  const { kind, text = "" } = node.literal ?? {};
  if (kind === "NULL_LITERAL") return { kind: "null" };
  if (kind === "BOOLEAN") return { kind: "boolean", value: /^t/i.test(text) };
  // Other spellings, such as `- 5` or `E'a'`, are left to the engine.
  if (kind === "STRING") return tree.source(node) === textLiteral(text) ? { kind: "text", text } : undefined;
  return (kind === "INTEGER" || kind === "NUMERIC") && tree.source(node) === text
    ? { kind: "number", text }
    : undefined;
}

function constantOfCast({ child, type_expr: type }: SyntaxNode): Constant | undefined {
  if (child?.literal?.kind !== "STRING" || type?.children?.length) return undefined;
  return constantOfTyped(type?.type_name ?? "", child.literal.text ?? "");
}
