// Translates DuckDB's SQL into Spark's. Only what is known to mean the same is translated, and the rest is refused,
// because the two dialects share syntax that has different meanings.

import { refuse } from "./text.js";
import { directionOf } from "./aggregates.js";
import { convert } from "./casts.js";
import type { Context, TranslatedQuery } from "./context.js";
import { translate } from "./expression.js";
import { translateFrom, type OuterQuery } from "./from.js";
import { columnsIn, findColumn, type Column } from "./names.js";
import { isConstant, type Term } from "./terms.js";
import { mapInSeries, refuseOtherKeys, inWords, type Modifier, type Node, type ParsedQuery } from "./tree.js";

/** An item of a SELECT list. */
interface Item extends Column {
  readonly isAggregate?: boolean;
  readonly isConstant?: boolean;
}

/** A query up to its ORDER BY. */
interface Body {
  readonly sql: string;
  readonly items: readonly Item[];
  /** For a key of the order that is not in the result. */
  readonly context: Context;
}

/** Translates one of DuckDB's queries to Spark's SQL with the same rows, or refuses it. */
export async function translateQuery(node: ParsedQuery, around: OuterQuery): Promise<TranslatedQuery> {
  const tables = new Map(around.tables);
  const ctes: string[] = [];
  for (const { key, value } of node.cte_map?.map ?? []) {
    refuseOtherKeys(value, "WITH", "aliases", "query_node", "materialized");
    const { sql, columns } = await translateQuery(value.query_node, { ...around, tables });
    const name = around.newName();
    ctes.push(`${name} AS (${sql})`);
    const renamed = columns.map((column, index) => ({ ...column, name: value.aliases?.[index] ?? column.name }));
    tables.set(key.toLowerCase(), { sql: `SELECT * FROM ${name}`, columns: renamed });
  }
  const translateBody = BODIES[node.type] ?? refuse(`A query of the kind ${inWords(node.type)}`);
  const body = await translateBody(node, { ...around, tables });
  const endings = await mapInSeries(node.modifiers ?? [], (modifier) => translateModifier(modifier, body));
  const start = ctes.length > 0 ? `WITH ${ctes.join(", ")} ` : "";
  return { sql: `${start}${body.sql}${endings.join("")}`, columns: body.items };
}

const BODIES: Readonly<Record<string, (node: ParsedQuery, around: OuterQuery) => Promise<Body>>> = {
  SELECT_NODE: translateSelect,
  SET_OPERATION_NODE: translateSetOperation,
};

const listOf = (items: readonly { sql: string }[]): string => items.map(({ sql }, i) => `${sql} AS c${i}`).join(", ");

async function translateSelect(node: ParsedQuery, around: OuterQuery): Promise<Body> {
  const clauses = ["select_list", "from_table", "where_clause", "group_expressions", "group_sets", "having"];
  refuseOtherKeys(node, "SELECT", "modifiers", "cte_map", "aggregate_handling", ...clauses);
  if ((node.group_sets?.length ?? 0) > 1) refuse("GROUPING SETS, ROLLUP or CUBE");
  const { terms } = around;
  const from = await translateFrom(node.from_table!, around, translateQuery);
  const items: Item[] = [];
  let sawAggregate = false;
  const context: Context = {
    ...from.context,
    onAggregate: () => (sawAggregate = true),
    otherwise: async (path) => {
      const item =
        path.length === 1 ? items.findLast(({ name }) => name.toLowerCase() === path[0]!.toLowerCase()) : undefined;
      sawAggregate ||= item?.isAggregate ?? false;
      return item ?? from.context.otherwise?.(path);
    },
  };
  for (const item of node.select_list!) {
    if (item.class === "STAR") {
      items.push(...expandStar(item, context.columns));
      continue;
    }
    sawAggregate = false;
    const term = await translate(item, context);
    const name = item.alias ?? item.column_names?.at(-1) ?? "";
    const { sql, type } = await terms.typed(term);
    items.push({ sql, type, name, isAggregate: sawAggregate, isConstant: isConstant(term) });
  }

  const clause = async (word: string, condition: Node | undefined): Promise<string> =>
    condition ? ` ${word} ${await terms.condition(await translate(condition, context))}` : "";
  const keys =
    node.aggregate_handling === "FORCE_AGGREGATES"
      ? items.filter((item) => !item.isAggregate && !item.isConstant)
      : await mapInSeries(
          node.group_expressions ?? [],
          async (key) => items[ordinalOf(key) - 1] ?? terms.typed(await translate(key, context)),
        );
  if (node.group_sets && keys.length === 0 && !items.some((item) => item.isAggregate))
    refuse("GROUP BY () without an aggregate");
  const sql = [
    `SELECT ${node.modifiers?.some(({ type }) => type === "DISTINCT_MODIFIER") ? "DISTINCT " : ""}${listOf(items)}`,
    from.sql && ` FROM ${from.sql}`,
    await clause("WHERE", node.where_clause),
    keys.length > 0 ? ` GROUP BY ${keys.map((key) => key.sql).join(", ")}` : "",
    await clause("HAVING", node.having),
  ];
  return { sql: sql.join(""), items, context };
}

