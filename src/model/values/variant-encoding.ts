// Encodes JavaScript values as variants, by Parquet's VariantEncoding.md. The encoder of `hyparquet-writer` is not used
// because it turns -0 into 0, has no decimals, and orders keys by UTF-16, where readers search them in UTF-8 order.

import { isDate, isMap, isUint8Array } from "../../util/built-ins.js";
import { toUtf8 } from "../../util/bytes.js";
import { compareStrings, LONE_SURROGATE } from "../types/values.js";

/** A variant as data files hold it: the dictionary of its keys, and its value. */
export type EncodedVariant = readonly [metadata: Uint8Array, value: Uint8Array];

/** How many arrays and objects may lie inside each other. */
export const MAX_VARIANT_DEPTH = 100;
/** Spark 4.0 reads no larger variant. */
const MAX_VARIANT_BYTES = 16 * 2 ** 20;
const MAX_DECIMAL_DIGITS = 38;

/** A value that no variant holds exactly. The message gives the reason, and `path` the keys and indexes that lead to it. */
export class VariantMisfit extends Error {
  readonly path: (string | number)[] = [];
}

export const tooDeep = (): VariantMisfit =>
  new VariantMisfit(`it is nested more than ${MAX_VARIANT_DEPTH} deep, or contains itself`);

export const tooManyDigits = (): VariantMisfit =>
  new VariantMisfit(`a number has more than ${MAX_DECIMAL_DIGITS} digits`);

/** A number to be stored as a double even if it is whole. */
export class VariantDouble {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

export class VariantDecimal {
  readonly unscaled: bigint;
  readonly scale: number;

  constructor(unscaled: bigint, scale: number) {
    this.unscaled = unscaled;
    this.scale = scale;
  }
}

/** A variant that was accepted for writing and is about to be checked again, as after a change of schema. */
export class AcceptedVariant {
  readonly [Symbol.toStringTag] = "variant";
  readonly encoded: EncodedVariant;

  constructor(encoded: EncodedVariant) {
    this.encoded = encoded;
  }
}

/** The bytes of a part of a variant that is no object or array. They do not depend on the dictionary of keys. */
export class EncodedScalar {
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }
}

/** Throws a `VariantMisfit` rather than change or drop any part of the value. */
export function encodeVariant(value: unknown): EncodedVariant {
  if (value instanceof AcceptedVariant) return value.encoded;
  const encoder = new Encoder();
  encoder.write(value, 0);
  return encoder.finish();
}

/** The low two bits of a value's first byte. */
const BASIC = { primitive: 0, shortString: 1, object: 2, array: 3 };
const PRIMITIVE = {
  null: 0,
  true: 1,
  false: 2,
  int8: 3,
  int16: 4,
  int32: 5,
  int64: 6,
  double: 7,
  decimal16: 10,
  timestamptz: 12,
  binary: 15,
  string: 16,
};
const MAX_SHORT_STRING = 63;
const VERSION = 1;

const eightBytes = new DataView(new ArrayBuffer(8));

class Encoder {
  #bytes = new Uint8Array(64);
  #length = 0;
  /** The id of each key. The dictionary is in the order of first use. */
  readonly #ids = new Map<string, number>();
  readonly #keys: Uint8Array[] = [];
  #keyBytes = 0;

  write(value: unknown, depth: number): void {
    if (value === null || value === undefined) return this.#primitive(PRIMITIVE.null);
    if (typeof value === "boolean") return this.#primitive(value ? PRIMITIVE.true : PRIMITIVE.false);
    if (typeof value === "string") return this.#string(value);
    if (typeof value === "bigint") return this.#integer(value);
    if (typeof value === "number")
      return Number.isSafeInteger(value) && !Object.is(value, -0) ? this.#integer(value) : this.#double(value);
    if (Array.isArray(value)) return this.#container(value, undefined, depth);
    if (isPlainObject(value)) return this.#object(Object.entries(value), depth);
    if (isMap(value)) return this.#object([...value], depth);
    if (isUint8Array(value)) return this.#sized(PRIMITIVE.binary, value);
    if (isDate(value)) return this.#timestamp(value);
    if (value instanceof EncodedScalar) return this.#appendBytes(value.bytes);
    if (value instanceof VariantDouble) return this.#double(value.value);
    if (value instanceof VariantDecimal) return this.#decimal(value.unscaled, value.scale);
    const kind = typeof value === "object" ? "an instance of a class" : `a ${typeof value}`;
    throw new VariantMisfit(`it is ${kind}. Give a JSON value, a bigint, a Date, a Uint8Array or a Map`);
  }

  finish(): EncodedVariant {
    const valueBytes = this.#length;
    const width = widthOf(Math.max(this.#keyBytes, this.#keys.length));
    this.#keyBytes = 0;
    this.#append(VERSION | ((width - 1) << 6), 1);
    this.#append(this.#keys.length, width);
    let offset = 0;
    this.#append(offset, width);
    for (const key of this.#keys) this.#append((offset += key.length), width);
    for (const key of this.#keys) this.#appendBytes(key);
    return [this.#bytes.slice(valueBytes, this.#length), this.#bytes.slice(0, valueBytes)];
  }

  #primitive(type: number): void {
    this.#append((type << 2) | BASIC.primitive, 1);
  }

  #integer(value: number | bigint): void {
    if (value >= -(2 ** 31) && value < 2 ** 31) {
      const size = value >= -128 && value < 128 ? 1 : value >= -32_768 && value < 32_768 ? 2 : 4;
      this.#primitive(size === 1 ? PRIMITIVE.int8 : size === 2 ? PRIMITIVE.int16 : PRIMITIVE.int32);
      return this.#append(Number(value), size);
    }
    const wide = BigInt(value);
    if (BigInt.asIntN(64, wide) !== wide) return this.#decimal(wide, 0);
    this.#primitive(PRIMITIVE.int64);
    this.#appendLong(wide);
  }

  #double(value: number): void {
    this.#primitive(PRIMITIVE.double);
    eightBytes.setFloat64(0, value, true);
    this.#appendEightBytes();
  }

  #decimal(unscaled: bigint, scale: number): void {
    const limit = 10n ** BigInt(MAX_DECIMAL_DIGITS);
    if (unscaled >= limit || unscaled <= -limit || scale > MAX_DECIMAL_DIGITS) throw tooManyDigits();
    this.#primitive(PRIMITIVE.decimal16);
    this.#append(scale, 1);
    this.#appendLong(unscaled);
    this.#appendLong(unscaled >> 64n);
  }

  #timestamp(date: Date): void {
    if (Number.isNaN(date.getTime())) throw new VariantMisfit("it is an invalid Date");
    this.#primitive(PRIMITIVE.timestamptz);
    this.#appendLong(BigInt(date.getTime()) * 1000n);
  }

