import { translateComparisons } from "../engine/comparisons.js";
import type { SyntaxNode, SyntaxTree } from "../engine/syntax-tree.js";
import { ALL_ROWS, type Predicate } from "../model/predicate.js";
import { newField } from "../model/schema-spec.js";
import { childrenOf, type Field, type Schema } from "../model/types.js";
import type { Reference } from "./references.js";

/** What a query's WHERE clause says about the rows of one table, which it knows as `alias`. */
export function predicateOf(tree: SyntaxTree, { filter }: Reference, alias: string, schema: Schema): Predicate {
  if (!filter) return ALL_ROWS;
  // A subquery has tables of its own, whose columns may have the same names.
  const nodes = [...tree.nodes(filter.where)];
  const nested = new Set(nodes.flatMap((node) => (node.class === "SUBQUERY" ? [...tree.nodes(node)] : [])));
  const row = newField(alias, { kind: "struct", fields: schema });
  const paths = new Map<SyntaxNode, Field[]>();
  for (const node of nodes) {
    if (node.class !== "COLUMN_REF" || nested.has(node)) continue;
    const names = node.column_names!;
    const isQualified = names.length > 1 && filter.aliases.includes(names[0]!.toLowerCase());
    const path = follow(isQualified ? [row] : schema, names);
    if (path) paths.set(node, path);
  }
  return translateComparisons(tree, paths, filter.where);
}

/** As DuckDB resolves names: the first that is the same but for case. */
function follow(fields: Schema, [name, ...rest]: readonly string[]): Field[] | undefined {
  const field = fields.find((candidate) => candidate.name.toLowerCase() === name!.toLowerCase());
  if (!field || rest.length === 0) return field && [field];
  const inner = field.type.kind === "struct" ? follow(childrenOf(field.type), rest) : undefined;
  return inner && [field, ...inner];
}
