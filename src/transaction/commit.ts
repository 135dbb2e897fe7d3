// The commit loop, which both formats share. A commit is of one table, or of several in one catalog.
//
// Invariant: a change is committed at most once, and only after the conflict rules have allowed every commit made since
// the version that it read, in each table that it read or changes. The caller hears "not committed" only when that is
// certain.
//
// Races: another writer can take the next version first, and a request that failed can still have been carried out, or
// be carried out later. So each round reads the winning commits, and looks for its own commit id among them before it
// checks for conflicts or tries again.
//
// Specifications: Delta, "Creation of New Log Entries"; Iceberg, "Commit Conflict Resolution and Retry".

import type { Commit, MultiAttempt, PreparedCommit, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import { CommitUnknownError, isMissingTable, messageOf } from "../util/errors.js";
import { resumeCancelling } from "../storage/cancellation.js";
import { NotWrittenError } from "../storage/store.js";
import type { CommitEvents } from "./commit-events.js";
import type { Conflict, ConflictChecker } from "./conflicts.js";
import type { Retries } from "./retries.js";

export interface PendingCommit {
  readonly id: string;
  /** At least one is changed. */
  readonly tables: readonly PendingTable[];
  readonly retries: Retries;
  readonly signal: AbortSignal | undefined;
}

export interface PendingTable {
  /** What the events call this commit. */
  readonly operation: string;
  readonly events: CommitEvents;
  readonly format: TableFormat;
  readonly base: TableSnapshot;
  /**
   * Undefined for a table that was only read. The commit then requires that table to be still at the version that the
   * conflict rules last checked.
   */
  readonly prepared: PreparedCommit | undefined;
  readonly checker: Pick<ConflictChecker, "check"> & Partial<Pick<ConflictChecker, "asksAboutFiles">>;
}

export type CommitResult = Pick<Commit, "version" | "snapshotId" | "timestamp">;

/** A conflict, with the index of the table in which it was found. */
export type TableConflict = Conflict & { readonly table: number };

/** What has happened to a table since the last round. */
interface Progress extends PendingTable {
  readonly head: TableSnapshot;
  readonly latest: TableSnapshot;
  /** Undefined if the history has a gap. */
  readonly winners: readonly Commit[] | undefined;
}

/** How many times the history is searched for a commit of unknown outcome before `CommitUnknownError` is thrown. */
const MAX_SEARCHES = 10;

/**
 * Publishes a prepared commit, retrying on top of each winning commit that the conflict rules allow, and gives a result
 * for each table. A returned conflict, or any error but `CommitUnknownError`, means that the change was not committed and
 * never will be. The caller reports the conflict that is returned, since only the caller knows whether it costs an attempt.
 */
export async function publishCommit(pending: PendingCommit): Promise<readonly CommitResult[] | TableConflict> {
  const { id, tables, retries, signal } = pending;
  let heads = tables.map(({ base }) => base);
  let tried = false;
  /** Set while an earlier attempt may yet succeed: it got no clear answer, and no table has moved on since. */
  let unknownOutcome: { readonly cause: unknown; searches: number } | undefined;

  for (let cachedHead = tables.length === 1 ? tables[0]!.format.recent?.() : undefined; ; cachedHead = undefined) {
    if (unknownOutcome) unknownOutcome.searches++;
    else resumeCancelling(signal);
    // Give up only straight after searching the history, so that no attempt goes without a search for it.
    const isLastSearch =
      unknownOutcome !== undefined && (unknownOutcome.searches === MAX_SEARCHES || signal?.aborted === true);
    try {
      const latest = cachedHead ? [cachedHead] : await loadLatest(tables, heads, unknownOutcome !== undefined);
      const progress = await Promise.all(
        tables.map((table, index) => progressOf(table, heads[index]!, latest[index]!, unknownOutcome !== undefined)),
      );
      const moved = progress.findIndex(({ winners }) => winners?.length !== 0);
      // A request that was sent twice can succeed and still be reported as lost. Once a winner has this commit's id, no
      // later failure may tell the caller that nothing was committed.
      if (progress.some(({ winners }) => winners?.some((winner) => winner.id === id)))
        unknownOutcome ??= { cause: new Error("it was found in only some of its tables"), searches: 0 };
      if (unknownOutcome && moved >= 0) {
        const results = await findOutcome(id, progress, unknownOutcome.cause);
        if (results !== "lost") return results;
        unknownOutcome = undefined;
      }

      for (const [table, { winners, checker, latest }] of progress.entries()) {
        const conflict = winners ? checker.check(winners) : gap(latest);
        if (conflict) return { ...conflict, table };
      }
      const race = contention(progress, Math.max(moved, 0));
      heads = latest;
      const mayAttempt = !tried || retries.mayRetry();
      if (!mayAttempt && !unknownOutcome) return race;
      if (mayAttempt && !(unknownOutcome && isLastSearch)) {
        const { events, operation } = tables[race.table]!;
        if (tried && !unknownOutcome) events.lost(operation, race, retries.attempts);
        if (!unknownOutcome && (await retries.giveWay("before-attempt"))) {
          tried = false;
          continue;
        }
        signal?.throwIfAborted();
        retries.attempts++;
        tried = true;
        // After an unknown outcome this targets the same versions again, so at most one of the two attempts can succeed.
        const attempt = await attemptOn(tables, heads);
        if (attempt.outcome === "committed") return attempt.states;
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

async function attemptOn(tables: readonly PendingTable[], heads: readonly TableSnapshot[]): Promise<MultiAttempt> {
  const { format, prepared } = tables[0]!;
  if (tables.length > 1)
    return format.multiTable!.attempt(tables.map((table, index) => ({ ...table, head: heads[index]! })));
  const attempt = await prepared!.attempt(heads[0]!);
  return attempt.outcome === "committed" ? { outcome: "committed", states: [attempt.state] } : attempt;
}

/**
 * Loads the newest version of each table. A search for a commit must see its tables at one moment. Otherwise one table
 * could be read just before the commit landed and another after it had moved on, which would look like a lost attempt.
 * An attempt needs no such care, because it checks every head.
 */
async function loadLatest(
  tables: readonly PendingTable[],
  heads: readonly TableSnapshot[],
  isSearch: boolean,
): Promise<TableSnapshot[]> {
  const formats = tables.map(({ format }) => format);
  if (isSearch && formats.length > 1) return formats[0]!.multiTable!.load(formats);
  return Promise.all(
    formats.map((format, index) =>
      format.load().catch((error: unknown) => {
        if (heads[index]!.version < 0 && isMissingTable(error)) return heads[index]!;
        throw error;
      }),
    ),
  );
}

async function progressOf(
  table: PendingTable,
  head: TableSnapshot,
  latest: TableSnapshot,
  isSearch: boolean,
): Promise<Progress> {
  const options = { files: table.checker.asksAboutFiles ?? true, allowsGap: !isSearch };
  return { ...table, head, latest, winners: await table.format.commitsBetween(head, latest, options) };
}

/** What became of an attempt that can no longer land, because one of its tables has moved on. */
async function findOutcome(id: string, tables: readonly Progress[], cause: unknown): Promise<CommitResult[] | "lost"> {
  const outcomes = await Promise.all(tables.map(async (table) => (table.prepared ? outcomeIn(table, id) : "read")));
  const results = outcomes.map((outcome, index) => (outcome === "read" ? tables[index]!.head : outcome));
  if (results.every((result) => typeof result === "object")) return results;
  const hasLanded = outcomes.some((outcome) => typeof outcome === "object");
  if (!outcomes.includes("lost")) throw new CommitUnknownError(id, "the history that would tell has a gap", { cause });
  if (hasLanded) throw new CommitUnknownError(id, "the catalog has applied it to only some of its tables", { cause });
  return "lost";
}

/** The commit's result in this table, or "lost". Undefined if the table's history no longer shows which. */
async function outcomeIn(table: Progress, id: string): Promise<CommitResult | "lost" | undefined> {
  const { format, prepared, head, latest, winners } = table;
  const own = winners?.find((winner) => winner.id === id);
  if (own) return own;
  // A commit that succeeded and was then rolled back is no ancestor of the head, but it still needs its files.
  const undone = winners?.length === 0 ? undefined : await format.findCommit(id, head);
  if (undone && (winners || !format.mayListStrayCommits)) return undone;
  return winners ? "lost" : prepared!.recover?.(head, latest);
}

export function gap({ version }: TableSnapshot): Conflict {
  return { rule: "history", version, reason: "cannot be traced back to the version that was read" };
}

function contention(tables: readonly Progress[], table: number): TableConflict {
  const { winners, latest } = tables[table]!;
  const { version } = winners?.[0] ?? latest;
  return { rule: "contention", version, reason: "does not clash with this write, but was committed first", table };
}
