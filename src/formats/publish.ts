// Publishes a version's file: `_delta_log/N.json` or `metadata/vN.metadata.json`.
//
// Invariant: a version's file is never overwritten, so of the writers that race for a version, only one succeeds.
//
// Race: that holds only while the file exists. Once cleanup has deleted version N, a slow writer that read N - 1 can
// create N again, and no reader will see its commit. So each format checks, around the call to `publish`, that the
// previous version is still the file that it read: see delta/commit/commit.ts and
// iceberg/operations/path-table-operations.ts.
//
// Specifications: Delta, "Creation of New Log Entries"; Iceberg, "File System Tables".

import { CommitUnknownError, StorageError } from "../util/errors.js";
import { compareValues } from "../model/types/values.js";
import { NotWrittenError, type Store } from "../storage/store.js";
import { beginCommit } from "../storage/cancellation.js";
import type { Attempt, FailedAttempt } from "./format.js";

/**
 * The commit point of a table that has no catalog: creates the version's file only if no file has that name. Returns
 * undefined if this commit created the file, and otherwise whether the attempt was lost or its outcome is unknown.
 */
export async function publish(store: Store, location: string, bytes: Uint8Array): Promise<FailedAttempt | undefined> {
  beginCommit();
  try {
    if (await store.create(location, bytes)) return undefined;
    // If the request was sent twice, the second copy finds the file that the first one made. The bytes contain the
    // commit id, so equal bytes mean that the file is this commit's.
    const found = await store.read(location);
    if (!found) throw new StorageError(`${location} was there, but was removed before it could be read`);
    return compareValues(found, bytes) === 0 ? undefined : { outcome: "lost" };
  } catch (cause) {
    if (cause instanceof NotWrittenError) throw cause;
    return { outcome: "unknown", cause };
  }
}

/** For a commit that is tried only once: removes the files that were written for it, unless it may have landed. */
export async function attemptOnce<T extends Pick<Attempt, "outcome"> | undefined>(
  attempt: () => Promise<T>,
  abandon: () => Promise<unknown>,
): Promise<T> {
  const result = await attempt().catch(async (error: unknown) => {
    if (!(error instanceof CommitUnknownError)) await abandon();
    throw error;
  });
  if (result?.outcome === "lost") await abandon();
  return result;
}

const CONFIRM_TRIES = 3;

/**
 * Runs a check that a file just published did not reuse a name that cleanup had freed. A check that throws is retried,
 * so that one transient failure cannot hide a reused name. If the store keeps failing the answer is true, because a
 * failure after the commit point must not fail the commit.
 */
export async function confirm(
  check: () => Promise<boolean>,
  warn: (error: unknown) => void,
  tries = CONFIRM_TRIES,
): Promise<boolean> {
  return check().catch((error: unknown) => {
    if (tries > 1) return confirm(check, warn, tries - 1);
    warn(error);
    return true;
  });
}
