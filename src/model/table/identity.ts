// The arithmetic of identity columns.
//
// Invariant: every value that is generated is `start + k * step`, and lies beyond the column's high-water mark. The commit
// that holds the value moves the mark to it or past it, and a mark never moves back.
//
// Race: two writers number their rows from the same mark. The conflict rule "identity" makes the second run again.
//
// Specification: Delta, "Identity Columns".

import { InputError, quoted } from "../../util/errors.js";
import type { Identity } from "../types/types.js";

/** By the id of an identity column: the furthest value that it has had. */
export type HighWaterMarks = ReadonlyMap<number, bigint>;

const fitsLong = (value: bigint): boolean => BigInt.asIntN(64, value) === value;

/** Whether `value` lies further than `mark` in the direction of the step. It is always true if there is no mark. */
export function isBeyond({ step }: Identity, value: bigint, mark: bigint | undefined): boolean {
  return mark === undefined || (step > 0n ? value > mark : value < mark);
}

/** The first value of the sequence that lies beyond the mark. It may not fit a long. */
function valueAfter(identity: Identity, mark: bigint | undefined): bigint {
  const { start, step } = identity;
  return isBeyond(identity, start, mark) ? start : start + ((mark! - start) / step + 1n) * step;
}

/** The high-water mark after a user has inserted `value`. Spark requires a mark to be a member of the sequence. */
export function markPast(identity: Identity, mark: bigint | undefined, value: bigint): bigint | undefined {
  if (!isBeyond(identity, value, mark) || isBeyond(identity, identity.start, value)) return mark;
  const next = valueAfter(identity, value);
  const rounded = next - identity.step === value || !fitsLong(next) ? next - identity.step : next;
  return isBeyond(identity, rounded, mark) ? rounded : mark;
}

/** The first and the last of the next `count` values. */
export function nextValues(
  identity: Identity,
  mark: bigint | undefined,
  count: number,
  column: string,
): { first: bigint; last: bigint } {
  const first = valueAfter(identity, mark);
  const last = first + BigInt(count - 1) * identity.step;
  if (fitsLong(last)) return { first, last };
  throw new InputError(`The identity column ${quoted(column)} would overflow: ${last} does not fit a long.`, {
    column,
  });
}

export const MUST_BE_LEFT_OUT = "the column is generated always as identity, so a new row must leave it out.";
export const CANNOT_CHANGE = "the value of an identity column cannot be changed.";
