import type { Predicate } from "../../../model/table/predicate.js";
import type { FailedAttempt } from "../../format.js";
import type { FilePlan } from "../../snapshot.js";
import type { TableFiles } from "../manifest/table-files.js";
import { alterationsOf } from "../metadata/metadata-commit-ids.js";
import type { SnapshotJson, TableMetadata } from "../metadata/metadata.js";
import { CREATION_ID } from "../metadata/properties.js";
import { COMMIT_ID } from "../manifest/summary.js";
import type { Requirement, Update } from "../metadata/updates.js";

/** Finds the current metadata file of one table, and atomically replaces it with the next. */
export interface TableOperations {
  /** For a table that a catalog holds: its namespace and name. */
  readonly name?: readonly string[];
  /** The pointer to the current metadata file is kept outside the table's folder, which other tables may then share. */
  readonly hasExternalPointer?: boolean;
  /** A service writes and deletes the metadata files, in a folder of its own choice. */
  readonly serviceWritesMetadata?: boolean;
  /** The catalog checks only an edit's requirements, so it may apply the edit late, and after other commits. */
  readonly checksOnlyRequirements?: boolean;
  /** For a new table that a catalog has staged: the proposed metadata, with the ids that the catalog assigned. */
  readonly staged?: TableMetadata | undefined;
  /** Absent if there is no catalog that may be able to commit several tables at once. */
  readonly multiTable?: MultiTableOperations;
  /** Present if the catalog demands to plan every scan of the table itself. */
  readonly scanPlanner?: ScanPlanner | undefined;
  /** The current metadata, as the same object while that is unchanged. Undefined when there is no table. */
  load(): Promise<MetadataVersion | undefined>;
  /**
   * On a remote store, the last version seen. It saves a load, and is safe because `commit` checks that its base is
   * current.
   */
  recent?(): MetadataVersion | undefined;
  /** The newest metadata file that can be read, for a table whose current one is damaged or lost. */
  lastReadable?(): Promise<MetadataVersion | undefined>;
  /** The catalog's own files in the table's folder, which a vacuum must leave. */
  catalogFiles?(): Promise<string[]>;
  /** Throws, with the reason, unless a commit can follow this version. */
  checkWritable(version: MetadataVersion): void;
  /**
   * Publishes the edit after `base`, which is undefined for a new table. Throws as `PreparedCommit.attempt` does. With
   * `isJustLoaded`, a load that ran while the commit's files were written gave `base`.
   */
  commit(base: MetadataVersion | undefined, edit: Edit, options?: { isJustLoaded: boolean }): Promise<CommitOutcome>;
}

/** `load` and `commit` for several distinct tables of one catalog. Results are in the order of the tables. */
export interface MultiTableOperations<Operations extends TableOperations = TableOperations> {
  /** False if this catalog turns out to lack `commit`, as a server may. It changes nothing. */
  canCommit(): Promise<boolean>;
  /** What each table's own `load` would have given at one and the same moment. */
  load(tables: readonly Operations[]): Promise<(MetadataVersion | undefined)[]>;
  /**
   * Publishes every edit or none. It is lost unless each table is still at its base at that moment, whether or not it
   * has an edit. At least one table has one. It throws as `TableOperations.commit` does.
   */
  commit(tables: readonly TableEdit<Operations>[]): Promise<MultiCommitOutcome>;
}

export interface TableEdit<Operations extends TableOperations = TableOperations> {
  readonly operations: Operations;
  readonly base: MetadataVersion;
  /** Undefined for a table that must only be unchanged. */
  readonly edit: Edit | undefined;
}

export type MultiCommitOutcome =
  /** A table without an edit has its base. */
  { readonly outcome: "committed"; readonly versions: readonly MetadataVersion[] } | FailedAttempt;

/** Lists a snapshot's files in place of its manifests. They may be copies that hold only what the user may see. */
export interface ScanPlanner {
  plan(
    table: TableFiles,
    version: MetadataVersion,
    snapshot: SnapshotJson | undefined,
    predicate: Predicate,
  ): Promise<FilePlan>;
}

export interface MetadataVersion {
  /** The metadata file. */
  readonly location: string;
  readonly metadata: TableMetadata;
}

export interface Edit {
  /** `Change.id`. */
  readonly commitId: string;
  readonly timestamp: number;
  readonly requirements: readonly Requirement[];
  readonly updates: readonly Update[];
}

export type CommitOutcome = { readonly outcome: "committed"; readonly version: MetadataVersion } | FailedAttempt;

/** Whether the metadata shows the commit of this id. */
export function hasCommit(metadata: TableMetadata, commitId: string): boolean {
  return (
    metadata.properties[CREATION_ID] === commitId ||
    metadata.snapshots.some(({ summary }) => summary?.[COMMIT_ID] === commitId) ||
    alterationsOf(metadata).some(({ id }) => id === commitId)
  );
}
