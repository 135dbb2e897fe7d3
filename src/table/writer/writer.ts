import type { TableSnapshot } from "../../formats/snapshot.js";
import { weigh } from "../../model/values/batches.js";
import { InputError } from "../../util/errors.js";
import { rowReader } from "../../model/values/from-javascript.js";
import { checkKeys } from "../../util/known-keys.js";
import type { Schema } from "../../model/types/types.js";
import { withTableName, type TableContext } from "../shared/context.js";
import type { CommitOptions, WriteResult } from "../shared/options.js";
import { commitWork } from "../run/commit-work.js";
import { acceptedSchema, appendAccepted, type PendingRow } from "./commit-rows.js";
import { Receipts, type Failure, type Receipt } from "./receipts.js";

/** How a writer groups rows into commits. */
export interface WriterOptions extends Pick<CommitOptions, "retry"> {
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

type Entry = PendingRow & { readonly receipt: Receipt };

interface Group {
  readonly schema: Schema;
  readonly entries: Entry[];
  bytes: number;
  /** Whether the group should be committed now: its first row has waited `maxDelayMs`, or a flush was asked for. */
  due: boolean;
  readonly timer: NodeJS.Timeout;
  /** Called when the group's commit has ended, with its failure if it failed. */
  readonly listeners: ((failure: Failure | undefined) => void)[];
}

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
  #schema: Schema;
  #nextLoad: Promise<TableSnapshot> | undefined;
  #committing = false;
  #closed = false;

  /** @internal */
  constructor(context: TableContext, schema: Schema, options: WriterOptions) {
    checkKeys(options, [...Object.keys(DEFAULTS), "retry"], "writer");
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
  }

  /** The rows that are written and not yet durable. */
  get pending(): number {
    return this.#receipts.pending;
  }

  /**
   * Resolves with the result of the row's commit when the row is durable. An invalid row fails without affecting
   * others.
   */
  write(row: Input): Promise<WriteResult> {
    if (this.#closed)
      return withTableName(this.#context.format.root, () => Promise.reject(new InputError("This writer is closed.")));
    const receipt = this.#receipts.issue();
    try {
      this.#accept(row, receipt);
    } catch {
      const reread: Promise<void> = this.#acceptLater(row, receipt).finally(() => this.#rereads.delete(reread));
      this.#rereads.add(reread);
    }
    return receipt.result;
  }

  /** Back-pressure for a producer that does not await each write: resolves when the table has room for more. */
  async ready(): Promise<void> {
    if (this.#rereads.size >= REREADS_AHEAD) await Promise.all(this.#rereads);
    while (this.#groups.length > BATCHES_AHEAD) await endOf(this.#groups[0]!);
  }

  /**
   * Commits without delay, and waits until each row written so far has succeeded or failed. It rejects if one of the
   * commits that it waited for failed, or if a write has failed whose promise nobody handles.
   */
  flush(): Promise<void> {
    return this.#receipts.report(this.#drain());
  }

  /** Refuses further rows, and flushes. */
  close(): Promise<void> {
    this.#closed = true;
    return this.flush();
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
    return this.#groups.map(endOf);
  }

  /** The row is read at once, so that the caller may reuse the object. */
  #accept(input: Input, receipt: Receipt): void {
    const values = rowReader(this.#schema)(input, "The row");
    const given = input as Record<string, unknown>;
    const missing = values.includes(null)
      ? this.#schema.flatMap(({ name }, index) => (values[index] === null && given[name] !== null ? index : []))
      : [];
    this.#enqueue({ values, missing, receipt });
  }

  /**
   * Retries a row under the newest schema, since the table may have gained a column. Rows written together share one
   * load.
   */
  async #acceptLater(input: Input, receipt: Receipt): Promise<void> {
    try {
      const row = input?.constructor === Object ? { ...input } : input;
      this.#nextLoad ??= Promise.resolve().then(() => {
        this.#nextLoad = undefined;
        return this.#context.format.load();
      });
      this.#schema = acceptedSchema(await this.#nextLoad);
      this.#accept(row, receipt);
    } catch (error) {
      this.#receipts.fail(receipt, error);
    }
  }

  #enqueue(entry: Entry): void {
    let group = this.#groups.at(-1);
    const isTaken = this.#committing && this.#groups.length === 1;
    if (!group || isTaken || this.#isFull(group) || group.schema !== this.#schema) {
      const fresh: Group = {
        schema: this.#schema,
        entries: [],
        bytes: 0,
        due: false,
        listeners: [],
        timer: setTimeout(() => {
          fresh.due = true;
          void this.#pump();
        }, this.#limits.maxDelayMs),
      };
      this.#groups.push((group = fresh));
    }
    group.entries.push(entry);
    group.bytes += weigh(entry.values);
    void this.#pump();
  }

  #isFull({ entries, bytes }: Group): boolean {
    return entries.length >= this.#limits.maxRows || bytes >= this.#limits.maxBytes;
  }

  async #pump(): Promise<void> {
    if (this.#committing) return;
    for (let group = this.#groups[0]; group && (group.due || this.#isFull(group)); group = this.#groups[0]) {
      this.#committing = true;
      clearTimeout(group.timer);
      const failure = await this.#commit(group);
      this.#groups.shift();
      this.#committing = false;
      for (const listener of group.listeners) listener(failure);
    }
  }

  /**
   * Commits a group and settles each row's promise. It never throws, but returns the failure of the whole commit, if
   * any.
   */
  async #commit({ schema, entries }: Group): Promise<Failure | undefined> {
    const refused = new Map<PendingRow, unknown>();
    const outcome = await commitWork(this.#context, { retry: this.#options.retry }, (transaction) => {
      this.#schema = acceptedSchema(transaction.base);
      refused.clear();
      return appendAccepted(this.#context, transaction, schema, entries, refused);
    }).catch((error: unknown): Failure => ({ error }));
    for (const entry of entries) {
      if (refused.has(entry)) this.#receipts.fail(entry.receipt, refused.get(entry));
      else if ("error" in outcome) this.#receipts.fail(entry.receipt, outcome.error);
      else this.#receipts.succeed(entry.receipt, outcome.result);
    }
    return "error" in outcome ? outcome : undefined;
  }
}

function endOf({ listeners }: Group): Promise<Failure | undefined> {
  return new Promise((resolve) => listeners.push(resolve));
}
