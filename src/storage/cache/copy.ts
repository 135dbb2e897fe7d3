// Invariant: every range in an entry's journal is on disk in that entry's data file. A range that was never downloaded
// reads as zeros, so the data is synced before the journal is appended to. The race is with a process that replaces the
// entry while this one links its two files: see `linkEntry`.

import { createHash } from "node:crypto";
import { appendFile, link, mkdir, open, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { StorageError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import type { ByteRange, FileInfo } from "../store.js";
import { evict } from "./eviction.js";
import { bridged, inPieces, without } from "./ranges.js";

type Download = (range: ByteRange, signal?: AbortSignal) => Promise<Uint8Array>;

/** The most that one request fetches, and so holds in memory. */
const PIECE_BYTES = 4 * 2 ** 20;

/**
 * A sparse copy of one remote file. Its cache entry is a folder with two files: the data, named by a hash of the remote
 * file's size, time and ETag, and a journal of the ranges downloaded so far. Several processes may fill the copy at
 * once, which is safe because they write the same bytes.
 */
export class Copy {
  /** The number of bytes that this lease has downloaded. */
  fetched = 0;
  readonly #path: string;
  readonly #download: Download;

  private constructor(path: string, download: Download) {
    this.#path = path;
    this.#download = download;
  }

  /** Hard-links the cached copy to `path`. If there is none, creates an empty copy there and adds it to the cache. */
  static async open(entry: string, path: string, info: FileInfo, download: Download): Promise<Copy> {
    const state = createHash("sha256").update(`${info.size} ${info.modifiedAt} ${info.tag}`).digest("hex").slice(0, 16);
    const [data, journal] = [join(entry, state), join(entry, "journal")];
    if (await linkEntry(data, journal, path)) {
      const now = new Date();
      await utimes(entry, now, now).catch(() => undefined);
      return new Copy(path, download);
    }
    // `linkEntry` may have left links to files that other processes are using. Remove those rather than overwrite them.
    for (const file of [path, journalOf(path)]) await rm(file, { force: true });
    const file = await open(path, "wx", 0o600);
    await file.truncate(info.size).finally(() => file.close());
    await writeFile(journalOf(path), "", { flag: "wx", mode: 0o600 });
    const draft = `${path} entry`;
    await mkdir(draft);
    await link(path, join(draft, state));
    await link(journalOf(path), join(draft, "journal"));
    await evict(entry);
    // If another process has created the entry meanwhile, the rename fails and this copy stays private to this lease.
    await rename(draft, entry).catch(() => undefined);
    return new Copy(path, download);
  }

  async fill(ranges: readonly ByteRange[], signal?: AbortSignal): Promise<void> {
    const journal = await readFile(journalOf(this.#path), "utf8");
    const present = Array.from(journal.matchAll(/\[(\d+) (\d+)\]/g), ([, offset, length]) => ({
      offset: Number(offset),
      length: Number(length),
    }));
    const lacking = bridged(without(ranges, present));
    if (lacking.length === 0) return;
    await settleAll(inPieces(lacking, PIECE_BYTES).map((piece) => this.#fetch(piece, signal)));
    // Sync the data first. Otherwise, after a crash, the journal could list bytes that never reached the disk.
    const file = await open(this.#path, "r+");
    await file.datasync().finally(() => file.close());
    await appendFile(journalOf(this.#path), lacking.map(({ offset, length }) => `[${offset} ${length}]`).join(""));
  }

  async #fetch({ offset, length }: ByteRange, signal: AbortSignal | undefined): Promise<void> {
    const bytes = await this.#download({ offset, length }, signal);
    if (bytes.length < length) throw new StorageError("A data file changed while it was being read.");
    this.fetched += length;
    const file = await open(this.#path, "r+");
    try {
      for (let done = 0; done < length;)
        done += (await file.write(bytes, done, length - done, offset + done)).bytesWritten;
    } finally {
      await file.close();
    }
  }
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
