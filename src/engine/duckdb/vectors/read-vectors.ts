import duckdb from "@duckdb/node-bindings";
import { BATCH_BYTES } from "../../../model/values/batches.js";
import { uuidFromBytes, viewOf } from "../../../util/bytes.js";
import { isBytes, type Type } from "../../../model/types/types.js";
import type { Batch, Datum } from "../../../model/types/values.js";
import { outOfLine, readTexts } from "./read-text.js";
import { INLINE_BYTES, isValid, itemTypeOf, validityBytes, widthOf, type Validity } from "./vector-layout.js";

/**
 * Decodes a chunk whose columns have exactly these types. The Node API's own converter is many times slower, and drops
 * a U+FEFF from the start of a string.
 */
export function readChunk(chunk: duckdb.DataChunk, types: readonly Type[]): Batch {
  const length = duckdb.data_chunk_get_size(chunk);
  return { length, columns: openVectors(chunk, types, length).map((vector) => vector.read(0, length)) };
}

/** As `readChunk`, but split into batches of about `BATCH_BYTES` at most. The chunk is empty afterwards. */
export function* readBatches(chunk: duckdb.DataChunk, types: readonly Type[]): Generator<Batch> {
  const length = duckdb.data_chunk_get_size(chunk);
  const vectors = openVectors(chunk, types, length);
  function* batches(start: number, end: number): Generator<Batch> {
    const pieces = Math.ceil(weighAll(vectors, start, end) / BATCH_BYTES);
    if (pieces <= 1 || end - start === 1) {
      yield { length: end - start, columns: vectors.map((vector) => vector.read(start, end)) };
      return;
    }
    const step = Math.max(1, Math.floor((end - start) / pieces));
    for (let from = start; from < end; from += step) yield* batches(from, Math.min(from + step, end));
  }
  yield* batches(0, length);
  // Free the chunk's native memory now. The garbage collector does not know its size, and would free it late.
  duckdb.data_chunk_reset(chunk);
}

/** The approximate size of a chunk's values in bytes, found without decoding them. */
export function weighChunk(chunk: duckdb.DataChunk, types: readonly Type[]): number {
  const length = duckdb.data_chunk_get_size(chunk);
  return weighAll(openVectors(chunk, types, length), 0, length);
}

/** The items of a vector, from `start` up to but without `end`. */
interface Items {
  /** The approximate size of the items in bytes, found without decoding them. */
  weigh(start: number, end: number): number;
  read(start: number, end: number): Datum[];
}

const NULLS: Items = { weigh: () => 0, read: (start, end) => new Array<Datum>(end - start).fill(null) };

function weighAll(vectors: readonly Items[], start: number, end: number): number {
  return vectors.reduce((total, vector) => total + vector.weigh(start, end), 0);
}

export function validityOf(vector: duckdb.Vector, length: number): Validity {
  return duckdb.vector_get_validity(vector, validityBytes(length));
}

function openVectors(chunk: duckdb.DataChunk, types: readonly Type[], length: number): Items[] {
  return types.map((type, index) => openVector(duckdb.data_chunk_get_vector(chunk, index), type, length));
}

function openVector(vector: duckdb.Vector, type: Type, length: number): Items {
  if (length === 0 || type.kind === "void") return NULLS;
  const validity = validityOf(vector, length);
  if (type.kind === "struct") {
    const members = type.fields.map((field, index) =>
      openVector(duckdb.struct_vector_get_child(vector, index), field.type, length),
    );
    return structItems(members, validity);
  }
  const width = widthOf(type);
  const bytes = duckdb.vector_get_data(vector, length * width);
  if (type.kind === "list" || type.kind === "map") {
    const size = duckdb.list_vector_get_size(vector);
    return listItems(bytes, validity, openVector(duckdb.list_vector_get_child(vector), itemTypeOf(type), size));
  }
  const isText = type.kind === "string" || type.kind === "variant";
  const varies = isText || isBytes(type);
  return {
    weigh: (start, end) => (end - start) * width + (varies ? totalSize(bytes, validity, start, end) : 0),
    read(start, end) {
      if (isText) return readTexts(bytes, validity, start, end);
      const read = itemReader(bytes, type);
      const data = new Array<Datum>(end - start);
      for (let i = start; i < end; i++) data[i - start] = isValid(validity, i) ? read(i) : null;
      return data;
    },
  };
}

