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

/** Rows to write: objects, Arrow data, or files. */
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
 * What is maintained in the background after commits. `"compact"` forgets nothing. `true` also expires and vacuums, by
 * the table's own retention. `maxVersions` also expires all but that many versions, however young.
 */
export type MaintainOption = boolean | "compact" | { readonly maxVersions: number };

/** The options of a table handle. */
export interface TableOptions extends ValueModes {
  /** For every write through this handle. It overrides the table's properties. */
  readonly retry?: RetryOptions;
  /** Endpoints, credentials and limits for tables that are not on the local disk. */
  readonly storage?: StorageOptions;
  /**
   * An Iceberg REST catalog. With it, a table is identified by its name, such as `sales.orders`, not by its location.
   */
  readonly catalog?: CatalogOptions;
  /** Does the maintenance that is due, in the background, after this handle's commits. By default `false`. */
  readonly maintain?: MaintainOption;
  /** From `createRuntime`. By default, the one that the process shares. */
  readonly runtime?: Runtime;
}

/** How far long work has come. */
export interface Progress {
  /** Taking in a stream, going through the table's files, writing new files, publishing them, or cleaning up. */
  readonly phase: "staging" | "scanning" | "writing" | "committing" | "deleting";
  /** The rows so far, where they are counted. */
  readonly rows?: number;
  /** From 0 to 1, where the end is known. */
  readonly fraction?: number;
}

/** The options of any call that reads or writes. */
export interface SignalOptions {
  /** Stops this call with the signal's reason. A write that it stops leaves the table as it was. */
  readonly signal?: AbortSignal;
}

/** The options of any work that can take long. */
export interface WorkOptions extends SignalOptions {
  readonly onProgress?: (progress: Progress) => void;
}

/** The options of any commit. */
export interface CommitOptions<Version extends AnyVersion = number> extends WorkOptions {
  /** By default what the table's properties say, or else `serializable`. */
  readonly isolation?: Isolation;
  readonly retry?: RetryOptions;
  /** Makes the write happen once: it is skipped if the table already has this version of the application, or a later one. */
  readonly txn?: AppVersion<Version>;
  /** Your own record of the commit, which `history` shows. */
  readonly userMetadata?: UserMetadata;
}

export const WORK_KEYS = ["signal", "onProgress"];
export const COMMIT_KEYS = [...WORK_KEYS, "isolation", "retry", "txn", "userMetadata"];

/** What a write does with a row that the table cannot take. */
export interface BadRowOptions {
  /**
   * Is given each bad row, and the write commits the others. It is called before the commit, in the order of the source,
   * and is awaited. If it throws, nothing is committed. A row of a file comes as its values, or as its text.
   */
  readonly onBadRow?: (row: unknown, error: InputError) => unknown;
  /** @internal Present in a transaction. */
  readonly handedOver?: HandedOver;
}

/** What a statement did to the rows. With `onlyNew`, it also says which files it took. */
export interface StatementResult extends Partial<NewFilesResult> {
  readonly rowsInserted: number;
  readonly rowsUpdated: number;
  readonly rowsDeleted: number;
  /** The rows that were set aside. Present only with `onBadRow`. */
  readonly rowsRejected?: number;
}

/** What a write did. */
export interface WriteResult extends StatementResult {
  /** The version that it made, or the one that it read if it committed nothing. */
  readonly version: number;
  /** Only on Iceberg. */
  readonly snapshotId?: bigint;
  readonly timestamp: Date;
  /** False when there was nothing to change, or the write was skipped. */
  readonly committed: boolean;
  /** True when `txn` showed it to be a replay. */
  readonly skipped: boolean;
  readonly filesAdded: number;
  readonly filesRemoved: number;
  /** The files that stay in the table, with rows marked as deleted by merge-on-read. */
  readonly filesMasked: number;
  /** More than 1 when other writers committed first. */
  readonly attempts: number;
}
