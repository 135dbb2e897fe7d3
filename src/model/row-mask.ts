import { UnsupportedError } from "./errors.js";
import type { DataFile } from "./data-file.js";

const MAX_POSITION = 2 ** 31 - 16;

/** Some positions in one data file, at one bit a row. */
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

  add(position: number): void {
    if (position > MAX_POSITION) throw new UnsupportedError("Data files of more than 2^31 rows are not supported.");
    if (this.has(position)) return;
    const byte = position >>> 3;
    if (byte + 1 >= this.#bits.length) {
      const grown = new Uint8Array(Math.min(Math.ceil(byte * 1.25) + 2, (MAX_POSITION >>> 3) + 1));
      grown.set(this.#bits);
      this.#bits = grown;
    }
    this.#bits[byte]! |= 0x80 >>> (position & 7);
    this.#count++;
  }

  union(other: RowMask): RowMask {
    return this.#combine(other, (mine, theirs) => mine | theirs);
  }

  /** The positions that are in one of the two and not in the other. */
  difference(other: RowMask): RowMask {
    return this.#combine(other, (mine, theirs) => mine ^ theirs);
  }

  #combine(other: RowMask, combine: (mine: number, theirs: number) => number): RowMask {
    const mask = new RowMask();
    mask.#bits = new Uint8Array(Math.max(this.#bits.length, other.#bits.length));
    for (let index = 0; index < mask.#bits.length; index++) {
      const byte = combine(this.#bits[index] ?? 0, other.#bits[index] ?? 0);
      mask.#bits[index] = byte;
      for (let rest = byte; rest !== 0; rest &= rest - 1) mask.#count++;
    }
    return mask;
  }

  /** Ascending. */
  positions(): Uint32Array {
    const positions = new Uint32Array(this.#count);
    let found = 0;
    this.#bits.forEach((byte, index) => {
      for (let bit = 0; byte !== 0 && bit < 8; bit++) if (byte & (0x80 >>> bit)) positions[found++] = index * 8 + bit;
    });
    return positions;
  }
}

/** Some rows of one file: those in the mask, or with `except` all the others. */
export interface RowSelection {
  readonly file: DataFile;
  readonly mask: RowMask;
  readonly except: boolean;
}
