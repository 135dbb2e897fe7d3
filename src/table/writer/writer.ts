import type { TableSnapshot } from "../../formats/snapshot.js";
import { weigh } from "../../model/values/batches.js";
import { InputError, runtimeClosed } from "../../util/errors.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { SignalOptions, WriteResult } from "../shared/options.js";
import { cancellable, checkSignal } from "../../storage/cancellation.js";
import { onAbort, untilAborted } from "../../util/abort.js";
import { nextTurn } from "../../util/promises.js";
import { drifts } from "../statements/drift.js";
import { requireIdentifierKey } from "../statements/identifier-key.js";
import { checkKeyNames } from "../statements/keyed/keying.js";
import { Admission, type Room } from "./admission.js";
import { ChangeReader, copyOf, givenChanges, needsKey, type GivenChange } from "./change-reader.js";
import { commitCalls } from "./commit-calls.js";
import { copyChanges, type WriterDrift } from "./fitted-calls.js";
import { Group, type Entry } from "./group.js";
import { Spans, type Span } from "./offsets.js";
import { limitsOf, type AnyWriterOptions, type ApplyOptions, type Limits, type WriterChange } from "./options.js";
import { Receipts, type Failure, type Receipt } from "./receipts.js";
import { APPENDING, keyedTarget, type Target } from "./targets.js";
import type { CheckedRow } from "../shared/row-checks.js";

/** A writer with a key. An upsert must have the key and the sequence, and a delete the key. */
export type KeyedWriter<
  Input = Record<string, unknown>,
  Key extends keyof Input = keyof Input,
  Sequence extends keyof Input = never,
> = TableWriter<Having<Input, Key | Sequence>, Having<Input, Key>>;

/** A row that has these columns, not null, and any of the others. */
type Having<Input, Column extends keyof Input> = string extends keyof Input
  ? Input
  : Partial<Input> & { [Name in Column]-?: NonNullable<Input[Name]> };

/** One commit in progress and one ready to follow keep the table busy. More would only use memory. */
const BATCHES_AHEAD = 2;

/** How many rows may wait for the table's newest schema before `ready` makes the producer wait. */
const REREADS_AHEAD = 32;

/** Takes rows one at a time and commits them together, in the order of the calls. `Key` is what `delete` takes. */
export class TableWriter<Input = Record<string, unknown>, Key = never> {
  readonly #context: TableContext;
  readonly #options: AnyWriterOptions;
  readonly #limits: Limits;
  readonly #hasKey: boolean;
  readonly #target: Target;
  readonly #drift: WriterDrift | undefined;
  readonly #spans: Spans;
  /** The groups waiting to be committed, in order. While a commit is running, it is that of the first group. */
  readonly #groups: Group[] = [];
  /** The rows that did not fit the known schema, and wait to be read under the newest. */
  readonly #rereads = new Set<Promise<void>>();
  readonly #receipts: Receipts;
  readonly #admission: Admission;
  /** Aborts when the signal of a `close` gives up the rows that are pending. */
  readonly #abandoned = new AbortController();
  #reader: ChangeReader;
  #isPumping = false;
  #nextLoad: Promise<TableSnapshot> | undefined;
  #closed = false;
  /** Set while rows are pending, which the runtime commits if it closes. */
  #stopWatchingRuntime: (() => void) | undefined;
  /** How many callers of `ready` were resumed by `close`, and may still write. */
  #lastWrites = 0;

  /** @internal */
  constructor(context: TableContext, known: TableConfiguration, options: AnyWriterOptions) {
    this.#limits = limitsOf(options);
    const { schema } = known;
    const { sequenceBy, mergeSchema, rescue } = options;
    const key = options.key === "identifierFields" ? requireIdentifierKey(known) : options.key;
    if (key !== undefined) checkKeyNames(schema, { key, sequenceBy });
    const names = key && { key: [...key], sequenceBy, rescue };
    this.#drift = drifts(options) ? { mergeSchema, rescue, names } : undefined;
    this.#context = context;
    this.#receipts = new Receipts(context.format.root);
    this.#reader = new ChangeReader(schema, names);
    this.#options = options;
    this.#hasKey = names !== undefined;
    this.#target = names ? keyedTarget(context, names, options.key === "identifierFields") : APPENDING;
    this.#spans = new Spans(context.seenOffsets);
    this.#admission = new Admission(() => this.#room(), this.#limits.maxBytes, context.environment);
  }

