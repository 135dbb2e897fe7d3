// Invariant: each row of a source is either written or handed to the caller, once.
//
// Race: after a conflict the work runs again, perhaps under other constraints. A row that has been set aside stays so,
// and only the rows that are newly bad are handed over.
import { RowMask } from "../../../model/table/row-mask.js";
import { untilAborted } from "../../../util/abort.js";
import { InputError } from "../../../util/errors.js";
import { nextTurn } from "../../../util/promises.js";
import type { ScratchSpace } from "../../../storage/scratch.js";
import type { Session } from "../../duckdb/engine.js";
import { inMasks } from "../../read/masks.js";
import { refusalIn } from "../../sql/failures.js";
import { RaggedLineError } from "./bad-rows-format.js";
import { FaultLog, numberOf, type Fault } from "./fault-log.js";

/** Yields the source's original rows with these numbers, in order, as pairs of a number and a row. */
export type Originals = (part: number, numbers: RowMask) => AsyncGenerator<readonly [number, unknown]>;

interface Part {
  readonly all: RowMask;
  readonly reported: RowMask;
  /** The rows that need not be read again, because their `Fault` holds the original row. */
  readonly inFault: RowMask;
}

/**
 * The bad rows of one source. A row is identified by a part and a number. The part is the index of the row's file, or 0
 * if the source has no files. The number is the row's line if that is known, and otherwise its position.
 */
export class BadRows {
  readonly originals: Originals;
  readonly #faults: FaultLog;
  readonly #parts: Part[] = [];
  #count = 0;
  #first: Fault | undefined;

  constructor(originals: Originals, scratch: ScratchSpace) {
    this.originals = originals;
    this.#faults = new FaultLog(scratch);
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
    const number = numberOf(fault);
    if (this.has(part, number)) return;
    while (this.#parts.length <= part)
      this.#parts.push({ all: new RowMask(), reported: new RowMask(), inFault: new RowMask() });
    this.#parts[part]!.all.add(number);
    if (fault.original) this.#parts[part]!.inFault.add(number);
    this.#faults.add(part, fault);
    this.#first ??= fault;
    this.#count++;
  }

  /** Sets aside a row that the caller has been handed already. */
  addReported(part: number, number: number): void {
    this.add(part, { message: "A row was set aside in an earlier run of the transaction.", row: number });
    this.#parts[part]!.reported.add(number);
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
  async report(
    onBadRow: (row: unknown, error: InputError, part: number) => unknown,
    signal?: AbortSignal,
  ): Promise<void> {
    for (const [part, { all, reported, inFault }] of this.#parts.entries()) {
      const originals = this.originals(part, all.difference(reported.union(inFault)));
      try {
        for await (const faults of this.#faults.read(part)) {
          for (const fault of faults) {
            const number = numberOf(fault);
            if (reported.has(number)) continue;
            signal?.throwIfAborted();
            const row = fault.original ? fault.original() : await nextOriginal(originals, number, fault);
            await untilAborted(onBadRow(row, errorOf(fault), part), signal);
            reported.add(number);
          }
          await nextTurn();
        }
      } finally {
        await originals.return(undefined);
      }
    }
  }

  dispose(): Promise<void> {
    return this.#faults.dispose();
  }
}

function errorOf(fault: Fault): InputError {
  const { message, ragged } = fault;
  return ragged ? new RaggedLineError(message, fault, ragged.header, ragged.cells) : new InputError(message, fault);
}

async function nextOriginal(originals: ReturnType<Originals>, number: number, { file }: Fault): Promise<unknown> {
  const next = await originals.next();
  if (!next.done && next.value[0] === number) return next.value[1];
  throw new InputError(`${file ?? "The source"} changed while it was being read.`, { file });
}
