import { viewOf } from "../../util/bytes.js";

// Reads the portable format of a 32-bit Roaring bitmap (github.com/RoaringBitmap/RoaringFormatSpec). roaring-wasm,
// which Varve writes bitmaps with, trusts each container's recorded count, and would read a corrupt bitmap as other
// positions.

const [COOKIE_WITHOUT_RUNS, COOKIE_WITH_RUNS] = [12346, 12347];
/** A container holds the positions that share their upper 16 bits. */
const CONTAINER_RANGE = 2 ** 16;
/** With more positions than this, a container that has no runs is a bitset. */
const MAX_ARRAY_POSITIONS = 4096;
/** A bitmap with runs and fewer containers than this does not record their offsets. */
const OFFSETS_FROM = 4;

/**
 * Decodes the positions, of which there must be `expected`. `corrupt` makes the error that is thrown for invalid bytes.
 */
export function decodeRoaring(bytes: Uint8Array, expected: number, corrupt: (reason: string) => Error): Uint32Array {
  const view = viewOf(bytes);
  let offset = 0;
  /** Moves past some bytes, and gives where they start. */
  const take = (length: number): number => {
    if (offset + length > bytes.length) throw corrupt("it is cut off");
    return (offset += length) - length;
  };
  const short = (at: number): number => view.getUint16(at, true);

  const cookie = view.getUint32(take(4), true);
  const hasRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
  if (!hasRuns && cookie !== COOKIE_WITHOUT_RUNS) throw corrupt("it is not a Roaring bitmap");
  const containers = hasRuns ? (cookie >>> 16) + 1 : view.getUint32(take(4), true);
  const runFlags = take(hasRuns ? Math.ceil(containers / 8) : 0);
  const headers = take(4 * containers);
  if (!hasRuns || containers >= OFFSETS_FROM) take(4 * containers);

  const countOf = (container: number): number => short(headers + 4 * container + 2) + 1;
  let total = 0;
  for (let container = 0; container < containers; container++) total += countOf(container);
  if (total !== expected) throw corrupt(`it holds ${total} rows where the metadata says ${expected}`);

  const positions = new Uint32Array(total);
  let [found, end, base, previous] = [0, 0, 0, -1];
  const wrongCount = (): Error => corrupt("a container does not hold the count of rows that it records");
  const add = (low: number): void => {
    if (found === end) throw wrongCount();
    if (low >= CONTAINER_RANGE || base + low <= previous) throw corrupt("its positions are out of order");
    positions[found++] = previous = base + low;
  };
  for (let container = 0; container < containers; container++) {
    base = short(headers + 4 * container) * CONTAINER_RANGE;
    end += countOf(container);
    if (hasRuns && bytes[runFlags + (container >> 3)]! & (1 << (container & 7))) {
      for (let runs = short(take(2)); runs > 0; runs--) {
        const first = short(take(2));
        for (let low = first, last = first + short(take(2)); low <= last; low++) add(low);
      }
    } else if (countOf(container) <= MAX_ARRAY_POSITIONS) {
      while (found < end) add(short(take(2)));
    } else {
      const bits = take(CONTAINER_RANGE / 8);
      for (let low = 0; low < CONTAINER_RANGE; low++) if (bytes[bits + (low >> 3)]! & (1 << (low & 7))) add(low);
    }
    if (found !== end) throw wrongCount();
  }
  return positions;
}
