import { UnsupportedError } from "../../util/errors.js";
import type { WriteResult } from "../../table/shared/options.js";
import { RUNS_ONCE } from "../../table/run/commit-work.js";
import type { Table } from "../../table/table.js";
import type { TableTransaction } from "../../table/statements/transaction.js";
import { currentSignal } from "../../storage/cancellation.js";
import { forwardAbort, untilAborted } from "../../util/abort.js";
import type { SqlCall } from "./calls.js";
import { identityOf } from "./warehouse.js";

interface Held {
  readonly tx: Promise<TableTransaction>;
  /** Lets the transaction's function return, or throw. */
  readonly end: (commit: boolean) => Promise<WriteResult | undefined>;
}

const ROLLED_BACK = new Error("Rolled back.");

/**
 * The state between BEGIN and COMMIT: a library transaction, held open, on each table named. Only one may be written.
 */
export class OpenTransaction {
  /** The calls that have run in it. */
  readonly calls: SqlCall[] = [];
  readonly #held = new Map<string, Held>();
  #target: string | undefined;

  join(table: Table): Promise<TableTransaction> {
    if (!this.#held.has(identityOf(table))) this.#held.set(identityOf(table), hold(table));
    return untilAborted(this.#held.get(identityOf(table))!.tx, currentSignal());
  }

  joinToWrite(table: Table): Promise<TableTransaction> {
    this.#target ??= identityOf(table);
    if (this.#target === identityOf(table)) return this.join(table);
    throw new UnsupportedError(`A transaction writes to one table, and this one writes to ${this.#target}.`);
  }

  /** Gives what was committed, if anything was written. */
  async end(commit: boolean): Promise<WriteResult | undefined> {
    for (const [location, held] of this.#held)
      if (location !== this.#target) await held.end(false).catch(() => undefined);
    return this.#held.get(this.#target ?? "")?.end(commit);
  }
}

function hold(table: Table): Held {
  let decide: (commit: boolean) => void;
  const decision = new Promise<boolean>((resolve) => (decide = resolve));
  let outcome: Promise<WriteResult>;
  // The transaction outlives the statement that opened it. Only the statement that ends it can stop it.
  const controller = new AbortController();
  // The statements cannot be replayed after a conflict, because the caller may have chosen each from earlier results.
  const options = { signal: controller.signal, [RUNS_ONCE]: true };
  let hasOpened = false;
  const tx = new Promise<TableTransaction>((resolve, reject) => {
    outcome = table.transaction(async (opened) => {
      hasOpened = true;
      resolve(opened);
      if (!(await decision)) throw ROLLED_BACK;
    }, options);
    outcome.catch(reject);
  });
  return {
    tx,
    end(commit) {
      decide(commit);
      // A cancelled statement may have left it waiting for the table's first load.
      if (!hasOpened) controller.abort(ROLLED_BACK);
      const stopForwarding = forwardAbort(commit ? currentSignal() : undefined, controller);
      return outcome.finally(stopForwarding).catch((error: unknown) => {
        if (error === ROLLED_BACK) return undefined;
        throw error;
      });
    },
  };
}
