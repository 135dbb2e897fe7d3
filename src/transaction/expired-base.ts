import type { TableFormat } from "../formats/format.js";
import { selectorOf, type TableSnapshot } from "../formats/snapshot.js";
import { CorruptFileError, isMissingVersion } from "../util/errors.js";
import type { Conflict } from "./conflicts.js";

/**
 * The conflict behind an error, if a run missed a file because the version that it read has expired under it. The run
 * has committed nothing, and can start again from the newest version.
 */
export async function expiredUnder(
  format: TableFormat,
  { version, snapshotId }: TableSnapshot,
  error: unknown,
): Promise<Conflict | undefined> {
  if (version < 0 || !(isMissingVersion(error) || (error instanceof CorruptFileError && error.missing)))
    return undefined;
  const hasExpired = await format.load(selectorOf({ version, snapshotId })).then(() => false, isMissingVersion);
  return hasExpired ? { rule: "history", version, reason: "expired while this write was reading it" } : undefined;
}

/** How often work on the newest version starts while expiry keeps overtaking it. */
const MAX_STARTS = 10;

/** Runs `work` on the newest version, or first on `known`, and again on a later one if that expires under it. */
export async function onNewest<T>(
  format: TableFormat,
  work: (newest: TableSnapshot) => Promise<T>,
  known?: TableSnapshot,
): Promise<T> {
  for (let starts = 1; ; starts++, known = undefined) {
    const newest = known ?? (await format.load());
    try {
      return await work(newest);
    } catch (error) {
      if (starts === MAX_STARTS || !(await expiredUnder(format, newest, error))) throw error;
    }
  }
}
