import { engineErrorOf } from "../../engine/sql/engine-error.js";
import type { Session } from "../../engine/duckdb/engine.js";
import { overflowIn } from "../../engine/duckdb/failed-overflow.js";
import { failedTerm } from "../../engine/expression/failed-term.js";
import { refuseStandInsAsText } from "../../engine/expression/stand-ins.js";
import { QuerySource } from "../../engine/sources/query-source.js";
import { literal, sqlNames } from "../../engine/sql/sql-text.js";
import { castWide, WIDE_DECIMAL, WIDE_LONG } from "../../engine/sql/wide-integers.js";
import { InputError, VarveError } from "../../util/errors.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Executor, ExecutorQuery, QueryInput } from "../../table/executor.js";
import { wholeQuery, type ScanTasks } from "../../table/run/row-stream.js";
import { NOT_CORRELATED } from "./bare-names.js";
import { translateQuery } from "./dialect.js";
import { checkParquetCalls } from "./parquet-calls.js";
import { placedAmong } from "../parser/error-positions.js";
import { partsOf } from "./query-tree.js";
import { rewriteQuery, usesOuterName, type Use } from "./query-text.js";
import { resultColumns } from "./result-columns.js";
import type { Scope } from "../session/scope.js";
import type { Token } from "../parser/token.js";

/** DuckDB's own readers, which can be given a pipe. Varve's readers copy a pipe to a file first. */
const MAY_READ_PIPE = /^(?:read_(?:csv|json|ndjson|text|blob)|sniff_csv)/i;

/** A query whose tables are pinned to their versions and pruned. It runs each time that it is read. */
export interface Query extends ScanTasks {
  /** SQL that has the columns under `sqlNames(columns)`. The session serves this query alone. */
  build(session: Session): Promise<string>;
  readonly widened?: Query;
  /** The same query with a decimal in the place of each of these columns that is a sum, or another wide integer. */
  widen(isWanted: (column: Field, index: number) => boolean): Query;
  /** The rows under the names of these fields, as the source of a write. */
  asSource(fields: Schema): QuerySource;
}

/** A row that a statement changes, or takes new values from. */
export interface ChangedRow {
  /** What the statement calls it. */
  readonly alias: string;
  readonly columns: Schema;
}

/**
 * DuckDB parses and runs the query. Varve only puts a view of the right files in the place of each table.
 * `around` is for a subquery of a statement that changes rows, which cannot use those rows.
 */
