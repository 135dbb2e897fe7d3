import type { RowMask } from "../../model/table/row-mask.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { sumBy } from "../../util/collections.js";
import { CarriedColumn } from "./carried-column.js";
import { HashFilter } from "./hash-filter.js";
import { KeyList } from "./key-list.js";
import { noHits, typesOf, type Hits, type KeyColumns, type SoughtKeys } from "./key-search.js";

const SLOTS_PER_ROW = 1.5;
/** Rows with one key share a run of slots, so a file in which keys repeat very often would take quadratic time. */
const MAX_PROBES_PER_ROW = 32;

const PREFETCHED = 64;
const PREFETCH_RESULT = new Int32Array(1);

/**
 * A hash table from key to position, over all the stored rows of one data file. Data files never change, so it is never
 * out of date. It knows nothing of deletes.
 */
export class FileIndex {
  readonly keys: KeyList;
  readonly #carried: readonly CarriedColumn[];
  /**
   * The hash table. An empty slot is zero. Otherwise its low bits hold a position plus one, and the rest hold bits of
   * the key's hash, so that a search for an absent key seldom has to read a key.
   */
  readonly #slots: Int32Array;
  readonly #filter: HashFilter;
  readonly #slotsPerHash: number;
  readonly #positionBits: number;
  #probesLeft: number;
  #hasNullKeys = false;

  constructor({ key, carried }: KeyColumns, rows: number) {
    this.keys = new KeyList(typesOf(key), rows);
    this.#carried = carried.map(({ type }) => new CarriedColumn(type, rows));
    this.#slots = new Int32Array(Math.floor(SLOTS_PER_ROW * rows) + 1);
    this.#filter = new HashFilter(rows);
    this.#slotsPerHash = this.#slots.length / 2 ** 32;
    this.#positionBits = 2 ** (32 - Math.clz32(rows)) - 1;
    this.#probesLeft = MAX_PROBES_PER_ROW * rows;
  }

  /** The fewest bytes that the index of this many rows takes. */
  static leastBytes({ key }: KeyColumns, rows: number): number {
    return rows * (4 * SLOTS_PER_ROW + KeyList.leastBytes(typesOf(key))) + HashFilter.bytesFor(rows);
  }

  get bytes(): number {
    return this.keys.bytes + this.#slots.byteLength + this.#filter.bytes + sumBy(this.#carried, ({ bytes }) => bytes);
  }

  /** Adds rows of the key's columns, the carried ones and the position. False if keys repeat too often to be indexed. */
  add({ length, columns }: Batch): boolean {
    const positions = columns.at(-1) as readonly number[];
    const [entries, hashes] = [new Int32Array(length), new Int32Array(length)];
    let count = 0;
    for (let row = 0; row < length; row++) {
      const position = positions[row]!;
      if (!this.keys.set(position, columns, row)) continue;
      hashes[count] = this.keys.hash(position);
      entries[count] = this.#tagOf(hashes[count]!) | (position + 1);
      count++;
    }
    this.#hasNullKeys ||= count < length;
    this.#filter.add(hashes.subarray(0, count));
    const slots = this.#slots;
    for (let i = 0; i < count; i++) {
      if (i % PREFETCHED === 0) this.#prefetch(hashes, i);
      let slot = this.#firstSlot(hashes[i]!);
      for (; slots[slot] !== 0; this.#probesLeft--) if (++slot === slots.length) slot = 0;
      slots[slot] = entries[i]!;
    }
    for (const [index, column] of this.#carried.entries()) {
      const values = columns.at(index - this.#carried.length - 1)!;
      for (let row = 0; row < length; row++) column.set(positions[row]!, values[row] as Datum);
    }
    return this.#probesLeft >= 0;
  }

  /** Whether `keys` has a key for every position. */
  get hasEveryKey(): boolean {
    return !this.#hasNullKeys;
  }

  search({ list, hashes }: SoughtKeys, columns: KeyColumns): Hits {
    const hits = noHits(columns);
    const [keys, theirHashes] = [new Int32Array(PREFETCHED), new Int32Array(PREFETCHED)];
    for (let next = 0; next < hashes.length;) {
      let count = 0;
      for (; next < hashes.length && count < PREFETCHED; next++) {
        keys[count] = next;
        theirHashes[count] = hashes[next]!;
        count += this.#filter.bitOf(hashes[next]!);
      }
      this.#prefetch(theirHashes, 0);
      for (let i = 0; i < count; i++) {
        this.#collect(list, keys[i]!, theirHashes[i]!, hits.positions);
        while (hits.keys.length < hits.positions.length) hits.keys.push(keys[i]!);
      }
    }
    const carried = this.#carried.map((column) => hits.positions.map((position) => column.get(position)));
    return { ...hits, carried };
  }

  /** The positions outside `deleted` that have the key of this row of the list. */
  livePositions(list: KeyList, row: number, deleted: RowMask): number[] {
    const positions: number[] = [];
    this.#collect(list, row, list.hash(row), positions);
    return positions.filter((position) => !deleted.has(position));
  }

  #collect(list: KeyList, row: number, hash: number, positions: number[]): void {
    const slots = this.#slots;
    const bits = this.#positionBits;
    const tag = this.#tagOf(hash);
    for (let slot = this.#firstSlot(hash), entry; (entry = slots[slot]!) !== 0;) {
      if ((entry & ~bits) === tag && this.keys.equals((entry & bits) - 1, list, row))
        positions.push((entry & bits) - 1);
      if (++slot === slots.length) slot = 0;
    }
  }

  /** The high bits of a hash choose the slot, so the low ones make the tag. */
  #tagOf(hash: number): number {
    return Math.imul(hash, this.#positionBits + 1);
  }

  #firstSlot(hash: number): number {
    return ((hash >>> 0) * this.#slotsPerHash) | 0;
  }

  /**
   * Prefetches the first slot of each of the next keys. Nearly every such read misses the processor's caches, but a
   * loop with no branch on their values waits for many at once. The result is stored only so that the reads are not
   * optimized away.
   */
  #prefetch(hashes: Int32Array, from: number): void {
    let any = 0;
    for (let i = from, end = Math.min(from + PREFETCHED, hashes.length); i < end; i++)
      any |= this.#slots[this.#firstSlot(hashes[i]!)]!;
    PREFETCH_RESULT[0] = any;
  }
}