function expandStar(node: Node, columns: readonly Column[]): Item[] {
  refuseOtherKeys(node, "*", "relation_name", "exclude_list");
  const all = columnsIn(columns, node.relation_name);
  if (all.length === 0) refuse("The members of a struct by .*");
  const excluded = (node.exclude_list ?? []).map((name) => name.toLowerCase());
  return all.flatMap(({ name, sql, type }) => (excluded.includes(name.toLowerCase()) ? [] : { name, sql, type }));
}

async function translateSetOperation(node: ParsedQuery, around: OuterQuery): Promise<Body> {
  refuseOtherKeys(node, "UNION", "modifiers", "cte_map", "setop_type", "setop_all", "children");
  if (!["UNION", "EXCEPT", "INTERSECT"].includes(node.setop_type!)) refuse(inWords(node.setop_type!));
  const sides = await mapInSeries(node.children!, (child) => translateQuery(child, around));
  const items = await mapInSeries(sides[0]!.columns, async ({ name }, index) => {
    const [first] = await around.terms.unified(sides.map(({ columns }) => ({ sql: "", type: columns[index]!.type })));
    return { name, sql: `c${index}`, type: first!.type };
  });
  const queries = sides.map(({ sql, columns }) => {
    const converted = items.map((item, index) => ({
      sql: convert({ ...item, type: columns[index]!.type }, item.type),
    }));
    return `SELECT ${listOf(converted)} FROM (${sql})`;
  });
  const sql = `SELECT * FROM (${queries.join(` ${node.setop_type} ${node.setop_all ? "ALL" : "DISTINCT"} `)})`;
  return { sql, items, context: { terms: around.terms, columns: items } };
}

/** The place in the SELECT list that a whole number names, from 1, or else 0. */
function ordinalOf({ literal }: Node): number {
  return literal?.kind === "INTEGER" ? Number(literal.text) : 0;
}

async function translateModifier(modifier: Modifier, { items, context }: Body): Promise<string> {
  const { terms } = context;
  refuseOtherKeys(modifier, inWords(modifier.type), "orders", "limit", "offset");
  if (modifier.type === "DISTINCT_MODIFIER") return "";
  if (modifier.type === "LIMIT_MODIFIER") {
    const count = async (word: string, node: Node | undefined): Promise<string> => {
      const term: Term = node ? await translate(node, context) : { local: "NULL" };
      const rows = await terms.valueOf(isConstant(term) ? term : refuse(`${word} with a subquery`), { kind: "int" });
      return rows === null ? "" : ` ${word} ${rows as number}`;
    };
    return (await count("LIMIT", modifier.limit)) + (await count("OFFSET", modifier.offset));
  }
  const keys = await mapInSeries(modifier.orders ?? refuse(inWords(modifier.type)), async (order) => {
    const { expression: key } = order;
    if (key.class === "STAR") {
      refuseOtherKeys(key, "ORDER BY ALL", "columns");
      return items.map((_, index) => `${index + 1} ${directionOf(order)}`);
    }
    // In ORDER BY, a bare name refers first to a column of the result.
    const named = key.column_names?.length === 1 ? findColumn(items, key.column_names) : undefined;
    const { sql } = items[ordinalOf(key) - 1] ?? named ?? (await terms.typed(await translate(key, context)));
    return `${items.findIndex((item) => item.sql === sql) + 1 || sql} ${directionOf(order)}`;
  });
  return ` ORDER BY ${keys.flat().join(", ")}`;
}