export async function planQuery(
  scope: Scope,
  tokens: readonly Token[],
  around: readonly ChangedRow[] = [],
): Promise<Query> {
  tokens = await translateQuery(scope, tokens);
  const changed = around.flatMap((row) => row.columns);
  const rewritten = await rewriteQuery(scope, tokens, changed);
  const { tree, inputs, standIns, tidy } = rewritten;
  const tidied = (error: unknown): unknown => {
    if (error instanceof VarveError) error.message = tidy(error.message);
    return error;
  };
  await checkParquetCalls(tree, scope);
  const mayReadPipe = [...partsOf(tree.root)].some((part) => MAY_READ_PIPE.test(part.function?.function_name ?? ""));
  const { executor } = scope;
  const origins = executor && originsOf(executor, inputs);
  const { text, described } = await scope
    .withSession(async (session) => {
      if (mayReadPipe) session.markUnrepeatable();
      // The views have every column, so that DuckDB can suggest one for a misspelt name.
      for (const [name, [{ columns }]] of inputs) await createView(session, name, { columns, parts: () => [] });
      const result = await tree.bind(async (text) => ({ text, described: await session.describe(text, WIDE_LONG) }));
      await refuseStandInsAsText(session, result.text, standIns);
      return result;
    })
    .catch((error: unknown) => {
      const outerNames = [...around.map(({ alias }) => alias), ...changed.map(({ name }) => name)];
      if (
        error instanceof InputError &&
        engineErrorOf(error)?.type === "Binder" &&
        usesOuterName(rewritten, outerNames)
      )
        error.message += `\n${NOT_CORRELATED}`;
      throw placedAmong(tidied(error), tokens);
    });
  const typed = described.map((field) => ({ ...field, type: tree.typeToEvaluate(field.type) }));
  const result = resultColumns(typed, rewritten);
  if (origins)
    return onExecutor(await executor.prepareQuery(tree.toString(), result, origins), result, scope.work.signal);

  const views = new Map<string, ScanTasks>();
  for (const [name, [input, predicate, used]] of inputs) views.set(name, await input.read(predicate, used));
  const explain = async (error: unknown): Promise<unknown> => {
    for (const reading of views.values()) {
      const explained = (await reading.explain?.(error)) ?? error;
      if (explained !== error) return explained;
    }
    return tidied(error);
  };
  const from = `(${text}) result(${result.map((_, index) => `c${index}`).join(", ")})`;
  const queryOf = (columns: Schema): Query => {
    const select = columns.map(({ name, type }, index) => {
      const value = type.kind === "void" ? literal(type, null) : castWide(`c${index}`, type, name);
      return `${value} AS ${sqlNames(columns)[index]}`;
    });
    const build = async (session: Session): Promise<string> => {
      if (mayReadPipe) session.markUnrepeatable();
      session.suspect(failedTerm(session, text));
      session.suspect(overflowIn(session, from, columns));
      for (const [name, reading] of views) await createView(session, name, reading);
      const query = `SELECT ${select.join(", ")} FROM ${from}`;
      return session.isConsumer ? withViewsOutside(query, [...views.keys()]) : query;
    };
    const widen: Query["widen"] = (isWanted) =>
      queryOf(
        columns.map((field, index) =>
          field.type === WIDE_LONG && isWanted(field, index) ? { ...field, type: WIDE_DECIMAL } : field,
        ),
      );
    const widened = columns.some(({ type }) => type === WIDE_LONG) ? widen(() => true) : undefined;
    return {
      columns,
      build,
      explain,
      parts: () => [build],
      widen,
      widened,
      asSource: (fields) => new QuerySource(fields, build),
    };
  };
  return queryOf(result);
}

/**
 * Where the executor finds each input. Undefined if the query runs locally, because it reads only metadata, old
 * versions or nothing.
 */
function originsOf(executor: Executor, inputs: ReadonlyMap<string, Use>): Map<string, QueryInput> | undefined {
  const all = Array.from(inputs, ([name, [{ origin }]]) => [name, origin] as const);
  if (!all.some(([, origin]) => origin && ("file" in origin || origin.isNewest))) return undefined;
  return new Map(
    all.map(([name, origin]) => [name, origin ?? executor.refuse("A query of both rows and metadata or changes")]),
  );
}

function onExecutor(query: ExecutorQuery, columns: Field[], signal: AbortSignal | undefined): Query {
  const reading = { columns, parts: () => query.parts(signal) };
  const planned: Query = {
    ...reading,
    asSource: (fields) => query.asSource(fields),
    build: (session) => wholeQuery(session, reading),
    widen: () => planned,
  };
  return planned;
}

/**
 * An exchange calls a volatile function, and DuckDB runs a correlated subquery that contains one again for each outer
 * row, which takes quadratic time. It looks for such calls before it inlines a CTE, so each view is put behind one.
 */
function withViewsOutside(query: string, views: readonly string[]): string {
  const ctes = views.map((name) => `${name} AS NOT MATERIALIZED (FROM ${name})`);
  return ctes.length > 0 ? `SELECT * FROM (WITH ${ctes.join(", ")} ${query})` : query;
}

async function createView(session: Session, name: string, reading: ScanTasks): Promise<void> {
  await session.run(`CREATE OR REPLACE TEMPORARY VIEW ${name} AS ${await wholeQuery(session, reading)}`);
}
