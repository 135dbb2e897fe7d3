// The rows come partition by partition, so one file is open at a time. Whole files wait in a staging folder until there
// are enough of them to upload side by side.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Partition } from "../../model/table/partitioning.js";
import { tupleKey, type Batch, type Datum } from "../../model/types/values.js";
import { joinLocation } from "../../storage/location.js";
import type { Session } from "../duckdb/engine.js";
import { forOutput } from "../sql/reshape.js";
import { cast, sqlNames } from "../sql/sql-text.js";
import type { ExportedRows } from "./exported-rows.js";
import { hiveFolder, type KeyColumn } from "./hive-folders.js";
import type { Encoding, FolderExportOptions } from "./options.js";
import type { Target } from "./target.js";
import { PIECE_LENGTH, textFormat, writePieces } from "./text-export.js";

/** About the largest file in a folder. Text is measured before it is compressed. */
export const PART_BYTES = 256 * 2 ** 20;
const MAX_STAGED_FILES = 64;

interface Job {
  readonly target: Target;
  readonly keys: readonly KeyColumn[];
  readonly encoding: Encoding;
  readonly options: FolderExportOptions;
  readonly willWrite: (location: string) => void;
}

/** Writes the rows as files of text in their partitions' folders, and returns their number. */
export async function exportTextParts(session: Session, rows: ExportedRows, job: Job): Promise<number> {
  const { target, keys, encoding } = job;
  const { store } = target;
  const keyAt = keys.map((key) => rows.columns.indexOf(key));
  const storedAt = [...rows.columns.keys()].filter((index) => !keyAt.includes(index));
  const format = textFormat(
    encoding,
    storedAt.map((index) => rows.columns[index]!),
    job.options,
  );
  // The files that wait and the one that is open each take up to this much.
  const room = Math.min(PART_BYTES, store.maxLeaseBytes);
  const staging = await store.stagingFolder(target.location);
  const cursor = new RowCursor(keys.length > 0 ? inPartitionOrder(session, rows, keyAt) : rows.batches());
  const moves: { from: string; to: string }[] = [];
  let [count, stagedBytes] = [0, 0];

  /** The text of one file: rows from the cursor, while they are in this partition and there is room. */
  async function* part(partition: string): AsyncGenerator<string> {
    let [piece, index, bytes] = [format.head, 0, 0];
    do {
      piece += format.row(cursor.values(storedAt), index++);
      if (piece.length >= PIECE_LENGTH) {
        bytes += Buffer.byteLength(piece);
        yield piece;
        piece = "";
      }
    } while ((cursor.step() || (await cursor.fetch())) && bytes < room && tupleKey(cursor.values(keyAt)) === partition);
    count += index;
    stagedBytes += bytes + Buffer.byteLength(piece);
    yield piece + format.tail;
  }

  const release = await store.reserveLocal?.(2 * room);
  try {
    await cursor.fetch();
    while (!cursor.isDone) {
      const partition = cursor.values(keyAt) as Partition;
      const name = `part-${target.environment.uuid()}.${encoding.format}${encoding.gzip ? ".gz" : ""}`;
      const move = { from: join(staging, name), to: joinLocation(target.location, hiveFolder(keys, partition) + name) };
      await writePieces(move.from, part(tupleKey(partition)), encoding);
      job.willWrite(move.to);
      moves.push(move);
      if (!store.isRemote || (stagedBytes < room && moves.length < MAX_STAGED_FILES)) continue;
      await store.moveIn(moves.splice(0));
      stagedBytes = 0;
    }
    await store.moveIn(moves);
    return count;
  } finally {
    release?.();
    await Promise.all([cursor.close(), rm(staging, { recursive: true, force: true })]);
  }
}

async function* inPartitionOrder(
  session: Session,
  rows: ExportedRows,
  keyAt: readonly number[],
): AsyncGenerator<Batch> {
  const types = rows.columns.map(({ type }) => type);
  const output = sqlNames(rows.columns).map((name, index) => forOutput(cast(name, types[index]!), types[index]!));
  const order = keyAt.map((index) => index + 1).join(", ");
  yield* session.stream(`SELECT ${output.join(", ")} FROM (${await rows.query(session)}) ORDER BY ${order}`, types);
}

/** A position in a series of batches, which lasts from one file to the next. */
class RowCursor {
  isDone = false;
  readonly #batches: AsyncIterator<Batch>;
  #batch: Batch = { length: 0, columns: [] };
  #index = 0;

  constructor(batches: AsyncIterable<Batch>) {
    this.#batches = batches[Symbol.asyncIterator]();
  }

  values(columns: readonly number[]): Datum[] {
    return columns.map((column) => this.#batch.columns[column]![this.#index] as Datum);
  }

  /** Moves to the next row of this batch. False if there is none. */
  step(): boolean {
    return ++this.#index < this.#batch.length;
  }

  /** Moves to the first row of the next batch. False if there is none. */
  async fetch(): Promise<boolean> {
    const next = await this.#batches.next();
    if (next.done) return !(this.isDone = true);
    [this.#batch, this.#index] = [next.value, 0];
    return next.value.length > 0 || this.fetch();
  }

  async close(): Promise<void> {
    await this.#batches.return?.();
  }
}
