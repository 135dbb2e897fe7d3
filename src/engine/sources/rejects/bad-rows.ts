// Invariant: each row of a source is either written or handed to the caller, once.
//
// Race: after a conflict the work runs again, perhaps under other constraints. A row that has been set aside stays so,
// and only the rows that are newly bad are handed over.
import { RowMask } from "../../../model/table/row-mask.js";
import { untilAborted } from "../../../util/abort.js";
import { InputError, type ErrorPlace } from "../../../util/errors.js";
import { nextTurn } from "../../../util/promises.js";
import { BATCH_ROWS } from "../../../model/values/batches.js";
import type { Session } from "../../duckdb/engine.js";
import { inMasks } from "../../read/masks.js";
import { refusalIn } from "../../sql/failures.js";

/** Why a row is bad. An error is made from it only when it is handed over, since errors take much more memory. */
export interface Fault extends ErrorPlace {
  readonly message: string;
  /** Gives the row as it came, if the source does not have it any more. */
  readonly original?: () => unknown;
  readonly toError?: () => InputError;
}

/** Gives the rows with these numbers as they came, in order, each after its number. */
export type Originals = (part: number, numbers: RowMask) => AsyncGenerator<readonly [number, unknown]>;

/**
 * The rows of one source that are set aside. A row is known by its part, which is the index of its file or else 0, and
 * by its number in that part, which is its line if its place has one.
 */
export class BadRows {
  readonly #originals: Originals;
  readonly #parts: { readonly all: RowMask; readonly unreported: Map<number, Fault> }[] = [];
  #count = 0;
  #first: Fault | undefined;

  constructor(originals: Originals) {
    this.#originals = originals;
  }

  get count(): number {
    return this.#count;
  }

  /** The fault that was found first. */
  get first(): Fault | undefined {
    return this.#first;
  }

  has(part: number, number: number): boolean {
    return this.#parts[part]?.all.has(number) ?? false;
  }

  /** Keeps only a row's first fault. The null that takes a bad value's place can cause others. */
  add(part: number, fault: Fault): void {
    const number = fault.line ?? fault.row!;
    if (this.has(part, number)) return;
    while (this.#parts.length <= part) this.#parts.push({ all: new RowMask(), unreported: new Map() });
    this.#parts[part]!.all.add(number);
    this.#parts[part]!.unreported.set(number, fault);
    this.#first ??= fault;
    this.#count++;
  }

  /** Runs statements that set aside the rows they would fail on. Their results hold nulls for those rows' values. */
  collect<T>(session: Session, work: () => Promise<T>): Promise<T> {
    const listener = (text: string): boolean => {
      const { message = "", place: { part = 0, ...place } = {} } = refusalIn(text) ?? {};
      if ((place.line ?? place.row) === undefined) return false;
      this.add(part, { message, ...place });
      return true;
    };
    return session.refusals.during(session, listener, work);
  }

  /** SQL for whether a row has not been set aside so far. */
  async isGood(session: Session, part: string, number: string): Promise<string> {
    const masks = this.#parts.map(({ all }) => all);
    return `NOT coalesce(${await inMasks(session, masks, part, number)}, false)`;
  }

  /** Hands over the rows that have not been handed over yet, in the order of the source. */
  async report(onBadRow: (row: unknown, error: InputError) => unknown, signal?: AbortSignal): Promise<void> {
    for (const [part, { unreported }] of this.#parts.entries()) {
      const numbers = Uint32Array.from(unreported.keys()).sort();
      const originals = this.#originals(part, RowMask.of(numbers.filter((at) => !unreported.get(at)!.original)));
      try {
        for (const [index, number] of numbers.entries()) {
          if (index % BATCH_ROWS === BATCH_ROWS - 1) await nextTurn();
          signal?.throwIfAborted();
          const fault = unreported.get(number)!;
          const row = fault.original ? fault.original() : await nextOriginal(originals, number, fault);
          await untilAborted(onBadRow(row, fault.toError?.() ?? new InputError(fault.message, fault)), signal);
          unreported.delete(number);
        }
      } finally {
        await originals.return(undefined);
      }
    }
  }
}

async function nextOriginal(originals: ReturnType<Originals>, number: number, { file }: Fault): Promise<unknown> {
  const next = await originals.next();
  if (!next.done && next.value[0] === number) return next.value[1];
  throw new InputError(`${file ?? "The source"} changed while it was being read.`, { file });
}
