import { fromTwosComplement, fromUtf8, toTwosComplement, toUtf8 } from "../../../util/bytes.js";
import { uuidFromBytes, uuidToBytes, viewOf } from "../../../util/bytes.js";
import { ticksPerDay } from "../../../model/values/calendar.js";
import { fractionDigits, isTimestamp, type PrimitiveType } from "../../../model/types/types.js";
import type { Value } from "../../../model/types/values.js";

/** The specification's binary form of one value, in which bounds are stored. */
export function encodeValue({ kind }: PrimitiveType, value: Value): Uint8Array {
  if (typeof value === "object") return value;
  if (typeof value === "boolean") return Uint8Array.of(Number(value));
  if (typeof value === "string") return kind === "uuid" ? uuidToBytes(value) : toUtf8(value);
  if (kind === "decimal") return toTwosComplement(BigInt(value));
  const bytes = new Uint8Array(kind === "int" || kind === "date" || kind === "float" ? 4 : 8);
  const view = viewOf(bytes);
  if (kind === "float") view.setFloat32(0, Number(value), true);
  else if (kind === "double") view.setFloat64(0, Number(value), true);
  else if (bytes.length === 4) view.setInt32(0, Number(value), true);
  else view.setBigInt64(0, BigInt(value), true);
  return bytes;
}

/** Bounds are copied here to be decoded, because making a `DataView` of each would cost more than all the rest. */
const scratch = new Uint8Array(8);
const number = viewOf(scratch);

/**
 * Undefined if the bytes are not a value of the type. A four-byte value of a wider type predates the column's
 * promotion.
 */
export function decodeValue(type: PrimitiveType, bytes: Uint8Array): Value | undefined {
  const { length } = bytes;
  if (length <= 8) scratch.set(bytes);
  switch (type.kind) {
    case "binary":
    case "fixed":
      return bytes;
    case "string":
      return decodeText(bytes);
    case "boolean":
      return length === 1 ? bytes[0] !== 0 : undefined;
    case "uuid":
      return length === 16 ? uuidFromBytes(bytes) : undefined;
    case "decimal":
      return length >= 1 && length <= 16 ? fromTwosComplement(bytes) : undefined;
    case "int":
    case "date":
      return length === 4 ? number.getInt32(0, true) : undefined;
    case "float":
    case "double":
      if (length === 4) return number.getFloat32(0, true);
      return length === 8 ? number.getFloat64(0, true) : undefined;
    default:
      if (length === 8) return number.getBigInt64(0, true);
      if (length !== 4) return undefined;
      return BigInt(number.getInt32(0, true)) * (isTimestamp(type) ? ticksPerDay(fractionDigits(type)) : 1n);
  }
}

/** Some writers cut a bound in the middle of a character. */
function decodeText(bytes: Uint8Array): string | undefined {
  try {
    return fromUtf8(bytes);
  } catch {
    return undefined;
  }
}
