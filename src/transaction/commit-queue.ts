// Publishes the changes of one handle, one at a time, so that they do not race each other. A commit of several tables
// enters their queues in a fixed order, so that no two commits each hold a queue that the other waits for.
//
// Invariant: the metadata that was prepared for a change is committed or abandoned, unless the outcome is unknown.
//
// Race: on a merge-on-read table, a winner may have changed only other rows of the same files. The change is then rebased
// (row-level.ts) and prepared again, and its work need not run again.

import type { PreparedCommit } from "../formats/format.js";
import type { Change } from "../model/table/change.js";
import { CommitUnknownError } from "../util/errors.js";
import type { CommitEvents } from "./commit-events.js";
import { publishCommit, type CommitResult, type TableConflict } from "./commit.js";
import { ConflictChecker, isAboutFiles, type Conflict } from "./conflicts.js";
import type { RowAccess } from "./moved-rows.js";
import type { Retries } from "./retries.js";
import { rebaseRows } from "./row-level.js";
import { tableKeyOf, type TableHandle, type WriteTable } from "./table-handle.js";
import type { Transaction } from "./transaction.js";

/** One table's part in a commit. */
export interface TableChange extends WriteTable {
  readonly events: CommitEvents;
  readonly transaction: Transaction;
  readonly change: Change;
  /** False for a table that was only read, whose change is empty. */
  readonly isWritten: boolean;
}

interface Committed {
  /** As it was committed, after any rebase. */
  readonly change: Change;
  readonly commitResult: CommitResult;
}

/**
 * Publishes the changes as one commit, and resolves conflicts about files at row level where it can. It keeps its place
 * in the queues while it merges deleted rows, because another commit from a handle would make the merged deletes stale.
 */
export async function commitChanges(
  first: readonly TableChange[],
  retries: Retries,
  signal: AbortSignal | undefined,
): Promise<Committed[] | TableConflict> {
  const tables = [...first];
  const { id } = first[0]!.change;
  const prepared: (PreparedCommit | undefined)[] = [];
  const prepare = async (): Promise<void> => {
    for (const { handle, transaction, change, isWritten } of tables)
      prepared.push(isWritten ? await handle.format.prepare(transaction.state, change) : undefined);
  };
  const abandon = async (): Promise<void> => {
    for (const commit of prepared.splice(0)) await commit?.abandon();
  };
  const publish = async (): Promise<Committed[] | TableConflict> => {
    for (;;) {
      const before = retries.attempts;
      const pending = tables.map((table, index) => {
        const { handle, events, transaction, change } = table;
        const [{ format }, { base }, checker] = [handle, transaction, checkerOf(table)];
        return { operation: change.operation, events, format, base, prepared: prepared[index], checker };
      });
      const result = await publishCommit({ id, tables: pending, retries, signal });
      if (!("rule" in result)) return tables.map(({ change }, index) => ({ change, commitResult: result[index]! }));
      await abandon();

      // A table's first rebase only catches up with what was committed while the work ran, so it is part of the first
      // attempt. Any later conflict counts as a failed attempt, even if it was found before anything was sent to the
      // store.
      const table = tables[result.table]!;
      const { transaction, change, isWritten } = table;
      const tried = retries.attempts > before;
      const isCatchingUp = !tried && table === first[result.table];
      if (!tried && !isCatchingUp) retries.attempts++;
      const deletedRowsOf = isAboutRows(result, table) ? table.deletedRowsOf : undefined;
      const mayRebase = deletedRowsOf && (isCatchingUp || retries.mayRetry());
      if (mayRebase && !tried && !isCatchingUp) await retries.pause(signal);
      if (!mayRebase || !(await rebaseOverWinners(table, { deletedRowsOf, findRows: table.findRows }))) {
        if (isCatchingUp) retries.attempts++;
        return result;
      }
      if (!isCatchingUp) table.events.lost(change.operation, result, retries.attempts);
      tables[result.table] = { ...table, change: isWritten ? transaction.toChange(id, change.isolation)! : change };
      await prepare();
    }
  };

  for (const { handle, transaction, change, isWritten } of tables)
    retries.turn?.describe(handle.format.root, transaction, change, isWritten);
  try {
    await prepare();
    await first[0]!.transaction.earlyStart?.finish(checkerOf(first[0]!), prepared[0]!);
    const handles = tables.map(({ handle }) => handle);
    return await inQueues(handles, publish, retries, signal);
  } catch (error) {
    if (!(error instanceof CommitUnknownError)) await abandon();
    throw error;
  }
}

function checkerOf({ handle, transaction, change }: TableChange): ConflictChecker {
  return new ConflictChecker(change, transaction.reads, transaction.changesConfiguration, handle.rules);
}

/** A commit leaves the queues while it waits for a turn, because the holder of that turn may be behind it. */
async function inQueues<T>(
  handles: TableHandle[],
  work: () => Promise<T>,
  { turn }: Retries,
  signal: AbortSignal | undefined,
): Promise<T> {
  handles.sort((a, b) => (tableKeyOf(a) < tableKeyOf(b) ? -1 : 1));
  const held: (() => void)[] = [];
  const enter = async (): Promise<void> => {
    for (const { queue } of handles) held.push(await queue.enter(signal));
  };
  const leave = (): void => held.splice(0).forEach((release) => release());
  const stepAside = async (wait: () => Promise<void>): Promise<void> => {
    leave();
    await wait();
    await enter();
  };
  try {
    await enter();
    if (turn) turn.aroundWait = stepAside;
    return await work();
  } finally {
    if (turn) turn.aroundWait = undefined;
    leave();
  }
}

/** Whether a row-level check may resolve the conflict. */
function isAboutRows(conflict: Conflict, { handle, transaction }: TableChange): boolean {
  const { settings, changesConfiguration } = transaction;
  return (
    isAboutFiles(conflict, handle.rules) && !changesConfiguration && settings.some(({ mergeOnRead }) => mergeOnRead)
  );
}

/** Rebases the transaction onto the newest version, if the winning commits changed no row that it read. */
async function rebaseOverWinners({ handle, transaction, change }: TableChange, access: RowAccess): Promise<boolean> {
  const { format } = handle;
  const { base, reads } = transaction;
  const head = await format.load();
  const winners = await format.commitsBetween(base, head);
  const rules = handle.rules.filter(({ aboutFiles }) => !aboutFiles);
  if (!winners || new ConflictChecker(change, reads, false, rules).check(winners)) return false;
  const rebase = await rebaseRows(transaction, change, { head, winners }, format, access);
  if (rebase) transaction.rebase(rebase);
  return rebase !== undefined;
}
