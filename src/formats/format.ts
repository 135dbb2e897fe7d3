import type { Change } from "../model/table/change.js";
import type { DataFile } from "../model/table/data-file.js";
import type { TableConfiguration, ConfigurationEdit } from "../model/table/configuration.js";
import type { Environment } from "../util/environment.js";
import type { PartitionField } from "../model/table/partitioning.js";
import type { Schema } from "../model/types/types.js";
import type { Store } from "../storage/store.js";
import type { Cleanup } from "./cleanup.js";
import type { RefEdit, RefInfo } from "./refs.js";
import type { Restoration } from "./restoration.js";
import type { TableSnapshot, VersionSelector } from "./snapshot.js";

/**
 * The seam. The formats differ in how they record a set of live files and a change to that set; everything above this
 * interface exists once. One object serves one table, may be called concurrently, and caches what it has read.
 * It takes only snapshots that it gave. Each format knows them by its own type, and code above the seam by the default.
 */
export interface TableFormat<Snapshot extends TableSnapshot = TableSnapshot> {
  readonly name: FormatName;
  /** The table's folder. */
  readonly root: string;
  /** For a table that a catalog holds: its namespace and name. It must not be written by its folder. */
  readonly catalogName?: readonly string[];
  readonly cleanup: Cleanup;
  /**
   * One version, by default the newest at the time of the call, reading only what is new since the last call.
   * With nothing there it throws `TABLE_NOT_FOUND`; for a version that is not there, `VERSION_NOT_FOUND`, naming the
   * oldest and newest that are.
   */
  load(at?: VersionSelector): Promise<Snapshot>;
  /**
   * Where requests are dear: the version that was the newest a moment ago, on which a commit may be tried without
   * loading again.
   */
  recent?(): Snapshot | undefined;
  /** The state before the first commit of a new table. Nothing is written: committing on it creates the table. */
  draft(table: NewTable): Snapshot;
  /**
   * The same version and files under a changed configuration, which can be edited again. Nothing is written: a commit
   * prepared on it carries the change. It throws if the format, or this table, does not allow the edit, and gives
   * `state` itself if the edit changes nothing. To `commitsBetween` it is the version that it was made from.
   */
  alter(state: Snapshot, edit: ConfigurationEdit): Snapshot;
  /** Plans the way back from the newest version to another. Nothing is written. It throws if the table forbids it. */
  restore(head: Snapshot, target: Snapshot): Promise<Restoration>;
  /** Absent if the format has no branches or tags. */
  readonly refs?: Refs<Snapshot>;
  /** Newest first, and cheap: no file lists. */
  history(): AsyncIterable<CommitInfo>;
  /** The commits of `history` that made a version above this one. A restore that made no version is not among them. */
  commitsAfter(version: number): AsyncIterable<CommitInfo>;
  /** Looks in `history` for the commit with this id that was tried on `base`. It is found even if it was rolled back. */
  findCommit(id: string, base: Snapshot): Promise<CommitInfo | undefined>;
  /** Whether, past a gap in the history, `findCommit` may find a stray commit file that no reader of the table sees. */
  readonly mayListStrayCommits: boolean;
  /**
   * What was committed after `base` up to `head`, oldest first, and empty if they are the same. Undefined when that
   * cannot be told: the history has a gap, `base` is no ancestor of `head`, or it is another table. From a draft it is
   * every commit, so that a creator can find its own. With `files: false`, a commit need not say what it added or touched.
   * With `rowsOnly`, commits that change no rows may be left out, and a gap in the record of those is no obstacle.
   */
  commitsBetween(
    base: Snapshot,
    head: Snapshot,
    options?: { readonly files: boolean; readonly rowsOnly?: boolean },
  ): Promise<Commit[] | undefined>;
  /**
   * Does the work of a commit that does not depend on the head. If `base` is altered, the files in the change may
   * have been listed or written under any of the configurations on the way to it.
   */
  prepare(base: Snapshot, change: Change): Promise<PreparedCommit<Snapshot>>;
}

/** A table format: Delta Lake or Apache Iceberg. */
export type FormatName = "delta" | "iceberg";

