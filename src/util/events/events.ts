// What a runtime tells its listeners.
//
// Invariant: an event is plain JSON, and holds no secret and no row. So no field takes a filter, a statement, an
// error's message, a URL's query or the path of a data file, whose folders are named after partition values.

import type { ErrorSummary } from "./error-summary.js";

/** Something that happened inside a runtime. It is sent when that has ended, except for a `wait`. */
export type RuntimeEvent =
  CommitEvent | ConflictEvent | WaitEvent | RequestEvent | QueryEvent | MaintenanceEvent | WarningEvent;

/** A change has landed in a table. */
export interface CommitEvent {
  readonly type: "commit";
  /** The table's location. */
  readonly table: string;
  /** As in the table's history, such as `append` or `merge`; or `refs` (a tag or branch), `expire` or `convert`. */
  readonly operation: string;
  /** The version that it made. `refs` and `expire` make none, and give the newest. */
  readonly version: number;
  /** Iceberg's snapshot id, as text because JSON has no 64-bit numbers. */
  readonly snapshotId?: string;
  /** The id that the table's history shows. */
  readonly commitId?: string;
  /** Present if Spark made the commit. */
  readonly executor?: "spark";
  readonly attempts: number;
  /** From the start of the work to the commit, with every attempt and wait. */
  readonly durationMs: number;
  readonly rowsInserted: number;
  readonly rowsUpdated: number;
  readonly rowsDeleted: number;
  readonly filesAdded: number;
  readonly filesMasked: number;
  readonly filesRemoved: number;
  /** The size of the data files added, where it is known. */
  readonly bytesAdded?: number;
}

/** An attempt to commit has lost to another commit. The call may still succeed on a later attempt. */
export interface ConflictEvent {
  readonly type: "conflict";
  readonly table: string;
  readonly operation: string;
  /** The conflict rule that was broken, or `contention` if the winner only took the version first. */
  readonly rule: string;
  /** The version that won. Absent for `expire` and `convert`, which start again without looking at it. */
  readonly winner?: number;
  /** Which attempt lost, counted from 1. */
  readonly attempt: number;
  /**
   * `repair`: the write keeps its results for the files that turn out to be unchanged. `rerun`: it runs again whole.
   * Absent if the same rows are committed on the new head, or if the write gives up.
   */
  readonly next?: "repair" | "rerun";
}

/** Some work is being held back. */
export interface WaitEvent {
  readonly type: "wait";
  /**
   * `conflict`: backing off after a lost attempt. `unknown-commit`: before looking for a commit that got no answer.
   * `request`: backing off after a failed request. `query`: queued behind other queries. `turn`: giving way to a writer
   * that kept losing, or waiting for a turn of its own. More reasons may be added.
   */
  readonly reason: "conflict" | "unknown-commit" | "request" | "query" | "turn";
  readonly table?: string;
  readonly service?: Service;
  /** A back-off is reported as it starts, with its planned length. Any other wait is reported as it ends. */
  readonly durationMs: number;
}

/** The kinds of server that Varve sends requests to. `catalog` is an Iceberg REST catalog. */
export type Service = "s3" | "azure" | "gcs" | "hdfs" | "https" | "catalog";

/**
 * One request to a store or a catalog has ended. Each retry is an event of its own.
 *
 * Its time ends with the reply's headers. A 404 or a 412 is often an ordinary answer, and `error` is present only if no
 * answer came.
 */
export interface RequestEvent {
  readonly type: "request";
  readonly service: Service;
  /** The HTTP method. */
  readonly method: string;
  /** The server's name and port. */
  readonly host: string;
  /** Absent if no answer came. */
  readonly status?: number;
  /** Counted from 1. */
  readonly attempt: number;
  readonly durationMs: number;
  readonly bytesSent?: number;
  readonly bytesReceived?: number;
  readonly error?: ErrorSummary;
}

/** The engine has finished a query. */
export interface QueryEvent {
  readonly type: "query";
  readonly outcome: Outcome;
  /** The time that it ran, without its wait in the queue. */
  readonly durationMs: number;
  /** The rows that it gave, where they were counted. */
  readonly rows?: number;
  readonly error?: ErrorSummary;
}

