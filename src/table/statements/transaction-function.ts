import type { RowSource } from "../../engine/sources/source.js";
import { untilAborted } from "../../util/abort.js";
import { InputError } from "../../util/errors.js";
import type { WorkOptions } from "../shared/options.js";
import { ReportedRows } from "./bad-rows.js";
import { OutstandingCalls } from "./outstanding-calls.js";

/** What the runs of a transaction's function share. The caller must `dispose` of it. */
export class TransactionFunction {
  readonly options: WorkOptions;
  readonly reported = new ReportedRows();
  /** The rows staged from each stream, in any run. A stream can be read only once. */
  readonly streams = new Map<unknown, RowSource>();

  constructor(work: unknown, { signal, onProgress }: WorkOptions) {
    if (typeof work !== "function") throw new InputError("A transaction needs a function to run.");
    this.options = { signal, onProgress };
  }

  /** Runs the function once, and waits for every call that it has made. */
  async run<T>(work: (run: FunctionRun) => T | Promise<T>): Promise<T> {
    const run = new FunctionRun(this);
    const { signal } = this.options;
    this.reported.startRun();
    try {
      signal?.throwIfAborted();
      const value = await untilAborted(work(run), signal);
      // A statement that the function did not wait for still counts, and so does its failure.
      await run.calls.settle();
      return value;
    } finally {
      run.hasEnded = true;
      for (const end of run.endings) await end();
    }
  }

  /** The part of the result that counts bad rows. */
  get rejected(): { readonly rowsRejected?: number } {
    const { rowsRejected } = this.reported;
    return rowsRejected === undefined ? {} : { rowsRejected };
  }

  async dispose(): Promise<void> {
    for (const rows of this.streams.values()) await rows.dispose();
  }
}

/** What the tables in one run of the function share. */
export class FunctionRun {
  readonly shared: TransactionFunction;
  readonly calls = new OutstandingCalls();
  /** Each is awaited when the run has ended. Files are cleaned up next, so nothing may still be writing them. */
  readonly endings: (() => unknown)[] = [];
  hasEnded = false;
  readonly #streamsUsed = new Set<unknown>();

  constructor(shared: TransactionFunction) {
    this.shared = shared;
  }

  /** Gives the promise to hand to the function in place of `result`. */
  track<T>(result: Promise<T>, kind: "read" | "write"): Promise<T> {
    // A function that goes on after the signal has no caller left, so its failures must not be unhandled rejections.
    return this.hasEnded && !this.shared.options.signal?.aborted ? result : this.calls.track(result, kind);
  }

  async staged(stream: unknown, stage: () => Promise<RowSource>): Promise<RowSource> {
    const { streams } = this.shared;
    if (this.#streamsUsed.has(stream)) throw new InputError("This stream was already given to another statement.");
    this.#streamsUsed.add(stream);
    if (!streams.has(stream)) streams.set(stream, await stage());
    return streams.get(stream)!;
  }

  checkOpen(): void {
    this.shared.options.signal?.throwIfAborted();
    if (this.hasEnded) throw new InputError("This transaction has ended. Await all its work inside its function.");
  }
}
