// Publishes the changes of one handle, one at a time, so that they do not race each other.
//
// Invariant: the metadata that was prepared for a change is committed or abandoned, unless the outcome is unknown.
//
// Race: on a merge-on-read table, a winner may have changed only other rows of the same files. The change is then rebased
// (row-level.ts) and prepared again, and its work need not run again.

import type { PreparedCommit, TableFormat } from "../formats/format.js";
import type { Change } from "../model/table/change.js";
import { CommitUnknownError } from "../util/errors.js";
import { Queue } from "../util/queue.js";
import { publishCommit, type CommitResult } from "./commit.js";
import { ConflictChecker, isAboutFiles, type Conflict, type ConflictRule } from "./conflicts.js";
import type { DeletedRowsOf, FindRows, RowAccess } from "./moved-rows.js";
import type { Retries } from "./retries.js";
import { rebaseRows } from "./row-level.js";
import type { Transaction } from "./transaction.js";

export interface QueueOptions {
  readonly signal?: AbortSignal;
  /** Loads the deleted rows of files, for row-level conflict checks. Without it, only whole files are compared. */
  readonly deletedRowsOf?: DeletedRowsOf;
  /** Finds the rows that a compaction moved. Without it, work that deleted one of them runs again. */
  readonly findRows?: FindRows;
}

interface Committed {
  /** As it was committed, after any rebase. */
  readonly change: Change;
  readonly commitResult: CommitResult;
}

export class CommitQueue {
  readonly #format: TableFormat;
  readonly #rules: readonly ConflictRule[];
  readonly #queue = new Queue();

  constructor(format: TableFormat, rules: readonly ConflictRule[]) {
    this.#format = format;
    this.#rules = rules;
  }

  /**
   * Publishes the change, and resolves conflicts about files at row level where it can. It keeps its place in the queue
   * while it merges deleted rows, because another commit from this handle would make the merged deletes stale.
   */
  async commit(
    transaction: Transaction,
    first: Change,
    retries: Retries,
    options: QueueOptions,
  ): Promise<Committed | Conflict> {
    let change = first;
    retries.turn?.describe(transaction, change);
    let prepared = await this.#format.prepare(transaction.state, change);
    let hasStarted = false;
    const publish = async (): Promise<Committed | Conflict> => {
      hasStarted = true;
      for (;;) {
        const before = retries.attempts;
        const result = await this.#publish(transaction, change, prepared, retries, options.signal);
        if (!("rule" in result)) return { change, commitResult: result };

        // The first rebase, over what was committed while the work ran, belongs to the first attempt. A conflict after
        // that counts as a failed attempt, even if it was found before anything was sent to the store.
        const tried = retries.attempts > before;
        const isCatchingUp = !tried && change === first;
        if (!tried && !isCatchingUp) retries.attempts++;
        const deletedRowsOf = this.#isAboutRows(result, transaction) ? options.deletedRowsOf : undefined;
        const mayRebase = deletedRowsOf && (isCatchingUp || retries.mayRetry());
        if (mayRebase && !tried && !isCatchingUp) await retries.pause(options.signal);
        if (!mayRebase || !(await this.#rebaseOverWinners(transaction, change, { ...options, deletedRowsOf }))) {
          if (isCatchingUp) retries.attempts++;
          return result;
        }
        if (!isCatchingUp) retries.events.lost(change.operation, result, retries.attempts);
        change = transaction.toChange(change.id, change.isolation)!;
        prepared = await this.#format.prepare(transaction.state, change);
      }
    };
    try {
      return await this.#inQueue(publish, retries, options.signal);
    } finally {
      if (!hasStarted) await prepared.abandon();
    }
  }

  /** A commit leaves the queue while it waits for a turn, because the holder of that turn may be behind it. */
  async #inQueue<T>(work: () => Promise<T>, { turn }: Retries, signal: AbortSignal | undefined): Promise<T> {
    let leave = await this.#queue.enter(signal);
    const stepAside = async (wait: () => Promise<void>): Promise<void> => {
      leave();
      await wait();
      leave = await this.#queue.enter(signal);
    };
    if (turn) turn.aroundWait = stepAside;
    try {
      return await work();
    } finally {
      if (turn) turn.aroundWait = undefined;
      leave();
    }
  }

  /** Whether a row-level check may resolve the conflict. */
  #isAboutRows(conflict: Conflict, { settings, changesConfiguration }: Transaction): boolean {
    return (
      isAboutFiles(conflict, this.#rules) && !changesConfiguration && settings.some(({ mergeOnRead }) => mergeOnRead)
    );
  }

  /** Rebases the transaction onto the newest version, if the winning commits changed no row that it read. */
  async #rebaseOverWinners(transaction: Transaction, change: Change, access: RowAccess): Promise<boolean> {
    const { base, reads } = transaction;
    const head = await this.#format.load();
    const winners = await this.#format.commitsBetween(base, head);
    const rules = this.#rules.filter(({ aboutFiles }) => !aboutFiles);
    if (!winners || new ConflictChecker(change, reads, false, rules).check(winners)) return false;
    const rebase = await rebaseRows(transaction, change, { head, winners }, this.#format, access);
    if (rebase) transaction.rebase(rebase);
    return rebase !== undefined;
  }

  async #publish(
    { base, reads, changesConfiguration }: Transaction,
    change: Change,
    prepared: PreparedCommit,
    retries: Retries,
    signal: AbortSignal | undefined,
  ): Promise<CommitResult | Conflict> {
    const format = this.#format;
    const { id, operation } = change;
    const checker = new ConflictChecker(change, reads, changesConfiguration, this.#rules);
    try {
      const result = await publishCommit({ id, operation, format, base, prepared, checker, retries, signal });
      if ("rule" in result) await prepared.abandon();
      return result;
    } catch (error) {
      if (!(error instanceof CommitUnknownError)) await prepared.abandon();
      throw error;
    }
  }
}
