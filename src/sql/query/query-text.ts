// From a query's tokens to the text that DuckDB runs, in which a view of the right files stands for each table.
import { columnReferences } from "../../engine/syntax/column-references.js";
import { foldCase } from "../../util/sql-lexer.js";
import { hideLongChains } from "../../engine/expression/long-chains.js";
import { cast } from "../../engine/sql/sql-text.js";
import { standInsOf, withOwnNames, type StandIn } from "../../engine/expression/stand-ins.js";
import type { SyntaxNode } from "../../engine/syntax/syntax-node.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import type { ReadRequest } from "../pruning/read.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Schema } from "../../model/types/types.js";
import { preferColumns } from "./bare-names.js";
import { columnNamesIn, excludeFromStars, withNamedColumns } from "./hidden-columns.js";
import { Cursor } from "../tokens/cursor.js";
import { defaultAlias, openChanges, openInput, tableBehind } from "./inputs.js";
import { withPosition } from "../tokens/error-positions.js";
import { filtersIn, predicateOf } from "./where-clauses.js";
import { partsOf, type QueryNode } from "./query-tree.js";
import { parseQuery, type OpenTable, type OpenTables, type ParsedQuery } from "./references.js";
import type { Scope } from "../session/scope.js";
import type { TableName, Token } from "../tokens/token.js";
import { expandViews } from "./views.js";
import { spellTwins } from "./twin-columns.js";
import { columnFinder } from "./used-columns.js";

/** One use of a table in a query: what the query's text needs of the table, and the names that the text gives it. */
export interface TableUse extends ReadRequest {
  readonly table: string;
  readonly alias: string;
  /** Where the statement names the table, or the view that reads it. */
  readonly start: number;
}

export interface QueryText {
  readonly tree: SyntaxTree;
  readonly inputs: readonly TableUse[];
  readonly standIns: readonly StandIn[];
  /** Puts the user's names in the place of Varve's, in a message or in the name of a computed column. */
  readonly withUserNames: (text: string) => string;
}

/** `changed` has the columns of the rows being changed, if this is a subquery of a statement that changes rows. */
export async function rewriteQuery(scope: Scope, all: readonly Token[], changed: Schema): Promise<QueryText> {
  const parsed = await parseQuery(scope, await expandViews(scope, all));
  const { tree, offsets } = parsed;
  const place = (error: Error, offset: number): Error => offsets.place(error, offset);
  // The query must not be able to name a view itself.
  let prefix = "varve_view_";
  while (new RegExp(prefix, "i").test(offsets.text)) prefix += "x";
  const tables = await openTables(scope, parsed, prefix);
  const written = new Map(Array.from(tables.values(), ({ view, name }) => [view, aliasOf(name)]));
  excludeFromStars(tree, tables);

  const standIns = [...tables.values()].flatMap(({ input }) => standInsOf(input.columns));
  const describe = (call: QueryNode): Promise<string[] | undefined> =>
    scope.withSession(async (session) => {
      // A function of another table's columns cannot be bound alone.
      const query = `FROM ${tree.source(call as SyntaxNode).replace(/^lateral\b/i, "")}`;
      return (await session.isValid(query))
        ? (await session.describe(query)).map(({ name }) => foldCase(name))
        : undefined;
    });
  spellTwins(tree, tables, standIns);
  await preferColumns(tree, { tables, changed, describe, place });
  const usedColumns = columnFinder(tree.root);
  const filters = filtersIn(tree.root);
  const inputs: TableUse[] = [];
  for (const table of tables.values()) {
    const { input, alias, view } = table;
    // A stand-in is named after its column's position, so a table that has one must keep all its columns.
    const used = standInsOf(input.columns).some(({ siblings }) => siblings === input.columns)
      ? input.columns
      : usedColumns(alias, input.columns);
    const predicate = predicateOf(tree, table, filters.get(table.node), tables);
    const name = table.name?.parts.join(".") ?? aliasOf(undefined);
    const { start } = parsed.tokens[table.first]!;
    inputs.push({ name: view, input, written: predicate, named: used, table: name, alias, start });
  }
  for (const { where_clause: where, having, qualify, condition, values } of partsOf(tree.root)) {
    for (const clause of [where, having, qualify, condition]) if (clause) hideLongChains(tree, clause);
    if (values) keepTextValues(tree, values);
  }

  const views = new RegExp(String.raw`(${prefix}\d+)(?: AS (\w+|"[^"]*"))?`, "g");
  const withUserNames = (text: string): string =>
    withOwnNames(text, standIns).replace(views, (whole, view: string, alias = "") => {
      const name = written.get(view) ?? view;
      return alias === name || alias === quoteName(name) ? (alias as string) : name + whole.slice(view.length);
    });
  return { tree, inputs, standIns, withUserNames };
}

const aliasOf = (name: TableName | undefined): string => (name ? defaultAlias(name) : "table_changes");

/** Opens what each reference stands for, and puts the name of a view in its place. */
async function openTables(scope: Scope, parsed: ParsedQuery, prefix: string): Promise<OpenTables> {
  const { tokens, offsets, tree, references } = parsed;
  const replace = (first: number, last: number, sql: string): void =>
    tree.replace({ start: first > 0 ? offsets.endOf(first - 1) : 0, end: offsets.endOf(last) }, sql);
  await scope.loadTogether(references.flatMap(({ name, travel }) => (name && !travel ? tableBehind(name) : [])));
  const tables = new Map<number | undefined, OpenTable>();
  const names = references.length > 0 ? columnNamesIn(tree) : new Set<string>();
  for (const reference of references) {
    const { node, name, travel, first, at, alias = aliasOf(name) } = reference;
    const cursor = new Cursor(tokens, first);
    const input = await (name ? openInput(scope, name, travel) : openChanges(scope, cursor)).catch((error: unknown) => {
      throw withPosition(error, tokens[first]?.start);
    });
    const view = prefix + String(tables.size);
    tables.set(node.query_location, { ...reference, input: withNamedColumns(input, names), view, alias });
    const last = name ? reference.last : cursor.consumed - 1;
    replace(first, last, reference.alias ? ` ${view} ` : ` ${view} AS ${quoteName(alias)} `);
    if (at) replace(...at, " ");
  }
  return tables;
}

/** Whether the query uses a name that belongs to the rows being changed (`names`) and to none of its own tables. */
export function usesOuterName({ tree, inputs }: QueryText, names: readonly string[]): boolean {
  const outer = new Set(names.map(foldCase));
  for (const { input } of inputs) for (const { name } of input.columns) outer.delete(foldCase(name));
  return [...columnReferences(tree.root)].some((reference) => outer.has(foldCase(reference.names[0]!)));
}

/**
 * Casts the strings in a VALUES column with typed cells to text. Otherwise, below `DATE '2024-01-31'`, DuckDB would
 * silently cut `'2024-01-31 13:45:00'` to a date. As text, the value is refused.
 */
function keepTextValues(tree: SyntaxTree, rows: readonly (readonly SyntaxNode[])[]): void {
  for (const column of rows[0]!.keys()) {
    const cells = rows.flatMap((row) => row[column] ?? []);
    if (cells.every((cell) => cell.class === "CONSTANT")) continue;
    for (const cell of cells)
      if (cell.literal?.kind === "STRING") tree.replace(cell, cast(tree.source(cell), { kind: "string" }));
  }
}
