// A constant that a WHERE clause compares with a column of its own FROM clause is pinned to the column's type, so that
// DuckDB does not round it. That also gives a predicate, which holds where DuckDB's plan does not show the condition:
// in a long list or chain, and in a query that is too long to be planned twice.
import { columnReferences } from "../../engine/syntax/column-references.js";
import { translateComparisons } from "../../engine/expression/comparisons.js";
import { foldCase } from "../../util/sql-lexer.js";
import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { ALL_ROWS, type Predicate } from "../../model/table/predicate.js";
import { newField } from "../../model/schema/schema-spec.js";
import { childrenOf, formatType, type Field, type Schema } from "../../model/types/types.js";
import { partsOf, tablesIn, type QueryNode } from "./query-tree.js";
import type { OpenTable, OpenTables } from "./references.js";

/** A WHERE clause that every row used from a table must pass, and the FROM clause that it applies to. */
interface Filter {
  readonly where: SyntaxNode;
  readonly from: QueryNode;
}

/** By the table's item of the FROM clause. */
export function filtersIn(root: object): Map<QueryNode, Filter> {
  const filters = new Map<QueryNode, Filter>();
  for (const { where_clause: where, from_table: from, sample } of partsOf(root))
    if (where && from && !sample) for (const table of filtered(from)) filters.set(table, { where, from });
  return filters;
}

/**
 * The tables whose rows reach the WHERE clause as they are. Leaving rows out of the side of a join that can be padded
 * with nulls, or whose nearest or nth row is wanted, would change the result.
 */
function filtered(from: QueryNode): QueryNode[] {
  if (from.sample || from.column_name_alias) return [];
  if (from.type !== "JOIN") return [from];
  if (!["REGULAR", "CROSS", "NATURAL"].includes(from.ref_type ?? "")) return [];
  const sides = {
    INNER: [from.left!, from.right!],
    LEFT: [from.left!],
    SEMI: [from.left!],
    ANTI: [from.left!],
    RIGHT: [from.right!],
  };
  return (sides[from.join_type as keyof typeof sides] ?? []).flatMap(filtered);
}

/** What a query's WHERE clause says about the rows of one of its tables. */
export function predicateOf(
  tree: SyntaxTree,
  { alias, input }: OpenTable,
  filter: Filter | undefined,
  tables: OpenTables,
): Predicate {
  if (!filter) return ALL_ROWS;
  const items = tablesIn(filter.from);
  const opened = items.map((item) => tables.get(item.query_location));
  const aliases = items.map((item, index) => foldCase(opened[index]?.alias ?? item.alias ?? item.table_name ?? ""));
  // A join's shared column (USING or NATURAL) has the values of one side. The other side's values only compare equal to
  // them, so that side is pruned by the column only if the types are the same.
  const isFirst = opened[0]?.input === input && !hasJoin(filter.from, (join) => join.join_type === "RIGHT");
  const isOwn = ({ name, type }: Field): boolean =>
    isFirst ||
    !hasJoin(filter.from, (join) => shares(join, name)) ||
    opened.every(
      (other) => other && formatType(follow(other.input.columns, [name])?.[0]!.type ?? type) === formatType(type),
    );

  const row = newField(alias, { kind: "struct", fields: input.columns });
  const paths = new Map<SyntaxNode, Field[]>();
  // A subquery has tables of its own, whose columns may have the same names.
  for (const { node, names } of columnReferences(filter.where, (item) => !("subquery" in item))) {
    const isQualified = names.length > 1 && aliases.includes(foldCase(names[0]!));
    const path = follow(isQualified ? [row] : input.columns, names);
    const isHidden = path?.some((field) => input.hidden?.includes(field));
    if (path && !isHidden && (isQualified || isOwn(path[0]!))) paths.set(node, path);
  }
  return translateComparisons(tree, paths, filter.where);
}

function hasJoin(from: QueryNode, test: (join: QueryNode) => boolean): boolean {
  return from.type === "JOIN" && (test(from) || hasJoin(from.left!, test) || hasJoin(from.right!, test));
}

function shares({ ref_type: kind, using_columns: columns = [] }: QueryNode, name: string): boolean {
  return kind === "NATURAL" || columns.some((column) => foldCase(column) === foldCase(name));
}

/** As DuckDB resolves names, once `spellTwins` has told it which of two that differ only in case is meant. */
function follow(fields: Schema, [name, ...rest]: readonly string[]): Field[] | undefined {
  const alike = fields.filter((candidate) => foldCase(candidate.name) === foldCase(name!));
  const field = alike.length > 1 ? alike.find((candidate) => candidate.name === name) : alike[0];
  if (!field || rest.length === 0) return field && [field];
  const inner = field.type.kind === "struct" ? follow(childrenOf(field.type), rest) : undefined;
  return inner && [field, ...inner];
}
