import type { Commit, PreparedCommit, TableFormat, TableState } from "../formats/format.js";
import { CommitUnknownError, InputError, messageOf } from "../model/errors.js";
import type { Conflict, ConflictChecker } from "./conflicts.js";
import type { Retries } from "./retries.js";

export interface PendingCommit {
  readonly id: string;
  readonly format: TableFormat;
  readonly base: TableState;
  readonly prepared: PreparedCommit;
  readonly checker: ConflictChecker;
  readonly retries: Retries;
  readonly signal: AbortSignal | undefined;
}

export type Landing = Pick<Commit, "version" | "snapshotId" | "timestamp">;

/** How often to look for a commit whose outcome is unknown, before saying so. */
const SETTLE_TRIES = 5;

/**
 * Publishes a prepared commit, moving it past each winner that the conflict rules allow.
 * A conflict, or any error but `CommitUnknownError`, means that it did not land and never will.
 */
export async function publishCommit(pending: PendingCommit): Promise<Landing | Conflict> {
  const { id, prepared, checker, retries, signal } = pending;
  let head = pending.base;
  let tried = false;
  /** An attempt that may still land: its place in the history is not known to be taken. */
  let doubt: { cause: unknown; tries: number } | undefined;
  const unknown = (reason: string, cause: unknown): CommitUnknownError => new CommitUnknownError(id, reason, { cause });

  for (;;) {
    try {
      if (!doubt) signal?.throwIfAborted();
      const latest = await loadLatest(pending, head);
      const winners = await pending.format.commitsBetween(head, latest);
      if (!winners) {
        if (doubt) throw unknown("the history that would tell has a gap", doubt.cause);
        if (!tried) retries.attempts++;
        return { rule: "history", version: latest.version, reason: "does not follow from the version that was read" };
      }
      const own = winners.find((winner) => winner.id === id);
      if (own) return own;
      if (winners.length > 0) doubt = undefined;
      if (doubt && (signal?.aborted || !retries.mayRetry())) throw unknown(messageOf(doubt.cause), doubt.cause);
      if (tried && !retries.mayRetry()) return checker.check(winners) ?? contention(latest);

      retries.attempts++;
      const conflict = checker.check(winners);
      if (conflict) return conflict;
      head = latest;
      // In doubt this aims at the same place again, so at most one of the two can land.
      const attempt = await prepared.attempt(head);
      if (attempt.outcome === "committed") return attempt.state;
      if (attempt.outcome === "unknown") doubt = { cause: attempt.cause, tries: doubt?.tries ?? 0 };
      tried = true;
    } catch (error) {
      if (!doubt || error instanceof CommitUnknownError) throw error;
      doubt.cause = error;
    }
    if (doubt && ++doubt.tries > SETTLE_TRIES) throw unknown(messageOf(doubt.cause), doubt.cause);
    await (doubt ? retries.pause(undefined, retries.attempts + doubt.tries) : retries.pause(signal));
  }
}

function contention({ version }: TableState): Conflict {
  return { rule: "contention", version, reason: "was committed first" };
}

async function loadLatest({ format }: PendingCommit, head: TableState): Promise<TableState> {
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
