import type { RecordBatch } from "apache-arrow";
import { openSession, type Session } from "../engine/engine.js";
import { exportRows } from "../engine/export-rows.js";
import { inGroups } from "../engine/file-rows.js";
import { bindFilter, type Filter } from "../engine/filter.js";
import { liveRows } from "../engine/live-rows.js";
import { forOutput } from "../engine/reshape.js";
import { sqlNames } from "../engine/sql-text.js";
import type { FilePlan, TableState } from "../formats/format.js";
import type { DataFile } from "../model/data-file.js";
import type { Definition } from "../model/definition.js";
import { InputError, nameTable, quoted } from "../model/errors.js";

import { requireField } from "../model/schema.js";
import { rowMaker } from "../model/to-javascript.js";
import type { Schema } from "../model/types.js";
import type { Batch } from "../model/values.js";
import { naming, readerOf, type TableContext } from "./context.js";
import { checkKeys, WORK_KEYS, type Where, type WorkOptions } from "./options.js";

/** What to read. */
export interface ScanOptions<Column extends string = string> extends WorkOptions {
  readonly where?: Where;
  /** By default all, in the table's order. */
  readonly columns?: readonly Column[];
  readonly limit?: number;
}

/** What a scan has to read. */
export interface ScanPlan {
  readonly version: number;
  readonly columns: readonly string[];
  readonly filesRead: number;
  /** The files that partitions and statistics rule out. */
  readonly filesSkipped: number;
}

/** The version that a scan reads: a snapshot, or a transaction with its own writes. */
export interface View {
  readonly version: number;
  readonly definition: Definition;
  files(filter: Filter): Promise<FilePlan>;
}

export function viewOf(state: TableState): View {
  return { version: state.version, definition: state.definition, files: ({ predicate }) => state.files(predicate) };
}

interface Planned extends FilePlan {
  readonly view: View;
  readonly columns: Schema;
  readonly filter: Filter;
}

/** Rows of one version, streamed. Nothing is read until it is used; it can be used again, and stays on that version. */
export class Scan<Row> implements AsyncIterable<Row> {
  readonly #context: TableContext;
  readonly #view: () => Promise<View>;
  readonly #options: ScanOptions;
  #planned: Promise<Planned> | undefined;

  /** @internal */
  constructor(context: TableContext, view: () => Promise<View>, options: ScanOptions) {
    this.#context = context;
    this.#view = view;
    this.#options = options;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Row> {
    for await (const rows of this.#objects()) for (const row of rows) yield row;
  }

  async toArray(): Promise<Row[]> {
    const all: Row[] = [];
    for await (const rows of this.#objects()) for (const row of rows) all.push(row);
    return all;
  }

  count(): Promise<number> {
    return this.#withPlan(async (session, planned) => {
      const { limit = Infinity } = this.#options;
      let count = 0;
      for (const files of inGroups(planned.files)) {
        const rows = await this.#query(session, { ...planned, columns: [] }, files, limit - count);
        count += Number((await session.json(`SELECT count(*) AS rows FROM (${rows})`))[0]!.rows);
        if (count >= limit) break;
      }
      return count;
    });
  }

  /** The rows as Arrow record batches. With no rows there is one empty batch, which carries the schema. */
  async *batches(): AsyncGenerator<RecordBatch> {
    const { recordBatchMaker } = await import("../engine/arrow-writer.js");
    yield* this.#convert(recordBatchMaker);
  }

