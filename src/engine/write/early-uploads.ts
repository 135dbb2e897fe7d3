// Writes unsorted rows of one partition to a remote table with a single COPY. DuckDB fills one file at a time, so each
// but the first can be uploaded and removed while the next is encoded, and the COPY pauses if the uploads fall behind.
// This is about a sixth quicker than rounds.ts, which copies every row once more.
import { readdirSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { NewFile } from "../../model/table/data-file.js";
import { chunkStart, indexRanges, readFooter } from "../../parquet/thrift-footer.js";
import { footerLength, MIN_FILE_BYTES } from "../../parquet/trailer.js";
import { readRange } from "../../storage/disk.js";
import { maxStagedBytes } from "../../storage/store.js";
import { settleAll } from "../../util/promises.js";
import type { Session } from "../duckdb/engine.js";
import { ROW_GROUP_BYTES } from "../js-parquet/row-groups.js";
import { filePlacer, stageFiles, type PlacedFile } from "./duckdb-writer.js";
import { isOneFileAtATime, type Destination } from "./written-file.js";

const LOOK_EVERY_MS = 50;

/**
 * Rows reach the disk only after each of DuckDB's threads has gathered a row group, so the cache needs room for several
 * groups.
 */
export function canUploadEarly(destination: Destination): boolean {
  return isOneFileAtATime(destination) && !destination.order && destination.store.maxLeaseBytes >= 4 * ROW_GROUP_BYTES;
}

/** As `copyToFiles`, with a bounded number of bytes on the local disk. */
export async function copyAndUpload(session: Session, query: string, given: Destination): Promise<NewFile[]> {
  const targetFileSize = Math.min(given.settings.targetFileSize, maxStagedBytes(given.store));
  const destination = { ...given, settings: { ...given.settings, targetFileSize } };
  const uploads = new Uploads(destination, await destination.store.stagingFolder(destination.root));
  try {
    const rows = (folder: string): Promise<string> => {
      uploads.watch(folder);
      return Promise.resolve(session.paused(query, () => uploads.pause()));
    };
    const staged = await stageFiles(session, rows, destination, () => uploads.stop());
    await settleAll([staged.moveIn(), uploads.finished()]);
    // A statement that was run again has uploaded some rows twice, and an export's folder has no log to hide them.
    const kept = new Set(staged.files.map(({ location }) => location));
    const unused = [...(await uploads.stop()).values()].filter(({ location }) => !kept.has(location));
    await settleAll(unused.map(({ location }) => destination.store.delete(location)));
    return staged.files;
  } finally {
    await uploads.close();
  }
}

/** Takes the files that DuckDB has finished out of its folder, and uploads them. */
class Uploads {
  readonly #destination: Destination;
  readonly #folder: string;
  /** By the name that DuckDB gave the file. */
  readonly #taken = new Map<string, PlacedFile>();
  readonly #uploads: Promise<void>[] = [];
  /** The bytes of each file for which the cache has made room. */
  readonly #reserved = new Map<string, number>();
  #staging = "";
  #uploading = 0;
  #pausedSince: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #looking: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(destination: Destination, folder: string) {
    this.#destination = destination;
    this.#folder = folder;
  }

  watch(staging: string): void {
    this.#staging = staging;
    this.#timer = setInterval(() => {
      this.#looking ??= this.#noting(this.#look()).finally(() => (this.#looking = undefined));
    }, LOOK_EVERY_MS);
  }

  /**
   * The milliseconds for which the COPY should sleep. One chunk gets through after each sleep, so the sleeps grow
   * longer for as long as the uploads are behind.
   */
  pause(): number {
    if (this.#failure) throw this.#failure.error;
    const now = performance.now();
    // Measured now, since uncompressed rows can fill a file between two looks.
    const staged = sizesIn(this.#staging);
    const onDisk = [...staged.values(), ...sizesIn(this.#folder).values()].reduce((sum, size) => sum + size, 0);
    // A pause waits only for an upload or the next look, never for DuckDB to finish a file: it finishes its first file
    // last, and one from a failed run never.
    const mayShrink = this.#uploading > 0 || [...staged.keys()].some((name) => !this.#reserved.has(name));
    const isBehind = mayShrink && onDisk > 1.5 * this.#destination.store.maxLeaseBytes;
    this.#pausedSince = isBehind ? (this.#pausedSince ?? now) : undefined;
    return this.#pausedSince === undefined ? 0 : LOOK_EVERY_MS + Math.floor((now - this.#pausedSince) / 8);
  }

  /** Takes no more files, and gives those that it has taken. */
  async stop(): Promise<ReadonlyMap<string, PlacedFile>> {
    clearInterval(this.#timer);
    await this.#looking;
    if (this.#failure) throw this.#failure.error;
    return this.#taken;
  }

  async finished(): Promise<void> {
    await Promise.all(this.#uploads);
    if (this.#failure) throw this.#failure.error;
  }

  async close(): Promise<void> {
    await this.stop().catch(() => undefined);
    await Promise.all(this.#uploads);
    await rm(this.#folder, { recursive: true, force: true });
  }

  async #look(): Promise<void> {
    const { store, partition = [] } = this.#destination;
    for (const [name, size] of sizesIn(this.#staging)) {
      const path = join(this.#staging, name);
      (await store.reserveLocal?.(Math.max(size - (this.#reserved.get(name) ?? 0), 0)))?.();
      this.#reserved.set(name, size);
      if (!(await isComplete(path, size).catch(() => false))) continue;
      const from = join(this.#folder, name);
      await rename(path, from);
      const placed = await (await filePlacer(this.#destination))(from, size, partition);
      this.#taken.set(name, placed);
      this.#uploading++;
      const upload = store.moveIn([{ from, to: placed.location }]).finally(() => this.#uploading--);
      this.#uploads.push(this.#noting(upload));
    }
  }

  #noting(work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => void (this.#failure ??= { error }));
  }
}

/**
 * DuckDB writes the footer last. But an unfinished file can end in a binary value that is itself a Parquet file, so the
 * footer must also start where the chunks that it lists end. `stageFiles` checks that the file had all its bytes.
 */
async function isComplete(path: string, size: number): Promise<boolean> {
  const footer = await readFooter(size, (range) => readRange(path, range));
  if (!footer) return false;
  const chunks = footer.field_4.flatMap((group) => group.field_1);
  const ends = [
    ...chunks.map(({ field_3: chunk }) => chunkStart(chunk) + Number(chunk?.field_7)),
    ...indexRanges(footer, chunks, size).map(({ offset, length }) => offset + length),
  ];
  const tail = await readRange(path, { offset: size - MIN_FILE_BYTES, length: MIN_FILE_BYTES });
  return ends.includes(size - footerLength(tail));
}

/** A file may be moved or removed at any time. */
function sizesIn(folder: string): Map<string, number> {
  const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return new Map(readdirSync(folder).map((name) => [name, sizeOf(name)]));
}
