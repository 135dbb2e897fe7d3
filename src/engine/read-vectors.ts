import duckdb from "@duckdb/node-bindings";
import { uuidFromBytes, viewOf } from "../model/bytes.js";
import type { Type } from "../model/types.js";
import type { Batch, Datum } from "../model/values.js";
import { outOfLine, readTexts } from "./read-text.js";
import { INLINE_BYTES, isValid, itemTypeOf, widthOf, type Validity } from "./vector-layout.js";

/**
 * Decodes a chunk whose columns have exactly these types. The stock converter is many times slower, and drops a U+FEFF
 * from the start of a string.
 */
export function readChunk(chunk: duckdb.DataChunk, types: readonly Type[]): Batch {
  const length = duckdb.data_chunk_get_size(chunk);
  return {
    length,
    columns: types.map((type, index) => readVector(duckdb.data_chunk_get_vector(chunk, index), type, length)),
  };
}

function readVector(vector: duckdb.Vector, type: Type, length: number): Datum[] {
  const data = new Array<Datum>(length);
  if (length === 0 || type.kind === "void") return data.fill(null);
  const validity = duckdb.vector_get_validity(vector, Math.ceil(length / 64) * 8) as Validity;
  if (type.kind === "string" || type.kind === "variant") {
    readTexts(duckdb.vector_get_data(vector, length * 16), validity, data.fill(null));
    return data;
  }
  const read = itemReader(vector, type, length);
  for (let i = 0; i < length; i++) data[i] = isValid(validity, i) ? read(i) : null;
  return data;
}

function itemReader(vector: duckdb.Vector, type: Type, length: number): (index: number) => Datum {
  if (type.kind === "struct") {
    const members = type.fields.map((field, i) =>
      readVector(duckdb.struct_vector_get_child(vector, i), field.type, length),
    );
    return (i) => members.map((column) => column[i] as Datum);
  }
  const width = widthOf(type);
  const bytes = duckdb.vector_get_data(vector, length * width);
  const view = viewOf(bytes);
  switch (type.kind) {
    case "list":
    case "map": {
      const items = readVector(
        duckdb.list_vector_get_child(vector),
        itemTypeOf(type),
        duckdb.list_vector_get_size(vector),
      );
      return (i) => {
        const offset = view.getUint32(i * 16, true);
        return items.slice(offset, offset + view.getUint32(i * 16 + 8, true));
      };
    }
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
