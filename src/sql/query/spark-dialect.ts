// Connects the translator of Spark's SQL to a statement. It converts the tokens both ways, opens the tables that the
// translator asks for, and gives errors their positions.
import type { WrittenQuery } from "../../table/executor.js";
import { expressionSql, querySql, type Host } from "../../engine/expression/from-spark/statements.js";
import { HIDDEN } from "../../engine/sql/sql-text.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { SparkToken } from "../../model/values/spark-tokens.js";
import { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Token } from "../tokens/token.js";
import { tokenize } from "../tokens/tokens.js";
import type { Scope } from "../session/scope.js";
import { parseTravel } from "../parser/travel.js";
import type { Input } from "../pruning/read.js";
import { openChanges, openInput, tableBehind } from "./inputs.js";

export interface Translation {
  readonly tokens: readonly Token[];
  readonly written: WrittenQuery;
}

export function fromSparkQuery(
  scope: Scope,
  tokens: readonly Token[],
  into?: (name: string, index: number) => Field | undefined,
): Promise<Translation> {
  return translate(scope, tokens, async (written, host) => (await querySql(written, host, into)).sql);
}

export function fromSparkExpression(
  scope: Scope,
  tokens: readonly Token[],
  rows: readonly { readonly alias: string; readonly columns: Schema }[],
  into?: Field,
): Promise<Translation> {
  return translate(scope, tokens, (written, host) => expressionSql(written, host, rows, into));
}

/**
 * Translates some tokens. The translator writes a placeholder for each table, which is then replaced by that table's
 * original tokens.
 */
async function translate(
  scope: Scope,
  tokens: readonly Token[],
  write: (tokens: readonly SparkToken[], host: Host) => Promise<string>,
): Promise<Translation> {
  const tables = new Map<string, Token[]>();
  const places: WrittenQuery["tables"][number][] = [];
  const open: Host["open"] = async (references) => {
    const names = references.map(({ span }) => tokens.slice(...span).map((token) => ({ ...token, isSpark: false })));
    const inputs = await openAll(scope, names);
    return inputs.map(({ columns, hidden, origin }, index) => {
      const { span, parts, hasAlias } = references[index]!;
      places.push({ span, origin, alias: hasAlias ? undefined : parts.at(-1) });
      const sql = `${HIDDEN}table_${index}`;
      tables.set(sql, names[index]!);
      return { sql, columns, hidden };
    });
  };
  const written = tokens.map(({ kind, value, start, end }) => ({
    kind,
    text: kind === "value" ? "?" : (value as string),
    value,
    start,
    end,
  }));
  const translated = tokenize(await write(written, { open, place: withPosition }))[0]!;
  // An error in the translated SQL points at the start of the user's. Tokens that touched must still do so.
  const { start } = tokens[0]!;
  const spliced = translated.flatMap(
    (token, index) =>
      (token.kind === "word" ? tables.get(token.sql) : undefined) ?? {
        ...token,
        start,
        end: translated[index + 1]?.start === token.end ? start : -1,
      },
  );
  return { tokens: spliced, written: { tokens: written, tables: places } };
}

async function openAll(scope: Scope, tables: readonly (readonly Token[])[]): Promise<Input[]> {
  const references = tables.map((tokens) => {
    const cursor = new Cursor(tokens);
    if (cursor.sees("TABLE_CHANGES (")) return { cursor };
    const reference = { cursor, name: cursor.tableName(), travel: parseTravel(cursor) };
    cursor.end();
    return reference;
  });
  await scope.loadTogether(references.flatMap((it) => ("name" in it && !it.travel ? tableBehind(it.name) : [])));
  const inputs: Input[] = [];
  for (const it of references) {
    const opening = "name" in it ? openInput(scope, it.name, it.travel) : openChanges(scope, it.cursor);
    inputs.push(
      await opening.catch((error: unknown) => {
        throw withPosition(error, it.cursor.tokens[0]!.start);
      }),
    );
  }
  return inputs;
}
