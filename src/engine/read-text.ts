import duckdb from "@duckdb/node-bindings";
import { viewOf } from "../model/bytes.js";
import { INLINE_BYTES, isValid, type Validity } from "./vector-layout.js";

/** Far less than a page of memory, so that a gap between two strings is readable whenever they are. */
const MAX_GAP_BYTES = 16;
const MAX_RUN_BYTES = 2 ** 24;
/** How many strings are remembered. A column of a few values then has one string for each. */
const SLOTS = 64;

/**
 * Reads the valid items of a vector of text. An item is 16 bytes: a length,
 * and then either the text or its first four bytes and a pointer.
 */
export function textReader(items: Uint8Array, count: number, validity: Validity): (index: number) => string {
  const view = viewOf(items);
  const inline = Buffer.from(items.buffer, items.byteOffset, items.length);
  const word = (index: number, at: number): number => view.getInt32(index * 16 + at, true);
  const sizeOf = (index: number): number => view.getUint32(index * 16, true);
  const remembered = new Int32Array(SLOTS).fill(-1);
  const texts = new Array<string>(SLOTS);
  /** Strings that lie one after another, as those of a Parquet page do, take one call into DuckDB. */
  let run: { bytes: Buffer; high: number; low: number } = { bytes: inline.subarray(0, 0), high: 0, low: 0 };
  const offsetOf = (index: number): number => (word(index, 12) === run.high ? (word(index, 8) >>> 0) - run.low : -1);

  function startRun(first: number): void {
    run = { ...run, high: word(first, 12), low: word(first, 8) >>> 0 };
    let end = sizeOf(first);
    for (let next = first + 1; next < count && end < MAX_RUN_BYTES; next++) {
      if (!isValid(validity, next) || sizeOf(next) <= INLINE_BYTES) continue;
      const offset = offsetOf(next);
      if (offset < end || offset > end + MAX_GAP_BYTES) break;
      end = offset + sizeOf(next);
    }
    run.bytes = outOfLine(items, first, end);
  }

  function decode(index: number, size: number): string {
    if (size <= INLINE_BYTES) return inline.toString(undefined, index * 16 + 4, index * 16 + 4 + size);
    if (offsetOf(index) < 0 || offsetOf(index) + size > run.bytes.length) startRun(index);
    return run.bytes.toString(undefined, offsetOf(index), offsetOf(index) + size);
  }

  return (index) => {
    const [size, a, b, c] = [sizeOf(index), word(index, 4), word(index, 8), word(index, 12)];
    const slot = Math.imul(a ^ b ^ c ^ size, 0x9e3779b1) >>> 26;
    const other = remembered[slot]!;
    if (other < 0 || sizeOf(other) !== size || word(other, 4) !== a || word(other, 8) !== b || word(other, 12) !== c) {
      remembered[slot] = index;
      texts[slot] = decode(index, size);
    }
    return texts[slot]!;
  };
}

/** The bytes that an item points to. */
export function outOfLine(items: Uint8Array, index: number, size: number): Buffer {
  return duckdb.get_data_from_pointer(items.buffer as ArrayBuffer, items.byteOffset + index * 16 + 8, size) as Buffer;
}
