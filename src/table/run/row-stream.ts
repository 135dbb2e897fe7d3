import type { RecordBatch } from "apache-arrow";
import type { Session } from "../../engine/duckdb/engine.js";
import type { ExportedRows } from "../../engine/export/exported-rows.js";
import type { ExportOptions, FolderExportOptions } from "../../engine/export/options.js";
import type { Target } from "../../engine/export/target.js";
import { unionAll } from "../../engine/read/file-rows.js";
import { inSessions, unionOfParts, type QueryPart } from "../../engine/read/query-parts.js";
import { forOutput } from "../../engine/sql/reshape.js";
import { cast, sqlNames } from "../../engine/sql/sql-text.js";
import { InputError, nameTable, quoted } from "../../util/errors.js";
import { requireField } from "../../model/types/schema.js";
import { rowMaker } from "../../model/values/to-javascript.js";
import type { Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { WorkOptions } from "../shared/options.js";
import { cancellable, cancellableSteps } from "../../storage/cancellation.js";
import { exportTarget } from "./export-target.js";

/** Rows as a series of queries, each of a bounded number of files. */
export interface ScanTasks {
  readonly columns: Schema;
  readonly limit?: number;
  /** @internal Whether the parts fetch remote files. */
  readonly isRemote?: boolean | undefined;
  /** @internal As `canBuildTogether` says. */
  readonly together?: boolean;
  /** Each builds a query that has at least the `wanted` columns, under `sqlNames(columns)`. */
  parts(wanted: Schema): Iterable<ScanTask> | AsyncIterable<ScanTask>;
  /** The same rows with decimal(38,0) in place of each long that may not fit in 64 bits. Both are decoded as a bigint. */
  readonly widened?: ScanTasks;
  /** Gives a more helpful error to throw in place of a failure, if there is one. */
  explain?(error: unknown): Promise<unknown>;
}

/** Most of the context is optional, because the rows of a SQL query belong to no single table. */
export type StreamContext = Pick<TableContext, "runtime" | "options"> & Partial<TableContext>;

export type ScanTask = QueryPart;

/** A lazy stream of rows. Nothing is read until it is used, and it can be used more than once. */
export class RowStream<Row> implements AsyncIterable<Row> {
  readonly #context: StreamContext;
  readonly #options: WorkOptions;
  readonly #reading: () => Promise<ScanTasks>;

  /** @internal */
  constructor(context: StreamContext, options: WorkOptions, reading: () => Promise<ScanTasks>) {
    this.#context = context;
    this.#options = options;
    this.#reading = reading;
  }

  /** Streams the rows. Leaving the loop stops the reading. */
  async *[Symbol.asyncIterator](): AsyncIterator<Row> {
    for await (const rows of this.#objects()) {
      const { signal } = this.#options;
      for (const row of rows) {
        // A slow loop must not go on through the rest of a batch.
        signal?.throwIfAborted();
        yield row;
      }
    }
  }

  /** Reads all the rows into an array. */
  async toArray(): Promise<Row[]> {
    const all: Row[] = [];
    for await (const rows of this.#objects()) for (const row of rows) all.push(row);
    return all;
  }

  /** The names of the columns, in order. */
  columns(): Promise<string[]> {
    return this.#use(({ columns }) => Promise.resolve(columns.map((field) => field.name)));
  }

  /** Counts the rows, without building an object for each. */
  count(): Promise<number> {
    return this.#use(async (reading) => {
      const { limit = Infinity } = reading;
      let count = 0;
      for await (const part of reading.parts([])) {
        count += await this.#context.runtime.engine.withSession(this.#options.signal, async (session) => {
          const rows = `SELECT 1 FROM (${await part(session)})${limitClause(limit - count)}`;
          return Number((await session.json(`SELECT count(*) AS rows FROM (${rows})`))[0]!.rows);
        });
        if (count >= limit) break;
      }
      return count;
    });
  }

  /**
   * The rows as Arrow record batches. With no rows there is one empty batch, which carries the schema. A `uuid` is
   * given as its text, and a `variant` as its JSON.
   */
  async *batches(): AsyncGenerator<RecordBatch> {
    const { recordBatchMaker } = await import("../../engine/arrow/arrow-writer.js");
    yield* this.#convert(recordBatchMaker, (reading) => reading);
  }

  /**
   * Writes the rows to one file, local or remote, in the format that its extension names. Resolves with the number of
   * rows.
   *
   * The file appears only when it is whole, and then replaces any file of that name. JSON and CSV hold a variant as its
   * JSON, so only Parquet tells a variant that holds a null from a missing value.
   */
  toFile(path: string, options: ExportOptions = {}): Promise<number> {
    return this.#export(path, options, async (target, rows) =>
      (await import("../../engine/export/file-export.js")).exportFile(target, rows, options),
    );
  }

  /**
   * Writes the rows to a new folder of files, optionally in Hive-style partitions. Resolves with the number of rows.
   */
  toFolder(path: string, options: FolderExportOptions = {}): Promise<number> {
    return this.#export(path, options, async (target, rows) =>
      (await import("../../engine/export/folder-export.js")).exportFolder(target, rows, options),
    );
  }

  /** @internal */
  reading(): Promise<ScanTasks> {
    return this.#use((reading) => Promise.resolve(reading));
  }

  #export(
    path: string,
    { storage = this.#context.options.storage }: ExportOptions,
    write: (target: Target, rows: ExportedRows) => Promise<number>,
  ): Promise<number> {
    return this.#use((reading) =>
      write(exportTarget(path, this.#context.runtime, storage, this.#options.signal), {
        columns: reading.columns,
        batches: () => this.#read(widest(reading)),
        query: (session) => wholeQuery(session, reading),
      }),
    );
  }

  #objects(): AsyncGenerator<Row[]> {
    const { options } = this.#context;
    return this.#convert((columns) => rowMaker(columns, options) as (batch: Batch) => Row[], widest);
  }

  async *#convert<T>(
    converterOf: (columns: Schema) => (batch: Batch) => T,
    choose: (reading: ScanTasks) => ScanTasks,
  ): AsyncGenerator<T> {
    let reading: ScanTasks | undefined;
    try {
      reading = await this.#reading();
      const convert = converterOf(reading.columns);
      let empty = true;
      for await (const batch of cancellableSteps(this.#options.signal, this.#read(choose(reading)))) {
        empty = false;
        yield convert(batch);
      }
      if (empty) yield convert({ length: 0, columns: reading.columns.map(() => []) });
    } catch (error) {
      throw nameTable((await reading?.explain?.(error)) ?? error, this.#context.format?.root);
    }
  }

  async *#read(reading: ScanTasks): AsyncGenerator<Batch> {
    const { columns, limit = Infinity } = reading;
    const { signal, onProgress } = this.#options;
    const output = sqlNames(columns).map((name, index) =>
      forOutput(cast(name, columns[index]!.type), columns[index]!.type),
    );
    const types = columns.map((field) => field.type);
    let rows = 0;
    const open = (): Promise<Session> => this.#context.runtime.engine.openSession(signal);
    const ahead = reading.isRemote === true && limit === Infinity;
    for await (const part of inSessions(reading.parts(columns), open, ahead)) {
      const query = `SELECT ${output.join(", ") || "1"} FROM (${part.query})${limitClause(limit - rows)}`;
      for await (const batch of part.session.stream(query, types)) {
        rows += batch.length;
        onProgress?.({ phase: "scanning", rows });
        yield batch;
      }
      if (rows >= limit) return;
    }
  }

  #use<T>(work: (reading: ScanTasks) => Promise<T>): Promise<T> {
    return withTableName(this.#context.format?.root, async () => {
      const reading = await this.#reading();
      return cancellable(this.#options.signal, () => work(reading)).catch(async (error: unknown) => {
        throw (await reading.explain?.(error)) ?? error;
      });
    });
  }
}