export interface FormatContext {
  readonly store: Store;
  readonly environment: Environment;
}

/** Makes the `TableFormat` of one format. Locations are normalised. */
export interface FormatProvider {
  /** Undefined when the location holds no table of this format. It reads as little as it can. */
  find(location: string, context: FormatContext): Promise<TableFormat | undefined>;
  /** For a table that is about to be created in this folder. */
  at(root: string, context: FormatContext): TableFormat;
}

export interface NewTable {
  /** With ids from `assignIds`. */
  readonly schema: Schema;
  readonly partitioning: readonly PartitionField[];
  readonly properties: Readonly<Record<string, string>>;
}

export interface CommitInfo {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** As `TableSnapshot.timestamp`. */
  readonly timestamp: number;
  /** An `Operation` for Varve's commits, and for others' where one fits; else the writer's own word, in lower case. */
  readonly operation: string;
  readonly commitId?: string;
  readonly engine?: string;
  /** For a restore: the version that it went back to. On Iceberg that is `version` too, as it makes no snapshot. */
  readonly restoredVersion?: number;
  /** For a commit that was never part of the main branch: a branch that has it. */
  readonly branch?: string;
  readonly filter?: string;
  /** Each is absent where the writer did not record it. */
  readonly rowsInserted?: number;
  readonly rowsUpdated?: number;
  readonly rowsDeleted?: number;
  readonly filesAdded?: number;
  readonly filesRemoved?: number;
}

/** Another writer's commit, as the conflict rules need it. A change of metadata alone is a commit too. */
export interface Commit {
  readonly version: number;
  readonly snapshotId?: bigint;
  readonly timestamp: number;
  /** `Change.id`, where the writer recorded one. */
  readonly id?: string;
  /** It changed the protocol, schema, partitioning or write rules. */
  readonly changesConfiguration: boolean;
  /** The applications whose version it set. */
  readonly appIds: readonly string[];
  /** False for a compaction. */
  readonly changesRows: boolean;
  /** It declares that it only added and read nothing. */
  readonly blind: boolean;
  /** Files that are new to the table. One that only got new deletes is not among them. */
  readonly added: readonly DataFile[];
  /** It removed no file and hid no row, so `added` is all that it did to the rows. */
  readonly onlyAdds: boolean;
  /** Every row that it changed, with a `_change_type` column, where its writer recorded them. */
  readonly changeFiles?: readonly DataFile[];
  /** The configuration that its files go with. */
  readonly configuration: TableConfiguration;
  /** Whether it removed the file, or gave it deletes (or may have). The file may come from any earlier state. */
  touches(file: DataFile): boolean;
}

export interface PreparedCommit<Snapshot extends TableSnapshot = TableSnapshot> {
  /**
   * Tries to publish the change directly after `head`: a loaded state or a draft, which is the base (as it was before
   * any `alter`) or a later state that passed the conflict rules.
   * It can be called again after any outcome but `committed`. If it throws, this attempt published nothing, except for
   * `CommitUnknownError`, which says that the outcome is unknown and that looking for the id would not settle it.
   */
  attempt(head: Snapshot): Promise<Attempt>;
  /** Deletes the metadata written for it. Only for a change that certainly did not land. It never throws. */
  abandon(): Promise<void>;
}

export type Attempt =
  /** Hints and checkpoints are written by now, and their failures ignored. */
  | { readonly outcome: "committed"; readonly state: TableSnapshot }
  /** The place was taken, perhaps by this very change if the store sent it twice, so nothing is deleted yet. */
  | { readonly outcome: "lost" }
  | { readonly outcome: "unknown"; readonly cause: unknown };

/** Named versions: the capability of a format that has branches and tags. */
export interface Refs<Snapshot extends TableSnapshot = TableSnapshot> {
  /** The main branch first, if it has a version, and then by name. */
  list(): Promise<RefInfo[]>;
  /** The same table, whose newest version is the head of this branch. Loading fails while there is no such branch. */
  onBranch(name: string): TableFormat<Snapshot>;
  /** Each attempt judges the edit afresh on its head, so no other commit conflicts with it. */
  prepare(edit: RefEdit, commitId: string): PreparedCommit<Snapshot>;
}
