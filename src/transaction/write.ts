// Runs a write's work, and runs or repairs it again after each conflict. commit-queue.ts publishes the changes of a run,
// through the commit loop in commit.ts. retries.ts decides how long to wait between runs, and when to give up.
//
// Invariant: every file that a run wrote is committed, passed on to the next run's repair, or deleted.
//
// Race: a commit of unknown outcome may have added the files, or may yet do so. After one, nothing is deleted.

import type { TableSnapshot } from "../formats/snapshot.js";
import type { Change } from "../model/table/change.js";
import { ISOLATION_LEVELS, type Isolation, type RetryOptions } from "../model/table/configuration.js";
import { resumeCancelling } from "../storage/cancellation.js";
import { CommitUnknownError, InputError, nameTable, quoted } from "../util/errors.js";
import { warnOf } from "../util/events/warnings.js";
import { CommitEvents, countsOf } from "./commit-events.js";
import { commitChanges, type TableChange } from "./commit-queue.js";
import type { CommitResult } from "./commit.js";
import { isAboutFiles, type Conflict } from "./conflicts.js";
import { EarlyStart } from "./early-start.js";
import { expiredUnder } from "./expired-base.js";
import { cannotRunAgain, gaveUp } from "./remedies.js";
import { filesWritten } from "./repair.js";
import { checkRetryOptions, Retries } from "./retries.js";
import { Run, type KnownTable, type OpenTable } from "./run.js";
import { tableKeyOf, type TableHandle, type WriteTable } from "./table-handle.js";
import { noChange, type Transaction } from "./transaction.js";
import { readUserMetadata, type UserMetadata } from "../model/table/user-metadata.js";
import { assertCanWrite } from "../storage/store.js";

export interface WriteOptions {
  readonly signal?: AbortSignal;
  readonly isolation?: Isolation;
  readonly retry?: RetryOptions;
  /** Recorded in each table that the write changes. */
  readonly userMetadata?: UserMetadata;
  /** For a write to one table: the version that each run starts from. By default the newest. */
  readonly start?: () => Promise<TableSnapshot>;
  /** The longest that the write may hold others back with a turn. With 0 it never asks for one. */
  readonly maxTurnMs?: number;
  /** The work cannot run again, so a conflict ends the write. */
  readonly runsOnce?: boolean;
  /**
   * For work on one table that reads no rows: its first run may start before the table is loaded (early-start.ts). The
   * caller must then answer an `OutdatedStart` by writing again without this option.
   */
  readonly mayStartEarly?: boolean;
}

/**
 * Gives the run's transaction on a table. Tables that will be opened `next` are loaded at the same moment. Several tables
 * must be of one catalog, whose `multiTable` can commit.
 */
export type Open = (table: WriteTable, next?: readonly WriteTable[]) => Promise<Transaction>;

/** The work of a write. It must open one table at a time, and must not end while a table is being opened. */
export type Work<T> = (open: Open) => Promise<T>;

export interface WriteOutcome<T> {
  readonly value: T;
  /** The tables that the last run opened, in that order. */
  readonly tables: readonly TableOutcome[];
  readonly attempts: number;
}

export interface TableOutcome {
  readonly handle: TableHandle;
  /** Undefined when the work changed nothing in this table. */
  readonly change: Change | undefined;
  /** The version that the change became, or the version that was read if nothing changed. */
  readonly commitResult: CommitResult;
}

type Lost = Conflict & { readonly lostIn: OpenTable };

/** Commits what the work did to all its tables, or to none. `first` is a table that the work is known to open. */
export async function runWrite<T>(work: Work<T>, options: WriteOptions, first?: WriteTable): Promise<WriteOutcome<T>> {
  checkOptions(options);
  return new Write(work, { ...options, userMetadata: readUserMetadata(options.userMetadata) }).perform(first);
}

class Write<T> {
  readonly #work: Work<T>;
  readonly #options: WriteOptions;
  readonly #known = new Map<string, KnownTable>();
  /** Created when the first table is opened, with that table's clock and events. */
  #retries: Retries | undefined;

  constructor(work: Work<T>, options: WriteOptions) {
    this.#work = work;
    this.#options = options;
  }