  #string(text: string): void {
    const bytes = utf8Of(text);
    if (bytes.length > MAX_SHORT_STRING) return this.#sized(PRIMITIVE.string, bytes);
    this.#append((bytes.length << 2) | BASIC.shortString, 1);
    this.#appendBytes(bytes);
  }

  #sized(type: number, bytes: Uint8Array): void {
    this.#primitive(type);
    this.#append(bytes.length, 4);
    this.#appendBytes(bytes);
  }

  /** As in JSON, a key whose value is undefined is left out. */
  #object(entries: readonly [unknown, unknown][], depth: number): void {
    if (entries.some(([key]) => typeof key !== "string")) throw new VariantMisfit("a key of the Map is not a string");
    const fields = (entries as [string, unknown][]).filter(([, value]) => value !== undefined);
    fields.sort(([a], [b]) => compareStrings(a, b));
    this.#container(
      fields.map(([, value]) => value),
      fields.map(([key]) => key),
      depth,
    );
  }

  /** The header's size depends on that of the items, so they are written first and then moved along. */
  #container(items: readonly unknown[], keys: readonly string[] | undefined, depth: number): void {
    if (depth >= MAX_VARIANT_DEPTH) throw tooDeep();
    const ids = keys?.map((key) => this.#idOf(key)) ?? [];
    const [start, offsets] = [this.#length, [0]];
    for (let index = 0; index < items.length; index++) {
      try {
        this.write(items[index], depth + 1);
      } catch (error) {
        if (error instanceof VariantMisfit) error.path.unshift(keys?.[index] ?? index);
        throw error;
      }
      offsets.push(this.#length - start);
    }
    const [size, isLarge] = [this.#length - start, items.length > 255];
    const [countWidth, idWidth, offsetWidth] = [isLarge ? 4 : 1, widthOf(this.#keys.length), widthOf(size)];
    const headerSize = 1 + countWidth + ids.length * idWidth + offsets.length * offsetWidth;
    this.#reserve(headerSize);
    this.#bytes.copyWithin(start + headerSize, start, start + size);
    this.#length = start;
    const flags = keys ? (Number(isLarge) << 4) | ((idWidth - 1) << 2) : Number(isLarge) << 2;
    this.#append(((flags | (offsetWidth - 1)) << 2) | (keys ? BASIC.object : BASIC.array), 1);
    this.#append(items.length, countWidth);
    for (const id of ids) this.#append(id, idWidth);
    for (const offset of offsets) this.#append(offset, offsetWidth);
    this.#length += size;
  }

  #idOf(key: string): number {
    let id = this.#ids.get(key);
    if (id === undefined) {
      const bytes = utf8Of(key);
      this.#ids.set(key, (id = this.#keys.push(bytes) - 1));
      this.#keyBytes += bytes.length;
      this.#reserve(0);
    }
    return id;
  }

  /** Appends an integer of at most four bytes, lowest byte first. */
  #append(value: number, size: number): void {
    this.#reserve(size);
    for (let byte = 0; byte < size; byte++) this.#bytes[this.#length++] = value >> (8 * byte);
  }

  #appendLong(value: bigint): void {
    eightBytes.setBigInt64(0, value, true);
    this.#appendEightBytes();
  }

  #appendEightBytes(): void {
    this.#append(eightBytes.getInt32(0, true), 4);
    this.#append(eightBytes.getInt32(4, true), 4);
  }

  #appendBytes(bytes: Uint8Array): void {
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  #reserve(size: number): void {
    const needed = this.#length + size;
    if (needed + this.#keyBytes > MAX_VARIANT_BYTES) throw tooLarge();
    if (needed <= this.#bytes.length) return;
    const larger = new Uint8Array(Math.max(needed, 4 * this.#bytes.length));
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}

const tooLarge = (): VariantMisfit =>
  new VariantMisfit(`the variant would take more than ${MAX_VARIANT_BYTES / 2 ** 20} MiB, which is the limit`);

function utf8Of(text: string): Uint8Array {
  if (text.length > MAX_VARIANT_BYTES) throw tooLarge();
  if (LONE_SURROGATE.test(text)) throw new VariantMisfit("a string or key is not well-formed Unicode");
  return toUtf8(text);
}

/** The bytes that an unsigned integer needs. */
function widthOf(largest: number): number {
  return largest < 2 ** 8 ? 1 : largest < 2 ** 16 ? 2 : largest < 2 ** 24 ? 3 : 4;
}

/** An object literal of any realm. An instance of a class is not one, since its keys may not show all that it holds. */
function isPlainObject(value: unknown): value is object {
  if (typeof value !== "object") return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
