// Writes the portable format of a 32-bit Roaring bitmap (github.com/RoaringBitmap/RoaringFormatSpec) from a mask's bits.
// A library would take the positions one by one, which is too slow for a writer that stores a million in every commit.

import type { RowMask } from "../../model/table/row-mask.js";
import { viewOf } from "../../util/bytes.js";
import { BITSET_BYTES, COOKIE_WITH_RUNS, COOKIE_WITHOUT_RUNS, MAX_ARRAY_POSITIONS, OFFSETS_FROM } from "./roaring.js";

/** The positions that share their upper 16 bits, which are the key. */
interface Container {
  readonly key: number;
  /** One bit for each position, laid out as in a `RowMask`: the first position is the highest bit. */
  readonly bits: DataView;
  readonly count: number;
  /** The number of runs, if runs are the shortest way to store it. */
  readonly runs: number | undefined;
  readonly size: number;
}

export function encodeRoaring({ bits }: RowMask): Uint8Array {
  const containers = Array.from({ length: Math.ceil(bits.length / BITSET_BYTES) }, (_, key) =>
    containerOf(bits, key),
  ).filter(({ count }) => count > 0);
  const { length } = containers;
  const hasRuns = containers.some(({ runs }) => runs !== undefined);
  const headers = 4 + (hasRuns ? Math.ceil(length / 8) : 4);
  const hasOffsets = !hasRuns || length >= OFFSETS_FROM;
  let at = headers + (hasOffsets ? 8 : 4) * length;

  const bytes = new Uint8Array(containers.reduce((total, { size }) => total + size, at));
  const view = viewOf(bytes);
  view.setUint32(0, hasRuns ? COOKIE_WITH_RUNS | ((length - 1) << 16) : COOKIE_WITHOUT_RUNS, true);
  if (!hasRuns) view.setUint32(4, length, true);
  for (const [index, { key, bits, count, runs, size }] of containers.entries()) {
    view.setUint16(headers + 4 * index, key, true);
    view.setUint16(headers + 4 * index + 2, count - 1, true);
    if (hasOffsets) view.setUint32(headers + 4 * (length + index), at, true);
    if (runs !== undefined) {
      bytes[4 + (index >> 3)]! |= 1 << (index & 7);
      view.setUint16(at, runs, true);
      writeRuns(bits, view, at + 2);
    } else (count <= MAX_ARRAY_POSITIONS ? writeArray : writeBitset)(bits, view, at);
    at += size;
  }
  return bytes;
}

function containerOf(all: Uint8Array, key: number): Container {
  let own = all.subarray(key * BITSET_BYTES, (key + 1) * BITSET_BYTES);
  if (own.length < BITSET_BYTES) {
    const last = own;
    (own = new Uint8Array(BITSET_BYTES)).set(last);
  }
  const bits = viewOf(own);
  let [count, runs] = [0, 0];
  for (let i = 0, previous = 0; i < BITSET_BYTES; i += 4) {
    const word = bits.getInt32(i);
    if (word !== 0) {
      count += bitCount(word);
      runs += bitCount(word & changesIn(word, previous));
    }
    previous = word;
  }
  const [plainSize, runsSize] = [count <= MAX_ARRAY_POSITIONS ? 2 * count : BITSET_BYTES, 2 + 4 * runs];
  return { key, bits, count, runs: runsSize < plainSize ? runs : undefined, size: Math.min(plainSize, runsSize) };
}

function writeArray(bits: DataView, view: DataView, at: number): void {
  for (let i = 0; i < BITSET_BYTES; i += 4) {
    for (let word = bits.getInt32(i), bit; word !== 0; word ^= 1 << (31 - bit), at += 2)
      view.setUint16(at, 8 * i + (bit = Math.clz32(word)), true);
  }
}

/** Roaring has the first position in the lowest bit, so the bits of each byte are reversed. */
function writeBitset(bits: DataView, view: DataView, at: number): void {
  for (let i = 0; i < BITSET_BYTES; i += 4) {
    let word = bits.getInt32(i);
    word = ((word >>> 1) & 0x55555555) | ((word & 0x55555555) << 1);
    word = ((word >>> 2) & 0x33333333) | ((word & 0x33333333) << 2);
    view.setInt32(at + i, ((word >>> 4) & 0x0f0f0f0f) | ((word & 0x0f0f0f0f) << 4));
  }
}

/** A run is its first position, and its length less one. One word past the end closes a run that reaches the end. */
function writeRuns(bits: DataView, view: DataView, at: number): void {
  for (let i = 0, previous = 0, start = -1; i <= BITSET_BYTES; i += 4) {
    const word = i < BITSET_BYTES ? bits.getInt32(i) : 0;
    for (let changes = changesIn(word, previous), bit; changes !== 0; changes ^= 1 << (31 - bit)) {
      const position = 8 * i + (bit = Math.clz32(changes));
      view.setUint16(at, start < 0 ? position : position - start - 1, true);
      start = start < 0 ? position : -1;
      at += 2;
    }
    previous = word;
  }
}

/** The bits that differ from the bit before them. */
function changesIn(word: number, previous: number): number {
  return word ^ ((word >>> 1) | (previous << 31));
}

function bitCount(word: number): number {
  word = (word - ((word >>> 1) & 0x55555555)) | 0;
  word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
