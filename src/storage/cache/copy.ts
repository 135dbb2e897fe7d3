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
 * A sparse copy of one remote file. Its entry in the cache is a folder with two files: the data, named for the remote
 * file's state, and a journal of the ranges that it has. Several processes may fill it at once, with the same bytes.
 */
export class Copy {
  /** The bytes that this borrower has added. */
  fetched = 0;
  readonly #path: string;
  readonly #download: Download;

  private constructor(path: string, download: Download) {
    this.#path = path;
    this.#download = download;
  }

  /** Links the entry's copy to `path`, or else makes a new one there and offers it as the entry. */
  static async open(entry: string, path: string, info: FileInfo, download: Download): Promise<Copy> {
    const state = createHash("sha256").update(`${info.size} ${info.modifiedAt} ${info.tag}`).digest("hex").slice(0, 16);
    const [data, journal] = [join(entry, state), join(entry, "journal")];
    if (await linkEntry(data, journal, path)) {
      const now = new Date();
      await utimes(entry, now, now).catch(() => undefined);
      return new Copy(path, download);
    }
    // Removed first: either may be a link to a file that others are using.
    for (const file of [path, journalOf(path)]) await rm(file, { force: true });
    const file = await open(path, "wx", 0o600);
    await file.truncate(info.size).finally(() => file.close());
    await writeFile(journalOf(path), "", { flag: "wx", mode: 0o600 });
    const draft = `${path} entry`;
    await mkdir(draft);
    await link(path, join(draft, state));
    await link(journalOf(path), join(draft, "journal"));
    await evict(entry);
    // If a rival's entry came in between, this copy serves only this lease.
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
    // After a crash, the journal must not vouch for bytes that never reached the disk: they would read as zeros.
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

/** The data is looked at again last, which shows that the journal was not linked from an entry that replaced it. */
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
