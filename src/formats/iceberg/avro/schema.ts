import type { PrimitiveType } from "../../../model/types/types.js";
import { ByteReader, ByteWriter } from "./binary.js";

/**
 * The schema that Varve writes to an Avro file, or wants to read from one. `long` is held as a number, and `id` is an
 * Avro long held as a bigint. A record is an object, in which null is undefined.
 */
export type AvroSchema =
  "boolean" | "int" | "long" | "id" | "string" | "bytes" | AvroRecord | AvroList | AvroMap | Tuple;

export interface AvroRecord {
  readonly kind: "record";
  readonly name: string;
  readonly fields: readonly AvroField[];
}

export interface AvroField {
  readonly id: number;
  readonly name: string;
  readonly schema: AvroSchema;
  /** `since v2` is written as required and read as optional. */
  readonly presence: "required" | "optional" | "since v2";
}

interface AvroList {
  readonly kind: "list";
  readonly elementId: number;
  readonly element: AvroSchema;
}

/** Held as a `PackedMap`. */
export interface AvroMap {
  readonly kind: "map";
  readonly keyId: number;
  readonly valueId: number;
  readonly value: "long" | "bytes";
}

/** A record of partition values, held as an array. */
export interface Tuple {
  readonly kind: "tuple";
  readonly name: string;
  readonly fields: readonly TupleField[];
}

export interface TupleField {
  readonly id: number;
  readonly name: string;
  readonly type: PrimitiveType;
  /** The real type is unknown and `type` is a placeholder, so the value is read as it was stored. */
  readonly untyped: boolean;
}

/** A map by column id, still in Avro's encoding: a scan looks up few of its entries, and a rewrite only copies them. */
export interface PackedMap {
  /**
   * The buffer that contains the map. Offsets are used because making a subarray would cost more than the rest of
   * decoding.
   */
  readonly bytes: Uint8Array;
  readonly start: number;
  readonly end: number;
}

export type MapValue = number | Uint8Array;

export function packMap(entries: readonly (readonly [number, MapValue])[]): PackedMap {
  const writer = new ByteWriter();
  if (entries.length > 0) writer.integer(entries.length);
  for (const [key, value] of entries) {
    writer.integer(key);
    if (typeof value === "number") writer.integer(value);
    else writer.bytes(value);
  }
  return { bytes: writer.integer(0).finish(), start: 0, end: writer.length };
}

export function unpackMap({ bytes, start }: PackedMap, values: AvroMap["value"]): [number, MapValue][] {
  const reader = new ByteReader(bytes, start);
  const entries: [number, MapValue][] = [];
  for (let count = reader.blockCount(); count > 0; count = reader.blockCount())
    while (count-- > 0) entries.push([reader.number(), values === "bytes" ? reader.bytes() : reader.number()]);
  return entries;
}

/** Moves to the value of the key and returns true, or else to the end of the map. */
export function seekKey(reader: ByteReader, values: AvroMap["value"], key?: number): boolean {
  for (let count = reader.blockCount(); count > 0; count = reader.blockCount()) {
    while (count-- > 0) {
      if (reader.number() === key) return true;
      const valueOrLength = reader.number();
      if (values === "bytes") reader.skip(valueOrLength);
    }
  }
  return false;
}
