// DuckDB takes `user`, `current_date` and the like for a column only if the nearest FROM clause has one. In a subquery or
// a lateral join it calls the function before it looks at the outer query. So Varve writes the outer table's alias in
// front of such a name, and refuses the query where it cannot tell which table that is. In HAVING and QUALIFY, the
// function also wins over an alias of the SELECT list, and such a query is refused too.
import { columnReferences, isBareFunction, type ColumnReference } from "../../engine/syntax/column-references.js";
import { foldCase } from "../../util/sql-lexer.js";
import { spanOf, type SyntaxNode } from "../../engine/syntax/syntax-node.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { InputError, quoted } from "../../util/errors.js";
import { walkFields } from "../../model/types/schema.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Schema } from "../../model/types/types.js";
import { partsOf, tablesIn, type QueryNode } from "./query-tree.js";
import type { OpenTables } from "./references.js";
import { TableColumns, withQueriesIn, type Names, type WithQueries } from "./table-columns.js";

/** What one level of a query can name. */
interface Level {
  readonly tables: readonly QueryNode[];
  readonly queries: WithQueries;
  /** The items of its SELECT list, whose aliases are names too. */
  readonly items?: readonly SyntaxNode[];
  /** In this clause DuckDB calls the function, even though an item has its name as an alias. */
  readonly ignoresAlias?: (name: string) => boolean;
  /** These tables are in the same FROM clause, but cannot be named from this place in it. */
  readonly isOutOfReach?: boolean;
}

/** What the names of a query are looked up in. */
export interface Surroundings {
  readonly tables: OpenTables;
  /** The columns of the rows being changed, if the query is part of a statement that changes rows. */
  readonly changed: Schema;
  /** The columns of a table function. */
  readonly describe: (call: QueryNode) => Promise<Names>;
  /** Records the byte offset in the query that an error refers to. */
  readonly place: (error: Error, offset: number) => Error;
}

export const NOT_CORRELATED = "A subquery here cannot use the row being changed.";

/** Stands for tables whose columns are not known. */
const UNKNOWN: QueryNode = {};

