import type { Session } from "../../engine/duckdb/engine.js";
import { overflowIn } from "../../engine/duckdb/failed-overflow.js";
import { failedTerm } from "../../engine/expression/failed-term.js";
import { QuerySource } from "../../engine/sources/query-source.js";
import { literal, sqlNames } from "../../engine/sql/sql-text.js";
import { castWide, WIDE_DECIMAL, WIDE_LONG } from "../../engine/sql/wide-integers.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Executor, ExecutorQuery, QueryInput } from "../../table/executor.js";
import { wholeQuery, type ScanTasks } from "../../table/run/row-stream.js";
import type { Token } from "../tokens/token.js";
import { readingOf, viewSql, type ReadRequest, type PlannedRead } from "../pruning/read.js";
import { listReads, narrowReads } from "../pruning/reads.js";
import type { Scope } from "../session/scope.js";
import { bindQuery, viewStatement, type ChangedRow } from "./bound-query.js";
import { translateQuery, writtenQueryOf } from "./dialect.js";

/** A query whose tables are pinned to their versions and pruned. It runs each time that it is read. */
export interface Query extends ScanTasks {
  /** SQL that has the columns under `sqlNames(columns)`. The session serves this query alone. */
  build(session: Session): Promise<string>;
  readonly widened?: Query;
  /** The same query, in which each chosen column that is a wide integer, such as a sum, becomes a decimal. */
  widen(isWanted: (column: Field, index: number) => boolean): Query;
  /** The rows under the names of these fields, as the source of a write. */
  asSource(fields: Schema): QuerySource;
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
  const translated = await translateQuery(scope, tokens);
  const bound = await bindQuery(scope, translated, around);
  const { tree, text, needs, columns: result } = bound;
  const { executor } = scope;
  const origins = executor && originsOf(executor, needs);
  const written = writtenQueryOf(translated);
  // A view has no origin. It is kept in DuckDB's SQL, so a query that names one is translated back.
  if (origins && written?.tables.every(({ origin }) => origin))
    return onExecutor(await executor.prepareWritten(written, result), result, scope.work.signal);
  if (origins)
    return onExecutor(await executor.prepareQuery(tree.toString(), result, origins), result, scope.work.signal);

  const listed = await listReads(needs);
  // A plain file may change between two runs, and with it the keys that it prunes a table by.
  const isFixed = !needs.some(({ input: { origin } }) => origin && "file" in origin);
  let views: (readonly [PlannedRead, ScanTasks])[] | undefined;
  const createViews = async (session: Session): Promise<void> => {
    if (!views || !isFixed) {
      const reads = await narrowReads(session, listed);
      views = await Promise.all(reads.map(async (read) => [read, await readingOf(read)] as const));
    }
    for (const [read, reading] of views)
      await session.run(viewStatement(read.name, await viewSql(session, read, reading)));
  };
  const explain = async (error: unknown): Promise<unknown> => {
    // Reading the small side of a join may have failed before there were any views.
    for (const read of listed) {
      const explained = (await (await readingOf(read)).explain?.(error)) ?? error;
      if (explained !== error) return explained;
    }
    return bound.errorWithUserNames(error);
  };
  const from = `(${text}) result(${result.map((_, index) => `c${index}`).join(", ")})`;
  const queryOf = (columns: Schema): Query => {
    const select = columns.map(({ name, type }, index) => {
      const value = type.kind === "void" ? literal(type, null) : castWide(`c${index}`, type, name);
      return `${value} AS ${sqlNames(columns)[index]}`;
    });
    const build = async (session: Session): Promise<string> => {
      await bound.prepare(session);
      session.addDiagnosis(failedTerm(session, text));
      session.addDiagnosis(overflowIn(session, from, columns));
      await createViews(session);
      const query = `SELECT ${select.join(", ")} FROM ${from}`;
      return session.isConsumer
        ? withViewsOutside(
            query,
            needs.map(({ name }) => name),
          )
        : query;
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
function originsOf(executor: Executor, needs: readonly ReadRequest[]): Map<string, QueryInput> | undefined {
  const all = needs.map(({ name, input }) => [name, input.origin] as const);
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
