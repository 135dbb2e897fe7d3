import type { Change } from "../model/table/change.js";
import type { DataFile } from "../model/table/data-file.js";
import type { TableConfiguration, ConfigurationEdit, Organization } from "../model/table/configuration.js";
import type { Environment } from "../util/environment.js";
import type { PartitionField } from "../model/table/partitioning.js";
import type { Schema } from "../model/types/types.js";
import type { Store } from "../storage/store.js";
import type { Cleanup } from "./cleanup.js";
import type { FeatureDrop } from "./feature-drop.js";
import type { Inspection } from "./inspection.js";
import type { RefEdit, RefInfo } from "./refs.js";
import type { Restoration } from "./restoration.js";
import type { Position, TableSnapshot, VersionSelector } from "./snapshot.js";
import type { Emit } from "../util/events/events.js";
import type { ParquetQueries } from "./parquet-queries.js";
import type { UserMetadata } from "../model/table/user-metadata.js";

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
  /** The table cannot even be read by its folder, because only its catalog knows the newest commits. */
  readonly needsCatalog?: boolean;
  readonly cleanup: Cleanup;
  /**
   * One version, by default the newest at the time of the call, reading only what is new since the last call.
   * With nothing there it throws `TABLE_NOT_FOUND`; for a version that is not there, `VERSION_NOT_FOUND`, naming the
   * oldest and newest that are.
   */
  load(at?: VersionSelector): Promise<Snapshot>;
  /**
   * The version that was the newest a moment ago, if the store is remote. A commit can be tried on it without first
   * loading the table, which saves requests.
   */
  recent?(): Snapshot | undefined;
  /** A draft: the snapshot before a new table's first commit. Nothing is written until a commit is made on it. */
  draft(table: NewTable): Snapshot;
  /** A draft with the definition of `source`, a version of another table of this format, whose files it can add. */
  draftClone(source: Snapshot, properties: CloneProperties): Promise<Snapshot>;
  /**
   * The same version and files under a changed configuration, which can be altered again. Nothing is written until a
   * commit is prepared on the result. Throws if the format or the table does not allow the edit, and returns `state`
   * itself if the edit changes nothing. `commitsBetween` treats the result as the version that it was made from.
   */
  alter(state: Snapshot, edit: ConfigurationEdit): Snapshot;
  /**
   * As `alter`, with the definition of a new table. The commit must remove every file that the table has, and no other
   * may be added meanwhile.
   */
  replace(state: Snapshot, table: NewTable): Snapshot;
  /** Plans a restore from `head` to `target`. Nothing is written. Throws if the table forbids the restore. */
  restore(head: Snapshot, target: Snapshot): Promise<Restoration>;
  /**
   * Plans to drop a table feature, and throws if that cannot be done. Nothing is written. Undefined if the table does not
   * have the feature, and absent if the format has none.
   */
  planFeatureDrop?(head: Snapshot, name: string): Promise<FeatureDrop<Snapshot> | undefined>;
  /** Absent if the format has no branches or tags. */
  readonly refs?: Refs<Snapshot>;
  /** Absent if the format has no snapshots or manifests to show. */
  inspection?(): Promise<Inspection<Snapshot>>;
  /** Present if the table is in a catalog that may be able to commit several tables at once. Absent on a branch. */
  readonly multiTable?: MultiTable<Snapshot> | undefined;
  /** The table's commits, newest first. It reads no lists of files, so it is cheap. */
  history(): AsyncIterable<CommitInfo>;
  /**
   * The commits of `history` whose version is above this one. A restore or an alteration that made no version is left
   * out. In Iceberg's format version 1 every snapshot has the version 0, and all of them are included.
   */
  commitsAfter(version: number): AsyncIterable<CommitInfo>;
  /** Looks in `history` for the commit with this id that was tried on `base`. It is found even if it was rolled back. */
  findCommit(id: string, base: Snapshot): Promise<CommitInfo | undefined>;
  /** Whether, past a gap in the history, `findCommit` may find a stray commit file that no reader of the table sees. */
  readonly mayListStrayCommits: boolean;
  /**
   * The commits after `base` up to `head`, oldest first. Undefined if they cannot be determined: the history has a gap,
   * `base` is not an ancestor of `head`, or the table has been replaced. If `base` is a draft, the result is every
   * commit, so that a writer that creates the table can find its own.
   *
   * With `files: false`, the commits need not say which files they added or touched. With `rowsOnly`, commits that
   * change no rows may be left out, and so may be missing from the history. With `allowsGap` and without `files`,
   * so may commits that a catalog no longer lists; changes to the configuration and to application versions still show.
   */
  commitsBetween(
    base: Snapshot,
    head: Snapshot,
    options?: { readonly files: boolean; readonly rowsOnly?: boolean; readonly allowsGap?: boolean },
  ): Promise<Commit[] | undefined>;
  /**
   * As `commitsBetween` with `rowsOnly`, after a version of the same table that may itself have expired. `expired` means
   * that later commits are gone too, and `diverged` that the version is not an ancestor of `head`.
   */
  commitsSince(position: Position, head: Snapshot): Promise<Commit[] | "expired" | "diverged">;
  /**
   * The live files just before the commit that made `state`, worked out from that commit alone, for when the version
   * before it has expired. Undefined if its writer did not record all that it removed.
   */
  filesBefore(state: Snapshot): Promise<readonly DataFile[] | undefined>;
  /**
   * Does the part of a commit that is the same for every attempt. If `base` is altered, the files in the change may
   * have been listed or written under any of the configurations that led to it.
   */
  prepare(base: Snapshot, change: Change): Promise<PreparedCommit<Snapshot>>;
}

