// The word DEFAULT in the place of a value. A column without a default gets null, and so do generated and identity
// columns, which the library then fills in.
import { evaluateDefault } from "../../engine/expression/row-rules.js";
import { QuerySource } from "../../engine/sources/query-source.js";
import { conformValue } from "../../engine/sql/conform.js";
import { placeOfRow } from "../../engine/sql/places.js";
import { literal } from "../../engine/sql/sql-text.js";
import type { Field, Schema } from "../../model/types/types.js";
import { Cursor } from "../tokens/cursor.js";
import { addedTokens } from "../parser/subqueries.js";
import type { Token } from "../tokens/token.js";
import { isWord } from "../tokens/tokens.js";
import type { Query } from "../query/query.js";
import type { Scope } from "../session/scope.js";

export const isDefault = (value: readonly Token[]): boolean => value.length === 1 && isWord(value[0], "DEFAULT");

/** SQL for a column's default. Undefined if that is null. */
export async function defaultOf(scope: Scope, field: Field): Promise<string | undefined> {
  const { fill, writeDefault = null } = field;
  const value =
    fill?.kind === "default"
      ? await scope.withSession((session) => evaluateDefault(session, field, fill.expression))
      : writeDefault;
  return value === null ? undefined : literal(field.type, value);
}

/** The rows of VALUES, with NULL for each DEFAULT. */
export interface WithoutDefaults {
  readonly query: readonly Token[];
  /** The columns that had a DEFAULT. For each, every row has one more value at its end, which is true if it had one. */
  readonly flagged: readonly number[];
}

/** Replaces each DEFAULT in a VALUES list with NULL. Any other query is returned unchanged. */
export function withoutDefaults(query: readonly Token[]): WithoutDefaults {
  const cursor = new Cursor(query);
  if (!cursor.accept("VALUES") || !query.some((token) => isWord(token, "DEFAULT"))) return { query, flagged: [] };
  const rows = cursor.list(() => cursor.parenthesizedList(() => cursor.until(",")));
  cursor.end();
  const flagged = [...rows[0]!.keys()].filter((index) => rows.some((row) => isDefault(row[index] ?? [])));
  const [open, comma, close, none, yes, no] = addedTokens("( , ) NULL TRUE FALSE", query[0]!);
  const tokens = rows.flatMap((row) => {
    const flags = flagged.map((index) => [isDefault(row[index] ?? []) ? yes! : no!]);
    const cells = [...row.map((cell) => (isDefault(cell) ? [none!] : cell)), ...flags];
    return [comma!, open!, ...cells.flatMap((cell) => [comma!, ...cell]).slice(1), close!];
  });
  return { query: [query[0]!, ...tokens.slice(1)], flagged };
}

/** The rows of a query from `withoutDefaults`, with the defaults in their places. Its other columns go into `targets`. */
export async function withDefaults(
  scope: Scope,
  query: Query,
  flagged: readonly number[],
  targets: Schema,
  firstFlag: number,
): Promise<QuerySource> {
  const fields: Field[] = [];
  const items: string[] = [];
  for (const [index, target] of targets.entries()) {
    const position = index < firstFlag ? index : index + flagged.length;
    const [given, value] = [query.columns[position]!, `c${position}`];
    const preset = flagged.includes(index) ? await defaultOf(scope, target) : undefined;
    fields.push({ ...given, name: target.name, type: preset ? target.type : given.type });
    const at = { name: "The query", place: placeOfRow("row", "number"), path: target.name };
    const flag = `c${firstFlag + flagged.indexOf(index)}`;
    items.push(
      preset ? `CASE WHEN ${flag} THEN ${preset} ELSE ${conformValue(value, given.type, target, at)} END` : value,
    );
  }
  const names = query.columns.map((_, index) => `c${index}`);
  return new QuerySource(fields, async (session) => {
    const rows = `SELECT *, row_number() OVER () AS number FROM (${await query.build(session)}) given(${names.join(", ")})`;
    return `SELECT ${items.map((item, index) => `${item} AS v${index}`).join(", ")} FROM (${rows})`;
  });
}
