// Runs a write's work, and runs or repairs it again after each conflict. commit-queue.ts publishes the change of a run,
// through the commit loop in commit.ts. retries.ts decides how long to wait between runs, and when to give up.
//
// Invariant: every file that a run wrote is committed, passed on to the next run's repair, or deleted.
//
// Race: a commit of unknown outcome may have added the files, or may yet do so. After one, nothing is deleted.

import type { FormatContext, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { Change } from "../model/table/change.js";
import { ISOLATION_LEVELS, type Isolation, type RetryOptions } from "../model/table/configuration.js";
import { CommitUnknownError, InputError, quoted } from "../util/errors.js";
import { CommitQueue, type QueueOptions } from "./commit-queue.js";
import type { CommitResult } from "./commit.js";
import { CONFLICT_RULES, isAboutFiles, type Conflict } from "./conflicts.js";
import { cannotRunAgain, gaveUp } from "./remedies.js";
import { filesWritten, Repair, REPAIR_RULES, type Results } from "./repair.js";
import { expiredUnder } from "./expired-base.js";
import { checkRetryOptions, Retries } from "./retries.js";
import { Transaction } from "./transaction.js";
import type { LostTry } from "./turns/turn.js";
import type { Turns } from "./turns/turns.js";
import { CommitEvents, countsOf } from "./commit-events.js";
import { warnOf } from "../util/warnings.js";
import { resumeCancelling } from "../storage/cancellation.js";

export interface RunOptions extends QueueOptions {
  readonly isolation?: Isolation;
  readonly retry?: RetryOptions;
  /** The version that each run starts from. By default the newest. */
  readonly start?: () => Promise<TableSnapshot>;
  /** The longest that the write may hold others back with a turn. With 0 it never asks for one. */
  readonly maxTurnMs?: number;
  /** The work cannot run again, so a conflict ends the write. */
  readonly runsOnce?: boolean;
}

/** Without `turns`, writes neither take turns nor give way to them. */
type CommitterContext = FormatContext & { readonly turns?: Turns };

export interface TransactionOutcome<T> {
  readonly value: T;
  /** Undefined when the work changed nothing. */
  readonly change: Change | undefined;
  /** The version that the change became, or the version that was read if nothing changed. */
  readonly commitResult: CommitResult;
  readonly attempts: number;
}

/** Runs work as transactions on one table. */
export class Committer {
  readonly #format: TableFormat;
  readonly #context: CommitterContext;
  readonly #rules: typeof CONFLICT_RULES;
  readonly #repairRules: typeof REPAIR_RULES;
  readonly #queue: CommitQueue;
  /** Set while the last work that could not run again is one that lost. The next such work is taken to be its retry. */
  #lostTry: LostTry | undefined;

  /** The rules are a parameter so that the simulator can leave one out and show that it is needed. */
  constructor(format: TableFormat, context: CommitterContext, rules = CONFLICT_RULES, repairRules = REPAIR_RULES) {
    this.#format = format;
    this.#context = context;
    this.#rules = rules;
    this.#repairRules = repairRules;
    this.#queue = new CommitQueue(format, rules);
  }

  /** Commits what the work did, running it again on the newest version after each conflict. */
  async run<T>(
    work: (transaction: Transaction) => Promise<T>,
    options: RunOptions = {},
  ): Promise<TransactionOutcome<T>> {
    checkOptions(options);
    const events = new CommitEvents(this.#context, this.#format.root);
    const retries = new Retries(this.#context.environment, events, this.#context.turns?.begin(events, options));
    retries.configure(options.retry);
    retries.runsOnce = options.runsOnce ?? false;
    // What a run that lost leaves for the next one to repair. Its files belong to this loop until that run starts.
    let earlier: Results | undefined;
    try {
      if (options.runsOnce) await retries.resume(this.#takeLostTry());
      for (;;) {
        resumeCancelling(options.signal);
        const base = await (options.start?.() ?? this.#format.load());
        if (await retries.giveWay("before-work")) continue;
        const transaction = this.#begin(base, earlier);
        earlier = undefined;
        const result = await this.#runOnce(transaction, work, retries, options);
        if (!("rule" in result)) return result;
        earlier = result.results;
        if (options.runsOnce) this.#lostTry = retries.turn?.lostTry();
        // More retries would help work that runs once only if it lost nothing but races for the version.
        if (options.runsOnce && result.rule !== "contention") throw cannotRunAgain(result, transaction);
        if (options.runsOnce || !retries.mayRetry()) throw gaveUp(result, transaction, retries);
        await retries.pause(options.signal, earlier?.isShrinking ? "shrinking" : "conflict");
      }
    } finally {
      await retries.turn?.end();
      await this.#deleteOrphans(filesWritten(earlier));
    }
  }

  #takeLostTry(): LostTry | undefined {
    const last = this.#lostTry;
    this.#lostTry = undefined;
    return last;
  }

  #begin(base: TableSnapshot, earlier: Results | undefined): Transaction {
    const transaction = new Transaction(base, new Repair(this.#format, base, earlier, this.#repairRules));
    for (const location of filesWritten(earlier)) transaction.willWrite(location);
    return transaction;
  }

  /** The results that the next run may build on. After a conflict that is not about files, it starts from nothing. */
  async #toRepair(conflict: Conflict, { repair, reads }: Transaction): Promise<Results | undefined> {
    return isAboutFiles(conflict, this.#rules) ? repair.results(reads.appIds) : undefined;
  }

  /** A failed delete does not fail the transaction: vacuum removes the orphan file later. */
  async #deleteOrphans(locations: readonly string[]): Promise<void> {
    const { store, emit } = this.#context;
    const warn = warnOf(emit, "ORPHAN_NOT_DELETED", this.#format.root);
    for (const location of locations) await store.delete(location).catch(warn);
  }

  async #runOnce<T>(
    transaction: Transaction,
    work: (transaction: Transaction) => Promise<T>,
    retries: Retries,
    options: RunOptions,
  ): Promise<TransactionOutcome<T> | (Conflict & { readonly results: Results | undefined })> {
    const { environment, emit } = this.#context;
    const { root } = this.#format;
    let keep: ReadonlySet<string> = new Set();
    try {
      const value = await (retries.turn?.enclose(() => work(transaction)) ?? work(transaction));
      const asked = transaction.settings.map((settings) => settings.isolation ?? "serializable");
      const isolation = options.isolation ?? ISOLATION_LEVELS.find((level) => asked.includes(level)) ?? "serializable";
      const id = environment.uuid();
      retries.configure(options.retry, transaction.settings[0]?.retry);
      const change = transaction.toChange(id, isolation);
      if (!change) return { value, change, commitResult: transaction.base, attempts: retries.attempts };
      const result = await this.#queue.commit(transaction, change, retries, options).catch((error: unknown) => {
        if (error instanceof CommitUnknownError) keep = transaction.written;
        throw error;
      });
      if ("rule" in result) {
        const runsAgain = retries.mayRetry() && !options.runsOnce;
        const results = runsAgain ? await this.#toRepair(result, transaction) : undefined;
        retries.events.lost(
          change.operation,
          result,
          retries.attempts,
          runsAgain ? (results ? "repair" : "rerun") : undefined,
        );
        keep = new Set(filesWritten(results));
        return { ...result, results };
      }
      keep = new Set([...change.added, ...change.changeFiles].map((file) => file.location));
      const { attempts, events } = retries;
      const { version, snapshotId } = result.commitResult;
      events.committed(change.operation, { version, snapshotId, commitId: id, attempts, ...countsOf(result.change) });
      return { value, ...result, attempts };
    } catch (error) {
      const conflict = await expiredUnder(this.#format, transaction.base, error);
      if (!conflict) throw error;
      retries.events.lost("transaction", conflict, ++retries.attempts);
      return { ...conflict, results: undefined };
    } finally {
      await transaction.end(warnOf(emit, "TEMP_FILE_NOT_DELETED", root));
      await this.#deleteOrphans([...transaction.written].filter((location) => !keep.has(location)));
    }
  }
}

function checkOptions({ isolation, retry }: RunOptions): void {
  if (isolation !== undefined && !ISOLATION_LEVELS.includes(isolation)) {
    throw new InputError(`Unknown isolation level ${quoted(String(isolation))}. Use ${ISOLATION_LEVELS.join(", ")}.`);
  }
  checkRetryOptions(retry);
}