  /** The number of rows that have been written to this writer and are not yet durable. A batch counts as one. */
  get pending(): number {
    return this.#receipts.pending;
  }

  /**
   * Resolves with the result of the row's commit when the row is durable. An invalid row fails without affecting
   * others. The signal withdraws the row, unless it is already in a commit that other rows still wait for.
   *
   * With a key, the row replaces the one that has its key, and a column that it leaves out keeps its value.
   */
  write<Given = unknown>(row: CheckedRow<Given, Input>, options: SignalOptions | undefined): Promise<WriteResult>;
  /** Resolves with the result of the row's commit when the row is durable. */
  write<Given = unknown>(row: CheckedRow<Given, Input>): Promise<WriteResult>;
  write<Given = unknown>(row: CheckedRow<Given, Input>, options?: SignalOptions): Promise<WriteResult> {
    return this.#submit([{ row, isDelete: false, place: "The row" }], options?.signal, undefined);
  }

  /**
   * Deletes the row with this key, if there is one, and resolves as `write` does. If `key` also has the `sequenceBy`
   * column, a stored row with a higher value in it is kept. Any other columns are checked, and then ignored.
   */
  delete<Given = unknown>(key: CheckedRow<Given, Key>, options: SignalOptions | undefined): Promise<WriteResult>;
  /** Deletes the row with this key, if there is one. */
  delete<Given = unknown>(key: CheckedRow<Given, Key>): Promise<WriteResult>;
  delete<Given = unknown>(key: CheckedRow<Given, Key>, options?: SignalOptions): Promise<WriteResult> {
    if (!this.#hasKey) return this.#refuse(needsKey());
    return this.#submit([{ row: key, isDelete: true, place: "The key" }], options?.signal, undefined);
  }

  /**
   * Commits a batch of changes together with its offsets, all or nothing. If the offsets were already stored, nothing
   * is changed and the result has `skipped`. If the batch does not start at the stored offsets of its sources, it fails
   * with a `ConflictError`.
   */
  apply(changes: readonly WriterChange<Input, Key>[], options: ApplyOptions = {}): Promise<WriteResult> {
    try {
      const spans = this.#spans.next(options);
      return this.#submit(givenChanges(changes, this.#hasKey), options.signal, spans);
    } catch (error) {
      return this.#refuse(error);
    }
  }

  /**
   * For back-pressure. Resolves when the writer has room for one more row, and reserves that room for a moment. Waiting
   * callers are resumed in the order of their calls.
   */
  ready(options: SignalOptions | undefined): Promise<void>;
  /** For back-pressure. Resolves when the writer has room for one more row, and reserves that room for a moment. */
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
   * Flushes the writer, and refuses any further rows. Callers that are waiting in `ready` are resumed, and can still
   * write if they do so at once. If the signal aborts, the rows whose commit has not been sent fail with its reason.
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
    await this.#receipts.report(this.#drainLast()).finally(() => {
      stopListening();
      this.#target.close();
    });
    if (wasIdle) signal?.throwIfAborted();
  }

  /** Calls `close` at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /**
   * Stops listening for the runtime's close. Otherwise the runtime would keep every writer that was never closed in
   * memory.
   */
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
    this.#pump();
    return this.#groups.map(({ ended }) => ended);
  }

  /** Fails a call at once. Like any failure, it is reported by the next flush if nobody handles it. */
  #refuse(error: unknown): Promise<WriteResult> {
    const receipt = this.#receipts.issue();
    this.#receipts.fail(receipt, error);
    this.#admission.noteWrite(undefined);
    return receipt.result;
  }

  /** A batch always has `spans`, which are empty if it has no offsets. A single row has none. */
  #submit(given: GivenChange[], signal: AbortSignal | undefined, spans: Span[] | undefined): Promise<WriteResult> {
    if (this.#closed && this.#lastWrites-- <= 0)
      return withTableName(this.#context.format.root, () => Promise.reject(new InputError("This writer is closed.")));
    const { lifetime } = this.#context.runtime;
    if (lifetime.signal.aborted) return Promise.reject(runtimeClosed());
    this.#stopWatchingRuntime ??= onAbort(lifetime.signal, () => lifetime.track(this.#drain()));
    const receipt = this.#receipts.issue();
    let bytes: number | undefined;
    try {
      bytes = this.#drift
        ? this.#acceptUnread(given, receipt, signal, spans)
        : this.#accept(given, receipt, signal, spans);
    } catch {
      if (this.#hasKey || spans) this.#acceptUnread(given, receipt, signal, spans);
      else {
        const reread: Promise<void> = this.#acceptLater(given, receipt, signal).finally(() => {
          this.#rereads.delete(reread);
          this.#leaveRuntimeIfIdle();
          this.#admission.review();
        });
        this.#rereads.add(reread);
      }
    }
    this.#admission.noteWrite(bytes);
    return receipt.result;
  }

  /** The rows are read at once, so that the caller may reuse the objects. Gives their size. */
  #accept(given: GivenChange[], receipt: Receipt, signal: AbortSignal | undefined, spans?: Span[]): number {
    this.#checkWanted(signal);
    const reader = this.#reader;
    const changes = given.map((one) => reader.read(one));
    const bytes = changes.reduce((total, { values }) => total + weigh(values), 0);
    const rows = Math.max(given.length, 1);
    this.#enqueue({ schema: reader.schema, changes, unread: undefined, spans, rows, bytes, receipt, signal });
    return bytes;
  }

  /**
   * Queues changes unread, for their commit to read under the schema that it finds, and returns their size. This keeps
   * the place of changes that do not fit the known schema, which may be out of date. With `mergeSchema` or `rescue`,
   * all changes are queued this way.
   */
  #acceptUnread(
    given: GivenChange[],
    receipt: Receipt,
    signal: AbortSignal | undefined,
    spans?: Span[],
  ): number | undefined {
    try {
      this.#checkWanted(signal);
      const { schema } = this.#reader;
      const { unread, bytes } = copyChanges(given, schema);
      this.#enqueue({ schema, changes: [], unread, spans, rows: Math.max(given.length, 1), bytes, receipt, signal });
      return bytes;
    } catch (error) {
      this.#receipts.fail(receipt, error);
      this.#leaveRuntimeIfIdle();
      return undefined;
    }
  }

  /**
   * Retries a row under the newest schema, since the table may have gained a column. Rows written together share one
   * load.
   */
  async #acceptLater(given: GivenChange[], receipt: Receipt, signal: AbortSignal | undefined): Promise<void> {
    const load = async (): Promise<TableSnapshot> => {
      this.#checkWanted(signal);
      this.#nextLoad ??= Promise.resolve().then(() => {
        this.#nextLoad = undefined;
        return cancellable(this.#abandoned.signal, () => this.#context.format.load());
      });
      return untilAborted(this.#nextLoad, signal);
    };
    try {
      const copies = given.map(copyOf);
      const head = await load();
      this.#reader = this.#reader.at(head);
      this.#accept(copies, receipt, signal);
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
    if (group?.schema !== entry.schema) {
      group = new Group(entry.schema, this.#receipts, this.#limits.maxDelayMs, () => {
        this.#pump();
        this.#admission.review();
      });
      this.#groups.push(group);
    }
    group.add(entry);
    if (this.#isFull(group)) group.due = true;
    this.#pump();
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

  #pump(): void {
    if (!this.#isPumping && this.#nextGroup()) void this.#commitDue();
  }

  /**
   * The first group, if it is due. One whose rows were all withdrawn is due at once, because its timer would keep the
   * process alive.
   */
  #nextGroup(): Group | undefined {
    const group = this.#groups[0];
    return group && (group.due || group.rows === 0) ? group : undefined;
  }

  async #commitDue(): Promise<void> {
    const [context, target] = [this.#context, this.#target];
    const options = {
      retry: this.#options.retry,
      userMetadata: this.#options.userMetadata,
      isolation: target.isolation,
    };
    this.#isPumping = true;
    for (let group; (group = this.#nextGroup());) {
      await group.commit(context, options, (transaction, calls, omitted) => {
        this.#reader = this.#reader.at(transaction.base);
        return commitCalls({ context, transaction, target, reader: this.#reader, drift: this.#drift }, calls, omitted);
      });
      this.#spans.noteStored(group.stored);
      this.#groups.shift();
      this.#leaveRuntimeIfIdle();
      this.#admission.review();
      // Let the callers that this commit has answered write again before the next group starts. Otherwise callers who
      // await each change would split into two alternating groups, and each change would wait for two commits.
      if (this.#hasKey) await nextTurn();
    }
    this.#isPumping = false;
  }
}
