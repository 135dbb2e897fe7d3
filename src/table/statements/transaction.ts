import type { RowSource } from "../../engine/sources/source.js";
import { InputError } from "../../util/errors.js";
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
import { ReportedRows } from "./bad-rows.js";
import { OutstandingCalls, TrackedScan } from "./outstanding-calls.js";
import type { Scan, ScanOptions, View } from "../read/scan.js";
import { StatementRun } from "../run/statement-run.js";
import { Statements, type Runnable } from "./statements.js";
import { commitWork, sourceOf, withSource } from "../run/commit-work.js";
import { readFiles } from "../run/read-rows.js";
import { RowStream } from "../run/row-stream.js";
import { checkSignal, interruptible } from "../../storage/cancellation.js";
import { forwardAbort, untilAborted } from "../../util/abort.js";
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
  if (typeof work !== "function") throw new InputError("A transaction needs a function to run.");
  const streams = new Map<unknown, RowSource>();
  const reported = new ReportedRows();
  try {
    const { value, result } = await commitWork(context, options, (transaction) => {
      reported.startRun();
      return new TableTransaction<Row, Input>(context, transaction, streams, options, reported).perform(work);
    });
    const { rowsRejected } = reported;
    return { ...result, ...(rowsRejected !== undefined && { rowsRejected }), value: value as T };
  } finally {
    for (const rows of streams.values()) await rows.dispose();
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
  readonly #options: WorkOptions;
  /** The rows staged from each stream, in this run or an earlier one. A stream can be read only once. */
  readonly #streams: Map<unknown, RowSource>;
  readonly #reported: ReportedRows;
  readonly #streamsUsed = new Set<unknown>();
  readonly #queue = new Queue();
  readonly #calls = new OutstandingCalls();
  /** Each stops a signal from being forwarded to a statement. */
  readonly #forwardings: (() => void)[] = [];
  #sharesCommit = true;
  #ended = false;

  /** @internal */
  constructor(
    context: TableContext,
    transaction: Transaction,
    streams: Map<unknown, RowSource>,
    options: WorkOptions,
    reported = new ReportedRows(),
  ) {
    super(context.format.root, WORK_KEYS);
    this.version = transaction.base.version;
    this.#context = context;
    this.#transaction = transaction;
    this.#streams = streams;
    this.#reported = reported;
    this.#options = { signal: options.signal, onProgress: options.onProgress };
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
      (read) => this.#track(read, "read"),
    );
  }

  /** @internal */
  async view(earlier = this.#queue.idle()): Promise<View> {
    const transaction = this.#transaction;
    this.#checkOpen();
    await interruptible(() => earlier);
    return {
      version: this.version,
      configuration: transaction.state.configuration,
      files: (filter) => readFiles(this.#context, transaction, filter),
    };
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
      this.#checkOpen();
      return this.#transaction.appVersion(appId);
    });
    return this.#track(version, "read");
  }

  /** @internal */
  async perform<T>(work: (transaction: this) => T | Promise<T>): Promise<T> {
    try {
      const { signal } = this.#options;
      signal?.throwIfAborted();
      const value = await untilAborted(work(this), signal);
      // A statement that the function did not wait for still counts, and so does its failure.
      await this.#calls.settle();
      return value;
    } finally {
      this.#ended = true;
      // Files are cleaned up next, so nothing may still be writing them.
      await this.#queue.idle();
      for (const stop of this.#forwardings) stop();
    }
  }

  /** @internal A statement stops on its own signal, and also on the transaction's. */
  protected override signalFor(own: AbortSignal | undefined): AbortSignal | undefined {
    const { signal } = this.#options;
    if (!own || !signal || own === signal || this.#ended) return own ?? signal;
    checkSignal(own);
    const either = new AbortController();
    this.#forwardings.push(forwardAbort(signal, either), forwardAbort(own, either));
    return either.signal;
  }

  /** @internal */
  protected execute(statement: Runnable, own: WorkOptions & BadRowOptions): Promise<StatementResult> {
    this.#checkOpen();
    const options = { ...this.#options, ...own, ...this.#reported.optionsFor(own) };
    return this.#queue.run(() => {
      this.#checkOpen();
      const run = (rows: RowSource): Promise<StatementResult> =>
        statement
          .run(
            new StatementRun(this.#context, this.#transaction, statement.operation, options, this.#sharesCommit),
            rows,
          )
          .then((result) => this.#reported.count(result));
      return isStream(statement.source)
        ? run(this.#staged(statement.source, options))
        : withSource(this.#context.runtime.engine, statement.source, options, run);
    }, options.signal);
  }

  /** @internal */
  protected override track(result: Promise<StatementResult>): Promise<StatementResult> {
    return this.#track(result, "write");
  }

  #track<T>(result: Promise<T>, kind: "read" | "write"): Promise<T> {
    // A function that goes on after the signal has no caller left, so its failures must not be unhandled rejections.
    return this.#ended && !this.#options.signal?.aborted ? result : this.#calls.track(result, kind);
  }

  #staged(stream: unknown, options: WorkOptions): RowSource {
    if (this.#streamsUsed.has(stream)) throw new InputError("This stream was already given to another statement.");
    this.#streamsUsed.add(stream);
    if (!this.#streams.has(stream)) this.#streams.set(stream, sourceOf(this.#context.runtime.engine, stream, options));
    return this.#streams.get(stream)!;
  }

  #checkOpen(): void {
    this.#options.signal?.throwIfAborted();
    if (this.#ended) throw new InputError("This transaction has ended. Await all its work inside its function.");
  }
}

function isStream(source: unknown): boolean {
  if (typeof source !== "object" || source === null || source instanceof RowStream) return false;
  return Symbol.asyncIterator in source || "next" in source;
}
