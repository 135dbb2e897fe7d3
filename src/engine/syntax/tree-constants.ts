import type { PrimitiveField } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { constantOfTyped, constantOfValue, pinnedSql, valueIn, type Constant } from "./constants.js";
import { textLiteral } from "../sql/sql-text.js";
import type { SyntaxNode } from "./syntax-node.js";
import type { SyntaxTree } from "./syntax-tree.js";

/**
 * The constant as a value of the column's type, with the tree changed to say exactly that value. Undefined if the node
 * is no constant or falls between two such values. Left alone, DuckDB would round: `amount = '1.005'` would find 1.01.
 */
export function pinConstant(tree: SyntaxTree, node: SyntaxNode, field: PrimitiveField): Value | null | undefined {
  const constant = constantOf(tree, node);
  // A cast has no reliable place in the text, and already says what it means.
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