  /** Writes the rows to a Parquet, CSV, TSV, JSON or JSON Lines file, by its extension, and gives their number. */
  toFile(path: string): Promise<number> {
    return this.#withPlan((session, planned) =>
      exportRows(path, planned.columns, {
        batches: () => this.#read(session, planned),
        query: () => this.#query(session, planned, planned.files, this.#options.limit ?? Infinity),
        session,
      }),
    );
  }

  /** Says how many files the scan reads and skips, without reading them. */
  plan(): Promise<ScanPlan> {
    return this.#withPlan((_, { view, columns, files, skipped }) =>
      Promise.resolve({
        version: view.version,
        columns: columns.map((field) => field.name),
        filesRead: files.length,
        filesSkipped: skipped,
      }),
    );
  }

  #objects(): AsyncGenerator<Row[]> {
    return this.#convert(
      (columns) => rowMaker(columns, this.#context.options.timestamps ?? "date") as (batch: Batch) => Row[],
    );
  }

  async *#convert<T>(converterOf: (columns: Schema) => (batch: Batch) => T): AsyncGenerator<T> {
    let session: Session | undefined;
    try {
      session = await this.#open();
      const planned = await this.#plan(session);
      const convert = converterOf(planned.columns);
      let empty = true;
      for await (const batch of this.#read(session, planned)) {
        empty = false;
        yield convert(batch);
      }
      if (empty) yield convert({ length: 0, columns: planned.columns.map(() => []) });
    } catch (error) {
      throw nameTable(error, this.#context.format.root);
    } finally {
      session?.close();
    }
  }

  async *#read(session: Session, planned: Planned): AsyncGenerator<Batch> {
    const { limit = Infinity, onProgress } = this.#options;
    const names = sqlNames(planned.columns);
    const output = planned.columns.map((field, index) => forOutput(names[index]!, field.type));
    const types = planned.columns.map((field) => field.type);
    let rows = 0;
    for (const files of inGroups(planned.files)) {
      if (rows >= limit) return;
      const query = await this.#query(session, planned, files, limit - rows);
      for await (const batch of session.stream(`SELECT ${output.join(", ")} FROM (${query})`, types)) {
        rows += batch.length;
        onProgress?.({ phase: "scanning", rows });
        yield batch;
      }
    }
  }

  async #query(
    session: Session,
    { view, columns, filter }: Planned,
    files: readonly DataFile[],
    limit: number,
  ): Promise<string> {
    const { schema } = view.definition;
    const rows = await liveRows(readerOf(this.#context, session, view.definition), files, schema, [
      ...columns,
      ...filter.columns,
    ]);
    const select = columns.map(
      (field, index) => `${sqlNames(schema)[schema.indexOf(field)]} AS ${sqlNames(columns)[index]}`,
    );
    return `SELECT ${select.join(", ") || "1"} FROM (${rows}) WHERE ${filter.sql}${limit < Infinity ? ` LIMIT ${limit}` : ""}`;
  }

  #withPlan<T>(work: (session: Session, planned: Planned) => Promise<T>): Promise<T> {
    return naming(this.#context.format.root, async () => {
      const session = await this.#open();
      try {
        return await work(session, await this.#plan(session));
      } finally {
        session.close();
      }
    });
  }

  #open(): Promise<Session> {
    checkKeys(this.#options, ["where", "columns", "limit", ...WORK_KEYS], "scan");
    return openSession(this.#options.signal);
  }

  #plan(session: Session): Promise<Planned> {
    return (this.#planned ??= planScan(session, this.#view, this.#options).catch((error: unknown) => {
      this.#planned = undefined;
      throw error;
    }));
  }
}

async function planScan(session: Session, load: () => Promise<View>, options: ScanOptions): Promise<Planned> {
  const { where, limit } = options;
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit >= 0)) {
    throw new InputError(`The limit must be a whole number of at least 0, not ${String(limit)}.`);
  }
  const view = await load();
  const { schema } = view.definition;
  const filter = await bindFilter(session, where, schema);
  return { view, filter, columns: pickColumns(schema, options.columns), ...(await view.files(filter)) };
}

function pickColumns(schema: Schema, names: readonly string[] | undefined): Schema {
  if (names === undefined) return schema;
  if (!Array.isArray(names) || names.length === 0)
    throw new InputError("columns must be an array of at least one name.");
  const columns = names.map((name) => requireField(schema, String(name)));
  const twice = columns.find((field, index) => columns.indexOf(field) !== index);
  if (twice) throw new InputError(`Column ${quoted(twice.name)} is asked for twice.`);
  return columns;
}
