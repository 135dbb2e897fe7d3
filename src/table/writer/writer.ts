import type { TableSnapshot } from "../../formats/snapshot.js";
import { weigh } from "../../model/values/batches.js";
import { isPlainObject } from "../../util/built-ins.js";
import { InputError, runtimeClosed } from "../../util/errors.js";
import { rowReader } from "../../model/values/from-javascript.js";
import { checkKeys } from "../../util/known-keys.js";
import type { Schema } from "../../model/types/types.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { CommitOptions, MaintainOption, SignalOptions, WriteResult } from "../shared/options.js";
import { cancellable, checkSignal } from "../../storage/cancellation.js";
import { onAbort, untilAborted } from "../../util/abort.js";
import { nextTurn } from "../../util/promises.js";
import { Admission, type Room } from "./admission.js";
import { acceptedSchema } from "./commit-rows.js";
import { Group, type Entry } from "./group.js";
import { Receipts, type Failure, type Receipt } from "./receipts.js";
import type { CheckedRow } from "../shared/row-checks.js";

/** How a writer groups rows into commits. */
export interface WriterOptions extends Pick<CommitOptions, "retry"> {
  /** Maintenance after this writer's commits, in place of the handle's. `close` neither stops it nor waits for it. */
  readonly maintain?: MaintainOption;
  /** How long a row waits for others, in milliseconds, besides waiting for the commits ahead of it. Default 10. */
  readonly maxDelayMs?: number;
  /** The most rows in one commit. Default 8192. */
  readonly maxRows?: number;
  /** Roughly the most bytes in one commit, before compression. Default 4 MiB. */
  readonly maxBytes?: number;
}

const DEFAULTS = { maxDelayMs: 10, maxRows: 8192, maxBytes: 4 * 2 ** 20 };

/** One commit in progress and one ready to follow keep the table busy. More would only use memory. */
const BATCHES_AHEAD = 2;

/** How many rows may wait for the table's newest schema before `ready` makes the producer wait. */
const REREADS_AHEAD = 32;

/** Takes rows one at a time and commits them together, in the order of the calls. */
export class TableWriter<Input = Record<string, unknown>> {
  readonly #context: TableContext;
  readonly #options: WriterOptions;
  readonly #limits: typeof DEFAULTS;
  /** The groups waiting to be committed, in order. While a commit is running, it is that of the first group. */
  readonly #groups: Group[] = [];
  /** The rows that did not fit the known schema, and wait to be read under the newest. */
  readonly #rereads = new Set<Promise<void>>();
  readonly #receipts: Receipts;
  readonly #admission: Admission;
  /** Aborts when the signal of a `close` gives up the rows that are pending. */
  readonly #abandoned = new AbortController();
  #schema: Schema;
  #nextLoad: Promise<TableSnapshot> | undefined;
  #closed = false;
  /** Set while rows are pending, which the runtime commits if it closes. */
  #stopWatchingRuntime: (() => void) | undefined;
  /** How many callers of `ready` were let go by `close`, and may still write. */
  #lastWrites = 0;

  /** @internal */
  constructor(context: TableContext, schema: Schema, options: WriterOptions) {
    checkKeys(options, [...Object.keys(DEFAULTS), "retry", "maintain"], "writer");
    const limit = (key: keyof typeof DEFAULTS, least: number): number => {
      const value = options[key] ?? DEFAULTS[key];
      if (typeof value === "number" && value >= least && value < 2 ** 31) return value;
      throw new InputError(`${key} must be a number from ${least} to ${2 ** 31 - 1}.`);
    };
    this.#context = context;
    this.#receipts = new Receipts(context.format.root);
    this.#schema = schema;
    this.#options = options;
    this.#limits = { maxDelayMs: limit("maxDelayMs", 0), maxRows: limit("maxRows", 1), maxBytes: limit("maxBytes", 1) };
    this.#admission = new Admission(() => this.#room(), this.#limits.maxBytes, context.environment);
  }

  /** The rows that are written and not yet durable. */
  get pending(): number {
    return this.#receipts.pending;
  }

