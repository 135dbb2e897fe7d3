import type { RowSource } from "../../engine/sources/source.js";
import { Queue } from "../../util/queue.js";
import type { Transaction } from "../../transaction/transaction.js";
import { runCall, type TableContext } from "../shared/context.js";
import {
  WORK_KEYS,
  type BadRowOptions,
  type CommitOptions,
  type SignalOptions,
  type StatementResult,
  type WorkOptions,
  type WriteResult,
} from "../shared/options.js";
import { TrackedScan } from "./outstanding-calls.js";
import type { Scan, ScanOptions, View } from "../read/scan.js";
import { StatementRun } from "../run/statement-run.js";
import { Statements, type Runnable } from "./statements.js";
import { TransactionFunction, type FunctionRun } from "./transaction-function.js";
import { commitWork, sourceOf, withSource } from "../run/commit-work.js";
import { readFiles } from "../run/read-rows.js";
import { RowStream } from "../run/row-stream.js";
import { checkSignal, interruptible } from "../../storage/cancellation.js";
import { forwardAbort } from "../../util/abort.js";
import type { AnyVersion } from "../shared/version.js";

/** What a transaction did. */
export interface TransactionResult<T> extends WriteResult {
  /** What the function returned in its last run. Undefined if the transaction was skipped because of `txn`. */
  readonly value: T;
}

export async function runTransaction<Row, Input, T>(
  context: TableContext,
  work: (transaction: TableTransaction<Row, Input>) => T | Promise<T>,
  options: CommitOptions<AnyVersion>,
): Promise<TransactionResult<T>> {
  const shared = new TransactionFunction(work, options);
  try {
    const { value, result } = await commitWork(context, options, (transaction) =>
      shared.run((run) => work(new TableTransaction<Row, Input>(context, transaction, run))),
    );
    return { ...result, ...shared.rejected, value: value as T };
  } finally {
    await shared.dispose();
  }
}

/**
 * The table inside a transaction. It reads one version plus its own writes, which nobody else sees before the commit.
 * Statements take effect in the order of their calls, and each whole or not at all.
 */
export class TableTransaction<Row = Record<string, unknown>, Input = Row> extends Statements<
  Input,
  WorkOptions,
  StatementResult
> {
  /** The version that this run reads. */
  readonly version: number;
  readonly #context: TableContext;
  readonly #transaction: Transaction;
  readonly #run: FunctionRun;
  readonly #queue = new Queue();
  #sharesCommit = true;

  /** @internal */
  constructor(context: TableContext, transaction: Transaction, run: FunctionRun) {
    super(context.format.root, WORK_KEYS);
    this.version = transaction.base.version;
    this.#context = context;
    this.#transaction = transaction;
    this.#run = run;
    run.endings.push(() => this.#queue.idle());
  }

  /** Reads rows and records the read: if another writer changes those rows, the transaction runs again. */
  scan<Column extends keyof Row & string = keyof Row & string>(
    options: ScanOptions<Column> = {},
  ): Scan<Pick<Row, Column>> {
    const earlier = this.#queue.idle();
    const scan = { ...options, signal: this.signalFor(options?.signal) };
    return new TrackedScan(
      this.#context,
      () => this.view(earlier),
      scan,
      (read) => this.#run.track(read, "read"),
    );
  }

  /** @internal */
  async view(earlier = this.#queue.idle()): Promise<View> {
    const transaction = this.#transaction;
    this.#run.checkOpen();
    await interruptible(() => earlier);
    return {
      version: this.version,
      snapshotId: transaction.base.snapshotId,
      configuration: transaction.state.configuration,
      files: (filter) => readFiles(this.#context, transaction, filter),
    };
  }

  /** @internal For a caller that runs its own statements, one at a time. */
  get inner(): Transaction {
    return this.#transaction;
  }

  /** @internal Promises that the function makes only one write, which then runs as it would on the table. */
  expectOneWrite(): void {
    this.#sharesCommit = false;
  }

  /** The last version that an application committed with `txn`. It counts as read. */
  appVersion(appId: string, options: SignalOptions | undefined): Promise<number | undefined>;
  /** The last version that an application committed with `txn`. */
  appVersion(appId: string): Promise<number | undefined>;
  appVersion(appId: string, options?: SignalOptions): Promise<number | undefined> {
    const version = runCall(this.#context.format.root, { signal: this.signalFor(options?.signal) }, () => {
      this.#run.checkOpen();
      return this.#transaction.appVersion(appId);
    });
    return this.#run.track(version, "read");
  }

  /** @internal A statement stops on its own signal, and also on the transaction's. */
  protected override signalFor(own: AbortSignal | undefined): AbortSignal | undefined {
    const { signal } = this.#run.shared.options;
    if (!own || !signal || own === signal || this.#run.hasEnded) return own ?? signal;
    checkSignal(own);
    const either = new AbortController();
    this.#run.endings.push(forwardAbort(signal, either), forwardAbort(own, either));
    return either.signal;
  }

  /** @internal */
  protected execute(statement: Runnable, own: WorkOptions & BadRowOptions): Promise<StatementResult> {
    this.#run.checkOpen();
    const options = { ...this.#run.shared.options, ...own, ...this.#run.shared.reported.optionsFor(own) };
    return this.#queue.run(() => {
      this.#run.checkOpen();
      const run = (rows: RowSource): Promise<StatementResult> =>
        statement
          .run(
            new StatementRun(this.#context, this.#transaction, statement.operation, options, this.#sharesCommit),
            rows,
          )
          .then((result) => this.#run.shared.reported.count(result));
      const host = this.#context.runtime.sourceHost(this.#context.options.storage);
      return isStream(statement.source)
        ? this.#run.staged(statement.source, () => sourceOf(host, statement.source, options)).then(run)
        : withSource(host, statement.source, options, run);
    }, options.signal);
  }

  /** @internal */
  protected override track(result: Promise<StatementResult>): Promise<StatementResult> {
    return this.#run.track(result, "write");
  }
}

function isStream(source: unknown): boolean {
  if (typeof source !== "object" || source === null || source instanceof RowStream) return false;
  return Symbol.asyncIterator in source || "next" in source;
}
