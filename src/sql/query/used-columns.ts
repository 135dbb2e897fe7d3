// The columns that a query's text may mean. DuckDB's plan tells more exactly which are needed, but these come first:
// the stand-ins that it is planned with have only these columns, and some queries have no plan.
import type { Schema } from "../../model/types/types.js";

/** What reads columns without naming them. */
const UNNAMED: Readonly<Record<string, readonly unknown[]>> = {
  class: ["STAR", "POSITIONAL_REFERENCE"],
  type: ["PIVOT", "SHOW_REF"],
  ref_type: ["NATURAL"],
};

/**
 * Tells which of a table's columns a query may read, so that no others are fetched. It errs towards more: any text in
 * the parse tree counts as a column's name, in every table.
 */
export function columnFinder(root: unknown): (alias: string, columns: Schema) => Schema {
  const [names, qualifiers] = [new Set<string>(), new Set<string>()];
  let readsAll = false;

  const pending: [item: object, into: Set<string>][] = [];
  function visit(item: unknown, into: Set<string>): void {
    if (typeof item === "string") into.add(item.toLowerCase());
    if (typeof item === "object" && item !== null) pending.push([item, into]);
  }

  function lookAt(item: object, into: Set<string>): void {
    for (const [key, value] of Object.entries(item) as [string, unknown][]) {
      // A list of column aliases renames columns by position, so it too needs every column.
      readsAll ||= UNNAMED[key]?.includes(value) || (key === "column_name_alias" && String(value) !== "");
      if (key === "column_names" && Array.isArray(value)) {
        visit(value.slice(0, -1), qualifiers);
        visit(value.at(-1), names);
      } else visit(value, isTable(item) || key === "alias" ? qualifiers : into);
    }
  }

  visit(root, names);
  for (let next; (next = pending.pop());) lookAt(...next);
  // A table's bare name stands for its whole row.
  return (alias, columns) =>
    readsAll || names.has(alias.toLowerCase())
      ? columns
      : columns.filter(({ name }) => names.has(name.toLowerCase()) || qualifiers.has(name.toLowerCase()));
}

function isTable(node: object): boolean {
  return (node as { type?: unknown }).type === "BASE_TABLE";
}
