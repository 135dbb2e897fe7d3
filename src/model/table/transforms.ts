import { toTwosComplement, toUtf8, uuidToBytes } from "../../util/bytes.js";
import { civilFromDays, ticksPerDay } from "../values/calendar.js";
import { murmur3 } from "../../util/hashes.js";
import { fractionDigits, isDated, isFloating, isTimestamp, spatialOf, type PrimitiveType } from "../types/types.js";
import { floorDiv, type Value } from "../types/values.js";

/** How a partition value is derived from a column. Delta has only `identity`. */
export type Transform =
  | { readonly kind: "identity" | "year" | "month" | "day" | "hour" | "void" }
  | { readonly kind: "bucket"; readonly count: number }
  | { readonly kind: "truncate"; readonly width: number }
  /** A transform from a newer specification. The table can be read, without pruning by this field, but not written. */
  | { readonly kind: "unknown"; readonly name: string };

export function canTransform(transform: Transform, source: PrimitiveType): boolean {
  if (spatialOf(source)) return transform.kind === "void";
  switch (transform.kind) {
    case "identity":
    case "void":
      return true;
    case "year":
    case "month":
    case "day":
      return isDated(source);
    case "hour":
      return isTimestamp(source);
    case "bucket":
      return source.kind !== "boolean" && !isFloating(source);
    case "truncate":
      return ["int", "long", "decimal", "string", "binary"].includes(source.kind);
    case "unknown":
      return false;
  }
}

export function resultType(transform: Transform, source: PrimitiveType): PrimitiveType {
  switch (transform.kind) {
    case "day":
      return { kind: "date" };
    case "year":
    case "month":
    case "hour":
    case "bucket":
      return { kind: "int" };
    default:
      return source;
  }
}

export function applyTransform(transform: Transform, source: PrimitiveType, value: Value | null): Value | null {
  if (value === null) return null;
  switch (transform.kind) {
    case "identity":
      return value;
    case "void":
    case "unknown":
      return null;
    case "bucket":
      return (murmur3(hashedBytes(source, value)) & 0x7fffffff) % transform.count;
    case "truncate":
      return truncate(source, value, transform.width);
    case "hour":
      return Number(floorDiv(value as bigint, ticksPerDay(fractionDigits(source)) / 24n));
    case "day":
      return daysOf(source, value);
    case "month":
    case "year": {
      const { year, month } = civilFromDays(daysOf(source, value));
      return transform.kind === "year" ? year - 1970 : (year - 1970) * 12 + month - 1;
    }
  }
}

function daysOf(source: PrimitiveType, value: Value): number {
  return typeof value === "number" ? value : Number(floorDiv(value as bigint, ticksPerDay(fractionDigits(source))));
}

const longView = new DataView(new ArrayBuffer(8));
const longBytes = new Uint8Array(longView.buffer);

function hashedBytes(source: PrimitiveType, value: Value): Uint8Array {
  if (typeof value === "object") return value;
  if (typeof value === "string") return source.kind === "uuid" ? uuidToBytes(value) : toUtf8(value);
  if (source.kind === "decimal") return toTwosComplement(value as bigint);
  // Integers of every width are hashed as longs, and nanoseconds as microseconds, so that widening a column leaves each
  // row in its bucket.
  longView.setBigInt64(0, fractionDigits(source) === 9 ? floorDiv(value as bigint, 1000n) : BigInt(value), true);
  return longBytes;
}

function truncate(source: PrimitiveType, value: Value, width: number): Value {
  if (typeof value === "string") return firstCodePoints(value, width);
  if (typeof value === "object") return value.subarray(0, width);
  const floor = floorDiv(BigInt(value), BigInt(width)) * BigInt(width);
  // Near the most negative integer the result wraps around, as it does in the reference implementation.
  if (source.kind === "int") return Number(BigInt.asIntN(32, floor));
  return source.kind === "long" ? BigInt.asIntN(64, floor) : floor;
}

export function firstCodePoints(text: string, count: number): string {
  let end = 0;
  for (let taken = 0; taken < count && end < text.length; taken++) end += text.codePointAt(end)! > 0xffff ? 2 : 1;
  return text.slice(0, end);
}
