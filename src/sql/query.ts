import { withSession, type Session } from "../engine/engine.js";
import { cast, literal, sqlNames } from "../engine/sql-text.js";
import { SyntaxTree, type SyntaxNode } from "../engine/syntax-tree.js";
import { InputError } from "../model/errors.js";
import type { Predicate } from "../model/predicate.js";
import { assignIds } from "../model/schema.js";
import { quoteName } from "../model/sql-fragment.js";
import type { Field, Schema } from "../model/types.js";
import type { Origin, SparkQuery } from "../spark/query.js";
import { refuse } from "../spark/text.js";
import { wholeQuery, type Reading } from "../table/row-stream.js";
import { Cursor } from "./cursor.js";
import { defaultAlias, openChanges, openInput, type Input } from "./inputs.js";
import { placed, placedAmong } from "./places.js";
import { predicateOf } from "./pushdown.js";
import { findReferences, findValues } from "./references.js";
import type { Scope } from "./scope.js";
import { SparkScope } from "./spark-scope.js";
import { extractTravel } from "./time-travel.js";
import { pieces, type Token } from "./tokens.js";
import { columnFinder } from "./used-columns.js";

export const QUERY_STARTS = "SELECT|WITH|VALUES|FROM|TABLE|(";

/** A query whose tables are pinned to their versions and pruned. It runs each time that it is read. */
export interface Query extends Reading {
  /** SQL that has the columns under `sqlNames(columns)`. The session serves this query alone. */
  build(session: Session): Promise<string>;
  /** Present if it runs on Spark. */
  readonly onSpark?: SparkQuery;
}

/** An input, what holds for the rows that the query uses, and the columns that it uses. */
type Use = readonly [Input, Predicate, Schema];

/** DuckDB parses and runs the query. Varve only puts a view of the right files in the place of each table. */
export async function planQuery(scope: Scope, all: readonly Token[]): Promise<Query> {
  const { rest: tokens, travels } = extractTravel(all);
  const texts = pieces(tokens);
  let length = 0;
  const ends = texts.map((text) => (length += Buffer.byteLength(text)));
  const indexAt = (offset: number): number => ends.findIndex((end) => end > offset);
  const tree = await withSession(scope.work.signal, (session) =>
    SyntaxTree.parseQuery(session, texts.join(""), (error, offset) =>
      placed(error, tokens[indexAt(offset)]?.start ?? tokens.at(-1)?.end),
    ),
  );

  const inputs = new Map<string, Use>();
  const usedColumns = columnFinder(tree.root);
  for (const reference of findReferences(tree.root)) {
    const first = indexAt(reference.offset);
    const cursor = new Cursor(tokens.slice(first));
    const lastToken = (): Token => tokens[first + cursor.consumed - 1]!;
    let [input, alias]: [Input | undefined, string] = [undefined, "table_changes"];
    try {
      if (reference.isChanges) input = await openChanges(scope, cursor);
      else {
        const name = cursor.tableName();
        [input, alias] = [await openInput(scope, name, travels.get(lastToken())), defaultAlias(name)];
        travels.delete(lastToken());
      }
    } catch (error) {
      throw placed(error, tokens[first]?.start);
    }
    const view = `varve_view_${inputs.size}`;
    const known = reference.alias ?? alias;
    inputs.set(view, [input, predicateOf(tree, reference, known, input.columns), usedColumns(known, input.columns)]);
    const span = {
      query_location: reference.offset,
      query_location_length: ends[first + cursor.consumed - 1]! - reference.offset,
    };
    tree.replace(span as SyntaxNode, reference.alias ? ` ${view} ` : ` ${view} AS ${quoteName(alias)} `);
  }
  for (const token of travels.keys())
    throw placed(new InputError("A version must come straight after a table's name."), token.end);

  keepTextValues(tree);
  const text = tree.toString();
  const described = await withSession(scope.work.signal, async (session) => {
    // With every column, so that DuckDB can suggest one for a name that is misspelt.
    for (const [name, [{ columns }]] of inputs) await createView(session, name, { columns, parts: () => [] });
    return session.describe(text, { kind: "long" });
  }).catch((error: unknown) => {
    throw placedAmong(error, tokens);
  });
  const columns = assignIds(withDistinctNames(described));
  const origins = scope instanceof SparkScope ? originsOf(inputs) : undefined;
  if (origins) return onSpark(scope as SparkScope, text, columns, origins);

  const views = new Map<string, Reading>();
  for (const [name, [input, predicate, used]] of inputs) views.set(name, await input.read(predicate, used));
  const select = sqlNames(columns).map(
    (name, index) =>
      `${columns[index]!.type.kind === "void" ? literal({ kind: "void" }, null) : cast(`c${index}`, columns[index]!.type)} AS ${name}`,
  );
  const build = async (session: Session): Promise<string> => {
    for (const [name, reading] of views) await createView(session, name, reading);
    return `SELECT ${select.join(", ")} FROM (${text}) result(${columns.map((_, index) => `c${index}`).join(", ")})`;
  };
  const explain = async (error: unknown): Promise<unknown> => {
    for (const reading of views.values()) {
      const explained = (await reading.explain?.(error)) ?? error;
      if (explained !== error) return explained;
    }
    return error;
  };
  return { columns, build, explain, parts: () => [build] };
}

/** Undefined for a query that stays local, as it reads only history and old versions, or nothing. */
function originsOf(inputs: ReadonlyMap<string, Use>): Map<string, Origin> | undefined {
  const all = Array.from(inputs, ([name, [{ origin }]]) => [name, origin] as const);
  if (!all.some(([, origin]) => origin && ("file" in origin || origin.isNewest))) return undefined;
  return new Map(all.map(([name, origin]) => [name, origin ?? refuse("A query of both rows and metadata or changes")]));
}

async function onSpark(
  scope: SparkScope,
  text: string,
  columns: Field[],
  origins: Map<string, Origin>,
): Promise<Query> {
  const { SparkQuery } = await import("../spark/query.js");
  const query = new SparkQuery(scope.server, text, columns, origins);
  const reading: Reading = { columns, parts: () => query.parts(scope.work.signal) };
  return { ...reading, onSpark: query, build: (session) => wholeQuery(session, reading) };
}

/** Under `DATE '2024-01-31'` in VALUES, DuckDB would cut `'2024-01-31 13:45:00'` to a date. As text, it is refused. */
function keepTextValues(tree: SyntaxTree): void {
  for (const rows of findValues(tree.root)) {
    for (const column of rows[0]!.keys()) {
      const cells = rows.flatMap((row) => row[column] ?? []);
      if (cells.every((cell) => cell.class === "CONSTANT")) continue;
      for (const cell of cells)
        if (cell.literal?.kind === "STRING") tree.replace(cell, cast(tree.source(cell), { kind: "string" }));
    }
  }
}

async function createView(session: Session, name: string, reading: Reading): Promise<void> {
  await session.run(`CREATE OR REPLACE TEMPORARY VIEW ${name} AS ${await wholeQuery(session, reading)}`);
}

/** A row is an object, which has room for only one `id`. The second is `id_1`. */
function withDistinctNames(fields: readonly Field[]): Field[] {
  const taken = new Set<string>();
  return fields.map((field) => {
    let { name } = field;
    for (let copy = 1; taken.has(name.toLowerCase()); copy++) name = `${field.name}_${copy}`;
    taken.add(name.toLowerCase());
    return { ...field, name, physicalName: name };
  });
}
