import { StorageError, UnsupportedError } from "../util/errors.js";

/**
 * Where a table's bytes live. Locations are absolute, with no URL encoding. Every write is durable before it resolves,
 * and is seen whole or not at all. Failures are `StorageError`s.
 */
export interface Store {
  /** Every request crosses a network and is slow, and one clock, the service's, dates every file. */
  readonly isRemote?: boolean;
  /** The store can neither list nor write, as over plain HTTPS. */
  readonly readsOnlyByName?: boolean;
  /** Undefined when there is no such file. A range past the end is cut short, and allocates only what is there. */
  read(location: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  stat(location: string): Promise<FileInfo | undefined>;
  /** The names of the files directly in a folder, in ascending order. A missing folder is empty. */
  list(folder: string, options?: { readonly startAfter?: string }): Promise<string[]>;
  /** As `list`, with each file's size and time, on a store where that saves a slow request for each file. */
  listAfter?(folder: string, startAfter: string): Promise<ReadonlyMap<string, FileInfo>>;
  /** Whether `listAfter` starts at `startAfter` on the server, so that the earlier names cost nothing. */
  readonly seeks?: boolean;
  /** The server's pages have no order, so a listing may show a new file and miss one that was written just before it. */
  readonly listsInNoOrder?: boolean;
  /** Writes or replaces a file. */
  put(location: string, bytes: Uint8Array, options?: PutOptions): Promise<void>;
  /**
   * The atomic step of a commit: true if this call made the file, false if it was there. After a `NotWrittenError` the
   * file was not made. After any other error it may have been, or may be yet. Unless the store is remote, the
   * caller may reuse the bytes once the file is made.
   */
  create(location: string, bytes: Uint8Array): Promise<boolean>;
  /** True if this call removed the file, false if it was not there. */
  delete(location: string): Promise<boolean>;
  /** The files, folders and other entries directly in a folder, in no order. A missing folder is empty. */
  entries(folder: string): Promise<FolderEntry[]>;
  /** The location with every symbolic link resolved. Undefined if it does not exist. */
  realLocation(location: string): Promise<string | undefined>;
  /** Removes a folder if it is empty and has not changed after the time given. False if it stays, or was not there. */
  deleteFolder(folder: string, unchangedSince?: number): Promise<boolean>;
}

export interface PutOptions {
  /** The write is still atomic, but need not survive a crash. */
  readonly hint?: boolean;
  /** Is called with the tag that listings will show for these bytes, if the service's reply includes it. */
  readonly onTag?: (tag: string) => void;
  /** If the service throttles the write, the put resolves, and what `latest` then gives is written in the background. */
  readonly ifThrottled?: {
    /** Undefined if there is no longer anything to write. */
    readonly latest: () => Promise<Uint8Array | undefined>;
    readonly onFailure: (error: unknown) => void;
  };
}

export interface FolderEntry {
  readonly name: string;
  /** A symbolic link is `other`, whatever it leads to. */
  readonly kind: "file" | "folder" | "other";
  /** A file's size and time, if the listing includes them at no extra cost. */
  readonly info?: FileInfo;
}

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

export interface FileInfo {
  readonly size: number;
  /** Whole milliseconds since 1970. */
  readonly modifiedAt: number;
  /** A value that changes when the file's content does, such as an ETag. Not every store has one. */
  readonly tag?: string;
}

/** A write that certainly did not happen and never will. */
export class NotWrittenError extends StorageError {
  override name = "StorageError";
}

export function readOnlyError(): UnsupportedError {
  return new UnsupportedError(
    "A table over plain HTTPS is read-only. To change it, open it where it is stored, or clone it.",
  );
}

/** Refuses a change before any work is done for it. */
export function assertCanWrite({ readsOnlyByName }: Store): void {
  if (readsOnlyByName) throw readOnlyError();
}

/** A store that can also exchange files with the engine, which works on the local disk. */
export interface DataStore extends Store {
  /** The total size of the files that one lease should have. The local disk has room for `LEASES_PER_CACHE` of them. */
  readonly maxLeaseBytes: number;
  /** A local file for each location, until the lease ends. `hints` has an item for each location. */
  acquireLocal(locations: readonly string[], hints?: readonly CopyHint[]): Promise<Lease>;
  /** Creates an empty local folder in which to write files for `moveIn`. The caller removes it. */
  stagingFolder(root: string): Promise<string>;
  /** Makes room for so many more bytes in a staging folder. Call the result once they are written. */
  reserveLocal?(bytes: number): Promise<() => void>;
  /** Moves local files to their locations, durably. */
  moveIn(moves: readonly { readonly from: string; readonly to: string }[]): Promise<void>;
}

export const LEASES_PER_CACHE = 8;

/** The most that a write stages at a time, and so about the largest file that it makes. */
export function maxStagedBytes({ maxLeaseBytes = Infinity }: Store & Partial<DataStore>): number {
  return Math.ceil(2 * maxLeaseBytes);
}

/** How the copy of a remote file will be used. */
export interface CopyHint {
  /** The bytes that will be read first. For a file that is not cached, one request then fetches them and its size. */
  readonly first?: ByteRange | undefined;
  /** Where the slice starts, if only one slice of a large file is read. Each has its own copy, to be evicted alone. */
  readonly slice?: number | undefined;
}

export interface Lease {
  readonly files: readonly LocalFile[];
  /** The bytes that its copies have been asked to hold, as a multiple of `maxLeaseBytes`. */
  load?(): number;
  /** Releases the files. It never throws. */
  end(): Promise<void>;
}

export interface LocalFile {
  readonly location: string;
  readonly path: string;
  /** Present for a copy of a remote file. The copy is sparse: only the ranges that were filled hold data. */
  readonly copy?: SparseCopy;
}

export interface SparseCopy {
  readonly size: number;
  /** Fetches whatever the copy lacks of these ranges. */
  fill(ranges: readonly ByteRange[], signal?: AbortSignal): Promise<void>;
}