export async function preferColumns(tree: SyntaxTree, around: Surroundings): Promise<void> {
  const candidates = new Map<unknown, ColumnReference>();
  for (const reference of columnReferences(tree.root))
    if (reference.names.length === 1 && isBareFunction(reference.names[0]!)) candidates.set(reference.node, reference);
  if (candidates.size === 0) return;
  const columns = new TableColumns(around.tables, around.describe);
  let defined: Set<string> | undefined;
  const isDefined = async (name: string): Promise<boolean> =>
    (defined ??= await definedNames(tree, around.tables, columns)).has(name);

  async function resolve(reference: ColumnReference, levels: readonly Level[]): Promise<void> {
    const [written, { node }] = [reference.names[0]!, reference];
    const [name, isQuoted] = [foldCase(written), tree.source(node).startsWith('"')];
    const refuse = (message: string): never => {
      throw around.place(new InputError(message), spanOf(node).start);
    };
    const isChanged = around.changed.some((column) => foldCase(column.name) === name);
    const isAliasIn = ({ items = [] }: Level): boolean => items.some(({ alias = "" }) => foldCase(alias) === name);
    const isOutermost = levels.slice(1).every(({ tables, items }) => tables.length === 0 && !items);
    if (!isQuoted && !isChanged && isOutermost && !levels.some(isAliasIn)) return;

    // Whether the nearest level may have something of this name, which DuckDB would prefer to the function.
    let mayBeNearer = false;
    for (const [depth, level] of levels.entries()) {
      const { tables, queries, isOutOfReach } = level;
      const owners: QueryNode[] = [];
      let isPossible = isAliasIn(level);
      for (const table of tables) {
        const names = await columns.of(table, queries);
        if (names?.includes(name)) owners.push(table);
        isPossible ||= (!names && (await isDefined(name))) || foldCase(columns.aliasOf(table) ?? "") === name;
      }
      if (depth === 0 && owners.length > 0) return;
      if (depth === 0 && isAliasIn(level)) {
        if (!level.ignoresAlias?.(name)) return;
        refuse(
          `${quoted(written)} could be an alias or a function. Write out what it stands for, or rename the alias.`,
        );
      }
      if (depth === 0) mayBeNearer = isPossible;
      if (depth === 0 || (owners.length === 0 && !isPossible)) continue;
      const alias = owners.length === 1 && !mayBeNearer && !isOutOfReach ? columns.aliasOf(owners[0]!) : undefined;
      if (alias === undefined || reference.parameters.has(foldCase(alias)))
        refuse(
          `${quoted(written)} could be a column or a function. Put its table's name in front, as in t.${written}.`,
        );
      return tree.rename(reference, 1, `${quoteName(alias!)}.${quoteName(written)}`);
    }
    if (isChanged) refuse(`${quoted(written)} is a column of the row being changed. ${NOT_CORRELATED}`);
    if (isQuoted && !mayBeNearer) refuse(`Unknown column ${quoted(written)}.`);
  }

  const found: [ColumnReference, readonly Level[]][] = [];
  // An explicit stack, because recursion would overflow on a deep query. `levels` run from the innermost outwards.
  const pending: [item: object, levels: readonly Level[], queries: WithQueries][] = [[tree.root, [], new Map()]];
  function visit(item: unknown, levels: readonly Level[], queries: WithQueries): void {
    if (typeof item === "object" && item !== null) pending.push([item, levels, queries]);
  }

  function lookAt(item: object, levels: readonly Level[], outerQueries: WithQueries): void {
    if (candidates.has(item)) found.push([candidates.get(item)!, levels]);
    const { cte_map: ctes, select_list: items = [], from_table: from, ...rest } = item as QueryNode;
    if (!ctes) return Object.values(item).forEach((inner) => visit(inner, levels, outerQueries));
    const queries = withQueriesIn(item, outerQueries);
    for (const { key, value } of ctes.map ?? []) visit(value, levels, queries.get(foldCase(key))![1]);
    if (!from) {
      // The ORDER BY of a union sees the columns of its result.
      const { children, left, right, ...endings } = rest;
      visit([children, left, right], levels, queries);
      return visit(endings, [{ tables: [UNKNOWN], queries }, ...levels], queries);
    }
    const tables = tablesIn(from);
    visitFrom(from, [], levels, queries, tables);
    items.forEach((one, index) => visit(one, [{ tables, queries, items: items.slice(0, index) }, ...levels], queries));
    const { having, qualify, ...others } = rest;
    const isUngrouped = (name: string): boolean =>
      !rest.group_expressions?.some(({ column_names: names }) => foldCase(String(names)) === name);
    visit(having, [{ tables, queries, items, ignoresAlias: isUngrouped }, ...levels], queries);
    visit(qualify, [{ tables, queries, items, ignoresAlias: () => true }, ...levels], queries);
    visit(others, [{ tables, queries, items }, ...levels], queries);
  }

  /** An item of a FROM clause can use the tables `before` it as it can those of an outer query. */
  function visitFrom(
    item: QueryNode,
    before: QueryNode[],
    outer: readonly Level[],
    queries: WithQueries,
    all: QueryNode[],
  ): void {
    const levels = [{ tables: before, queries }, ...outer];
    if (item.type !== "JOIN")
      return visit(item, [{ tables: item.type === "PIVOT" ? [UNKNOWN] : [], queries }, ...levels], queries);
    const [left, right] = [tablesIn(item.left!), tablesIn(item.right!)];
    visitFrom(item.left!, before, outer, queries, all);
    visitFrom(item.right!, [...before, ...left], outer, queries, all);
    const later = { tables: all, queries, isOutOfReach: true };
    visit({ ...item, left: null, right: null }, [{ tables: [...left, ...right], queries }, ...levels, later], queries);
  }

  for (let next; (next = pending.pop());) lookAt(...next);
  for (const [reference, levels] of found) await resolve(reference, levels);
}

/**
 * Every name that could become that of a column: the fields of the tables, the columns of the table functions, and any
 * text in the query but a use of a name.
 */
async function definedNames(tree: SyntaxTree, tables: OpenTables, columns: TableColumns): Promise<Set<string>> {
  const names = new Set<string>();
  for (const { input } of tables.values())
    for (const { field } of walkFields(input.columns)) names.add(foldCase(field.name));
  for (const part of partsOf(tree.root)) {
    if (part.function) for (const name of (await columns.of(part, new Map())) ?? []) names.add(name);
    if ("column_names" in part && !part.alias) continue;
    for (const value of Object.values(part).flat()) if (typeof value === "string") names.add(foldCase(value));
  }
  return names;
}
