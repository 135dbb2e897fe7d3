import type { AppVersion } from "../../model/table/change.js";
import type { Runtime } from "../../runtime/runtime.js";
import { cancellable } from "../../storage/cancellation.js";
import type { TableHandle, WriteTable } from "../../transaction/table-handle.js";
import type { Transaction } from "../../transaction/transaction.js";
import { runWrite, type Open, type WriteOutcome } from "../../transaction/write.js";
import { InputError, nameTable } from "../../util/errors.js";
import { Queue } from "../../util/queue.js";
import { finishWrite, holdClose, isReplay, readAppVersion } from "../run/commit-work.js";
import { rowAccessOf } from "../run/read-rows.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { CommitOptions, WriteResult } from "../shared/options.js";
import type { AnyVersion } from "../shared/version.js";
import { TransactionFunction, type FunctionRun } from "./transaction-function.js";
import { TableTransaction } from "./transaction.js";

/** A table to open, and any that will be opened next and must be seen at the same moment. */
export type Wanted = readonly [TableContext, ...TableContext[]];

/** Opens tables in the order of its calls. Several must be of one catalog that can commit them at once. */
export type OpenTable = (find: () => Wanted | Promise<Wanted>) => Promise<TableTransaction>;

export interface MultiTableOptions extends CommitOptions<AnyVersion> {
  /** The function cannot run again, so a conflict ends the transaction. */
  readonly runsOnce?: boolean;
}

export interface MultiTableOutcome<T> {
  /** Undefined if the transaction was skipped. */
  readonly value: T | undefined;
  readonly skipped: boolean;
  readonly attempts: number;
  readonly rowsRejected?: number;
  /** The tables that the last run opened. */
  readonly tables: readonly { readonly context: TableContext; readonly result: WriteResult }[];
}

/** Runs a function as one commit to all the tables that it opens. */
export async function runAcrossTables<T>(
  runtime: Runtime,
  work: (open: OpenTable) => T | Promise<T>,
  options: MultiTableOptions,
): Promise<MultiTableOutcome<T>> {
  const transaction = new MultiTableTransaction(runtime, work, options);
  try {
    return await transaction.commit();
  } finally {
    await transaction.dispose();
  }
}

class MultiTableTransaction<T> {
  readonly #runtime: Runtime;
  readonly #work: (open: OpenTable) => T | Promise<T>;
  readonly #options: MultiTableOptions;
  readonly #txn: AppVersion | undefined;
  readonly #function: TransactionFunction;
  readonly #contexts = new Map<TableHandle, TableContext>();
  readonly #gatesEntered = new Set<string>();
  readonly #leaveGates: (() => void)[] = [];
  /** Set once a table shows that `txn` has been committed before, even if the function catches this error. */
  #replay: InputError | undefined;

  constructor(runtime: Runtime, work: (open: OpenTable) => T | Promise<T>, options: MultiTableOptions) {
    this.#runtime = runtime;
    this.#work = work;
    this.#options = options;
    this.#txn = options.txn === undefined ? undefined : readAppVersion(options.txn);
    this.#function = new TransactionFunction(work, options);
  }

  async commit(): Promise<MultiTableOutcome<T>> {
    const { isolation, retry, signal, runsOnce, userMetadata } = this.#options;
    let outcome: WriteOutcome<T>;
    try {
      outcome = await runWrite((open) => this.#runOnce(open), { isolation, retry, signal, runsOnce, userMetadata });
    } catch (error) {
      if (this.#replay && error === this.#replay) return { value: undefined, skipped: true, attempts: 0, tables: [] };
      const [only, ...others] = this.#contexts.values();
      throw runsOnce && others.length === 0 ? nameTable(error, only?.format.root) : error;
    }
    const { value, attempts } = outcome;
    const tables = outcome.tables.map((table) => {
      const context = this.#contexts.get(table.handle)!;
      return { context, result: finishWrite(context, { ...table, attempts }, false) };
    });
    return { value, skipped: false, attempts, ...this.#function.rejected, tables };
  }

  async dispose(): Promise<void> {
    for (const leave of this.#leaveGates) leave();
    await this.#function.dispose();
  }

  async #runOnce(open: Open): Promise<T> {
    const { lifetime } = this.#runtime;
    const opened = new Map<Transaction, TableTransaction>();
    const queue = new Queue();
    lifetime.checkOpen();
    const value = await this.#function
      .run((run) => {
        run.endings.push(() => queue.idle());
        const join = async (find: Parameters<OpenTable>[0]) => {
          run.checkOpen();
          return this.#join(await find(), open, run, opened);
        };
        // The function may open a table from inside another call, whose signal must not stop the transaction's loads.
        const { signal } = this.#options;
        return this.#work((find) =>
          run.track(
            queue.run(() => cancellable(signal, () => join(find))),
            "read",
          ),
        );
      })
      .catch((error: unknown) => Promise.reject(this.#replay ?? (error as Error)));
    if (this.#replay) throw this.#replay;
    const transactions = [...opened.keys()];
    // A replay may open other tables, depending on what it reads, but it opens the same table first. So the first table
    // always records the version.
    for (const transaction of transactions) {
      const records = transaction === transactions[0] || transaction.hasChanges;
      if (this.#txn && records) transaction.setAppVersion(this.#txn.appId, this.#txn.version);
    }
    lifetime.checkOpen();
    for (const transaction of transactions) holdClose(lifetime, transaction);
    this.#options.onProgress?.({ phase: "committing" });
    return value;
  }

  async #join(
    wanted: Wanted,
    open: Open,
    run: FunctionRun,
    opened: Map<Transaction, TableTransaction>,
  ): Promise<TableTransaction> {
    const [context] = wanted;
    return withTableName(context.format.root, async () => {
      const tables: WriteTable[] = [];
      for (const each of wanted) {
        this.#contexts.set(each.committer, each);
        await this.#enterGate(each.format.root);
        tables.push({ handle: each.committer, ...rowAccessOf(each, this.#options.signal) });
      }
      const transaction = await open(tables[0]!, tables.slice(1));
      if (this.#txn && (await isReplay(transaction, this.#txn)))
        throw (this.#replay ??= new InputError("This transaction has been committed before, and is skipped."));
      if (!opened.has(transaction)) opened.set(transaction, new TableTransaction(context, transaction, run));
      return opened.get(transaction)!;
    });
  }

  /** Counts as a write to the table from now until the transaction ends, so that background maintenance waits for it. */
  async #enterGate(root: string): Promise<void> {
    if (this.#gatesEntered.has(root)) return;
    const { signal, retry, runsOnce = false } = this.#options;
    const mustNotLose = runsOnce || Number.isFinite(retry?.maxAttempts);
    await new Promise<void>((entered, failed) => {
      const stay = (): Promise<void> =>
        new Promise((leave) => {
          this.#leaveGates.push(leave);
          entered();
        });
      this.#runtime.gates.use(root, (gate) => gate.write({ signal, mustNotLose }, stay)).catch(failed);
    });
    this.#gatesEntered.add(root);
  }
}
