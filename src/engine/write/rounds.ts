// DuckDB writes only to the local disk, and a COPY that sorts or partitions finishes no file before its end. So for a
// remote table, one query produces such rows, and an exchange passes them to a series of COPY statements, called
// rounds. The files of each round are uploaded and then removed. Unsorted rows take this path too if the cache is too
// small for early-uploads.ts.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { NewFile } from "../../model/table/data-file.js";
import { maxStagedBytes } from "../../storage/store.js";
import { sumBy } from "../../util/collections.js";
import { ChunkBuffer, type Chunk, type ChunkSource } from "../duckdb/chunk-buffer.js";
import type { Session } from "../duckdb/engine.js";
import { exchangedRows, exchangeTypes, forExchange } from "../read/exchanged-rows.js";
import { stageFiles, type StagedFiles } from "./duckdb-writer.js";
import { isOneFileAtATime, type Destination } from "./written-file.js";

/** However well the last round's rows compressed, the next ones are not expected to do better than this. */
const LEAST_RATIO = 1 / 16;
/** The event loop copies every chunk, and can keep about this many threads busy with encoding. */
const ENCODERS = 4;

/** As `copyToFiles`, with a bounded number of bytes on the local disk. */
export function copyInRounds(session: Session, query: string, destination: Destination): Promise<NewFile[]> {
  const { store, configuration, input } = destination;
  const { schema } = configuration;
  return session.relay(forExchange(query, schema), exchangeTypes(schema), async (chunks) => {
    const buffer = new ChunkBuffer(chunks);
    const files: NewFile[][] = [];
    let storedSize: Estimate = input?.rows ? ({ rows }) => (rows * input.bytes) / input.rows! : ({ bytes }) => bytes;
    let uploading: Promise<void> | undefined;
    try {
      while (await buffer.hasMore()) {
        const round = new Round(buffer, destination, storedSize);
        const staged = await session.engine.withSession(session.signal, (copying) => round.stage(copying));
        files.push(staged.files);
        const stored = sumBy(staged.files, ({ size }) => size);
        const ratio = Math.max(stored / Math.max(round.bytesTaken, 1), LEAST_RATIO);
        storedSize = ({ bytes }) => bytes * ratio;
        const earlier = uploading;
        uploading = staged.moveIn(earlier);
        uploading.catch(() => undefined);
        // The next round is encoded during this upload, if the disk has room for both.
        await (stored > store.maxLeaseBytes ? uploading : earlier);
      }
      await uploading;
      return files.flat();
    } finally {
      await uploading?.catch(() => undefined);
      await buffer.close();
    }
  });
}

/** The bytes that a chunk will take in a file. */
type Estimate = (chunk: Chunk) => number;

/** Passes on chunks until they fill the room that one round has. */
class Round implements ChunkSource {
  /** The size of those chunks in memory. */
  bytesTaken = 0;
  readonly #source: ChunkSource;
  readonly #destination: Destination;
  readonly #estimate: Estimate;
  readonly #room: number;
  /** Rows that go straight to one file end the round when that file is full, so that no small file is left over. */
  readonly #isOneFile: boolean;
  readonly #reservations: Promise<() => void>[] = [];
  #folder = "";
  #expected = 0;
  #reserved = 0;
  #isReserving = false;
  #measured = { onDisk: 0, bytesTaken: 0 };

  constructor(source: ChunkSource, destination: Destination, estimate: Estimate) {
    this.#source = source;
    this.#destination = destination;
    this.#estimate = estimate;
    this.#room = maxStagedBytes(destination.store);
    this.#isOneFile = isOneFileAtATime(destination);
  }

  async stage(session: Session): Promise<StagedFiles> {
    const { configuration, settings, order } = this.#destination;
    const rows = (folder: string): Promise<string> => {
      this.#folder = folder;
      return exchangedRows(session, configuration.schema, {
        rows: 1_000_000,
        threads: order ? 1 : ENCODERS,
        open: () => this,
      });
    };
    const targetFileSize = this.#isOneFile ? Number.MAX_SAFE_INTEGER : settings.targetFileSize;
    try {
      return await stageFiles(session, rows, { ...this.#destination, settings: { ...settings, targetFileSize } });
    } finally {
      for (const written of await Promise.all(this.#reservations)) written();
    }
  }

  take(): Chunk | "wait" | "end" {
    if (this.#isReserving) return "wait";
    if (this.bytesTaken > 0 && this.#isFull()) return "end";
    const chunk = this.#source.take();
    if (typeof chunk === "string") return chunk;
    this.bytesTaken += Math.max(chunk.bytes, 1);
    this.#expected += this.#estimate(chunk);
    if (this.#expected > this.#reserved)
      this.#reserve(Math.max(Math.min(2 * this.#expected, this.#room), this.#expected));
    return chunk;
  }

  #isFull(): boolean {
    const limit = Math.min(this.#room, this.#isOneFile ? this.#destination.settings.targetFileSize : Infinity);
    if (this.bytesTaken - this.#measured.bytesTaken > limit / 16) {
      const sizes = readdirSync(this.#folder).map((name) => statSync(join(this.#folder, name)).size);
      this.#measured = { onDisk: sumBy(sizes, (size) => size), bytesTaken: this.bytesTaken };
    }
    // DuckDB holds rows in memory before it writes them, so the disk alone would tell too late.
    return this.#expected >= this.#room || this.#measured.onDisk >= limit;
  }

  #reserve(total: number): void {
    const reservation = this.#destination.store.reserveLocal?.(total - this.#reserved);
    this.#reserved = total;
    if (!reservation) return;
    this.#isReserving = true;
    this.#reservations.push(reservation.finally(() => (this.#isReserving = false)));
  }
}
