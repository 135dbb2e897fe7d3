import type { Type } from "../../../model/types/types.js";

/** The bytes that one value takes in a DuckDB vector. Strings, bytes, lists and maps are 16-byte headers. */
export function widthOf(type: Type): number {
  switch (type.kind) {
    case "boolean":
    case "byte":
      return 1;
    case "short":
      return 2;
    case "int":
    case "float":
    case "date":
    case "void":
      return 4;
    case "decimal":
      return type.precision <= 4 ? 2 : type.precision <= 9 ? 4 : type.precision <= 18 ? 8 : 16;
    case "long":
    case "double":
    case "time":
    case "timestamp":
    case "timestamptz":
    case "timestamp_ns":
    case "timestamptz_ns":
      return 8;
    default:
      return 16;
  }
}

/** A map is stored as a list of key and value structs. */
export function itemTypeOf(type: Extract<Type, { kind: "list" | "map" }>): Type {
  return type.kind === "list" ? type.element.type : { kind: "struct", fields: [type.key, type.value] };
}

/** A string of at most this many bytes lies in its header, after its length. */
export const INLINE_BYTES = 12;

/** A bit for each item, or null if none is null. */
export type Validity = Uint8Array | null;

/** The size of the validity mask of this many items. DuckDB stores it in words of 64 bits. */
export const validityBytes = (length: number): number => Math.ceil(length / 64) * 8;

export function isValid(validity: Validity, index: number): boolean {
  return !validity || (validity[index >> 3]! & (1 << (index & 7))) !== 0;
}
