import duckdb from "@duckdb/node-bindings";
import { viewOf } from "../../../util/bytes.js";
import { isBytes, type Type } from "../../../model/types/types.js";
import { outOfLine } from "./read-text.js";
import { validityOf } from "./read-vectors.js";
import { INLINE_BYTES, isValid, itemTypeOf, widthOf, type Validity } from "./vector-layout.js";
import { setValidity } from "./write-vectors.js";

/** The most bytes of several strings that are copied in one call. */
const MAX_BLOCK_BYTES = 2 ** 20;
const [LOW, HIGH] = [2, 3];

/** Copies a vector of exactly this type into a fresh one, without decoding it. The copy shares no memory with it. */
export function copyVector(from: duckdb.Vector, to: duckdb.Vector, type: Type, length: number): void {
  if (length === 0) return;
  const validity = validityOf(from, length);
  if (type.kind === "struct") {
    type.fields.forEach((field, index) => {
      const [source, target] = [from, to].map((vector) => duckdb.struct_vector_get_child(vector, index));
      copyVector(source!, target!, field.type, length);
    });
  } else {
    const items = duckdb.vector_get_data(from, length * widthOf(type));
    const isText = type.kind === "string" || isBytes(type);
    const copied = isText ? copyStrings(items, validity, to) : items;
    duckdb.copy_data_to_vector(to, 0, copied.buffer as ArrayBuffer, copied.byteOffset, copied.length);
  }
  if (type.kind === "list" || type.kind === "map") {
    const size = duckdb.list_vector_get_size(from);
    duckdb.list_vector_reserve(to, size);
    duckdb.list_vector_set_size(to, size);
    copyVector(duckdb.list_vector_get_child(from), duckdb.list_vector_get_child(to), itemTypeOf(type), size);
  }
  if (validity) setValidity(to, validity);
}

/**
 * Copies the long strings into the memory of `to`, and returns headers that point there. A header is four words: the
 * size, the first four bytes, and a pointer. Many strings go as one, since a call for each would take most of the time.
 */
function copyStrings(items: Uint8Array, validity: Validity, to: duckdb.Vector): Uint8Array {
  const words = new Uint32Array(new Uint8Array(items).buffer);
  let block: number[] = [];
  let bytes = 0;
  const copyBlock = (): void => {
    const pointer = store(to, joinStrings(items, words, block));
    let [low, high] = [Number(pointer & 0xffffffffn), Number(pointer >> 32n)];
    for (const item of block) {
      words[item * 4 + LOW] = low;
      words[item * 4 + HIGH] = high;
      low += words[item * 4]!;
      if (low >= 2 ** 32) [low, high] = [low - 2 ** 32, high + 1];
    }
    [block, bytes] = [[], 0];
  };
  for (let item = 0, at = 0; at < words.length; item++, at += 4) {
    if (!isValid(validity, item)) words.fill(0, at, at + 4);
    if (words[at]! <= INLINE_BYTES) continue;
    if (block.length > 0 && bytes + words[at]! > MAX_BLOCK_BYTES) copyBlock();
    block.push(item);
    bytes += words[at]!;
  }
  if (block.length > 0) copyBlock();
  return new Uint8Array(words.buffer);
}

/** The bytes of these long strings, one after another. Those that are adjacent in memory are read in one call. */
function joinStrings(items: Uint8Array, words: Uint32Array, block: readonly number[]): Uint8Array {
  const runs: Uint8Array[] = [];
  for (let next = 0; next < block.length;) {
    const first = block[next]!;
    let bytes = 0;
    for (; next < block.length; next++) {
      const at = block[next]! * 4;
      if (words[at + HIGH] !== words[first * 4 + HIGH] || words[at + LOW] !== words[first * 4 + LOW]! + bytes) break;
      bytes += words[at]!;
    }
    runs.push(outOfLine(items, first, bytes));
  }
  return runs.length === 1 ? runs[0]! : Buffer.concat(runs);
}

/**
 * Copies the bytes into the vector's own memory, and returns their address. This overwrites the vector's first header.
 */
function store(vector: duckdb.Vector, bytes: Uint8Array): bigint {
  // DuckDB refuses bad text without an error, which the cleared header then shows.
  duckdb.copy_data_to_vector(vector, 0, new ArrayBuffer(16), 0, 16);
  duckdb.vector_assign_string_element_len(vector, 0, bytes);
  const header = viewOf(duckdb.vector_get_data(vector, 16));
  if (header.getUint32(0, true) !== bytes.length) throw new Error("A text value is not valid UTF-8.");
  return header.getBigUint64(8, true);
}
