// A hidden column, such as `_file`, can be read by its name but is no part of `*`. DuckDB's views have no such columns,
// so a view has one only if the query names it, and each `*` over that view then excludes it.
import { columnReferences } from "../../engine/syntax/column-references.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import type { Schema } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { foldCase } from "../../util/sql-lexer.js";
import type { Input } from "../pruning/read.js";
import { partsOf, tablesIn } from "./query-tree.js";
import type { OpenTables } from "./references.js";

/** Appends to the input's columns the hidden columns that the query names, and drops the other hidden columns. */
export function withNamedColumns(input: Input, names: ReadonlySet<string>): Input {
  const hidden: Schema = (input.hidden ?? []).filter(({ name }) => names.has(foldCase(name)));
  return { ...input, hidden, columns: hidden.length > 0 ? [...input.columns, ...hidden] : input.columns };
}

/**
 * The column names that a query uses. An unqualified name that the query defines as an alias is left out, so that a
 * hidden column cannot shadow the alias.
 */
export function columnNamesIn(tree: SyntaxTree): Set<string> {
  const aliases = new Set<string>();
  for (const { select_list: items = [], column_name_alias: columns = [], cte_map: ctes } of partsOf(tree.root)) {
    for (const name of columns.concat(ctes?.map?.flatMap(({ value }) => value.aliases ?? []) ?? []))
      aliases.add(foldCase(name));
    for (const item of items) {
      if (!item.alias) continue;
      const alias = foldCase(item.alias);
      const read = [...columnReferences(item, (part) => !("subquery" in part))];
      if (!read.some(({ names }) => names.map(foldCase).includes(alias))) aliases.add(alias);
    }
  }
  const references = [...columnReferences(tree.root)].map(({ names }) => names.map(foldCase));
  return new Set(references.flatMap((names) => (names.length === 1 && aliases.has(names[0]!) ? [] : names)));
}

export function excludeFromStars(tree: SyntaxTree, tables: OpenTables): void {
  if (![...tables.values()].some(({ input }) => input.hidden?.length)) return;
  for (const { select_list: items, from_table: from } of partsOf(tree.root)) {
    if (!items || !from) continue;
    const own = tablesIn(from).flatMap((item) => tables.get(item.query_location) ?? []);
    for (const star of partsOf(items, (part) => !part.subquery)) {
      if (star.type !== "STAR") continue;
      const { relation_name: relation } = star;
      const hidden = own
        .filter(({ alias }) => relation === undefined || foldCase(relation) === foldCase(alias))
        .flatMap(({ alias, input }) => input.hidden!.map(({ name }) => [alias, name] as const));
      if (hidden.length === 0) continue;
      const item = items.find((candidate) => candidate === (star as unknown));
      if (!item || !tree.source(item).endsWith("*") || Object.keys(item).some((key) => key.endsWith("_list")))
        throw new InputError(`Beside ${quoted(hidden[0]![1])}, name each column, or write a plain SELECT *.`);
      const excluded = hidden.map((path) => path.map(quoteName).join("."));
      tree.replace(item, `${tree.source(item)} EXCLUDE (${excluded.join(", ")}) `);
    }
  }
}