/** The header of a string starts with its size. */
function totalSize(headers: Uint8Array, validity: Validity, start: number, end: number): number {
  const view = viewOf(headers);
  let total = 0;
  for (let i = start; i < end; i++) if (isValid(validity, i)) total += view.getUint32(i * 16, true);
  return total;
}

function structItems(members: readonly Items[], validity: Validity): Items {
  return {
    weigh: (start, end) => weighAll(members, start, end),
    read(start, end) {
      const columns = members.map((member) => member.read(start, end));
      return NULLS.read(start, end).map((_, i) =>
        isValid(validity, start + i) ? columns.map((column) => column[i] as Datum) : null,
      );
    },
  };
}

/** The header of a list has the offset and the number of its elements, which lie in a vector of their own. */
function listItems(headers: Uint8Array, validity: Validity, elements: Items): Items {
  const view = viewOf(headers);
  const offsetOf = (i: number): number => view.getUint32(i * 16, true);
  const sizeOf = (i: number): number => (isValid(validity, i) ? view.getUint32(i * 16 + 8, true) : 0);
  /** Groups neighbouring lists whose elements follow one another, as they usually all do. */
  function* runs(start: number, end: number): Generator<{ first: number; next: number; from: number; to: number }> {
    for (let next = start; next < end;) {
      const first = next;
      let [from, to] = [0, 0];
      for (; next < end; next++) {
        if (sizeOf(next) === 0) continue;
        if (from === to) from = to = offsetOf(next);
        if (offsetOf(next) !== to) break;
        to += sizeOf(next);
      }
      yield { first, next, from, to };
    }
  }
  return {
    weigh(start, end) {
      let total = (end - start) * 16;
      for (const { from, to } of runs(start, end)) total += elements.weigh(from, to);
      return total;
    },
    read(start, end) {
      const data = NULLS.read(start, end);
      for (const { first, next, from, to } of runs(start, end)) {
        const items = elements.read(from, to);
        for (let i = first, at = 0; i < next; i++) {
          if (isValid(validity, i)) data[i - start] = items.slice(at, (at += sizeOf(i)));
        }
      }
      return data;
    },
  };
}

function itemReader(bytes: Uint8Array, type: Type): (index: number) => Datum {
  const width = widthOf(type);
  const view = viewOf(bytes);
  switch (type.kind) {
    case "binary":
    case "fixed":
      return (i) => {
        const size = view.getUint32(i * 16, true);
        return new Uint8Array(
          size <= INLINE_BYTES ? bytes.subarray(i * 16 + 4, i * 16 + 4 + size) : outOfLine(bytes, i, size),
        );
      };
    case "boolean":
      return (i) => bytes[i] !== 0;
    case "float":
      return (i) => view.getFloat32(i * 4, true);
    case "double":
      return (i) => view.getFloat64(i * 8, true);
    case "uuid":
      return (i) => {
        const uuid = new Uint8Array(bytes.subarray(i * 16, i * 16 + 16)).reverse();
        uuid[0]! ^= 0x80;
        return uuidFromBytes(uuid);
      };
    default: {
      if (width === 16) return (i) => (view.getBigInt64(i * 16 + 8, true) << 64n) + view.getBigUint64(i * 16, true);
      if (width === 8) return (i) => view.getBigInt64(i * 8, true);
      const small = (i: number): number =>
        width === 4 ? view.getInt32(i * 4, true) : width === 2 ? view.getInt16(i * 2, true) : view.getInt8(i);
      return type.kind === "decimal" ? (i) => BigInt(small(i)) : small;
    }
  }
}
