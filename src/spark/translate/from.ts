import { quoted } from "../../util/errors.js";
import { refuse } from "./text.js";
import type { Context, TranslatedQuery } from "./context.js";
import { comparands, translate } from "./expression.js";
import { findColumn, type Column } from "./names.js";
import type { Terms } from "./terms.js";
import { mapInSeries, refuseOtherKeys, inWords, type FromNode, type ParsedQuery } from "./tree.js";

/** The context in which a query is translated. */
export interface OuterQuery {
  readonly terms: Terms;
  /** By name, in lower case. */
  readonly tables: ReadonlyMap<string, TranslatedQuery>;
  /** What the query sees if it is inside an expression. */
  readonly outer?: Context;
  /** An alias that nothing else in the statement has. */
  newName(): string;
}

type TranslateQuery = (node: ParsedQuery, around: OuterQuery) => Promise<TranslatedQuery>;

interface Joined {
  readonly sql: string;
  readonly columns: readonly Column[];
}

const JOINS: Readonly<Record<string, string>> = {
  INNER: "JOIN",
  LEFT: "LEFT JOIN",
  RIGHT: "RIGHT JOIN",
  FULL: "FULL JOIN",
  OUTER: "FULL JOIN",
  SEMI: "LEFT SEMI JOIN",
  ANTI: "LEFT ANTI JOIN",
};

/** Translates a FROM clause, which may be empty, and gives what the query's expressions can see. */
export async function translateFrom(
  root: FromNode,
  around: OuterQuery,
  translateQuery: TranslateQuery,
): Promise<{ sql: string; context: Context }> {
  const { terms, outer } = around;
  const contextOf = (columns: readonly Column[]): Context => ({
    terms,
    columns,
    otherwise: async (path) => outer && (findColumn(outer.columns, path) ?? outer.otherwise?.(path)),
    subquery: (node, context) => translateQuery(node, { ...around, outer: context }),
  });

  async function relationOf(node: FromNode): Promise<TranslatedQuery> {
    if (!["BASE_TABLE", "SUBQUERY", "EXPRESSION_LIST"].includes(node.type)) refuse(`A ${inWords(node.type)} in FROM`);
    refuseOtherKeys(node, "A table", "column_name_alias", "table_name", "subquery", "values");
    if (node.subquery) return translateQuery(node.subquery.node, around);
    if (!node.values)
      return around.tables.get(node.table_name!.toLowerCase()) ?? refuse(`The table ${quoted(node.table_name!)}`);
    const cells = await mapInSeries(node.values[0]!, async (_, index) =>
      terms.unified(await mapInSeries(node.values!, (row) => translate(row[index]!, contextOf([])))),
    );
    const rows = node.values.map((_, row) => `(${cells.map((column) => column[row]!.sql).join(", ")})`);
    return {
      sql: `SELECT * FROM VALUES ${rows.join(", ")} AS list(${cells.map((_, index) => `c${index}`).join(", ")})`,
      columns: cells.map(([first], index) => ({ name: `col${index}`, type: first!.type })),
    };
  }

  async function itemOf(node: FromNode): Promise<Joined> {
    if (node.type === "EMPTY") return { sql: "", columns: [] };
    if (node.type === "JOIN") return join(node, await itemOf(node.left!), await itemOf(node.right!));
    const [{ sql, columns }, alias] = [await relationOf(node), around.newName()];
    return {
      sql: `(${sql}) ${alias}`,
      columns: columns.map(({ name, type }, index) => ({
        name: node.column_name_alias?.[index] ?? name,
        table: node.alias ?? node.table_name,
        sql: `${alias}.c${index}`,
        type,
      })),
    };
  }

  async function join(node: FromNode, left: Joined, right: Joined): Promise<Joined> {
    const nearest = ["nearest_count", "nearest_order_type"];
    refuseOtherKeys(
      node,
      "JOIN",
      "left",
      "right",
      "join_type",
      "ref_type",
      "condition",
      "using_columns",
      "is_implicit",
      ...nearest,
    );
    if (node.ref_type !== "REGULAR" && node.ref_type !== "CROSS") refuse(`A ${inWords(node.ref_type!)} JOIN`);
    const words = JOINS[node.join_type!] ?? refuse(`A ${inWords(node.join_type!)} JOIN`);
    const keepsRight = !/SEMI|ANTI/.test(words);
    let columns = [...left.columns, ...(keepsRight ? right.columns : [])];
    const conditions = node.condition
      ? [await terms.condition(await translate(node.condition, contextOf([...left.columns, ...right.columns])))]
      : [];
    for (const name of node.using_columns ?? []) {
      const [a, b] = [left, right].map((side) => findColumn(side.columns, [name]) as Column);
      conditions.push(comparands(await terms.compared([a!, b!])).join(" = "));
      const [first, second] = await terms.unified([a!, b!]);
      const either = { sql: `coalesce(${first!.sql}, ${second!.sql})`, type: first!.type };
      const { sql, type } = words === "FULL JOIN" ? either : words === "RIGHT JOIN" ? b! : a!;
      columns = columns.flatMap((column) => {
        if (column !== a && column !== b) return column;
        return [...(column === a ? [{ name: a.name, sql, type }] : []), { ...column, qualifiedOnly: true }];
      });
    }
    const other = node.right!.type === "JOIN" ? `(${right.sql})` : right.sql;
    return { sql: `${left.sql} ${words} ${other} ON ${conditions.join(" AND ") || "true"}`, columns };
  }

  const { sql, columns } = await itemOf(root);
  return { sql, context: contextOf(columns) };
}
