// The one place where a dialect is applied. A query or an expression comes in as the tokens that its user wrote, and
// goes out as tokens of DuckDB's SQL with the same meaning. Tokens know their dialect, so translating twice is harmless.
import type { WrittenQuery } from "../../table/executor.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Token } from "../tokens/token.js";
import { isSpark } from "../tokens/tokens.js";
import type { Scope } from "../session/scope.js";

/** The column in which a query's column is to be stored, if any. */
export type Destination = (name: string, index: number) => Field | undefined;

/** A row that an expression can name. */
export interface NamedRow {
  readonly alias: string;
  readonly columns: Schema;
}

/** With `into`, each column is also converted as the dialect does when it stores a value. */
export async function translateQuery(
  scope: Scope,
  tokens: readonly Token[],
  into?: Destination,
): Promise<readonly Token[]> {
  if (!isSpark(tokens)) return tokens;
  const translation = await (await import("./spark-dialect.js")).fromSparkQuery(scope, tokens, into);
  writtenQueries.set(translation.tokens, translation.written);
  return translation.tokens;
}

const writtenQueries = new WeakMap<readonly Token[], WrittenQuery>();

/** What the user wrote, if these tokens are the translation of a query in Spark's SQL. An executor can run that as it is. */
export const writtenQueryOf = (tokens: readonly Token[]): WrittenQuery | undefined => writtenQueries.get(tokens);

/**
 * A translation gives each table an alias of its own. If these tokens are one, this gives what the user calls the table
 * whose name is at `start`.
 */
export function writtenAliasAt(translated: readonly Token[], start: number): string | undefined {
  const { tokens = [], tables = [] } = writtenQueryOf(translated) ?? {};
  const table = tables.find(({ span }) => tokens[span[0]]!.start === start);
  if (!table || table.alias !== undefined) return table?.alias;
  const [first, second] = tokens.slice(table.span[1], table.span[1] + 2);
  return (first!.kind === "word" && first!.text.toUpperCase() === "AS" ? second : first)?.text;
}

/** An expression over `rows`, with any subqueries that it has. With `into`, it is the new value of that column. */
export async function translateExpression(
  scope: Scope,
  tokens: readonly Token[],
  rows: readonly NamedRow[],
  into?: Field,
): Promise<readonly Token[]> {
  if (!isSpark(tokens)) return tokens;
  return (await (await import("./spark-dialect.js")).fromSparkExpression(scope, tokens, rows, into)).tokens;
}
