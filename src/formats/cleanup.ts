import type { FileRecord } from "../model/table/data-file.js";
import { isDate } from "../util/built-ins.js";
import { InputError, quoted, UnsupportedError } from "../util/errors.js";
import type { TableSnapshot } from "./snapshot.js";

/**
 * The part of the seam that tells vacuum and expiry which files are still needed. It deletes nothing itself. Each
 * `before` is a cutoff in milliseconds since 1970: what happened at that time or earlier is past its retention.
 */
export interface Cleanup {
  /**
   * Whether `visitReachableFiles` names every file that must stay in the metadata folder. If not, vacuum deletes only
   * the store's temporary files from that folder.
   */
  readonly sweepsMetadata: boolean;
  /** Folders that hold data although their names look hidden, and that vacuum must therefore search. */
  readonly hiddenFolders: readonly string[];
  /** For a table that writes to folders which other tables may share: how to tell its own files there. */
  externalFiles?(): Promise<ExternalFiles | undefined>;
  /** In milliseconds, how long vacuum must leave a file. It throws, with the reason, if Varve may not vacuum. */
  vacuumRetention(): Promise<number>;
  /**
   * Reads the metadata, bypassing every cache, and throws `CORRUPT_TABLE` at any sign that a metadata file is lost.
   * Returns the live files of every branch, so that the caller can check that they exist. With `since`, it need only
   * cover the files that were added after that version.
   */
  verify(since?: number): Promise<LiveFile[]>;
  /**
   * Visits every file that a retained version needs at the time of the call, perhaps more than once. With
   * `everyVersion`, a version that is past the cutoff is retained too, for as long as it can be loaded.
   */
  visitReachableFiles(before: number, visit: (location: string) => void, everyVersion?: boolean): Promise<void>;
  /**
   * For a format that keeps no record of the files of expired versions: the time from which the history is complete. A
   * file that no retained version needs may have been live until that time.
   */
  historyStart?(): Promise<number>;
  /** For a format in which a restore can add an unneeded file again. Vacuum calls it before it deletes these files. */
  announce?(locations: readonly string[]): Promise<Announcement>;
  /**
   * The metadata files that are past the cutoff and no longer needed, in the order in which they must be deleted.
   * `visitReachableFiles` visits them too, so that they are not deleted in any other order.
   */
  obsoleteMetadataFiles(before: number): Promise<string[]>;
  /** The metadata files that later ones have replaced, however young, in the order in which they must be deleted. */
  supersededMetadataFiles(): Promise<string[]>;
  /**
   * The metadata files that were needed only by snapshots which this handle has expired. A file is left out while a
   * reader may still be using it.
   */
  releasedMetadataFiles(): Promise<string[]>;
  /** How much an automatic expiry would remove, judged from the metadata alone. It is zero if Varve may not expire. */
  backlog(maxVersions?: number): Promise<Backlog>;
  /** What expiry would do to the newest version. It throws, with the reason, if Varve may not expire. */
  planExpiry(request: ExpiryRequest): Promise<Expiry>;
}

export interface ExternalFiles {
  readonly folders: readonly string[];
  /** Whether the name proves that Varve wrote the file for this table. Cleanup deletes no other file in `folders`. */
  readonly isOwn: (name: string) => boolean;
}

/**
 * The part of a file's name that identifies its table. Varve adds this mark to files in folders that tables may share.
 * It may follow the end of a hash, `snap-` and a snapshot id, or the number of a metadata file.
 */
export function tableMarkIn(name: string): string | undefined {
  return /^(?:(?:snap-)?\d+-)?(t[\da-f]{40}-)/.exec(name)?.[1];
}

export interface Backlog {
  readonly expirable: number;
  readonly retained: number;
  /** How many `supersededMetadataFiles` there are. In a catalog it stops counting at about a hundred. */
  readonly oldMetadataFiles: number;
}

/**
 * A vacuum's announcement of the files that it will delete. Until it is withdrawn, no restore adds those files again.
 */
export interface Announcement {
  /**
   * The newest version after the announcement was written. The vacuum must keep any file that a commit up to this
   * version has restored.
   */
  readonly version: number;
  /** The files that restores had announced first. The vacuum must spare them too. */
  readonly restoring: readonly string[];
  /** Call this once no deletion can still be carried out. It never throws. */
  withdraw(): Promise<void>;
}

/** A data file, delete file or file of deletion vectors, as the metadata records it. */
export interface LiveFile extends FileRecord {
  /** The metadata file that records it. */
  readonly origin: string;
  /** For a file of deletion vectors: the offset at which one vector ends, so the file must be at least this long. */
  readonly leastSize?: number;
}

export interface ExpiryRequest {
  /** An age in milliseconds, or an instant. Like `keepLast`, it overrides the table's property. */
  readonly olderThan?: number | Date;
  readonly keepLast?: number;
  /** Also expires all but this many versions of the main branch, however young. */
  readonly maxVersions?: number;
  /** Write whatever is needed, such as a Delta checkpoint, to expire exactly the versions that are past the cutoff. */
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
  /** To be deleted after `files`: what other processes have written for the expired versions since this was planned. */
  lateFiles?(): Promise<string[]>;
  /** The files that only the expired versions need. Vacuum deletes them later. */
  released(): Promise<Iterable<string>>;
  /** Whether `commit` changes the table's metadata. It does not where versions expire by losing their files. */
  readonly isCommit: boolean;
  /** Commits the expiry. False if another writer committed first, in which case the caller must plan again. */
  commit(): Promise<boolean>;
}

/**
 * The last millisecond that counts as old. An instant is exclusive: a commit made at that instant is kept. An age of
 * zero covers every commit, even one that a fast clock has dated in the future.
 */
export function cutoffOf(now: number, olderThan: number | Date): number {
  if (isDate(olderThan)) return olderThan.getTime() - 1;
  return olderThan === 0 ? Infinity : now - olderThan;
}

const NO_BACKLOG: Backlog = { expirable: 0, retained: 0, oldMetadataFiles: 0 };

/** For `catch`: a table that refuses expiry has nothing to expire. */
export function noBacklogIfRefused(error: unknown): Backlog {
  if (error instanceof UnsupportedError || error instanceof InputError) return NO_BACKLOG;
  throw error;
}

/** The property that names the source of a shallow clone. */
export const SHALLOW_CLONE_OF = "varve.shallow-clone-of";

/**
 * Whether the table allows cleanup. `gc.enabled=false` says that other tables share its files. The property is
 * Iceberg's, but Varve honours it in both formats. A shallow clone sets it only to restrain other engines, since Varve
 * deletes nothing outside a table's folder.
 */
export function isCollectable(properties: Readonly<Record<string, string>>): boolean {
  return (properties["gc.enabled"] ?? "true").trim().toLowerCase() === "true" || SHALLOW_CLONE_OF in properties;
}

export function checkCollectable({ configuration: { properties } }: TableSnapshot): void {
  if (isCollectable(properties)) return;
  throw new UnsupportedError(
    `gc.enabled is ${quoted(properties["gc.enabled"]!)}, so this table is not cleaned up: others may use its files.`,
  );
}
