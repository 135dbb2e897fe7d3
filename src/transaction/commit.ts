import type { Commit, PreparedCommit, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { CommitUnknownError, InputError, messageOf } from "../util/errors.js";
import type { Conflict, ConflictChecker } from "./conflicts.js";
import type { Retries } from "./retries.js";

export interface PendingCommit {
  readonly id: string;
  readonly format: TableFormat;
  readonly base: TableSnapshot;
  readonly prepared: PreparedCommit;
  readonly checker: Pick<ConflictChecker, "check"> & Partial<Pick<ConflictChecker, "asksAboutFiles">>;
  readonly retries: Retries;
  readonly signal: AbortSignal | undefined;
}

export type CommitResult = Pick<Commit, "version" | "snapshotId" | "timestamp">;

/** How often to look for a commit whose outcome is unknown, before saying so. */
const MAX_LOOKS = 10;

/**
 * Publishes a prepared commit, moving it past each winner that the conflict rules allow.
 * A conflict, or any error but `CommitUnknownError`, means that it did not land and never will.
 */
export async function publishCommit(pending: PendingCommit): Promise<CommitResult | Conflict> {
  const { id, format, prepared, checker, retries, signal } = pending;
  let head = pending.base;
  let tried = false;
  /** An attempt that may still land: its place in the history is not known to be taken. */
  let unknownOutcome: { readonly cause: unknown; looks: number } | undefined;

  for (let guess = format.recent?.(); ; guess = undefined) {
    if (unknownOutcome) unknownOutcome.looks++;
    else signal?.throwIfAborted();
    // Giving up comes only straight after a look, so that every attempt is looked for.
    const isLastLook = unknownOutcome !== undefined && (unknownOutcome.looks === MAX_LOOKS || signal?.aborted === true);
    try {
      const latest = guess ?? (await loadLatest(pending, head));
      const winners = await format.commitsBetween(head, latest, { files: checker.asksAboutFiles ?? true });
      const own = winners?.find((winner) => winner.id === id);
      if (own) return own;
      if (unknownOutcome && winners?.length !== 0) {
        // A commit that landed and was rolled back is no ancestor of the head, yet its version still needs its files.
        const undone = await format.findCommit(id, head);
        if (undone && (winners || !format.mayListStrayCommits)) return undone;
        if (!winners)
          throw new CommitUnknownError(id, "the history that would tell has a gap", { cause: unknownOutcome.cause });
        unknownOutcome = undefined;
      }

      const conflict = winners ? checker.check(winners) : gap(latest);
      if (conflict) return conflict;
      head = latest;
      const mayAttempt = !tried || retries.mayRetry();
      if (!mayAttempt && !unknownOutcome) return contention(latest);
      if (mayAttempt && !(unknownOutcome && isLastLook)) {
        signal?.throwIfAborted();
        retries.attempts++;
        tried = true;
        // In doubt this aims at the same place again, so at most one of the two can land.
        const attempt = await prepared.attempt(head);
        if (attempt.outcome === "committed") return attempt.state;
        if (attempt.outcome === "unknown") unknownOutcome ??= { cause: attempt.cause, looks: 0 };
        else if (guess) {
          // It stood in for a look at the log, and so is no lost race.
          retries.attempts--;
          tried = false;
          continue;
        }
      }
    } catch (error) {
      if (!unknownOutcome || error instanceof CommitUnknownError) throw error;
    }
    if (unknownOutcome && isLastLook && unknownOutcome.looks > 0) {
      throw new CommitUnknownError(id, messageOf(unknownOutcome.cause), { cause: unknownOutcome.cause });
    }
    await (unknownOutcome ? retries.settle(unknownOutcome.looks + 1) : retries.pause(signal));
  }
}

function gap({ version }: TableSnapshot): Conflict {
  return { rule: "history", version, reason: "cannot be traced back to the version that was read" };
}

function contention({ version }: TableSnapshot): Conflict {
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
