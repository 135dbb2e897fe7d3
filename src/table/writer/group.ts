import type { TableSnapshot } from "../../formats/snapshot.js";
import type { RetryOptions } from "../../model/table/configuration.js";
import type { Schema } from "../../model/types/types.js";
import { cancellable } from "../../storage/cancellation.js";
import { onAbort } from "../../util/abort.js";
import { commitWork } from "../run/commit-work.js";
import { signalForRequests, type TableContext } from "../shared/context.js";
import { appendAccepted, type PendingRow } from "./commit-rows.js";
import type { Failure, Receipt, Receipts } from "./receipts.js";

/** A row, with the call that wrote it. */
export interface Entry extends PendingRow {
  readonly bytes: number;
  readonly receipt: Receipt;
  readonly signal: AbortSignal | undefined;
}

/** The rows of one commit of a writer. */
export class Group {
  readonly schema: Schema;
  bytes = 0;
  /** Whether the group should be committed now: its first row has waited `maxDelayMs`, or a flush was asked for. */
  due = false;
  hasStarted = false;
  /** Resolves when the commit has ended, with its failure if it failed. */
  readonly ended: Promise<Failure | undefined>;
  /** Each row, with the function that stops listening to its signal. */
  readonly #entries = new Map<Entry, () => void>();
  readonly #receipts: Receipts;
  readonly #timer: NodeJS.Timeout;
  readonly #onChange: () => void;
  readonly #controller = new AbortController();
  #cancelledSinceStart = 0;
  #end!: (failure: Failure | undefined) => void;

  /** `onChange` is called when the group becomes due, or loses a row. */
  constructor(schema: Schema, receipts: Receipts, maxDelayMs: number, onChange: () => void) {
    this.schema = schema;
    this.#receipts = receipts;
    this.#onChange = onChange;
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.#timer = setTimeout(() => {
      this.due = true;
      onChange();
    }, maxDelayMs);
  }

  get rows(): number {
    return this.#entries.size;
  }

  /** The row's signal must not have aborted yet. */
  add(entry: Entry): void {
    this.bytes += entry.bytes;
    this.#entries.set(
      entry,
      onAbort(entry.signal, () => this.#withdraw(entry)),
    );
  }

  /** Fails the rows with this reason, unless their commit has been sent. */
  abort(reason: unknown): void {
    this.due = true;
    this.#controller.abort(reason);
  }

  /** Commits the rows and settles their promises. It never throws. `onHead` is given the version that it starts from. */
  async commit(
    context: TableContext,
    retry: RetryOptions | undefined,
    onHead: (head: TableSnapshot) => void,
  ): Promise<void> {
    this.hasStarted = true;
    clearTimeout(this.#timer);
    const entries = [...this.#entries.keys()];
    if (entries.length === 0) return this.#end(undefined);
    const { signal } = this.#controller;
    const refused = new Map<PendingRow, unknown>();
    const outcome = await cancellable(signalForRequests(context, signal), () =>
      commitWork(context, { retry, signal, outlastsClose: true }, (transaction) => {
        onHead(transaction.base);
        refused.clear();
        return appendAccepted(context, transaction, this.schema, entries, refused);
      }),
    ).catch((error: unknown): Failure => ({ error }));
    const failure = "error" in outcome ? outcome : undefined;
    const isAborted = signal.aborted && failure?.error === signal.reason;
    for (const [entry, stopListening] of this.#entries) {
      stopListening();
      if (refused.has(entry)) this.#receipts.fail(entry.receipt, refused.get(entry));
      else if (isAborted && entry.signal?.aborted) this.#receipts.fail(entry.receipt, entry.signal.reason);
      else if ("error" in outcome) this.#receipts.fail(entry.receipt, outcome.error);
      else this.#receipts.succeed(entry.receipt, outcome.result);
    }
    // A commit that every row's caller has cancelled is no failure for a flush to report.
    this.#end(isAborted && this.#cancelledSinceStart === entries.length ? undefined : failure);
  }

  /** A commit that has started belongs to all its rows, so it stops only when every one of them is cancelled. */
  #withdraw(entry: Entry): void {
    if (this.hasStarted) {
      if (++this.#cancelledSinceStart === this.rows) this.#controller.abort(entry.signal?.reason);
      return;
    }
    this.#entries.delete(entry);
    this.bytes -= entry.bytes;
    this.#receipts.fail(entry.receipt, entry.signal?.reason);
    // Other rows may have the same signal, and must leave before the group can start.
    queueMicrotask(this.#onChange);
  }
}
