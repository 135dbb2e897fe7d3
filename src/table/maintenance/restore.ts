// Restore makes an earlier version's rows and columns current again, as a new commit that keeps the history.
//
// Invariant: right after the commit, the table has exactly the rows of the target version. The race is with a
// concurrent writer, whose rows would survive the restore. So the restore reads the whole table at serializable
// isolation, and runs again after a conflict. It also races with a vacuum, which may delete the files that it brings
// back. On Delta the two announce their files to each other: see delta/log/announcements.ts. On Iceberg a vacuum deletes
// only what an expiry has released, and the commit requires that the snapshot has not expired.
//
// Specifications: "Add File and Remove File" in Delta's protocol, and "Snapshots" in Iceberg's.

import { firstFew, InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Store } from "../../storage/store.js";
import type { Transaction } from "../../transaction/transaction.js";
import type { TableContext } from "../shared/context.js";
import { missingFiles } from "../read/missing-files.js";
import { WORK_KEYS, type CommitOptions, type WorkOptions, type WriteResult } from "../shared/options.js";
import { toSelector, type At } from "../shared/time-travel.js";
import { commitWork } from "../run/commit-work.js";
import type { AnyVersion } from "../shared/version.js";

/** The options of `restore`. It takes no `txn` and no `isolation`: a restore is always serializable. */
export type RestoreOptions = Omit<CommitOptions, "isolation" | "txn">;

/** What a restore did. A file whose deletes changed counts as both removed and added. */
export interface RestoreResult extends Omit<
  WriteResult,
  "rowsInserted" | "rowsUpdated" | "rowsDeleted" | "filesMasked" | "skipped"
> {
  /** The version whose rows and columns the table has again. */
  readonly restoredVersion: number;
}

export async function restore(
  context: TableContext,
  at: At<AnyVersion>,
  options: RestoreOptions,
): Promise<RestoreResult> {
  checkKeys(options, [...WORK_KEYS, "retry", "userMetadata"], "restore");
  const selector = toSelector(at);
  if (!selector) throw new InputError("Say what to restore: a version, a snapshotId, a timestamp or a ref.");
  const { format } = context;
  // The target is resolved once, so that running again after a conflict cannot pick another version.
  const target = await format.load(selector);

  // A restore depends on every row, and only serializable isolation treats a concurrent append as a conflict.
  const { value, result } = await commitWork(context, { ...options, isolation: "serializable" }, (transaction) =>
    recordRestore(context, transaction, target, options),
  );
  const { version, snapshotId, timestamp, committed, filesRemoved, attempts } = result;
  return {
    version,
    ...(snapshotId !== undefined && { snapshotId }),
    timestamp,
    restoredVersion: target.version,
    committed,
    filesAdded: value ?? 0,
    filesRemoved,
    attempts,
  };
}

/** Makes the transaction a restore of `target`, and gives the number of files that it brings back. */
export async function recordRestore(
  { format, store }: Pick<TableContext, "format" | "store">,
  transaction: Transaction,
  target: TableSnapshot,
  options: WorkOptions,
): Promise<number> {
  transaction.begin("restore");
  await transaction.files(ALL_ROWS);
  const { state, returning, removed, needs } = await format.restore(transaction.base, target);
  await checkFilesExist(store, [...needs], target.version, options);
  const restored = { version: target.version, snapshotId: target.snapshotId, files: returning };
  if (state !== transaction.base) transaction.record({ operation: "restore", altered: state, removed, restored });
  return returning.length;
}

async function checkFilesExist(
  store: Store,
  locations: readonly string[],
  version: number,
  work: WorkOptions,
): Promise<void> {
  const missing = await missingFiles(store, locations, work);
  if (missing.length === 0) return;
  throw new InputError(
    `Version ${version} cannot be restored, as ${missing.length} of its files ${missing.length === 1 ? "is" : "are"} ` +
      `gone, perhaps vacuumed: ${firstFew(missing)}. Nothing was changed.`,
    { code: "VERSION_NOT_FOUND" },
  );
}