/** A table format: Delta Lake or Apache Iceberg. */
export type FormatName = "delta" | "iceberg";

export interface FormatContext {
  readonly store: Store;
  readonly environment: Environment;
  /** Receives the format's events, including warnings about failures that it does not throw. */
  readonly emit?: Emit;
  /** Absent where there is no engine, as in the simulator. */
  readonly parquetQueries?: ParquetQueries;
}

/** Makes the `TableFormat` of a table in one format. Locations are normalised. */
export interface TableFactory {
  /**
   * Undefined when the location holds no table of this format. It reads as little as it can. It calls `onUnlikely` if its
   * first look finds nothing and it has to look further, so that the caller can try another format meanwhile.
   */
  find(location: string, context: FormatContext, onUnlikely?: () => void): Promise<TableFormat | undefined>;
  /** For a table that is about to be created in this folder. */
  at(root: string, context: FormatContext): TableFormat;
}

export interface NewTable {
  /** The fields already have their ids, from `assignIds`. */
  readonly schema: Schema;
  readonly partitioning: readonly PartitionField[];
  readonly comment?: string;
  readonly organization?: Organization;
  readonly properties: Readonly<Record<string, string>>;
  /** Set if the table's files already exist, so that each column's physical name must equal its logical name. */
  readonly keepsNames?: boolean;
}

/** Properties in which a clone differs from its source. Undefined leaves one out. */
export type CloneProperties = Readonly<Record<string, string | undefined>>;

export interface CommitInfo {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** On Iceberg, for a commit that made a snapshot: the one that it was made from, which may have expired. */
  readonly parentSnapshotId?: bigint;
  /** As `TableSnapshot.timestamp`. */
  readonly timestamp: number;
  /**
   * An `Operation` where one fits, as it always does for Varve's commits. Otherwise the writer's own word, in lower
   * case.
   */
  readonly operation: string;
  readonly commitId?: string;
  readonly engine?: string;
  /** For a restore: the version that it went back to. On Iceberg that is also `version`, as no snapshot is made. */
  readonly restoredVersion?: number;
  /** For a commit that was never part of the main branch: a branch that has it. */
  readonly branch?: string;
  readonly filter?: string;
  readonly userMetadata?: UserMetadata;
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
  /** It moved the high-water mark of an identity column, which alone is no change of configuration. */
  readonly movesHighWaterMark?: boolean;
  /** It went back to an earlier version. An Iceberg restore is no commit: the history then does not lead to the head. */
  readonly restores?: boolean;
  /** The applications whose version it set. */
  readonly appIds: readonly string[];
  /** False for a compaction. */
  readonly changesRows: boolean;
  /** The commit declares itself a blind append: it only added files, and read nothing. */
  readonly blind: boolean;
  /** Files that are new to the table. One that only got new deletes is not among them. */
  readonly added: readonly DataFile[];
  /** The commit removed no file and deleted no row, so `added` is its whole effect on the rows. */
  readonly onlyAdds: boolean;
  /** Files that hold every row that the commit changed, with a `_change_type` column, if its writer recorded them. */
  readonly changeFiles?: readonly DataFile[];
  /** The configuration under which the commit's files are read. */
  readonly configuration: TableConfiguration;
  /** Whether the commit removed the file, or may have deleted rows from it. The file may be of any earlier version. */
  touches(file: DataFile): boolean;
}

