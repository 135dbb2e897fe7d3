// The commit loop, which both formats share.
//
// Invariant: a change is committed at most once, and only after the conflict rules have allowed every commit made since
// the version that it read. The caller hears "not committed" only when that is certain.
//
// Races: another writer can take the next version first, and a request that failed can still have been carried out, or
// be carried out later. So each round reads the winning commits, and looks for its own commit id among them before it
// checks for conflicts or tries again.
//
// Specifications: Delta, "Creation of New Log Entries"; Iceberg, "Commit Conflict Resolution and Retry".

import type { Commit, PreparedCommit, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { CommitUnknownError, InputError, messageOf } from "../util/errors.js";
import { resumeCancelling } from "../storage/cancellation.js";
import { NotWrittenError } from "../storage/store.js";
import type { Conflict, ConflictChecker } from "./conflicts.js";
import type { Retries } from "./retries.js";

export interface PendingCommit {
  readonly id: string;
  /** What the events call this commit. */
  readonly operation: string;
  readonly format: TableFormat;
  readonly base: TableSnapshot;
  readonly prepared: PreparedCommit;
  readonly checker: Pick<ConflictChecker, "check"> & Partial<Pick<ConflictChecker, "asksAboutFiles">>;
  readonly retries: Retries;
  readonly signal: AbortSignal | undefined;
}

export type CommitResult = Pick<Commit, "version" | "snapshotId" | "timestamp">;

/** How many times the history is searched for a commit of unknown outcome before `CommitUnknownError` is thrown. */
const MAX_SEARCHES = 10;

/**
 * Publishes a prepared commit, retrying on top of each winning commit that the conflict rules allow. A returned
 * conflict, or any error but `CommitUnknownError`, means that the change was not committed and never will be.
 * The caller reports the conflict that is returned, since only the caller knows whether it costs an attempt.
 */
export async function publishCommit(pending: PendingCommit): Promise<CommitResult | Conflict> {
  const { id, format, prepared, checker, retries, signal } = pending;
  let head = pending.base;
  let tried = false;
  /** Set while an earlier attempt may yet succeed: it got no clear answer, and its version is not yet taken. */
  let unknownOutcome: { readonly cause: unknown; searches: number } | undefined;

  for (let cachedHead = format.recent?.(); ; cachedHead = undefined) {
    if (unknownOutcome) unknownOutcome.searches++;
    else resumeCancelling(signal);
    // Give up only straight after searching the history, so that no attempt goes without a search for it.
    const isLastSearch =
      unknownOutcome !== undefined && (unknownOutcome.searches === MAX_SEARCHES || signal?.aborted === true);
    try {
      const latest = cachedHead ?? (await loadLatest(pending, head));
      const winners = await format.commitsBetween(head, latest, { files: checker.asksAboutFiles ?? true });
      const own = winners?.find((winner) => winner.id === id);
      if (own) return own;
      if (unknownOutcome && winners?.length !== 0) {
        // A commit that succeeded and was then rolled back is no ancestor of the head, but it still needs its files.
        const undone = await format.findCommit(id, head);
        if (undone && (winners || !format.mayListStrayCommits)) return undone;
        const outcome = winners ? "lost" : await prepared.recover?.(head, latest);
        if (!outcome)
          throw new CommitUnknownError(id, "the history that would tell has a gap", { cause: unknownOutcome.cause });
        if (outcome !== "lost") return outcome;
        unknownOutcome = undefined;
      }

      const conflict = winners ? checker.check(winners) : gap(latest);
      if (conflict) return conflict;
      const winner = winners?.[0] ?? latest;
      head = latest;
      const mayAttempt = !tried || retries.mayRetry();
      if (!mayAttempt && !unknownOutcome) return contention(winner);
      if (mayAttempt && !(unknownOutcome && isLastSearch)) {
        if (tried && !unknownOutcome) retries.events.lost(pending.operation, contention(winner), retries.attempts);
        if (!unknownOutcome && (await retries.giveWay("before-attempt"))) {
          tried = false;
          continue;
        }
        signal?.throwIfAborted();
        retries.attempts++;
        tried = true;
        // After an unknown outcome this targets the same version again, so at most one of the two attempts can succeed.
        const attempt = await prepared.attempt(head);
        if (attempt.outcome === "committed") return attempt.state;
        if (attempt.outcome === "unknown") unknownOutcome ??= { cause: attempt.cause, searches: 0 };
        else if (cachedHead || retries.forgivesRace()) {
          // An attempt on a cached head is made to save reading the log, so losing it does not count as a retry.
          retries.attempts--;
          tried = false;
          continue;
        }
      }
    } catch (error) {
      if (error instanceof CommitUnknownError) throw error;
      if (!unknownOutcome) {
        // A store may refuse the commit because the signal stopped a request that had to come first.
        resumeCancelling(error instanceof NotWrittenError ? signal : undefined);
        throw error;
      }
    }
    if (unknownOutcome && isLastSearch && unknownOutcome.searches > 0) {
      throw new CommitUnknownError(id, messageOf(unknownOutcome.cause), { cause: unknownOutcome.cause });
    }
    await (unknownOutcome ? retries.settle(unknownOutcome.searches + 1, signal) : retries.pause(signal, "race"));
  }
}

function gap({ version }: TableSnapshot): Conflict {
  return { rule: "history", version, reason: "cannot be traced back to the version that was read" };
}

function contention({ version }: Pick<Commit, "version">): Conflict {
  return { rule: "contention", version, reason: "does not clash with this write, but was committed first" };
}

async function loadLatest({ format }: PendingCommit, head: TableSnapshot): Promise<TableSnapshot> {
  try {
    return await format.load();
  } catch (error) {
    if (head.version < 0 && isMissingTable(error)) return head;
    throw error;
  }
}

export function isMissingTable(error: unknown): boolean {
  return error instanceof InputError && error.code === "TABLE_NOT_FOUND";
}
