// One run of a write's work: a transaction on each table that the work opens.
//
// Invariant: all that the work has read, in every table, was true at one moment.
//
// Race: the work opens its tables one by one, and other writers commit in between. So each new table is loaded together
// with the tables that are already open, and that becomes the run's moment. The open transactions stay on their older
// versions. That is as good as moving them, provided that the commits in between changed nothing that they read. The
// first read for which this does not hold ends the run, and the next run loads all these tables at its start.

import type { TableSnapshot } from "../formats/snapshot.js";
import type { Isolation } from "../model/table/configuration.js";
import type { CommitEvents } from "./commit-events.js";
import { gap, type TableConflict } from "./commit.js";
import { ConflictChecker } from "./conflicts.js";
import { changedMeanwhile } from "./remedies.js";
import { filesWritten, Repair, type Results } from "./repair.js";
import type { WriteTable } from "./table-handle.js";
import { noChange, Transaction } from "./transaction.js";

/** A table that a write has opened, in this run or an earlier one. */
export interface KnownTable extends WriteTable {
  readonly events: CommitEvents;
  /**
   * The results of a run that lost, for the next run to repair. The write must delete their files if no later run opens
   * the table.
   */
  earlier?: Results | undefined;
}

export interface OpenTable {
  readonly table: KnownTable;
  readonly transaction: Transaction;
}

export class Run {
  /** In the order of their opening. */
  readonly tables: OpenTable[] = [];
  /** Set once the run cannot be committed, even if its work catches the error. */
  conflict: TableConflict | undefined;
  #moment: ReadonlyMap<KnownTable, TableSnapshot>;

  constructor(moment: ReadonlyMap<KnownTable, TableSnapshot>) {
    this.#moment = moment;
  }

  /** Whether the table has been loaded at the run's moment, and so can be opened. */
  includes(table: KnownTable): boolean {
    return this.#moment.has(table);
  }

  open(table: KnownTable): Transaction {
    const open = this.tables.find((it) => it.table === table);
    if (open) return open.transaction;
    const base = this.#moment.get(table)!;
    const { format, repairRules } = table.handle;
    const transaction = new Transaction(base, new Repair(format, base, table.earlier, repairRules));
    for (const location of filesWritten(table.earlier)) transaction.willWrite(location);
    table.earlier = undefined;
    this.tables.push({ table, transaction });
    return transaction;
  }

  /**
   * Moves the run to a later moment, at which more tables were loaded. `isolation` says which new rows a read may miss.
   */
  async advance(moment: ReadonlyMap<KnownTable, TableSnapshot>, isolation: () => Isolation): Promise<void> {
    for (const [index, { table, transaction }] of this.tables.entries()) {
      const { format, rules } = table.handle;
      const head = moment.get(table)!;
      const missed = await format.commitsBetween(transaction.base, head);
      if (missed?.length === 0) continue;
      transaction.afterRead = () => {
        const checker = new ConflictChecker(noChange("", isolation()), transaction.reads, false, rules);
        const conflict = missed ? checker.check(missed) : gap(head);
        if (!conflict) return;
        this.conflict ??= { ...conflict, table: index };
        throw changedMeanwhile(conflict, format.root);
      };
      if (transaction.hasRead) transaction.afterRead();
    }
    this.#moment = moment;
  }
}
