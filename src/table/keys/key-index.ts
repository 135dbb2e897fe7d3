// The indexes of a table's data files, for one key.
//
// Invariant: this is only a cache. Which files are live, and which of their rows are deleted, is always read from the
// table, so no commit by another writer can make an index wrong. A file that has no index is scanned.

import type { DataFile } from "../../model/table/data-file.js";
import { tupleKey } from "../../model/types/values.js";
import { cancellable } from "../../storage/cancellation.js";
import { Queue } from "../../util/queue.js";
import { signalForRequests, type TableContext } from "../shared/context.js";
import { FileIndex } from "./file-index.js";
import { IndexMemory } from "./index-memory.js";
import type { KeyColumns } from "./key-search.js";
import { readKeys } from "./scan-keys.js";

interface Entry {
  readonly file: DataFile;
  readonly dropped: AbortController;
  searches: number;
  /** What the index is expected to take. Infinite if the file cannot be indexed. */
  neededBytes: number;
  heldBytes: number;
  building?: Promise<void> | undefined;
  index?: FileIndex;
}

/** A few small files are indexed while a write waits. Any others are scanned until their indexes are ready. */
const [FEW_FILES, FEW_ROWS] = [2, 2 ** 16];
/** Building an index costs about as much as several scans, which a writer that commits once or twice would not regain. */
const SCANS_BEFORE_INDEXING = 2;
/** Keeps positions and offsets within 32 bits. */
const MAX_INDEX_BYTES = 2 ** 31;

export class KeyIndex {
  columns: KeyColumns;
  readonly #context: TableContext;
  readonly #memory: IndexMemory;
  readonly #entries = new Map<string, Entry>();
  /** The output files of compactions that have not ended, which no version lists yet. */
  readonly #pinned = new Set<string>();
  readonly #background = new Queue();
  #isClosed = false;

  constructor(context: TableContext, columns: KeyColumns) {
    this.columns = columns;
    this.#context = context;
    this.#memory = context.runtime.part(IndexMemory);
  }

  get(file: DataFile): FileIndex | undefined {
    return this.#entries.get(idOf(file))?.index;
  }

  /**
   * Returns the index of each file that has one. Call it once for each search, because it counts searches to decide
   * when to build an index.
   */
  async forSearch(files: readonly DataFile[]): Promise<(FileIndex | undefined)[]> {
    const entries = files.map((file) => this.#entryOf(file));
    const isQuick = files.filter((file) => !this.get(file) && file.rows! <= FEW_ROWS).length <= FEW_FILES;
    for (const entry of entries) {
      // A build that has been started may be queued behind those of large files, so it is not waited for.
      if (entry.index || entry.building || !this.#memory.has(entry.neededBytes)) continue;
      if (isQuick && entry.file.rows! <= FEW_ROWS) await (entry.building = this.#build(entry));
      else if (++entry.searches > SCANS_BEFORE_INDEXING)
        entry.building = this.#background.run(() => this.#build(entry));
    }
    return entries.map(({ index }) => index);
  }

  /** Indexes the files, as far as memory allows. */
  async build(files: readonly DataFile[]): Promise<void> {
    for (const entry of files.map((file) => this.#entryOf(file)))
      if (!entry.index) await (entry.building ??= this.#build(entry));
  }

  /** Keeps the files' indexes until the function that this gives is called. */
  pin(files: readonly DataFile[]): () => void {
    const ids = files.map(idOf);
    for (const id of ids) this.#pinned.add(id);
    return () => ids.forEach((id) => this.#pinned.delete(id));
  }

  /** Drops the indexes of all other files. */
  keepOnly(live: readonly DataFile[]): void {
    const ids = new Set(live.map(idOf));
    for (const id of this.#entries.keys()) if (!ids.has(id) && !this.#pinned.has(id)) this.#drop(id);
  }

  close(): void {
    this.#isClosed = true;
    for (const id of this.#entries.keys()) this.#drop(id);
  }

  #entryOf(file: DataFile): Entry {
    const id = idOf(file);
    const known = this.#entries.get(id);
    if (known) return known;
    const least = FileIndex.leastBytes(this.columns, file.rows ?? Infinity);
    const neededBytes = least < MAX_INDEX_BYTES && !this.#isClosed ? least : Infinity;
    const entry = { file, dropped: new AbortController(), searches: 0, neededBytes, heldBytes: 0 };
    this.#entries.set(id, entry);
    return entry;
  }

  #drop(id: string): void {
    const entry = this.#entries.get(id)!;
    this.#entries.delete(id);
    entry.dropped.abort();
    this.#hold(entry, 0);
  }

  /** It never throws. The scan of a file that cannot be read reports the cause to the write that needs the file. */
  async #build(entry: Entry): Promise<void> {
    const { engine, lifetime } = this.#context.runtime;
    const fill = (signal: AbortSignal): Promise<void> =>
      cancellable(signalForRequests(this.#context, signal), () =>
        engine.withSession(signal, async (session) => {
          const [columns, rows] = [this.columns, entry.file.rows!];
          if (!this.#hold(entry, entry.neededBytes)) return;
          const index = new FileIndex(columns, rows);
          let added = 0;
          for await (const batch of readKeys(this.#context, session, columns, entry.file)) {
            added += batch.length;
            const isIndexable = index.add(batch) && index.bytes < MAX_INDEX_BYTES;
            if (isIndexable && this.#hold(entry, Math.max(entry.heldBytes, index.bytes))) continue;
            entry.neededBytes = isIndexable ? Math.max(2 * entry.neededBytes, index.bytes) : Infinity;
            return;
          }
          index.keys.trim();
          if (added === rows && this.#hold(entry, index.bytes)) entry.index = index;
          else entry.neededBytes = Infinity;
        }),
      );
    await lifetime.run(entry.dropped.signal, fill).catch(() => (entry.neededBytes *= 2));
    if (!entry.index) this.#hold(entry, 0);
    [entry.building, entry.searches] = [undefined, 0];
  }

  /** Sets how much of the shared memory the entry holds. Returns false if that much is not available. */
  #hold(entry: Entry, bytes: number): boolean {
    if (bytes > 0 && entry.dropped.signal.aborted) return false;
    if (bytes <= entry.heldBytes) this.#memory.giveBack(entry.heldBytes - bytes);
    else if (!this.#memory.take(bytes - entry.heldBytes)) return false;
    entry.heldBytes = bytes;
    return true;
  }
}

/** A key column's values may come from the partition, and Delta can add a file again under another. */
function idOf({ location, partition, rows }: DataFile): string {
  return `${rows} ${tupleKey(partition)} ${location}`;
}
