import type { SparkToken } from "../model/values/spark-tokens.js";
import type { QuerySource } from "../engine/sources/query-source.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { Schema } from "../model/types/types.js";
import type { ScanTask } from "./run/row-stream.js";
import type { TableContext } from "./shared/context.js";
import type { Table } from "./table.js";

/**
 * Another engine that runs queries and heavy writes in place of this process. It commits each write by its own rules,
 * so it has no transactions. What it cannot run is refused, and is never run locally instead.
 */
export interface Executor {
  /** A handle on the same table, whose heavy writes run on the executor. */
  handleOn(table: Table): Promise<Table>;
  /** `text` is the query as it would run locally, where it would give these columns and read views named as the inputs. */
  prepareQuery(text: string, columns: Schema, inputs: ReadonlyMap<string, QueryInput>): Promise<ExecutorQuery>;
  /** As `prepareQuery`, for a query in Spark's SQL. */
  prepareWritten(query: WrittenQuery, columns: Schema): Promise<ExecutorQuery>;
  /** Throws the error which says that the executor cannot run something, such as "A transaction". */
  refuse(what: string): never;
  /** Stops the work that still runs, such as a result that was left half read. */
  close(): Promise<void>;
}

/** Where an executor finds what a name in a FROM clause stands for: one version of a table, or a file. */
export type QueryInput =
  | { readonly context: TableContext; readonly state: TableSnapshot; readonly isNewest: boolean }
  | { readonly file: string; readonly columns: Schema };

/** A query in Spark's SQL, as its user wrote it. */
export interface WrittenQuery {
  readonly tokens: readonly SparkToken[];
  /** Each has the range of its tokens, and the name that it goes by unless an alias follows it. */
  readonly tables: readonly {
    readonly span: readonly [number, number];
    readonly alias: string | undefined;
    readonly origin: QueryInput | undefined;
  }[];
}

/** A query that runs on an executor each time that it is read. */
export interface ExecutorQuery {
  /** Brings the rows to this process as they arrive, with one task for each batch. */
  parts(signal: AbortSignal | undefined): AsyncGenerator<ScanTask>;
  /** The rows under the names of these fields, for a write through `handleOn`. They never come to this process. */
  asSource(fields: Schema): QuerySource;
}
