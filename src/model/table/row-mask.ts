import type { DataFile } from "./data-file.js";
import { UnsupportedError } from "../../util/errors.js";

const MAX_POSITION = 2 ** 31 - 24;

/** A set of row positions in one data file, stored as one bit for each row. */
export class RowMask {
  #bits = new Uint8Array(1);
  #count = 0;

  static of(positions: Iterable<number>): RowMask {
    const mask = new RowMask();
    for (const position of positions) mask.add(position);
    return mask;
  }

  get count(): number {
    return this.#count;
  }

  /** The first position is the highest bit of the first byte, and the last byte is always zero. */
  get bits(): Uint8Array {
    return this.#bits;
  }

  has(position: number): boolean {
    return ((this.#bits[position >>> 3] ?? 0) & (0x80 >>> (position & 7))) !== 0;
  }

  /** How many of the positions are from `start` up to but not including `end`. */
  countIn(start: number, end: number): number {
    let count = 0;
    const last = Math.min(end, this.#bits.length * 8);
    for (let position = start; position < last; position++) {
      if (this.#bits[position >>> 3] === 0) position |= 7;
      else if (this.has(position)) count++;
    }
    return count;
  }

  add(position: number): void {
    this.#reach(position);
    this.#set(position >>> 3, 0x80 >>> (position & 7));
  }

  addAscending(positions: Uint32Array): void {
    if (positions.length === 0) return;
    this.#reach(positions[positions.length - 1]!);
    const bits = this.#bits;
    let added = 0;
    for (let i = 0; i < positions.length; i++) {
      const index = positions[i]! >>> 3;
      const bit = 0x80 >>> (positions[i]! & 7);
      if ((bits[index]! & bit) === 0) added++;
      bits[index]! |= bit;
    }
    this.#count += added;
  }

  /** Adds the positions set in `bits`, which is laid out as this mask's own and starts at `first`, a multiple of 8. */
  addBits(first: number, bits: Uint8Array): void {
    let end = bits.length;
    while (end > 0 && bits[end - 1] === 0) end--;
    if (end > 0) this.#reach(first + (end - 1) * 8);
    for (let i = 0; i < end; i++) if (bits[i] !== 0) this.#set(first / 8 + i, bits[i]!);
  }

  union(other: RowMask): RowMask {
    const [longer, shorter] = this.#bits.length >= other.#bits.length ? [this, other] : [other, this];
    const mask = new RowMask();
    [mask.#bits, mask.#count] = [longer.#bits.slice(), longer.#count];
    mask.addBits(0, shorter.#bits);
    return mask;
  }

  /** The symmetric difference: the positions that are in exactly one of the two masks. */
  difference(other: RowMask): RowMask {
    const [longer, shorter] = [this.#bits, other.#bits].sort((a, b) => b.length - a.length) as [Uint8Array, Uint8Array];
    const bits = longer.slice();
    for (let i = 0; i < shorter.length; i++) bits[i]! ^= shorter[i]!;
    const mask = new RowMask();
    mask.addBits(0, bits);
    return mask;
  }

  /** The other positions of a file of this many rows. */
  complement(rows: number): RowMask {
    const mask = new RowMask();
    for (let position = 0; position < rows; position++) if (!this.has(position)) mask.add(position);
    return mask;
  }

  /** The positions, in ascending order. */
  positions(): Uint32Array {
    const [bits, positions] = [this.#bits, new Uint32Array(this.#count)];
    for (let index = 0, found = 0; found < positions.length; index += 4) {
      // A byte past the end is undefined, which counts as zero here.
      let word = (bits[index]! << 24) | (bits[index + 1]! << 16) | (bits[index + 2]! << 8) | bits[index + 3]!;
      for (let bit; word !== 0; word ^= 0x80000000 >>> bit) positions[found++] = index * 8 + (bit = Math.clz32(word));
    }
    return positions;
  }

  #reach(position: number): void {
    if (position > MAX_POSITION) throw new UnsupportedError("Data files of more than 2^31 rows are not supported.");
    const byte = position >>> 3;
    if (byte + 1 < this.#bits.length) return;
    const grown = new Uint8Array(Math.min(Math.ceil(byte * 1.25) + 2, (MAX_POSITION >>> 3) + 2));
    grown.set(this.#bits);
    this.#bits = grown;
  }

  #set(index: number, byte: number): void {
    for (let fresh = byte & ~this.#bits[index]!; fresh !== 0; fresh &= fresh - 1) this.#count++;
    this.#bits[index]! |= byte;
  }
}

/** Some rows of one file: those in the mask or, with `except`, all the others. */
export interface RowSelection {
  readonly file: DataFile;
  readonly mask: RowMask;
  readonly except: boolean;
}

/** How many rows are selected. NaN if that depends on a file whose row count is not known. */
export function selectedCount(selections: readonly RowSelection[]): number {
  const countOf = ({ file, mask, except }: RowSelection) => (except ? (file.rows ?? NaN) - mask.count : mask.count);
  return selections.reduce((total, selection) => total + countOf(selection), 0);
}
