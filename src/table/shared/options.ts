import type { HandedOver } from "../../engine/sources/rejects/handed-over.js";
import type { RecordBatch, Table as ArrowTable } from "apache-arrow";
import type { FileOptions } from "../../engine/sources/file/file-options.js";
import type { NewFilesResult } from "../../engine/sources/source.js";
import type { CatalogOptions } from "../../formats/catalog-options.js";
import type { AppVersion } from "../../model/table/change.js";
import type { Isolation, RetryOptions } from "../../model/table/configuration.js";
import type { InputError } from "../../util/errors.js";
import type { Sql } from "../../util/sql-fragment.js";
import type { ValueModes } from "../../model/values/to-javascript.js";
import type { StorageOptions } from "../../storage/options.js";
import type { Runtime } from "../../runtime/options.js";
import type { AnyVersion } from "./version.js";
import type { UserMetadata } from "../../model/table/user-metadata.js";

/**
 * Rows to write: objects, Arrow data, or files.
 *
 * Arrow values arrive exactly, or the write is refused. In a new table, an unsigned integer becomes the next wider
 * type, and a timestamp in nanoseconds becomes one in microseconds. Durations, intervals and unions are refused.
 */
export type Source<Input = Record<string, unknown>> =
  | Iterable<Input>
  | AsyncIterable<Input>
  | ArrowTable
  | RecordBatch
  | Iterable<RecordBatch>
  | AsyncIterable<RecordBatch>
  | FileOptions;

/** A SQL condition on one row, in DuckDB's SQL unless `dialect` says otherwise. */
export type Where = string | Sql;

/**
 * How much maintenance runs in the background after commits. `"compact"` compacts, checkpoints and updates a mirror,
 * and keeps every version. `true` also expires versions and vacuums files that are past the table's own retention. `{
 * maxVersions }` also expires all but that many versions, however recent they are.
 *
 * Do not use `maxVersions` on a Delta table that another engine's long jobs write to, since their writes can then be
 * lost without an error.
 *
 * A write that starts during a commit of maintenance waits for that commit, usually for a second at most. After a
 * failure, the pause before the next run doubles from 2 seconds to 5 minutes.
 */
export type MaintainOption = boolean | "compact" | { readonly maxVersions: number };

/** The options of a table handle. */
export interface TableOptions extends ValueModes {
  /** How each write through this handle is retried after a conflict. It overrides the table's properties. */
  readonly retry?: RetryOptions;
  /** Endpoints, credentials and limits for tables that are not on the local disk. */
  readonly storage?: StorageOptions;
  /**
   * The catalog that holds the table. With it, a table is identified by its name, such as `sales.orders`, and not by
   * its location.
   *
   * Put a part of the name in double quotes if it has a dot or a slash, as in `sales."2024.q1"`.
   */
  readonly catalog?: CatalogOptions;
  /** Does the maintenance that is due, in the background, after this handle's commits. By default `false`. */
  readonly maintain?: MaintainOption;
  /** The runtime to use, from `createRuntime`. By default the one that the whole process shares. */
  readonly runtime?: Runtime;
}

/** A report of how far a long call has got. */
export interface Progress {
  /**
   * What the call is doing: `staging` a stream of rows, `scanning` the table's files, `writing` new files, `committing`
   * them, or `deleting` old files.
   */
  readonly phase: "staging" | "scanning" | "writing" | "committing" | "deleting";
  /** The number of rows handled so far, in a phase that counts them. */
  readonly rows?: number;
  /** How much of the phase is done, from 0 to 1, if its size is known. */
  readonly fraction?: number;
}

/** The options of any call that reads or writes. */
export interface SignalOptions {
  /**
   * Stops this call with the signal's reason. A write that it stops leaves the table as it was.
   *
   * A commit that has already been sent is waited for. Work of several steps keeps those that it finished. If a catalog
   * does not answer the request to create, drop or rename a table in time, the error is a `StorageError`, and the
   * change may still have happened.
   *
   * While a call with a signal runs, Varve uses an `AsyncLocalStorage`. On Node 20 that adds a cost to every promise in
   * the process.
   */
  readonly signal?: AbortSignal;
}

/** The options of any work that can take long. */
export interface WorkOptions extends SignalOptions {
  /** Is called from time to time with the progress of the call. */
  readonly onProgress?: (progress: Progress) => void;
}

/** The options of any commit. */
export interface CommitOptions<Version extends AnyVersion = number> extends WorkOptions {
  /**
   * Which concurrent commits conflict with this one. By default the level in the table's properties, or else
   * `serializable`.
   */
  readonly isolation?: Isolation;
  /** How this write is retried after a conflict. It overrides the options of the handle. */
  readonly retry?: RetryOptions;
  /**
   * Makes the write idempotent. It is skipped if the table already has this version of the application, or a later one.
   */
  readonly txn?: AppVersion<Version>;
  /** Your own note about the commit, which `history` shows. */
  readonly userMetadata?: UserMetadata;
}

export const WORK_KEYS = ["signal", "onProgress"];
export const COMMIT_KEYS = [...WORK_KEYS, "isolation", "retry", "txn", "userMetadata"];

/** What a write does with a row that the table cannot take. */
export interface BadRowOptions {
  /**
   * Is called with each row that the table cannot take, and the write then commits the other rows. The calls come
   * before the commit, in the order of the source, and each is awaited. If one throws, nothing is committed. A row from
   * a file is given as its values, or else as its text.
   *
   * The commit can still fail after the calls. If the write runs again after a conflict, no row is handed over twice.
   * An overwrite deletes the old rows even where their replacements were set aside. A merge with
   * `whenNotMatchedBySource` refuses this option, since the target of a bad row would count as not matched.
   */
  readonly onBadRow?: (row: unknown, error: InputError) => unknown;
  /** @internal Present in a transaction. */
  readonly handedOver?: HandedOver;
}

/** What a statement did to the rows. With `onlyNew`, it also says which files were loaded. */
export interface StatementResult extends Partial<NewFilesResult> {
  readonly rowsInserted: number;
  readonly rowsUpdated: number;
  readonly rowsDeleted: number;
  /** The number of rows that were passed to `onBadRow`. Present only with that option. */
  readonly rowsRejected?: number;
}

/** What a write did. */
export interface WriteResult extends StatementResult {
  /** The version that the write committed or, if it committed nothing, the version that it read. */
  readonly version: number;
  /** The snapshot id of that version. Only Iceberg tables have one. */
  readonly snapshotId?: bigint;
  /** When that version was committed. */
  readonly timestamp: Date;
  /** False when there was nothing to change, or the write was skipped. */
  readonly committed: boolean;
  /** True when the write was skipped, because `txn` showed that it had been committed before. */
  readonly skipped: boolean;
  readonly filesAdded: number;
  readonly filesRemoved: number;
  /** The number of files that stay in the table, but in which merge-on-read has marked rows as deleted. */
  readonly filesMasked: number;
  /** How many attempts the commit took. It is more than 1 when other writers committed first. */
  readonly attempts: number;
}
