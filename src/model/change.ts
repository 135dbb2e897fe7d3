import type { DataFile, NewFile } from "./data-file.js";
import type { Isolation } from "./definition.js";

/** `transaction` is several statements in one commit. */
export type Operation = "create" | "append" | "overwrite" | "update" | "delete" | "transaction";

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
  readonly appVersions: readonly AppVersion[];
  /** Rows that were only copied into a rewritten file are not counted. */
  readonly rows: RowCounts;
}
