import { nameOf, parentOf } from "./location.js";
import type { ByteRange, FileInfo, FolderEntry, Store } from "./store.js";

/** A store in memory, for simulating commits. */
export class MemoryStore implements Store {
  readonly #files = new Map<string, { bytes: Uint8Array; modifiedAt: number }>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Every file, in no order. */
  get locations(): string[] {
    return [...this.#files.keys()];
  }

  read(location: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const bytes = this.#files.get(location)?.bytes;
    return Promise.resolve(range ? bytes?.slice(range.offset, range.offset + range.length) : bytes?.slice());
  }

  stat(location: string): Promise<FileInfo | undefined> {
    const file = this.#files.get(location);
    return Promise.resolve(file && { size: file.bytes.length, modifiedAt: file.modifiedAt });
  }

  list(folder: string, { startAfter = "" } = {}): Promise<string[]> {
    const inside = this.locations.filter((location) => parentOf(location) === folder).map(nameOf);
    return Promise.resolve(inside.filter((name) => name > startAfter).sort());
  }

  put(location: string, bytes: Uint8Array): Promise<void> {
    this.#files.set(location, { bytes: Uint8Array.from(bytes), modifiedAt: Math.floor(this.#now()) });
    return Promise.resolve();
  }

  async create(location: string, bytes: Uint8Array): Promise<boolean> {
    if (this.#files.has(location)) return false;
    await this.put(location, bytes);
    return true;
  }

  delete(location: string): Promise<boolean> {
    return Promise.resolve(this.#files.delete(location));
  }

  entries(folder: string): Promise<FolderEntry[]> {
    const entries = new Map<string, FolderEntry>();
    for (const location of this.locations.filter((it) => it.startsWith(`${folder}/`))) {
      const [name = "", deeper] = location.slice(folder.length + 1).split("/");
      entries.set(name, { name, kind: deeper === undefined ? "file" : "folder" });
    }
    return Promise.resolve([...entries.values()]);
  }

  realLocation(location: string): Promise<string> {
    return Promise.resolve(location);
  }

  /** There is nothing to delete: a folder exists only as a prefix of its files' names. */
  deleteFolder(): Promise<boolean> {
    return Promise.resolve(false);
  }
}
