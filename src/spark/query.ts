import { batchRelation } from "../engine/sources/staging.js";
import { SyntaxTree } from "../engine/syntax/syntax-tree.js";
import type { Schema } from "../model/types/types.js";
import type { Batch } from "../model/types/values.js";
import type { ExecutorQuery, QueryInput, WrittenQuery } from "../table/executor.js";
import type { ScanTask } from "../table/run/row-stream.js";
import { quoteSparkName } from "../util/sql-fragment.js";
import { dialectOf } from "./dialects/dialects.js";
import type { Job } from "./connect/job.js";
import type { SparkServer } from "./connect/server.js";
import { SparkQuerySource } from "./sources/query-source.js";
import { openRows } from "./sources/sources.js";
import { refuse, sparkCast } from "./translate/text.js";
import { convert } from "./translate/casts.js";
import type { TranslatedQuery } from "./translate/context.js";
import { translateQuery } from "./translate/query.js";
import { writtenSql } from "./written-query.js";
import { Terms } from "./translate/terms.js";

/** A query that runs on Spark each time that it is read. */
export class SparkQuery implements ExecutorQuery {
  readonly #server: SparkServer;
  readonly #columns: Schema;
  readonly #sql: (job: Job) => Promise<string>;

  /** `sql` gives the columns as c0, c1 and so on, each in the type that it would have locally. */
  constructor(server: SparkServer, columns: Schema, sql: (job: Job) => Promise<string>) {
    this.#server = server;
    this.#columns = columns;
    this.#sql = sql;
  }

  parts(signal: AbortSignal | undefined): AsyncGenerator<ScanTask> {
    const sql = this.#sql;
    const partOf =
      (batch: Batch): ScanTask =>
      async (session) =>
        (await batchRelation(session, this.#columns, batch, "The result")).sql;
    return this.#server.stream(signal, async function* (job) {
      for await (const batch of job.stream(await sql(job))) yield partOf(batch);
    });
  }

  asSource(fields: Schema): SparkQuerySource {
    return new SparkQuerySource(fields, this.#sql);
  }
}

/** Spark's SQL for a query in DuckDB's. */
export async function translatedSql(
  server: SparkServer,
  job: Job,
  text: string,
  wanted: Schema,
  origins: ReadonlyMap<string, QueryInput>,
): Promise<string> {
  const tables = new Map<string, TranslatedQuery>();
  for (const [name, origin] of origins) tables.set(name, await open(server, job, origin));
  const { sql, columns } = await job.engine.withSession(job.signal, async (session) => {
    const { root } = await SyntaxTree.parseQuery(session, text, "every item");
    return translateQuery(root, { terms: new Terms(session), tables, newName: () => job.newName() });
  });
  if (columns.length !== wanted.length) refuse("A query with such a list of columns");
  const items = columns.map(
    ({ type }, index) => `${convert({ sql: `c${index}`, type }, wanted[index]!.type)} AS c${index}`,
  );
  return `SELECT ${items.join(", ")} FROM (${sql})`;
}

/** Spark's SQL for a query that the user wrote in Spark's SQL. Only its tables and parameters are replaced. */
export async function passThroughSql(
  server: SparkServer,
  job: Job,
  query: WrittenQuery,
  wanted: Schema,
): Promise<string> {
  const tables: string[] = [];
  for (const { origin } of query.tables) {
    const { columns, sql } = await open(server, job, origin!);
    tables.push(
      `(SELECT ${columns.map(({ name }, index) => `c${index} AS ${quoteSparkName(name)}`).join(", ")} FROM (${sql}))`,
    );
  }
  const items = wanted.map(({ type }, index) => `${sparkCast(`c${index}`, type)} AS c${index}`);
  const names = wanted.map((_, index) => `c${index}`);
  return `SELECT ${items.join(", ")} FROM (${writtenSql(query, tables)}) AS ${job.newName()}(${names.join(", ")})`;
}

async function open(server: SparkServer, job: Job, origin: QueryInput): Promise<TranslatedQuery> {
  if ("file" in origin) {
    const { columns, file } = origin;
    return { columns, sql: (await openRows(job, { file }, columns)).sql };
  }
  const { context, state, isNewest } = origin;
  const place = { context, sparkCatalog: server.catalog };
  const dialect = dialectOf(place);
  const pin = await dialect.pin(place, state);
  if (pin === undefined && !isNewest) refuse("Reading a branch whose columns have changed since its last commit");
  const { schema } = state.configuration;
  const items = schema.map(({ name }, index) => `${quoteSparkName(name)} AS c${index}`);
  return { columns: schema, sql: `SELECT ${items.join(", ")} FROM ${dialect.name(job, place)} ${pin ?? ""}` };
}
