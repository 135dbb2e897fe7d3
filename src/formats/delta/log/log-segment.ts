import { CorruptTableError, InputError } from "../../../util/errors.js";
import type { Action } from "./actions.js";
import { commitLocation, listLog, UnreadableLogError } from "./log.js";
import type { Checkpoint, Listing, Log, LogRange } from "./log.js";

/** The log files that together give one version: an optional checkpoint, and the commits or compactions after it. */
export interface Segment {
  readonly checkpoint?: Checkpoint;
  /** Oldest first. */
  readonly entries: readonly LogEntry[];
}

export interface LogEntry {
  readonly location: string;
  /** The file's actions, last first. They are cached while there are few, to save reading the file again. */
  readonly actions?: readonly Action[];
}

/** The most file actions that one list of entries, or one cached file list, keeps in memory. */
export const MAX_CACHED_FILES = 20_000;

/**
 * Runs `work` on the segment known for a version. If one of the segment's files has been cleaned up or is corrupt, the
 * work starts again on other files that give the same version, if the log has any.
 */
export async function withSegment<T>(
  log: Log,
  version: number,
  known: Segment | undefined,
  work: (segment: Segment) => Promise<T>,
): Promise<T> {
  const failures = new Map<string, UnreadableLogError>();
  let segment = known ?? planSegment(log, await requireListing(log), version);
  for (;;) {
    try {
      return await work(segment);
    } catch (error) {
      if (!(error instanceof UnreadableLogError)) throw error;
      // A segment does not list sidecars, so an unreadable sidecar rejects the whole checkpoint.
      const inEntries = segment.entries.some(({ location }) => location === error.location);
      const culprit = inEntries ? error.location : segment.checkpoint?.parts[0];
      if (culprit === undefined || failures.has(culprit)) throw error;
      failures.set(culprit, error);
      const listing = await requireListing(log);
      try {
        segment = planSegment(log, listing, version, failures);
      } catch (planError) {
        throw error.missing && version < listing.oldest ? planError : failures.values().next().value!;
      }
    }
  }
}

export async function requireListing(log: Log, upTo?: number): Promise<Listing> {
  const listing = await listLog(log, upTo);
  if (listing) return listing;
  if (upTo === undefined) throw noLog();
  throw new InputError(`Version ${upTo} expired while it was being read. Try again.`, { code: "VERSION_NOT_FOUND" });
}

export function noLog(): InputError {
  return new InputError("There is no Delta log here.", { code: "TABLE_NOT_FOUND" });
}

/** The newest checkpoint at or before the version, then the commits or compactions after it. */
export function planSegment(
  log: Log,
  listing: Listing,
  version: number,
  rejected: ReadonlyMap<string, unknown> = new Map(),
): Segment {
  if (!Number.isSafeInteger(version) || version < 0 || version > listing.newest)
    throw versionNotFound(version, listing);
  const checkpoint = listing.checkpoints.findLast((it) => it.version <= version && !rejected.has(it.parts[0]!));
  const start = checkpoint?.version ?? -1;
  const commits = [...listing.commits]
    .filter((commit) => commit > start && commit <= version)
    .map((commit) => ({ location: commitLocation(log, commit), first: commit, last: commit }));

  // For each version that can be reached, the file that ends there and covers the fewest versions. Not every writer
  // reconciles the actions in a log compaction, so a compaction is used only in place of commits that are gone.
  const steps = new Map<number, LogRange>();
  let reached = start;
  for (const range of [...listing.compactions, ...commits].sort((a, b) => a.first - b.first)) {
    if (range.last > version || rejected.has(range.location)) continue;
    if (range.first - 1 !== start && !steps.has(range.first - 1)) continue;
    steps.set(range.last, range);
    reached = Math.max(reached, range.last);
  }
  if (reached < version) {
    if (version < listing.oldest && listing.checkpoints.some((it) => it.version > version)) {
      throw versionNotFound(version, listing);
    }
    throw new CorruptTableError(
      `The log has a gap at version ${reached + 1}: ${commitLocation(log, reached + 1)} is missing, and no checkpoint covers it.`,
      { file: commitLocation(log, reached + 1) },
    );
  }
  const entries: LogEntry[] = [];
  for (let step = steps.get(version); step; step = steps.get(step.first - 1)) entries.push({ location: step.location });
  return { checkpoint, entries: entries.reverse() };
}

function versionNotFound(version: number, { oldest, newest }: Listing): InputError {
  const cause = version >= 0 && version < oldest ? "is no longer in the log" : "does not exist";
  return new InputError(`Version ${version} ${cause}. The oldest version is ${oldest} and the newest is ${newest}.`, {
    code: "VERSION_NOT_FOUND",
  });
}
