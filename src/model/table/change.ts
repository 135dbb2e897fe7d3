import type { DataFile, NewFile } from "./data-file.js";
import type { Isolation } from "./configuration.js";
import type { RowMask } from "./row-mask.js";

/** `transaction` is several statements in one commit. `optimize` changes no rows, and perhaps only metadata. */
export type Operation =
  "create" | "append" | "overwrite" | "update" | "delete" | "merge" | "alter" | "restore" | "optimize" | "transaction";

/** An application's own count of its writes, which makes a replay recognisable. */
export interface AppVersion {
  readonly appId: string;
  readonly version: number;
}

export interface RowCounts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

export interface FileWithDeletes {
  /** The very object that the base's `files` gave. Some of its rows stay live. */
  readonly file: DataFile;
  /** Every row that is hidden from now on, by this change or by earlier ones. */
  readonly allDeleted: RowMask;
  /** Those that this change hides. */
  readonly newlyDeleted: RowMask;
}

/** All that one commit does to a table. */
export interface Change {
  /** Recorded in the commit, so that an unknown outcome can be settled. */
  readonly id: string;
  readonly operation: Operation;
  /** The filter as the user wrote it, for the history. */
  readonly filter?: string;
  readonly isolation: Isolation;
  /** It only adds, and read nothing. */
  readonly blind: boolean;
  readonly added: readonly NewFile[];
  /** The very objects that the base's `files` gave. */
  readonly removed: readonly DataFile[];
  /** Files that stay, with more of their rows hidden. Only where `WriteSettings.mergeOnRead` was true. */
  readonly withDeletes: readonly FileWithDeletes[];
  /** With `WriteSettings.changeFeed`: every row change of the commit, or none if `added` and `removed` tell them all. */
  readonly changeFiles: readonly NewFile[];
  readonly appVersions: readonly AppVersion[];
  /** Rows that were only copied into a rewritten file are not counted. */
  readonly rows: RowCounts;
  /** Only in a restore, whose `removed` may name a path that comes back with other deletes. */
  readonly restored?: Restored;
}

/** The version that a restore goes back to. */
export interface Restored {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** The files that come back, as that version gave them. */
  readonly files: readonly DataFile[];
}
