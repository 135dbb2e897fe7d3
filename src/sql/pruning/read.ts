import type { Session } from "../../engine/duckdb/engine.js";
import type { Slice } from "../../engine/parquet/sparse-parquet.js";
import type { TableScan } from "../../engine/plan/sources.js";
import { unionAll } from "../../engine/read/file-rows.js";
import { literal, sqlNames } from "../../engine/sql/sql-text.js";
import type { FilePlan } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { Predicate } from "../../model/table/predicate.js";
import type { Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import type { QueryInput } from "../../table/executor.js";
import { wholeQuery, type ScanTasks } from "../../table/run/row-stream.js";
import { CorruptTableError, InputError } from "../../util/errors.js";

/** What a name in a FROM clause stands for: a table, a metadata table, a change feed or a file. */
export interface Input {
  readonly columns: Schema;
  /** Columns that can be read by their names, and are no part of `*`. */
  readonly hidden?: Schema;
  /** `predicate` holds for every row that the query will use. The result has at least the `used` columns. */
  read(predicate: Predicate, used: Schema, choice?: FileChoice): Promise<ScanTasks>;
  /** Present if the rows are those of a table's data files. */
  readonly stored?: StoredRows;
  /** Where an executor would find it. Absent for what only Varve can read. */
  readonly origin?: QueryInput | undefined;
}

/** Which of a table's files to read, and how. */
export interface FileChoice {
  /** Some of those that `stored.list` gave. */
  readonly files?: readonly DataFile[] | undefined;
  /** Present if this part of the only file is enough. */
  readonly slice?: Slice;
  /** Whether the rows must come in the order of the files. */
  readonly inOrder?: boolean;
  /** As for `liveRows`. */
  readonly neverFails?: boolean;
}

export interface StoredRows {
  readonly isRemote: boolean;
  /** The files that may match. In a transaction, they and the predicate count as read. */
  list(predicate: Predicate): Promise<FilePlan>;
}

/** What a query needs of one item of a FROM clause. */
export interface ReadRequest {
  /** The name of the DuckDB view that replaces the item in the query. */
  readonly name: string;
  readonly input: Input;
  /** The predicate that the query's text shows, and the columns that the text may mean. */
  readonly written: Predicate;
  readonly named: Schema;
  /** Absent if DuckDB gave no plan. */
  readonly scans?: readonly TableScan[] | undefined;
  readonly neverFails?: boolean;
}

/** The files and columns that are read to satisfy a request. */
export interface PlannedRead extends ReadRequest, FileChoice {
  readonly predicate: Predicate;
  readonly columns: Schema;
  /** For a table: the files that are read, and the number of all its files. */
  readonly files: readonly DataFile[] | undefined;
  readonly total: number | undefined;
  /** Rows that are generated from metadata, in place of the files that are not read. */
  readonly counted?: readonly CountedRows[];
}

/** A number of rows that the query cannot tell apart. `values` has one value for each column that is read. */
export interface CountedRows {
  readonly values: readonly Datum[];
  readonly rows: number;
  readonly files: number;
}

export async function readingOf(read: PlannedRead): Promise<ScanTasks> {
  const { input, predicate, columns, named } = read;
  // A stand-in name depends on a column's position, so a table that has one is read whole.
  const keepsNames = columns.every(
    (field, index) => sqlNames(columns)[index] === sqlNames(named)[named.indexOf(field)],
  );
  // Only for stored rows does `viewSql` fill in the columns that were left out.
  return input.read(predicate, keepsNames && input.stored ? columns : named, read);
}

/** A query for the rows, with every column that the text may name. Those that the plan does not use are null. */
export async function viewSql(session: Session, read: PlannedRead, reading: ScanTasks): Promise<string> {
  const { named, columns, counted = [] } = read;
  const rows = await wholeQuery(session, reading);
  if (!read.input.stored || (named.length === columns.length && counted.length === 0)) return rows;
  const positions = new Map(columns.map((field, index) => [field, index]));
  const select = (valueOf: (position: number, name: string) => string): string => {
    const items = sqlNames(named).map((name, index) => {
      const position = positions.get(named[index]!);
      return `${position === undefined ? literal(named[index]!.type, null) : valueOf(position, name)} AS ${name}`;
    });
    return `SELECT ${items.join(", ") || "1"}`;
  };
  const madeUp = counted.map(
    ({ values, rows: count }) => `${select((at) => literal(columns[at]!.type, values[at]!))} FROM range(${count})`,
  );
  return unionAll([`${select((_, name) => name)} FROM (${rows})`, ...madeUp]);
}

/**
 * Runs a helper query over some rows in a session of its own, which releases their files when it ends. Returns
 * undefined if an expression fails on a row, since the real query may never evaluate it on that row.
 */
export async function probe<T>(
  { engine, signal }: Session,
  read: PlannedRead | undefined,
  ask: (session: Session, rows: string) => Promise<T>,
): Promise<T | undefined> {
  const reading = read && (await readingOf(read));
  return engine
    .withSession(signal, async (session) => {
      session.diagnoses = false;
      return ask(session, reading ? await wholeQuery(session, reading) : "");
    })
    .catch((error: unknown) => {
      // If the error matters, the real query raises it too, with an explanation.
      if (error instanceof InputError || error instanceof CorruptTableError) return undefined;
      throw error;
    });
}
