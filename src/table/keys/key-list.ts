import type { Type } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { HALVES, split, WordColumn, wordsOf } from "./word-column.js";

/** Random, so that nobody can choose keys that all have one hash. */
const SEED = crypto.getRandomValues(new Int32Array(1))[0]!;

/**
 * The keys of some rows, as 32-bit words that are equal exactly when the keys are. Ten million JavaScript values would
 * take several times the memory, and the garbage collector would have to visit them all.
 */
export class KeyList {
  readonly #types: readonly Type[];
  readonly #widths: readonly number[];
  /** The words of the columns that have a fixed width. */
  readonly #fixed: readonly WordColumn[];
  /**
   * For keys with columns of varying width: where each row's words start in `#varying`. A row's first word is the
   * number of its other words.
   */
  readonly #starts: Uint32Array | undefined;
  #varying = new Int32Array();
  #text = Buffer.alloc(0);
  #used = 0;

  constructor(types: readonly Type[], rows: number) {
    this.#types = types;
    this.#widths = types.map(wordsOf);
    this.#fixed = this.#widths.flatMap((width) => Array.from({ length: width }, () => new WordColumn(rows)));
    this.#starts = this.#widths.includes(0) ? new Uint32Array(rows) : undefined;
  }

  /** About the fewest bytes that a key of these types takes. */
  static leastBytes(types: readonly Type[]): number {
    return types.reduce((total, type) => total + (wordsOf(type) > 0 ? 4 : 16), 0);
  }

  get bytes(): number {
    const varying = this.#varying.byteLength + (this.#starts?.byteLength ?? 0);
    return this.#fixed.reduce((total, { bytes }) => total + bytes, varying);
  }

  /** Stores item `index` of the columns as the key of `row`. False if part of it is null, since no key equals that. */
  set(row: number, columns: readonly (readonly Datum[])[], index: number): boolean {
    const widths = this.#widths;
    for (let column = 0; column < widths.length; column++) if (columns[column]![index] === null) return false;
    const start = this.#starts ? (this.#starts[row] = this.#used++) : 0;
    for (let column = 0, word = 0; column < widths.length; column++) {
      const value = columns[column]![index];
      if (widths[column] === 0) this.#append(value as string | bigint | Uint8Array, this.#types[column]!);
      else if (widths[column] === 1) this.#fixed[word++]!.set(row, Number(value));
      else {
        split(value as bigint);
        this.#fixed[word++]!.set(row, HALVES[0]!);
        this.#fixed[word++]!.set(row, HALVES[1]!);
      }
    }
    if (this.#starts) this.#varying[start] = this.#used - start - 1;
    return true;
  }

  /** Gives back the room that was kept for more keys. */
  trim(): void {
    this.#use(this.#varying.slice(0, this.#used));
  }

  /** A signed 32-bit integer. */
  hash(row: number): number {
    let hash = SEED;
    for (let word = 0; word < this.#fixed.length; word++) hash = mix(hash, this.#fixed[word]!.get(row));
    if (this.#starts) {
      const start = this.#starts[row]!;
      for (let i = this.#varying[start]!; i > 0; i--) hash = mix(hash, this.#varying[start + i]!);
    }
    return Math.imul(hash, 0x9e3779b1);
  }

  /** The other list must have the same types. */
  equals(row: number, other: KeyList, otherRow: number): boolean {
    for (let word = 0; word < this.#fixed.length; word++)
      if (this.#fixed[word]!.get(row) !== other.#fixed[word]!.get(otherRow)) return false;
    if (!this.#starts) return true;
    const start = this.#starts[row]!;
    const otherStart = other.#starts![otherRow]!;
    for (let i = 0; i <= this.#varying[start]!; i++)
      if (this.#varying[start + i] !== other.#varying[otherStart + i]) return false;
    return true;
  }

  /** Appends the number of the value's bytes, and then the bytes. */
  #append(value: string | bigint | Uint8Array, type: Type): void {
    const content = typeof value === "bigint" ? String(value) : value;
    // A UTF-16 unit takes at most three bytes.
    const most = this.#used + 1 + content.length;
    if (most > this.#varying.length) {
      const grown = new Int32Array(Math.ceil(1.5 * most) + 256);
      grown.set(this.#varying);
      this.#use(grown);
    }
    const offset = 4 * (this.#used + 1);
    let length = content.length;
    if (typeof content !== "string") this.#text.set(content, offset);
    else if (type.kind === "uuid") length = this.#text.write(content.replaceAll("-", ""), offset, "hex");
    else length = this.#text.write(content, offset, 3 * content.length);
    this.#varying[this.#used] = length;
    this.#used += 1 + Math.ceil(length / 4);
  }

  #use(words: Int32Array<ArrayBuffer>): void {
    this.#varying = words;
    this.#text = Buffer.from(words.buffer);
  }
}

function mix(hash: number, word: number): number {
  hash = Math.imul(hash ^ word, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  return hash ^ (hash >>> 13);
}