export interface PreparedCommit<Snapshot extends TableSnapshot = TableSnapshot> {
  /**
   * Writes the files for an attempt on `head` in advance. The caller must load the table at the same time. That load
   * replaces the attempt's own check that `head` is the newest version, which saves a round trip.
   */
  stage?(head: Snapshot): Promise<void>;
  /**
   * Tries to publish the change directly after `head`. That is the base (as it was before any `alter`), or a later
   * version whose commits passed the conflict rules. It can be called again after any outcome but `committed`.
   *
   * If it throws, this attempt published nothing. The exception is `CommitUnknownError`: the outcome is unknown, and
   * searching the history for the commit id would not settle it.
   */
  attempt(head: Snapshot): Promise<Attempt>;
  /**
   * For an attempt after `head` whose outcome is unknown, once the history between `head` and `latest` has expired:
   * what became of it, if the table still shows that. `lost` means that it has not landed and never will.
   */
  recover?(
    head: Snapshot,
    latest: Snapshot,
  ): Promise<Pick<Commit, "version" | "snapshotId" | "timestamp"> | "lost" | undefined>;
  /** Deletes the metadata written for a change that was certainly not committed. It never throws. */
  abandon(): Promise<void>;
}

export type Attempt =
  /** Any hint or checkpoint has been written by now. A failure to write one is ignored. */
  { readonly outcome: "committed"; readonly state: TableSnapshot } | FailedAttempt;

/** An attempt that did not commit, or is not known to have. */
export type FailedAttempt =
  /**
   * The version was taken. If the request was sent twice, this same change may have taken it, so nothing is deleted
   * yet.
   */
  { readonly outcome: "lost" } | { readonly outcome: "unknown"; readonly cause: unknown };

/** Named versions: the capability of a format that has branches and tags. */
export interface Refs<Snapshot extends TableSnapshot = TableSnapshot> {
  /** The main branch first, if it has a version, and then by name. */
  list(): Promise<RefInfo[]>;
  /** The same table, whose newest version is the head of this branch. Loading fails while there is no such branch. */
  onBranch(name: string): TableFormat<Snapshot>;
  /** Each attempt validates the edit again on its own head, so the conflict rules are not needed. */
  prepare(edit: RefEdit, commitId: string): PreparedCommit<Snapshot>;
}

/**
 * Reads and commits several tables at once: the capability of a table whose catalog can do that. The tables that it is
 * given are distinct, exist, and come from the same `Catalog` as the table that has it.
 */
export interface MultiTable<Snapshot extends TableSnapshot = TableSnapshot> {
  /** False if this catalog turns out to lack `attempt`, as a server may. It changes nothing. */
  canCommit(): Promise<boolean>;
  /** The newest version of each table, as they all were at one moment during the call. It throws as `load` does. */
  load(tables: readonly TableFormat<Snapshot>[]): Promise<Snapshot[]>;
  /**
   * Tries to publish every change directly after its table's head, or none. It is lost if any table has moved on from
   * its head, even one that has no change. Otherwise it is as `PreparedCommit.attempt`.
   */
  attempt(tables: readonly TableAttempt<Snapshot>[]): Promise<MultiAttempt>;
}

export interface TableAttempt<Snapshot extends TableSnapshot = TableSnapshot> {
  readonly format: TableFormat<Snapshot>;
  readonly head: Snapshot;
  /** Undefined for a table that was only read. */
  readonly prepared: PreparedCommit<Snapshot> | undefined;
}

export type MultiAttempt =
  /** A state for each table, in their order. A table that was only read has its head. */
  { readonly outcome: "committed"; readonly states: readonly TableSnapshot[] } | FailedAttempt;
