import { fromHex, toHex } from "../../util/bytes.js";
import { formatDate, formatTime, formatTimestamp, parseDate, parseTime, parseTimestamp } from "./calendar.js";
import { fractionDigits, isZoned, type PrimitiveType } from "../types/types.js";
import type { Value } from "../types/values.js";

export const INTEGER_BITS = { byte: 8, short: 16, int: 32, long: 64 } as const;

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/**
 * The value that the text spells, or undefined if it spells none that the type holds exactly (a float or double takes
 * the nearest). Times are ISO 8601, with a `T` or a space; a `timestamptz` with no zone is UTC. Bytes are hexadecimal.
 */
export function parseValue(type: PrimitiveType, text: string): Value | undefined {
  switch (type.kind) {
    case "string":
      return text;
    case "boolean":
      return /^(true|false)$/i.test(text) ? text.length === 4 : undefined;
    case "byte":
    case "short":
    case "int":
    case "long": {
      const value = parseScaled(text, 0);
      if (value === undefined || BigInt.asIntN(INTEGER_BITS[type.kind], value) !== value) return undefined;
      return type.kind === "long" ? value : Number(value);
    }
    case "decimal": {
      const value = parseScaled(text, type.scale);
      return value !== undefined && fitsPrecision(value, type.precision) ? value : undefined;
    }
    case "float":
    case "double":
      return parseFloating(text, type.kind);
    case "date": {
      const days = parseDate(text);
      return days !== undefined && fitsDate(days) ? days : undefined;
    }
    case "time":
      return parseTime(text, 6);
    case "timestamp":
    case "timestamptz":
    case "timestamp_ns":
    case "timestamptz_ns": {
      const parsed = parseTimestamp(text, fractionDigits(type));
      if (!parsed || (parsed.zoned && !isZoned(type))) return undefined;
      return fitsTimestamp(type, parsed.ticks) ? parsed.ticks : undefined;
    }
    case "uuid":
      return UUID.test(text) ? text.toLowerCase() : undefined;
    case "binary":
      return fromHex(text);
    case "fixed":
      return text.length === 2 * type.length ? fromHex(text) : undefined;
  }
}

/** DuckDB uses the extreme 32-bit dates for infinity, so they are refused. */
export function fitsDate(days: number): boolean {
  return Math.abs(days) < 2 ** 31 - 1;
}

/**
 * The earliest timestamp allowed. The 64-bit range starts four hours sooner, but DuckDB cannot write statistics for
 * that day.
 */
const FIRST_MIDNIGHT_MICROS = -9_223_372_022_400_000_000n;

export function fitsTimestamp(type: PrimitiveType, ticks: bigint): boolean {
  return BigInt.asIntN(64, ticks) === ticks && (fractionDigits(type) === 9 || ticks >= FIRST_MIDNIGHT_MICROS);
}

/** The text that `parseValue` reads back as the same value. */
export function formatValue(type: PrimitiveType, value: Value): string {
  switch (type.kind) {
    case "decimal":
      return formatScaled(value as bigint, type.scale);
    case "date":
      return formatDate(value as number);
    case "time":
      return formatTime(value as bigint, 6);
    case "timestamp":
    case "timestamptz":
    case "timestamp_ns":
    case "timestamptz_ns":
      return formatTimestamp(value as bigint, fractionDigits(type)) + (isZoned(type) ? "Z" : "");
    case "binary":
    case "fixed":
      return toHex(value as Uint8Array);
    default:
      return Object.is(value, -0) ? "-0.0" : String(value);
  }
}

/** The number times 10^scale, if that is whole. */
export function parseScaled(text: string, scale: number): bigint | undefined {
  const plain = parsePlain(text, scale);
  if (plain !== undefined) return BigInt(plain);
  const match = text.length > 1000 ? null : NUMBER.exec(text);
  if (!match) return undefined;
  const [, sign = "", whole = "", fraction = "", exponent = "0"] = match;
  if (whole === "" && fraction === "") return undefined;
  const digits = BigInt(sign + whole + fraction);
  const shift = scale + Number(exponent) - fraction.length;
  if (shift === 0) return digits;
  const power = 10n ** BigInt(Math.abs(shift));
  if (shift > 0) return digits * power;
  return digits % power === 0n ? digits / power : undefined;
}

const [ZERO, POINT] = [48, 46];
/** A double holds every whole number of this many digits. */
const EXACT_DIGITS = 15;

/** A fast path of `parseScaled` for short numbers with no exponent. Returns undefined for any other text. */
export function parsePlain(text: string, scale: number): number | undefined {
  if (text.length + scale > EXACT_DIGITS) return undefined;
  const start = text.startsWith("-") ? 1 : 0;
  let [value, point] = [0, -1];
  for (let i = start; i < text.length; i++) {
    const digit = text.charCodeAt(i) - ZERO;
    if (digit >= 0 && digit <= 9) value = value * 10 + digit;
    else if (digit === POINT - ZERO && point < 0 && i > start) point = i;
    else return undefined;
  }
  let shift = point < 0 ? scale : scale - (text.length - 1 - point);
  if (text.length === start || shift < 0) return undefined;
  while (shift-- > 0) value *= 10;
  return start === 0 ? value : -value;
}

export function formatScaled(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const small = Number(unscaled);
  if (scale === 2 && small >= 0 && small < 2 ** 31) return ((small / 100) | 0) + CENTS[small % 100]!;
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The fractions of a decimal with scale 2, computed once because most decimals are money. */
const CENTS = Array.from({ length: 100 }, (_, cents) => `.${String(cents).padStart(2, "0")}`);

const POWERS_OF_TEN = Array.from({ length: 39 }, (_, exponent) => 10n ** BigInt(exponent));

export function fitsPrecision(unscaled: bigint, precision: number): boolean {
  return (unscaled < 0n ? -unscaled : unscaled) < POWERS_OF_TEN[precision]!;
}

function parseFloating(text: string, kind: "float" | "double"): number | undefined {
  if (/^[+-]?nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  if (text === "" || !NUMBER.test(text)) return undefined;
  const value = kind === "float" ? Math.fround(Number(text)) : Number(text);
  return Number.isFinite(value) ? value : undefined;
}
