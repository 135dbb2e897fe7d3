// The queries and expressions of SQL statements, which can read tables.
import type { Field, Schema } from "../../../model/types/types.js";
import type { SparkToken } from "../../../model/values/spark-tokens.js";
import { quoteName } from "../../../util/sql-fragment.js";
import { contextOf, storedColumns } from "./analysis/columns.js";
import type { Environment, OpenTable } from "./analysis/context.js";
import { bind, placed } from "./analysis/expressions.js";
import { newEnvironment } from "./analysis/queries.js";
import { converted, sqlOf } from "./analysis/selections.js";
import { plainSql, stored } from "./expression.js";
import { expressionIn, queryIn, type Parsed, type Place } from "./syntax/parse.js";
import type { TableReference } from "./syntax/tree.js";

export type { OpenTable, TableReference };

/** What the statement around a query or an expression does for it. */
export interface Host {
  /** It is called once, when all has been parsed. */
  open(tables: readonly TableReference[]): Promise<OpenTable[]>;
  readonly place: Place;
}

async function environmentOf({ tables }: Parsed<unknown>, host: Host): Promise<Environment> {
  const opened = new Map((await host.open(tables)).map((table, index) => [tables[index]!, table]));
  return newEnvironment((reference) => opened.get(reference)!, host.place);
}

/** `into` gives the column in which each column of the query is to be stored. */
export async function querySql(
  tokens: readonly SparkToken[],
  host: Host,
  into?: (name: string, index: number) => Field | undefined,
): Promise<{ sql: string; columns: Pick<Field, "name" | "type">[] }> {
  const parsed = queryIn(tokens, host.place);
  const environment = await environmentOf(parsed, host);
  const selection = converted(environment, environment.select(parsed.root, undefined), ({ name, term }, index) =>
    stored(term, into?.(name, index)),
  );
  // DuckDB can have neither an empty name nor one with U+0000.
  const items = selection.columns.map(
    ({ name, term }) => `${plainSql(term)} AS ${quoteName(name.replaceAll("\0", " ") || " ")}`,
  );
  return {
    sql: sqlOf(selection, items.join(", ")),
    columns: selection.columns.map(({ name, term }) => ({ name, type: term.type })),
  };
}

/** With `into`, the expression is the new value of that column. */
export async function expressionSql(
  tokens: readonly SparkToken[],
  host: Host,
  rows: readonly { readonly alias: string; readonly columns: Schema }[],
  into?: Field,
): Promise<string> {
  const parsed = expressionIn(tokens, host.place);
  const { root } = parsed;
  const columns = rows.flatMap(({ alias, columns: fields }) => storedColumns(fields, quoteName(alias), [alias]));
  const context = contextOf(await environmentOf(parsed, host), columns, "this clause");
  if (into) return placed(root, context, () => plainSql(stored(bind(root, context), into)));
  return plainSql(bind(root, context));
}
