// Invariant: every range in an entry's journal is on disk in that entry's data file. A range that was never downloaded
// reads as zeros, so the data is synced before the journal is appended to. The race is with a process that replaces the
// entry while this one links its two files: see `linkEntry`.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { appendFile, link, mkdir, open, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { StorageError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import type { ByteRange, FileInfo } from "../store.js";
import { evict } from "./eviction.js";
import { bridged, inPieces, lengthOf, without } from "./ranges.js";

export interface Downloaded {
  readonly chunks: readonly Uint8Array[];
  readonly length: number;
  /** Of the whole file, if the reply told it. */
  readonly info?: FileInfo | undefined;
}

/** The remote file of a copy, and the cache that has room for it. */
export interface Origin {
  readonly location: string;
  readonly info: FileInfo;
  download(range: ByteRange, signal?: AbortSignal): Promise<Downloaded>;
  reserve(bytes: number): Promise<() => void>;
}

/** The most that one request fetches, and so holds in memory. */
const PIECE_BYTES = 4 * 2 ** 20;

/**
 * The copies that this process has open, by the inode of their data. A range enters the journal only after a sync, and
 * a query does not wait for that. So the next query finds the newest ranges here.
 */
const openCopies = new Map<string, Set<Copy>>();

/**
 * A sparse copy of one remote file. Its cache entry is a folder with two files: the data, named by a hash of the remote
 * file's size, time and ETag, and a journal of the ranges downloaded so far. Several processes may fill the copy at
 * once, which is safe because they write the same bytes.
 */
export class Copy {
  /** The number of bytes that this lease has asked for, whether or not they were cached. */
  wanted = 0;
  readonly #path: string;
  readonly #origin: Origin;
  readonly #inode: string;
  readonly #written: ByteRange[] = [];
  /** Resolves to the number of written ranges that are in the journal. After a failed sync it stays rejected. */
  #recorded = Promise.resolve(0);

  private constructor(path: string, origin: Origin, inode: string) {
    this.#path = path;
    this.#origin = origin;
    this.#inode = inode;
    openCopies.set(inode, (openCopies.get(inode) ?? new Set<Copy>()).add(this));
  }

  /** Hard-links the cached copy to `path`. If there is none, creates an empty copy there and adds it to the cache. */
  static async open(entry: string, path: string, origin: Origin): Promise<Copy> {
    const { size, modifiedAt, tag } = origin.info;
    const state = createHash("sha256").update(`${size} ${modifiedAt} ${tag}`).digest("hex").slice(0, 16);
    if (await linkEntry(join(entry, state), join(entry, "journal"), path)) {
      const now = new Date();
      await utimes(entry, now, now).catch(() => undefined);
    } else await createEntry(entry, state, path, size);
    const { dev, ino } = await stat(path, { bigint: true });
    return new Copy(path, origin, `${dev} ${ino}`);
  }

  async fill(ranges: readonly ByteRange[], signal?: AbortSignal): Promise<void> {
    this.wanted += lengthOf(ranges);
    const lacking = bridged(without(ranges, this.#present()));
    if (lacking.length === 0) return;
    const fetch = async (piece: ByteRange): Promise<void> => {
      const found = await this.#origin.download(piece, signal);
      const { location, info } = this.#origin;
      if (found.length < piece.length || (found.info && found.info.tag !== info.tag))
        throw new StorageError(`The data file ${location} changed while it was being read.`, { file: location });
      await this.#write(piece.offset, found);
    };
    const written = await this.#origin.reserve(lengthOf(lacking));
    await settleAll(inPieces(lacking, PIECE_BYTES).map(fetch)).finally(written);
    this.#record();
  }

  /** Takes bytes that were downloaded before the copy was opened. */
  async add(offset: number, found: Downloaded): Promise<void> {
    const written = await this.#origin.reserve(found.length);
    await this.#write(offset, found).finally(written);
  }

  /** Completes the journal. Call it before the copy's links are removed, after which its inode may be used again. */
  async close(): Promise<void> {
    this.#record();
    await this.#recorded.finally(() => {
      const copies = openCopies.get(this.#inode);
      if (copies?.delete(this) && copies.size === 0) openCopies.delete(this.#inode);
    });
  }

  #present(): ByteRange[] {
    const journal = readFileSync(journalOf(this.#path), "utf8");
    const recorded = Array.from(journal.matchAll(/\[(\d+) (\d+)\]/g), ([, offset, length]) => ({
      offset: Number(offset),
      length: Number(length),
    }));
    return [...recorded, ...[...(openCopies.get(this.#inode) ?? [])].flatMap((copy) => copy.#written)];
  }

  async #write(offset: number, { chunks, length }: Downloaded): Promise<void> {
    const file = await open(this.#path, "r+");
    try {
      let done = (await file.writev(chunks, offset)).bytesWritten;
      // On a full disk the write stops short, and only the next one says why.
      while (done < length)
        done += (await file.write(Buffer.concat(chunks), done, length - done, offset + done)).bytesWritten;
    } finally {
      await file.close();
    }
    this.#written.push({ offset, length });
  }

  #record(): void {
    this.#recorded = this.#recorded.then(async (count) => {
      const ranges = this.#written.slice(count);
      if (ranges.length === 0) return count;
      // Sync the data first. Otherwise, after a crash, the journal could list bytes that never reached the disk.
      const file = await open(this.#path, "r+");
      await file.datasync().finally(() => file.close());
      await appendFile(journalOf(this.#path), ranges.map(({ offset, length }) => `[${offset} ${length}]`).join(""));
      return count + ranges.length;
    });
    // `close` reports the failure.
    this.#recorded.catch(() => undefined);
  }
}

async function createEntry(entry: string, state: string, path: string, size: number): Promise<void> {
  // `linkEntry` may have left links to files that other processes are using. Remove those rather than overwrite them.
  for (const file of [path, journalOf(path)]) await rm(file, { force: true });
  const file = await open(path, "wx", 0o600);
  await file.truncate(size).finally(() => file.close());
  await writeFile(journalOf(path), "", { flag: "wx", mode: 0o600 });
  const draft = `${path} entry`;
  await mkdir(draft);
  await link(path, join(draft, state));
  await link(journalOf(path), join(draft, "journal"));
  await evict(entry);
  // If another process has created the entry meanwhile, the rename fails and this copy stays private to this lease.
  await rename(draft, entry).catch(() => undefined);
}

const journalOf = (path: string): string => `${path} journal`;

/**
 * Hard-links an entry's data and journal, and returns false if that fails. Another process may replace the entry
 * between the two links, so the data's inode is compared afterwards to prove that both came from the same entry.
 */
async function linkEntry(data: string, journal: string, path: string): Promise<boolean> {
  try {
    await link(data, path);
    await link(journal, journalOf(path));
    const [theirs, mine] = await Promise.all([stat(data, { bigint: true }), stat(path, { bigint: true })]);
    return theirs.ino === mine.ino;
  } catch {
    return false;
  }
}
