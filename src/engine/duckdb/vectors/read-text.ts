import duckdb from "@duckdb/node-bindings";
import { constants } from "node:buffer";
import type { Datum } from "../../../model/types/values.js";
import { UnsupportedError } from "../../../util/errors.js";
import { INLINE_BYTES, isValid, type Validity } from "./vector-layout.js";

/** Far less than a page of memory, so that a gap between two strings is readable whenever they are. */
const MAX_GAP_BYTES = 16;
const MAX_RUN_BYTES = 2 ** 24;
/** The size of the cache of decoded strings. With it, a column of few distinct values decodes each value about once. */
const SLOTS = 64;

/** An item is four words: a length, and then either the text, or its first four bytes and a pointer. */
const [SIZE, PREFIX, LOW, HIGH] = [0, 1, 2, 3];

/** The items of a vector of text, from `start` up to but without `end`. */
export function readTexts(items: Uint8Array, validity: Validity, start: number, end: number): Datum[] {
  const data = new Array<Datum>(end - start).fill(null);
  const words = new Uint32Array(items.buffer, items.byteOffset, end * 4);
  const inline = Buffer.from(items.buffer, items.byteOffset, items.length);
  const seen = new Int32Array(SLOTS).fill(-1);
  let run: Run = { bytes: inline.subarray(0, 0), high: 0, low: 0 };
  for (let i = start; i < end; i++) {
    if (!isValid(validity, i)) continue;
    const at = i * 4;
    const size = words[at + SIZE]!;
    if (size > constants.MAX_STRING_LENGTH) {
      throw new UnsupportedError(
        `A text value has ${size} bytes, which is more than a JavaScript string can hold. Leave its column out, or export to Parquet.`,
      );
    }
    const slot = Math.imul(words[at + PREFIX]! ^ words[at + LOW]! ^ words[at + HIGH]! ^ size, 0x9e3779b1) >>> 26;
    const other = seen[slot]!;
    seen[slot] = i;
    if (other >= 0 && isSameItem(words, at, other * 4)) data[i - start] = data[other - start]!;
    else if (size <= INLINE_BYTES) data[i - start] = inline.toString(undefined, i * 16 + 4, i * 16 + 4 + size);
    else {
      let offset = offsetIn(run, words, at);
      if (offset < 0 || offset + size > run.bytes.length) [run, offset] = [runFrom(items, words, validity, i), 0];
      data[i - start] = run.bytes.toString(undefined, offset, offset + size);
    }
  }
  return data;
}

/** Strings that are adjacent in memory, as those of a Parquet page are. One call into DuckDB reads them all. */
interface Run {
  readonly bytes: Buffer;
  readonly high: number;
  readonly low: number;
}

function runFrom(items: Uint8Array, words: Uint32Array, validity: Validity, first: number): Run {
  const start = { high: words[first * 4 + HIGH]!, low: words[first * 4 + LOW]! };
  let end = words[first * 4 + SIZE]!;
  for (let next = first + 1; next * 4 < words.length && end < MAX_RUN_BYTES; next++) {
    if (!isValid(validity, next) || words[next * 4 + SIZE]! <= INLINE_BYTES) continue;
    const offset = offsetIn(start, words, next * 4);
    if (offset < end || offset > end + MAX_GAP_BYTES) break;
    end = offset + words[next * 4 + SIZE]!;
  }
  return { bytes: outOfLine(items, first, end), high: start.high, low: start.low };
}

function offsetIn({ high, low }: Omit<Run, "bytes">, words: Uint32Array, at: number): number {
  return words[at + HIGH] === high ? words[at + LOW]! - low : -1;
}

function isSameItem(words: Uint32Array, a: number, b: number): boolean {
  return (
    words[a] === words[b] &&
    words[a + 1] === words[b + 1] &&
    words[a + 2] === words[b + 2] &&
    words[a + 3] === words[b + 3]
  );
}

/** The bytes that an item points to. */
export function outOfLine(items: Uint8Array, index: number, size: number): Buffer {
  return duckdb.get_data_from_pointer(items.buffer as ArrayBuffer, items.byteOffset + index * 16 + 8, size) as Buffer;
}
