// Exactly-once batches. A source's offset is stored as the version of an application with the source's name.
//
// Invariant: a batch is applied only if each of its sources is stored at the offset where the batch starts, and is
// skipped only if each is stored at its end or later. Any other batch is refused, because nothing says which of its
// changes the table has. The same rule keeps a batch from being committed after an earlier one has failed.
//
// Race: another writer commits a batch of the same source. The offsets are read in the transaction, so this one then
// runs again, and sees them.

import type { Transaction } from "../../transaction/transaction.js";
import { ConflictError, InputError, quoted } from "../../util/errors.js";
import { checkKeys, isOptions } from "../../util/known-keys.js";
import { NO_OFFSET, type SeenOffsets } from "../shared/seen-offsets.js";
import type { ApplyOptions } from "./options.js";

/** The part of one source that a batch holds. */
export interface Span {
  readonly source: string;
  /** The offset before the batch. It is `NO_OFFSET` at the start of the source, and undefined if it is not known. */
  readonly from: number | undefined;
  readonly to: number;
}

/** Works out where each of one writer's batches starts. */
export class Spans {
  readonly #firstOffset: (source: string) => number | undefined;
  /**
   * For each source, the offsets at which its batches start or end, in ascending order from the last one that was
   * stored.
   */
  readonly #bounds = new Map<string, number[]>();
  /** The sources of a batch whose offsets could not be read. Only `from` can say where their next batch starts. */
  readonly #unknown = new Set<string>();

  constructor(seen: SeenOffsets) {
    this.#firstOffset = seen.watch();
  }

  /** Call this for every batch, before anything else can fail it, so that the next batch is known to follow it. */
  next(options: ApplyOptions): Span[] {
    const { offsets = {}, from } = options ?? {};
    try {
      checkKeys(options, ["offsets", "from", "signal"], "apply");
      if (from !== undefined && options.offsets === undefined)
        throw new InputError("from needs offsets, which say where the batch ends.");
      const [ends, starts] = [readOffsets(offsets, "offsets"), from === undefined ? from : readOffsets(from, "from")];
      const spans = Array.from(ends, ([source, to]) =>
        starts ? this.#stated(source, starts.get(source) ?? NO_OFFSET, to) : this.#following(source, to),
      );
      // A source whose offset does not move has no changes in the batch.
      const moving = spans.filter((span) => span.from !== span.to);
      return moving.length > 0 ? moving : spans;
    } catch (error) {
      for (const source of Object.keys(offsets ?? {})) this.#unknown.add(source);
      throw error;
    }
  }

  /** Forgets the bounds before a batch that is now stored. */
  noteStored(spans: readonly Span[]): void {
    // One commit may hold a batch for every message, so each source's bounds are moved only once.
    const ends = new Map<string, number>();
    for (const { source, to } of spans) ends.set(source, Math.max(to, ends.get(source) ?? to));
    for (const [source, to] of ends) {
      const bounds = this.#bounds.get(source)!;
      bounds.splice(0, Math.max(0, bounds.indexOf(to)));
    }
  }

  #stated(source: string, from: number, to: number): Span {
    if (from > to) throw new InputError(`The batch of ${quoted(source)} goes backwards, from ${from} to ${to}.`);
    this.#unknown.delete(source);
    this.#bounds.set(source, [...new Set([from, to])]);
    return { source, from, to };
  }

  /** A batch that is tried again starts where it did before: at the last bound below its end. */
  #following(source: string, to: number): Span {
    if (this.#unknown.has(source))
      throw new InputError(`An earlier batch of ${quoted(source)} had invalid options. ${HOW_TO_RESUME}`);
    let bounds = this.#bounds.get(source);
    if (!bounds) {
      const first = this.#firstOffset(source);
      // A first batch that ends at or before that offset shows that the caller did not resume from it.
      bounds = first !== undefined && first < to ? [first] : [];
      this.#bounds.set(source, bounds);
    }
    const before = bounds.findLastIndex((bound) => bound < to);
    if (bounds[before + 1] !== to) bounds.splice(before + 1, 0, to);
    return { source, from: bounds[before], to };
  }
}

const HOW_TO_RESUME = "Read table.offsets(), and go on from there with a new writer or with the option from.";

function readOffsets(offsets: unknown, option: "offsets" | "from"): Map<string, number> {
  // A Map has no keys of its own, and would pass for no offsets at all.
  if (!isOptions(offsets) || Symbol.iterator in offsets)
    throw new InputError(`${option} must be an object with an offset for each source's name.`);
  const least = option === "from" ? NO_OFFSET : 0;
  const entries = Object.entries(offsets).map(([source, offset = NO_OFFSET]: [string, unknown]): [string, number] => {
    const value = typeof offset === "bigint" ? Number(offset) : (offset as number);
    if (source === "") throw new InputError(`A source in ${option} has an empty name.`);
    if (Number.isSafeInteger(value) && value >= least) return [source, value];
    const range = `from ${least} to ${Number.MAX_SAFE_INTEGER}`;
    throw new InputError(`The offset of ${quoted(source)} in ${option} must be a bigint or a whole number ${range}.`);
  });
  return new Map(entries);
}

/** The offsets of a transaction's sources: those that are stored, and then those of the batches that it has taken. */
export class TransactionOffsets {
  readonly #transaction: Transaction;
  readonly #stored = new Map<string, number>();
  #taken = new Map<string, number>();

  constructor(transaction: Transaction) {
    this.#transaction = transaction;
  }

  /** Call this for a batch before any other method. */
  async load(spans: readonly Span[]): Promise<void> {
    for (const { source } of spans) {
      if (!this.#stored.has(source))
        this.#stored.set(source, (await this.#transaction.appVersion(source)) ?? NO_OFFSET);
    }
  }

  /** Whether the whole batch has been applied before. */
  has(spans: readonly Span[]): boolean {
    return spans.length > 0 && spans.every(({ source, to }) => this.#offsetOf(source) >= to);
  }

  /** Throws unless the batch starts at the current offset of each of its sources. */
  check(spans: readonly Span[]): void {
    for (const { source, from, to } of spans) {
      const offset = this.#offsetOf(source);
      if (offset < to && offset === (from ?? offset)) continue;
      const stands = `${quoted(source)} is stored ${offset === NO_OFFSET ? "with no offset" : `up to ${offset}`}`;
      const start = from === NO_OFFSET ? "the start of the source" : from;
      const fault =
        offset >= to
          ? `${stands}, but other sources of the batch are not. A batch should name only the sources that it moves on`
          : offset > from!
            ? `${stands}, but the batch goes from ${start} to ${to}, so some of its changes have been applied already`
            : `${stands}, but the batch follows ${from}, so an earlier batch has failed or is missing`;
      throw new ConflictError(`The batch was not applied: ${fault}. ${HOW_TO_RESUME}`);
    }
  }

  take(spans: readonly Span[]): void {
    for (const { source, to } of spans) this.#taken.set(source, to);
  }

  /** Gives a function that undoes every later `take`. */
  savepoint(): () => void {
    const taken = new Map(this.#taken);
    return () => (this.#taken = taken);
  }

  record(): void {
    for (const [source, offset] of this.#taken) this.#transaction.setAppVersion(source, offset);
  }

  #offsetOf(source: string): number {
    return this.#taken.get(source) ?? this.#stored.get(source)!;
  }
}