  /**
   * Resolves with the result of the row's commit when the row is durable. An invalid row fails without affecting
   * others. The signal withdraws the row, unless it is already in a commit that other rows still wait for.
   */
  write<Given = unknown>(row: CheckedRow<Given, Input>, options: SignalOptions | undefined): Promise<WriteResult>;
  /** Resolves with the result of the row's commit when the row is durable. */
  write<Given = unknown>(row: CheckedRow<Given, Input>): Promise<WriteResult>;
  write<Given = unknown>(row: CheckedRow<Given, Input>, options?: SignalOptions): Promise<WriteResult> {
    const signal = options?.signal;
    if (this.#closed && this.#lastWrites-- <= 0)
      return withTableName(this.#context.format.root, () => Promise.reject(new InputError("This writer is closed.")));
    const { lifetime } = this.#context.runtime;
    if (lifetime.signal.aborted) return Promise.reject(runtimeClosed());
    this.#stopWatchingRuntime ??= onAbort(lifetime.signal, () => lifetime.track(this.#drain()));
    const receipt = this.#receipts.issue();
    let bytes: number | undefined;
    try {
      bytes = this.#accept(row, receipt, signal);
    } catch {
      const reread: Promise<void> = this.#acceptLater(row, receipt, signal).finally(() => {
        this.#rereads.delete(reread);
        this.#leaveRuntimeIfIdle();
        this.#admission.review();
      });
      this.#rereads.add(reread);
    }
    this.#admission.noteWrite(bytes);
    return receipt.result;
  }

