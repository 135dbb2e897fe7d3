import type { DataFile, NewFile } from "./data-file.js";
import type { Isolation } from "./configuration.js";
import type { RowMask } from "./row-mask.js";
import type { UserMetadata } from "./user-metadata.js";
import type { HighWaterMarks } from "./identity.js";

/** `transaction` is several statements in one commit. `optimize` changes no rows, and perhaps only metadata. */
export type Operation =
  | "create"
  | "clone"
  | "append"
  | "overwrite"
  | "replace table"
  | "update"
  | "delete"
  | "merge"
  | "alter"
  | "restore"
  | "optimize"
  | "transaction";

/** Starts the ids of the application versions with which Varve commits its own records of loaded files. */
export const LOAD_RECORD_PREFIX = "varve.loads.";

/** A version number that an application records with a write, so that a repeat of the write can be recognised. */
export interface AppVersion<Version extends number | bigint = number> {
  /** The name that identifies the application or stream which writes. */
  readonly appId: string;
  /** The number of this write, which must grow from one write to the next. */
  readonly version: Version;
}

export interface RowCounts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

export interface FileWithDeletes {
  /** The same object that the base snapshot's `files` returned. Some of the file's rows stay live. */
  readonly file: DataFile;
  /** Every deleted row of the file, whether this change or an earlier one deleted it. */
  readonly allDeleted: RowMask;
  /** The rows that this change deletes. */
  readonly newlyDeleted: RowMask;
}

export interface AddedFile extends NewFile {
  /**
   * Rows that are marked as deleted by the commit that adds the file: some, but not all. They are not in `deletes`.
   * Used by a clone, and by a compaction with `WriteSettings.mergeOnRead`.
   */
  readonly deletedRows?: RowMask;
  /**
   * In a clone: the source's file, whose record is carried over in place of `metrics`. If the two have one location,
   * the file is shared and has no `relativePath`.
   */
  readonly original?: DataFile;
}

/** All that one commit does to a table. */
export interface Change {
  /** Recorded in the commit, so that a writer that got no reply can find out whether its commit succeeded. */
  readonly id: string;
  readonly operation: Operation;
  /** The filter as the user wrote it, for the history. */
  readonly filter?: string;
  readonly userMetadata?: UserMetadata;
  readonly isolation: Isolation;
  /** Whether this is a blind append: it only adds files, and read nothing from the table. */
  readonly blind: boolean;
  readonly added: readonly AddedFile[];
  /** The same objects that the base snapshot's `files` returned. */
  readonly removed: readonly DataFile[];
  /** Files that stay in the table with more of their rows deleted. Used only with `WriteSettings.mergeOnRead`. */
  readonly withDeletes: readonly FileWithDeletes[];
  /**
   * Used with `WriteSettings.changeFeed`. The files hold every row change of the commit. There are none if the changes
   * can be derived from `added` and `removed`.
   */
  readonly changeFiles: readonly NewFile[];
  readonly appVersions: readonly AppVersion[];
  /** The marks that the change moves. Absent if it moves none. */
  readonly highWaterMarks?: HighWaterMarks;
  /** Rows that were only copied into a rewritten file are not counted. */
  readonly rows: RowCounts;
  /** Present only in a restore. There, `removed` may name a file that is added back with different deletes. */
  readonly restored?: Restored;
  /** Present only in a clone. */
  readonly cloned?: Cloned;
  /** Present only in a cherry-pick: the snapshot whose files it adds. */
  readonly cherryPicked?: bigint;
}

/** What a clone was made from. */
export interface Cloned {
  readonly source: string;
  readonly version: number;
  readonly deep: boolean;
}

/** The version that a restore goes back to. */
export interface Restored {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** The files to add back, as that version listed them. */
  readonly files: readonly DataFile[];
}
