import duckdb from "@duckdb/node-bindings";
import { uuidToBytes } from "../../../util/bytes.js";
import type { Type } from "../../../model/types/types.js";
import type { Datum } from "../../../model/types/values.js";
import { INLINE_BYTES, itemTypeOf, validityBytes, widthOf } from "./vector-layout.js";

/** Fills a fresh vector of exactly this type. */
export function writeVector(vector: duckdb.Vector, type: Type, data: readonly Datum[]): void {
  if (data.length === 0) return;
  writeValidity(vector, data);
  switch (type.kind) {
    case "struct":
      return type.fields.forEach((field, index) => {
        const members = data.map((datum) => (datum === null ? null : ((datum as Datum[])[index] as Datum)));
        writeVector(duckdb.struct_vector_get_child(vector, index), field.type, members);
      });
    case "list":
    case "map": {
      const items: Datum[] = [];
      writeFixed(vector, 16, data, (view, at, datum) => {
        view.setUint32(at, items.length, true);
        view.setUint32(at + 8, (datum as Datum[]).length, true);
        for (const item of datum as Datum[]) items.push(item);
      });
      duckdb.list_vector_reserve(vector, items.length);
      duckdb.list_vector_set_size(vector, items.length);
      return writeVector(duckdb.list_vector_get_child(vector), itemTypeOf(type), items);
    }
    case "string":
    case "binary":
    case "fixed":
      return writeStrings(vector, data);
    default:
      return writeFixed(vector, widthOf(type), data, setterOf(type));
  }
}

/** Short ASCII text is stored inline in the vector, so it needs no call into DuckDB. */
function writeStrings(vector: duckdb.Vector, data: readonly Datum[]): void {
  const items = new Uint8Array(data.length * 16);
  const others: number[] = [];
  for (let i = 0; i < data.length; i++) {
    const datum = data[i];
    if (datum === null) continue;
    if (typeof datum !== "string" || datum.length > INLINE_BYTES || !writeAscii(items, i * 16, datum)) others.push(i);
  }
  duckdb.copy_data_to_vector(vector, 0, items.buffer, 0, items.length);
  for (const i of others) {
    const datum = data[i];
    if (typeof datum === "string") duckdb.vector_assign_string_element(vector, i, datum);
    else duckdb.vector_assign_string_element_len(vector, i, datum as Uint8Array);
  }
}

function writeAscii(items: Uint8Array, at: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) return false;
    items[at + 4 + i] = code;
  }
  items[at] = text.length;
  return true;
}

type Setter = (view: DataView, at: number, datum: Datum) => void;

function setterOf(type: Type): Setter {
  if (type.kind === "float") return (view, at, datum) => view.setFloat32(at, datum as number, true);
  if (type.kind === "double") return (view, at, datum) => view.setFloat64(at, datum as number, true);
  if (type.kind === "uuid") {
    return (view, at, datum) =>
      uuidToBytes(datum as string).forEach((byte, index) => view.setUint8(at + 15 - index, index ? byte : byte ^ 0x80));
  }
  switch (widthOf(type)) {
    case 1:
      return (view, at, datum) => view.setInt8(at, Number(datum));
    case 2:
      return (view, at, datum) => view.setInt16(at, Number(datum), true);
    case 4:
      return (view, at, datum) => view.setInt32(at, Number(datum), true);
    case 8:
      return (view, at, datum) => {
        if (typeof datum !== "number") return view.setBigInt64(at, datum as bigint, true);
        // The first call takes the low 32 bits of a safe integer.
        view.setInt32(at, datum, true);
        view.setInt32(at + 4, Math.floor(datum / 2 ** 32), true);
      };
    default:
      return (view, at, datum) => {
        view.setBigUint64(at, BigInt.asUintN(64, datum as bigint), true);
        view.setBigInt64(at + 8, (datum as bigint) >> 64n, true);
      };
  }
}

function writeFixed(vector: duckdb.Vector, width: number, data: readonly Datum[], set: Setter): void {
  const buffer = new ArrayBuffer(data.length * width);
  const view = new DataView(buffer);
  for (let i = 0; i < data.length; i++) if (data[i] !== null) set(view, i * width, data[i] as Datum);
  duckdb.copy_data_to_vector(vector, 0, buffer, 0, buffer.byteLength);
}

function writeValidity(vector: duckdb.Vector, data: readonly Datum[]): void {
  if (!data.includes(null)) return;
  const bits = new Uint8Array(validityBytes(data.length)).fill(0xff);
  for (let i = 0; i < data.length; i++) if (data[i] === null) bits[i >> 3]! &= ~(1 << (i & 7));
  setValidity(vector, bits);
}

export function setValidity(vector: duckdb.Vector, bits: Uint8Array): void {
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, bits.buffer as ArrayBuffer, bits.byteOffset, bits.length);
}
