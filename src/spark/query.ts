import { batchRelation } from "../engine/sources/staging.js";
import { SyntaxTree } from "../engine/syntax/syntax-tree.js";
import type { Schema } from "../model/types/types.js";
import type { Batch } from "../model/types/values.js";
import type { ExecutorQuery, QueryInput } from "../table/executor.js";
import type { ScanTask } from "../table/run/row-stream.js";
import { dialectOf } from "./dialects/dialects.js";
import type { Job } from "./connect/job.js";
import type { SparkServer } from "./connect/server.js";
import { SparkQuerySource } from "./sources/query-source.js";
import { openRows } from "./sources/sources.js";
import { refuse, sparkName } from "./translate/text.js";
import { convert } from "./translate/casts.js";
import type { TranslatedQuery } from "./translate/context.js";
import { translateQuery } from "./translate/query.js";
import { Terms } from "./translate/terms.js";

/** A query that runs on Spark each time that it is read. */
export class SparkQuery implements ExecutorQuery {
  readonly #server: SparkServer;
  readonly #text: string;
  readonly #columns: Schema;
  readonly #origins: ReadonlyMap<string, QueryInput>;

  constructor(server: SparkServer, text: string, columns: Schema, origins: ReadonlyMap<string, QueryInput>) {
    this.#server = server;
    this.#text = text;
    this.#columns = columns;
    this.#origins = origins;
  }

  parts(signal: AbortSignal | undefined): AsyncGenerator<ScanTask> {
    const sql = (job: Job): Promise<string> => this.#sql(job);
    const partOf =
      (batch: Batch): ScanTask =>
      async (session) =>
        (await batchRelation(session, this.#columns, batch, "The result")).sql;
    return this.#server.stream(signal, async function* (job) {
      for await (const batch of job.stream(await sql(job))) yield partOf(batch);
    });
  }

  asSource(fields: Schema): SparkQuerySource {
    return new SparkQuerySource(fields, (job) => this.#sql(job));
  }

  /** Spark's SQL for the query in a job. Its columns are c0, c1 and so on, each in the type that it would have locally. */
  async #sql(job: Job): Promise<string> {
    const tables = new Map<string, TranslatedQuery>();
    for (const [name, origin] of this.#origins) tables.set(name, await this.#open(job, origin));
    const { sql, columns } = await job.engine.withSession(job.signal, async (session) => {
      const { root } = await SyntaxTree.parseQuery(session, this.#text, "every item");
      return translateQuery(root, { terms: new Terms(session), tables, newName: () => job.newName() });
    });
    if (columns.length !== this.#columns.length) refuse("A query with such a list of columns");
    const items = columns.map(
      ({ type }, index) => `${convert({ sql: `c${index}`, type }, this.#columns[index]!.type)} AS c${index}`,
    );
    return `SELECT ${items.join(", ")} FROM (${sql})`;
  }

  async #open(job: Job, origin: QueryInput): Promise<TranslatedQuery> {
    if ("file" in origin) {
      const { columns, file } = origin;
      return { columns, sql: (await openRows(job, { file }, columns)).sql };
    }
    const { context, state, isNewest } = origin;
    const place = { context, sparkCatalog: this.#server.catalog };
    const dialect = dialectOf(place);
    const pin = await dialect.pin(place, state);
    if (pin === undefined && !isNewest) refuse("Reading a branch whose columns have changed since its last commit");
    const { schema } = state.configuration;
    const items = schema.map(({ name }, index) => `${sparkName(name)} AS c${index}`);
    return { columns: schema, sql: `SELECT ${items.join(", ")} FROM ${dialect.name(job, place)} ${pin ?? ""}` };
  }
}