/** How a query or a maintenance task ended. */
export type Outcome = "ok" | "failed" | "cancelled";

/** A maintenance task has ended. A count is present where the task has such a thing. */
export interface MaintenanceEvent {
  readonly type: "maintenance";
  readonly table: string;
  /** More tasks may be added. */
  readonly task: "optimize" | "expire" | "vacuum" | "checkpoint";
  readonly outcome: Outcome;
  readonly durationMs: number;
  readonly dryRun?: boolean;
  readonly version?: number;
  readonly versionsExpired?: number;
  readonly filesAdded?: number;
  /** Taken out of the table by a compaction. They stay in storage for older versions. */
  readonly filesRemoved?: number;
  /** Deleted from storage. */
  readonly filesDeleted?: number;
  readonly bytesDeleted?: number;
  readonly error?: ErrorSummary;
}

/** Something went wrong that Varve did not throw, because the call could succeed all the same. */
export interface WarningEvent {
  readonly type: "warning";
  readonly code: WarningCode;
  readonly table?: string;
  /** For people. Programs should go by `code`. */
  readonly message: string;
  readonly error?: ErrorSummary;
}

/** What a warning is about. A code keeps its meaning, and more may be added. */
export type WarningCode =
  /** `ifNotExists` opened a table that contradicts the given definition. */
  | "SCHEMA_MISMATCH"
  /** A keyed writer is slow, because its table is not merge-on-read. */
  | "COPY_ON_WRITE"
  /** A Delta table has UniForm, whose metadata Varve's commit has left behind. */
  | "UNIFORM_BEHIND"
  /** A write with `onlyNew` left out a file that has changed since it was loaded. */
  | "LOADED_FILE_CHANGED"
  /** Old parts of the record of loaded files stay until the next load. */
  | "LOAD_RECORD_NOT_TIDIED"
  /** A Delta checkpoint or its hint is missing, so opening the table is slower until the next one. */
  | "CHECKPOINT_NOT_WRITTEN"
  /** A Delta version has no checksum file, and the table does without it. */
  | "CHECKSUM_NOT_WRITTEN"
  /** Iceberg's `version-hint.text` is out of date, so other engines may see an older version. */
  | "HINT_NOT_WRITTEN"
  /** An old metadata file stays until a vacuum. */
  | "OLD_METADATA_NOT_DELETED"
  /** `maintain` could not note the time of its vacuum, so its next run vacuums again. */
  | "VACUUM_NOT_RECORDED"
  /** A file that no version needs stays until a vacuum. */
  | "ORPHAN_NOT_DELETED"
  /** A temporary file could not be removed, so the disk may fill. */
  | "TEMP_FILE_NOT_DELETED"
  /** The work is committed, but its result lacks some of its lists or sizes. */
  | "RESULT_INCOMPLETE"
  /** S3 keeps the parts of a failed upload, until a lifecycle rule removes them. */
  | "UPLOAD_NOT_ABORTED"
  /** Files of the cache could not be removed, so the disk may fill. */
  | "CACHE_NOT_CLEANED"
  /** The catalog gave no new credentials, and the old ones serve until they expire. */
  | "CREDENTIALS_NOT_RENEWED"
  /** A catalog could not be told that a scan plan is no longer needed. */
  | "PLAN_NOT_CANCELLED"
  /** The store failed just after a commit, so Varve could not rule out that a cleanup ran beside it. */
  | "COMMIT_NOT_CONFIRMED"
  /** Unity Catalog has ratified a commit, which the next commit will copy to the log. */
  | "COMMIT_NOT_PUBLISHED"
  /** A hint, a checksum or a damaged metadata file could not be read, and the call did without it. */
  | "METADATA_IGNORED"
  /** A run of background maintenance failed, and is tried again after a pause. */
  | "MAINTENANCE_FAILED"
  /** The iterator that gave the rows threw when it was closed. */
  | "SOURCE_NOT_CLOSED"
  /** The store refused the files for turns, so a slow writer may keep losing. */
  | "TURNS_UNAVAILABLE"
  /** Spark could not be told to stop a job or to release its session. */
  | "SPARK_NOT_RELEASED";

/** Takes events. It never throws, so it is safe to call after a commit has landed. */
export type Emit = (event: RuntimeEvent) => void;