  /**
   * Back-pressure: resolves when the writer has room for one more row, and keeps that room for a moment. Callers go on
   * in the order of their calls.
   */
  ready(options: SignalOptions | undefined): Promise<void>;
  /** Back-pressure: resolves when the writer has room for one more row, and keeps that room for a moment. */
  ready(): Promise<void>;
  async ready(options?: SignalOptions): Promise<void> {
    checkSignal(options?.signal);
    options?.signal?.throwIfAborted();
    if (!this.#closed) await this.#admission.wait(options?.signal);
  }

  /**
   * Commits without delay, and waits until each row written so far has succeeded or failed. It rejects if one of the
   * commits that it waited for failed, or if a write has failed whose promise nobody handles. The signal ends only the
   * wait: the rows are still committed.
   */
  flush(options: SignalOptions | undefined): Promise<void>;
  /** Commits without delay, and waits until each row written so far has succeeded or failed. */
  flush(): Promise<void>;
  async flush(options?: SignalOptions): Promise<void> {
    checkSignal(options?.signal);
    options?.signal?.throwIfAborted();
    await this.#receipts.report(this.#drain(), options?.signal);
  }

  /**
   * Refuses further rows, and flushes. Callers that wait in `ready` go on, and can write if they do so at once. The
   * signal gives up the rows whose commit has not been sent: they fail with its reason.
   */
  close(options: SignalOptions | undefined): Promise<void>;
  /** Refuses further rows, and flushes. */
  close(): Promise<void>;
  async close(options?: SignalOptions): Promise<void> {
    const signal = options?.signal;
    checkSignal(signal);
    if (!this.#closed) this.#lastWrites = this.#admission.admitAll();
    this.#closed = true;
    const stopListening = onAbort(signal, () => {
      this.#abandoned.abort(signal?.reason);
      for (const group of this.#groups) group.abort(signal?.reason);
    });
    const wasIdle = this.pending === 0 && this.#lastWrites <= 0;
    await this.#receipts.report(this.#drainLast()).finally(stopListening);
    if (wasIdle) signal?.throwIfAborted();
  }

  /** Calls `close` at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Otherwise the runtime would keep every writer that was never closed. */
  #leaveRuntimeIfIdle(): void {
    if (this.pending > 0) return;
    this.#stopWatchingRuntime?.();
    this.#stopWatchingRuntime = undefined;
  }

  async #drainLast(): Promise<Failure | undefined> {
    const earlier = this.#drain();
    if (this.#lastWrites <= 0) return earlier;
    await nextTurn();
    this.#lastWrites = 0;
    return (await Promise.all([earlier, this.#drain()])).find(Boolean);
  }

  /** Gives the first failure among the commits of the rows written so far. */
  async #drain(): Promise<Failure | undefined> {
    const ends = this.#commitAll();
    if (this.#rereads.size > 0) {
      await Promise.all(this.#rereads);
      ends.push(...this.#commitAll());
    }
    return (await Promise.all(ends)).find(Boolean);
  }

  #commitAll(): Promise<Failure | undefined>[] {
    for (const group of this.#groups) group.due = true;
    void this.#pump();
    return this.#groups.map(({ ended }) => ended);
  }

  /** The row is read at once, so that the caller may reuse the object. Gives its size. */
  #accept(input: unknown, receipt: Receipt, signal: AbortSignal | undefined): number {
    this.#checkWanted(signal);
    const values = rowReader(this.#schema)(input, "The row");
    const given = input as Record<string, unknown>;
    const missing = values.includes(null)
      ? this.#schema.flatMap(({ name }, index) => (values[index] === null && given[name] !== null ? index : []))
      : [];
    const bytes = weigh(values);
    this.#enqueue({ values, missing, bytes, receipt, signal });
    return bytes;
  }

  /**
   * Retries a row under the newest schema, since the table may have gained a column. Rows written together share one
   * load.
   */
  async #acceptLater(input: unknown, receipt: Receipt, signal: AbortSignal | undefined): Promise<void> {
    const load = async (): Promise<TableSnapshot> => {
      this.#checkWanted(signal);
      this.#nextLoad ??= Promise.resolve().then(() => {
        this.#nextLoad = undefined;
        return cancellable(this.#abandoned.signal, () => this.#context.format.load());
      });
      return untilAborted(this.#nextLoad, signal);
    };
    try {
      const row = isPlainObject(input) ? { ...input } : input;
      this.#schema = acceptedSchema(await load());
      this.#accept(row, receipt, signal);
    } catch (error) {
      this.#receipts.fail(receipt, error);
    }
  }

  #checkWanted(signal: AbortSignal | undefined): void {
    checkSignal(signal);
    signal?.throwIfAborted();
    if (this.#closed) this.#abandoned.signal.throwIfAborted();
  }

  #enqueue(entry: Entry): void {
    let group = this.#openGroup();
    if (group?.schema !== this.#schema) {
      group = new Group(this.#schema, this.#receipts, this.#limits.maxDelayMs, () => {
        void this.#pump();
        this.#admission.review();
      });
      this.#groups.push(group);
    }
    group.add(entry);
    if (this.#isFull(group)) group.due = true;
    void this.#pump();
  }

  /** The last group, if it can take another row. */
  #openGroup(): Group | undefined {
    const group = this.#groups.at(-1);
    return group && !group.hasStarted && !this.#isFull(group) ? group : undefined;
  }

  #isFull({ rows, bytes }: Group): boolean {
    return rows >= this.#limits.maxRows || bytes >= this.#limits.maxBytes;
  }

  #room(): Room {
    const { maxRows, maxBytes } = this.#limits;
    const free = BATCHES_AHEAD - this.#groups.length;
    if (free < 0 || this.#rereads.size >= REREADS_AHEAD) return { rows: -1, bytes: -1 };
    const open = this.#openGroup();
    return {
      rows: free * maxRows + (open ? maxRows - open.rows : 0),
      bytes: free * maxBytes + (open ? maxBytes - open.bytes : 0),
    };
  }

  async #pump(): Promise<void> {
    // A group whose rows were all withdrawn goes at once, because its timer would keep the process alive.
    for (let group; (group = this.#groups[0]) && !group.hasStarted && (group.due || group.rows === 0);) {
      await group.commit(this.#context, this.#options.retry, (head) => (this.#schema = acceptedSchema(head)));
      this.#groups.shift();
      this.#leaveRuntimeIfIdle();
      this.#admission.review();
    }
  }
}
