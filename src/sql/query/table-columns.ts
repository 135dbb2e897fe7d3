import { foldCase } from "../../util/sql-lexer.js";
import { tablesIn, type QueryNode, type WithQuery } from "./query-tree.js";
import type { OpenTables } from "./references.js";

/** The names of some columns, with their case folded. Undefined where only DuckDB's binder could tell them. */
export type Names = readonly string[] | undefined;

/** The WITH queries that are in scope, by folded name, each with those that it can see itself. */
export type WithQueries = ReadonlyMap<string, readonly [WithQuery, WithQueries]>;

export function withQueriesIn({ cte_map: ctes }: QueryNode, outer: WithQueries): WithQueries {
  let visible = outer;
  for (const { key, value } of ctes?.map ?? []) visible = new Map(visible).set(foldCase(key), [value, visible]);
  return visible;
}

/** Works out which columns the items of a query's FROM clauses have. */
export class TableColumns {
  readonly #tables: OpenTables;
  readonly #describe: (call: QueryNode) => Promise<Names>;
  readonly #known = new Map<QueryNode, Names>();

  /** `describe` gives the columns of a table function. */
  constructor(tables: OpenTables, describe: (call: QueryNode) => Promise<Names>) {
    this.#tables = tables;
    this.#describe = describe;
  }

  /** What the query calls the item, if anything. */
  aliasOf(item: QueryNode): string | undefined {
    return (
      this.#tables.get(item.query_location)?.alias ?? item.alias ?? item.table_name ?? item.function?.function_name
    );
  }

  async of(item: QueryNode, queries: WithQueries): Promise<Names> {
    if (!this.#known.has(item)) this.#known.set(item, renamed(await this.#own(item, queries), item.column_name_alias));
    return this.#known.get(item);
  }

  async #own(item: QueryNode, queries: WithQueries): Promise<Names> {
    if (item.subquery) return this.#ofQuery(item.subquery.node, queries);
    if (item.values) return item.values[0]!.map((_, index) => `col${index}`);
    const table = this.#tables.get(item.query_location);
    if (table) return table.input.columns.map(({ name }) => foldCase(name));
    if (item.function) return this.#describe(item);
    const [query, visible] = queries.get(foldCase(item.table_name ?? "")) ?? [];
    return query && renamed(await this.#ofQuery(query.query_node, visible!), query.aliases);
  }

  async #ofQuery(query: QueryNode, outer: WithQueries): Promise<Names> {
    const queries = withQueriesIn(query, outer);
    const first = query.setop_type === "UNION_BY_NAME" ? undefined : (query.children?.[0] ?? query.left);
    if (!query.select_list) return first && this.#ofQuery(first, queries);
    const names: string[] = [];
    for (const item of query.select_list) {
      if (item.function_name?.toLowerCase() === "unnest") return undefined;
      if (item.class !== "STAR") {
        names.push(foldCase(item.alias ?? item.column_names?.at(-1) ?? ""));
        continue;
      }
      const tables = tablesIn(query.from_table!).filter(
        (table) =>
          item.relation_name === undefined || foldCase(this.aliasOf(table) ?? "") === foldCase(item.relation_name),
      );
      const isPlain = !Object.entries(item).some(([key, value]) => key.endsWith("_list") || value === true);
      if (!isPlain || tables.length === 0) return undefined;
      for (const table of tables) {
        const columns = await this.of(table, queries);
        if (!columns) return undefined;
        for (const name of columns) names.push(name);
      }
    }
    return names;
  }
}

function renamed(names: Names, aliases: readonly string[] = []): Names {
  return names && [...aliases.map(foldCase), ...names.slice(aliases.length)];
}
