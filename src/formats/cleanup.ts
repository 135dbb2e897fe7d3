import type { FileRecord } from "../model/table/data-file.js";

/**
 * What only a format knows about cleaning up a table. It deletes nothing itself. A time `before` is in milliseconds
 * since 1970, and what happened at that time or earlier is old.
 */
export interface Cleanup {
  /** The name of the folder with the table's metadata. */
  readonly metadataFolder: string;
  /** Whether `visitReachableFiles` names every file in that folder that must stay. If not, vacuum takes only drafts from it. */
  readonly sweepsMetadata: boolean;
  /** The folders with data whose names would otherwise hide them. */
  readonly hiddenFolders: readonly string[];
  /** In milliseconds, how long vacuum must leave a file. It throws, with the reason, if Varve may not vacuum. */
  vacuumRetention(): Promise<number>;
  /**
   * Reads the metadata past every cache, and throws `CORRUPT_TABLE` at any sign that it has lost a file. It gives the
   * files of the newest version, of every branch, for the caller to look for in the storage.
   */
  verify(): Promise<LiveFile[]>;
  /** Names, perhaps repeatedly, every file that a version retained at the time of the call needs. */
  visitReachableFiles(before: number, visit: (location: string) => void): Promise<void>;
  /** The metadata files that are old and of no more use, in the order in which they must go. `visitReachableFiles` names them too. */
  obsoleteMetadataFiles(before: number): Promise<string[]>;
  /** What expiry would do to the newest version. It throws, with the reason, if Varve may not expire. */
  planExpiry(request: ExpiryRequest): Promise<Expiry>;
}

/** A data file, delete file or file of deletion vectors, as the metadata records it. */
export interface LiveFile extends FileRecord {
  /** The metadata file that records it. */
  readonly origin: string;
  /** For a file of deletion vectors: where one of them ends. */
  readonly leastSize?: number;
}

export interface ExpiryRequest {
  /** An age in milliseconds, or an instant. Like `keepLast`, it takes the place of the table's property. */
  readonly olderThan?: number | Date;
  readonly keepLast?: number;
  /** Write what it takes to forget exactly the versions that are old. */
  readonly force: boolean;
  readonly signal?: AbortSignal;
}

export interface Expiry {
  /** Oldest first. */
  readonly versions: readonly number[];
  /** The branches and tags that have aged out. */
  readonly refs: readonly string[];
  /** To be deleted after `commit`, one at a time and in this order. */
  readonly files: readonly string[];
  /** Files that only the forgotten versions need, which are left to vacuum. */
  released(): Promise<Iterable<string>>;
  /** False if another writer got in first, which calls for a new plan. */
  commit(): Promise<boolean>;
}

/**
 * The last millisecond that is old. What happened at an instant is not older than that instant. An age of nothing takes
 * in every commit, even one that a fast clock has dated ahead.
 */
export function cutoffOf(now: number, olderThan: number | Date): number {
  if (olderThan instanceof Date) return olderThan.getTime() - 1;
  return olderThan === 0 ? Infinity : now - olderThan;
}