/** Prefers the widened rows. JavaScript and text can hold an integer of any width, unlike Arrow and Parquet columns. */
function widest(reading: ScanTasks): ScanTasks {
  return reading.widened ?? reading;
}

/** One query for all the rows. */
export async function wholeQuery(session: Session, reading: ScanTasks): Promise<string> {
  const { columns, limit = Infinity } = reading;
  const names = sqlNames(columns);
  const none = `SELECT ${names.map((name, index) => `${cast("NULL", columns[index]!.type)} AS ${name}`).join(", ") || "1"} WHERE false`;
  const queries = await unionOfParts(session, reading.parts(columns), columns, reading.together);
  return `SELECT * FROM (${unionAll([none, ...queries])})${limitClause(limit)}`;
}

function limitClause(limit: number): string {
  return limit < Infinity ? ` LIMIT ${limit}` : "";
}

export function pickColumns(schema: Schema, names: readonly string[] | undefined): Schema {
  if (names === undefined) return schema;
  if (!Array.isArray(names) || names.length === 0)
    throw new InputError("Give the columns as an array of at least one name.");
  const columns = names.map((name) => requireField(schema, String(name)));
  const twice = columns.find((field, index) => columns.indexOf(field) !== index);
  if (twice) throw new InputError(`Column ${quoted(twice.name)} is asked for twice.`, { column: twice.name });
  return columns;
}
