import type { TableFormat } from "../formats/format.js";
import { selectorOf, type TableSnapshot } from "../formats/snapshot.js";
import { CorruptFileError, isMissingVersion } from "../util/errors.js";
import type { Conflict } from "./conflicts.js";

/**
 * Returns a conflict if the error arose because the version that a run was reading has expired meanwhile. The run has
 * committed nothing, and can start again from the newest version.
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

/** How many times work is started when each version that it reads expires meanwhile. */
const MAX_STARTS = 10;

/**
 * Runs `work` on the newest version, or on `known` if that is given. If the version expires meanwhile, runs it again on
 * the newest.
 */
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