  async perform(first: WriteTable | undefined): Promise<WriteOutcome<T>> {
    const { signal, runsOnce } = this.#options;
    try {
      if (first) await this.#add(first);
      for (let early = first && this.#startEarly(first); ; early = undefined) {
        const result = await (early ? this.#runEarly(early) : this.#runOnce(new Run(await this.#load())));
        if (!("rule" in result)) return result;
        const retries = this.#retries!;
        const { table, transaction } = result.lostIn;
        const { root } = table.handle.format;
        if (runsOnce) this.#first.lostTry = retries.turn?.lostTry();
        // More retries would help work that runs once only if it lost nothing but races for the version.
        if (runsOnce && result.rule !== "contention") throw nameTable(cannotRunAgain(result, transaction), root);
        if (runsOnce || !retries.mayRetry()) throw nameTable(gaveUp(result, transaction, retries), root);
        await retries.pause(signal, table.earlier?.isShrinking ? "shrinking" : "conflict");
      }
    } finally {
      await this.#retries?.turn?.end();
      for (const { handle, earlier } of this.#known.values()) await deleteOrphans(handle, filesWritten(earlier));
    }
  }

  get #first(): TableHandle {
    return [...this.#known.values()][0]!.handle;
  }

  async #add(table: WriteTable): Promise<KnownTable> {
    const { handle } = table;
    const { context, format, lostTry } = handle;
    assertCanWrite(context.store);
    const { retry, runsOnce = false } = this.#options;
    const events = this.#retries?.events.forTable(format.root) ?? new CommitEvents(context, format.root);
    const known = { ...table, events };
    this.#known.set(tableKeyOf(handle), known);
    if (this.#retries) {
      if (this.#retries.turn) context.turns?.join(this.#retries.turn);
      return known;
    }
    this.#retries = new Retries(context.environment, events, context.turns?.begin(events, this.#options));
    this.#retries.configure(retry);
    this.#retries.runsOnce = runsOnce;
    if (runsOnce) {
      handle.lostTry = undefined;
      await this.#retries.resume(lostTry);
    }
    return known;
  }

  /** A write with only one attempt waits for turns before its work, and so gains nothing by an early start. */
  #startEarly({ handle }: WriteTable): EarlyStart | undefined {
    const base = this.#options.mayStartEarly && !this.#retries!.isLastChance ? handle.format.recent?.() : undefined;
    return base && new EarlyStart(handle.format, base);
  }

  async #runEarly(early: EarlyStart): Promise<WriteOutcome<T> | Lost> {
    resumeCancelling(this.#options.signal);
    const [table] = this.#known.values();
    const run = new Run(new Map([[table!, early.base]]));
    const transaction = run.open(table!);
    transaction.earlyStart = early;
    // Wait for the uploads before cleaning up, or a file could arrive after it was deleted.
    transaction.onEnd(() => Promise.allSettled([early.uploaded()]));
    return early.guard(() => this.#runOnce(run));
  }

  /**
   * Loads every known table at one moment. Before that, it waits for any turns that the work must give way to, on all
   * the tables or only on those in `added`.
   */
  async #load(added?: readonly KnownTable[]): Promise<Map<KnownTable, TableSnapshot>> {
    const { signal, start } = this.#options;
    const tables = [...this.#known.values()];
    const formats = tables.map(({ handle }) => handle.format);
    const [format] = formats;
    for (;;) {
      resumeCancelling(signal);
      if (!format) return new Map();
      const bases = formats.length > 1 ? await format.multiTable!.load(formats) : [await (start?.() ?? format.load())];
      const roots = added?.map(({ handle }) => handle.format.root);
      if (await this.#retries!.giveWay("before-work", roots)) continue;
      return new Map(tables.map((table, index) => [table, bases[index]!]));
    }
  }

  async #open(run: Run, given: readonly WriteTable[]): Promise<Transaction> {
    const tables: KnownTable[] = [];
    for (const table of given) tables.push(this.#known.get(tableKeyOf(table.handle)) ?? (await this.#add(table)));
    const added = tables.filter((table) => !run.includes(table));
    // Work that can run again always reads all its tables at one moment, even if its isolation level would let its
    // commit miss new rows.
    const isolation = (): Isolation => (this.#options.runsOnce ? this.#isolationOf(run) : "serializable");
    if (added.length > 0) await run.advance(await this.#load(added), isolation);
    return run.open(tables[0]!);
  }

  #isolationOf({ tables }: Run): Isolation {
    const asked = tables.flatMap(({ transaction }) => transaction.settings).map((it) => it.isolation ?? "serializable");
    return this.#options.isolation ?? ISOLATION_LEVELS.find((level) => asked.includes(level)) ?? "serializable";
  }

  async #runOnce(run: Run): Promise<WriteOutcome<T> | Lost> {
    /** The files that are committed, may be, or are passed on. */
    const keep = new Set<string>();
    try {
      const work = () => this.#work((table, next = []) => this.#open(run, [table, ...next]));
      const value = await (this.#retries?.turn?.enclose(work) ?? work());
      if (run.conflict) return this.#lostAtWork(run.conflict, run.tables[run.conflict.table]!);
      const tables = await this.#commit(run, keep);
      return "rule" in tables ? tables : { value, tables, attempts: this.#retries?.attempts ?? 0 };
    } catch (error) {
      if (run.conflict) return this.#lostAtWork(run.conflict, run.tables[run.conflict.table]!);
      for (const open of run.tables) {
        if (open.transaction.earlyStart?.isAccepted === false) continue;
        const conflict = await expiredUnder(open.table.handle.format, open.transaction.base, error);
        if (conflict) return this.#lostAtWork(conflict, open);
      }
      throw error;
    } finally {
      for (const { table, transaction } of run.tables) {
        const { context, format } = table.handle;
        await transaction.end(warnOf(context.emit, "TEMP_FILE_NOT_DELETED", format.root));
        await deleteOrphans(
          table.handle,
          [...transaction.written].filter((location) => !keep.has(location)),
        );
      }
    }
  }

  #lostAtWork(conflict: Conflict, lostIn: OpenTable): Lost {
    lostIn.table.events.lost("transaction", conflict, ++this.#retries!.attempts);
    return { ...conflict, lostIn };
  }

  async #commit(run: Run, keep: Set<string>): Promise<TableOutcome[] | Lost> {
    const retries = this.#retries;
    if (!retries) return [];
    const { retry, signal, runsOnce } = this.#options;
    const [id, isolation] = [this.#first.context.environment.uuid(), this.#isolationOf(run)];
    retries.configure(retry, run.tables.flatMap(({ transaction }) => transaction.settings)[0]?.retry);
    const changes = run.tables.flatMap((open): (TableChange & { readonly open: OpenTable })[] => {
      const { table, transaction } = open;
      transaction.userMetadata = this.#options.userMetadata;
      const change = transaction.toChange(id, isolation);
      if (!change && !transaction.hasRead) return [];
      return [{ ...table, open, transaction, change: change ?? noChange(id, isolation), isWritten: !!change }];
    });
    const result = changes.some(({ isWritten }) => isWritten)
      ? await commitChanges(changes, retries, signal).catch((error: unknown) => {
          if (error instanceof CommitUnknownError)
            for (const { transaction } of changes) for (const location of transaction.written) keep.add(location);
          throw error;
        })
      : [];

    if ("rule" in result) {
      const { open, handle, transaction, change, events } = changes[result.table]!;
      const runsAgain = retries.mayRetry() && !runsOnce;
      // After a conflict that is not about files, the next run starts from nothing.
      const mayRepair = runsAgain && run.tables.length === 1 && isAboutFiles(result, handle.rules);
      const results = mayRepair ? await transaction.repair.results(transaction.reads.appIds) : undefined;
      events.lost(change.operation, result, retries.attempts, runsAgain ? (results ? "repair" : "rerun") : undefined);
      open.table.earlier = results;
      for (const location of filesWritten(results)) keep.add(location);
      return { ...result, lostIn: open };
    }
    for (const { change, isWritten } of changes)
      if (isWritten) for (const { location } of [...change.added, ...change.changeFiles]) keep.add(location);
    return run.tables.map(({ table: { handle, events }, transaction }) => {
      const committed = result[changes.findIndex((it) => it.transaction === transaction && it.isWritten)];
      if (!committed) return { handle, change: undefined, commitResult: transaction.base };
      const { change, commitResult } = committed;
      const { version, snapshotId } = commitResult;
      const { attempts } = retries;
      events.committed(change.operation, { version, snapshotId, commitId: id, attempts, ...countsOf(change) });
      return { handle, change, commitResult };
    });
  }
}

/** A failed delete does not fail the transaction: vacuum removes the orphan file later. */
async function deleteOrphans({ context, format }: TableHandle, locations: readonly string[]): Promise<void> {
  const warn = warnOf(context.emit, "ORPHAN_NOT_DELETED", format.root);
  for (const location of locations) await context.store.delete(location).catch(warn);
}

function checkOptions({ isolation, retry }: WriteOptions): void {
  if (isolation !== undefined && !ISOLATION_LEVELS.includes(isolation)) {
    throw new InputError(`Unknown isolation level ${quoted(String(isolation))}. Use ${ISOLATION_LEVELS.join(", ")}.`);
  }
  checkRetryOptions(retry);
}
