import { ALL_ROWS, anyOf, NO_ROWS, OPAQUE, type Comparison, type Predicate } from "../../model/table/predicate.js";
import { MIRRORED, OPPOSITE, startingWith } from "../../model/table/pruning.js";
import { formatType, isPrimitiveField, type Field, type PrimitiveField } from "../../model/types/types.js";
import { translateMembership } from "./membership.js";
import { COMPARISONS, type SyntaxNode } from "../syntax/syntax-node.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";
import { constantOf, pinConstant } from "../syntax/tree-constants.js";

/**
 * The pruning predicate of an expression. This also edits the tree: each constant that is compared with a column is
 * pinned to the column's type (see `pinConstant`), so that pruning and the engine test exactly the same value.
 */
export function translateComparisons(
  tree: SyntaxTree,
  paths: ReadonlyMap<SyntaxNode, readonly Field[]>,
  root = tree.root,
): Predicate {
  function columnOf(node: SyntaxNode | undefined): PrimitiveField | undefined {
    const path = node && paths.get(node);
    const field = path?.length === node?.column_names?.length ? path?.at(-1) : undefined;
    return field && isPrimitiveField(field) ? field : undefined;
  }

  function compare(op: Comparison, left: SyntaxNode, right: SyntaxNode, negated: boolean): Predicate {
    const field = columnOf(left);
    if (!field) return columnOf(right) ? compare(MIRRORED[op], right, left, negated) : OPAQUE;
    if (contested.has(right.query_location)) return OPAQUE;
    const value = pinConstant(tree, right, field);
    if (value === undefined) return OPAQUE;
    return value === null ? NO_ROWS : { op: negated ? OPPOSITE[op] : op, field, value };
  }

  function prefix({ function_name: name, arguments: args = [] }: SyntaxNode): Predicate {
    const field = columnOf(args[0]?.expression);
    const pattern = args.length === 2 ? constantOf(tree, args[1]!.expression) : undefined;
    if (field?.type.kind !== "string" || pattern?.kind !== "text") return OPAQUE;
    const start = name === "~~" ? /^[^%_\\]*/.exec(pattern.text)![0] : name === "starts_with" ? pattern.text : "";
    return startingWith(field, start);
  }

  function translate(node: SyntaxNode, negated: boolean): Predicate {
    translated.add(node);
    const children = node.children ?? [];
    const op = COMPARISONS[node.type];
    if (op && node.class === "COMPARISON") return compare(op, node.left!, node.right!, negated);
    switch (node.type) {
      case "CONJUNCTION_AND":
      case "CONJUNCTION_OR": {
        const all = (node.type === "CONJUNCTION_AND") !== negated;
        const terms = children.map((child) => translate(child, negated));
        return all ? { op: "and", terms } : anyOf(terms);
      }
      case "OPERATOR_NOT":
        return translate(children[0]!, !negated);
      case "OPERATOR_IS_NULL":
      case "OPERATOR_IS_NOT_NULL": {
        const field = columnOf(children[0]);
        return field ? { op: (node.type === "OPERATOR_IS_NULL") !== negated ? "isNull" : "notNull", field } : OPAQUE;
      }
      case "COMPARE_IN":
      case "COMPARE_NOT_IN":
        return translateMembership(tree, node, columnOf, (node.type === "COMPARE_NOT_IN") !== negated);
      case "COMPARE_BETWEEN": {
        const terms = [
          compare(">=", node.input!, node.lower!, negated),
          compare("<=", node.input!, node.upper!, negated),
        ];
        return terms.includes(OPAQUE) ? OPAQUE : { op: negated ? "or" : "and", terms };
      }
      case "COMPARE_DISTINCT_FROM":
      case "COMPARE_NOT_DISTINCT_FROM":
        compare("=", node.left!, node.right!, negated);
        return OPAQUE;
      case "COLUMN_REF": {
        const field = columnOf(node);
        return field?.type.kind === "boolean" ? { op: "=", field, value: !negated } : OPAQUE;
      }
      case "FUNCTION":
        return negated ? OPAQUE : prefix(node);
      default: {
        const constant = constantOf(tree, node);
        if (constant?.kind !== "boolean") return OPAQUE;
        return constant.value === negated ? NO_ROWS : ALL_ROWS;
      }
    }
  }

  const comparisons = [...tree.nodes(root)].filter(({ type }) => type.startsWith("COMPARE_"));
  const contested = contestedConstants(comparisons, columnOf);
  const translated = new Set<SyntaxNode>();
  const predicate = translate(root, false);
  // A comparison inside a CASE or a function cannot prune, but its constant must be pinned like any other.
  for (const node of comparisons) if (!translated.has(node)) translate(node, false);
  return predicate;
}

/**
 * The offsets of constants that are written once but compared with values of several types, so that no one type can be
 * pinned on them. They are the subjects of `CASE 1 WHEN a ... WHEN b` and of `1 BETWEEN a AND b`.
 */
function contestedConstants(
  comparisons: readonly SyntaxNode[],
  columnOf: (node: SyntaxNode) => PrimitiveField | undefined,
): Set<number | undefined> {
  const [types, contested] = [new Map<number | undefined, string>(), new Set<number | undefined>()];
  for (const { left, right, input = left, lower, upper } of comparisons) {
    if (input?.class !== "CONSTANT" && input?.class !== "PARAMETER") continue;
    for (const other of right ? [right] : [lower!, upper!]) {
      const field = columnOf(other);
      const type = field ? formatType(field.type) : "";
      if ((types.get(input.query_location) ?? type) !== type) contested.add(input.query_location);
      types.set(input.query_location, type);
    }
  }
  return contested;
}
