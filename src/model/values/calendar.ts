import { floorDiv } from "../types/values.js";

// `Date` covers too few years for 64-bit microseconds, so dates are shifted by whole 400-year cycles, which repeat.
const DAYS_PER_CYCLE = 146_097;
const MS_PER_DAY = 86_400_000;

export interface CivilDate {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

export function civilFromDays(days: number): CivilDate {
  const cycles = Math.floor(days / DAYS_PER_CYCLE);
  const date = new Date((days - cycles * DAYS_PER_CYCLE) * MS_PER_DAY);
  return { year: date.getUTCFullYear() + cycles * 400, month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

export function daysFromCivil(year: number, month: number, day: number): number | undefined {
  const cycles = Math.floor((year - 2000) / 400);
  const date = new Date(Date.UTC(year - cycles * 400, month - 1, day));
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return undefined;
  return date.getTime() / MS_PER_DAY + cycles * DAYS_PER_CYCLE;
}

export function ticksPerDay(digits: number): bigint {
  return 86_400n * 10n ** BigInt(digits);
}

const DATE = /^([+-]?\d{4,7})-(\d\d)-(\d\d)$/;
const TIME = /^(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,30}))?)?$/;
const TIMESTAMP = /^([+-]?\d{4,7}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(Z|UTC|[+-]\d\d(?::?[0-5]\d)?)?)?$/i;

export function parseDate(text: string): number | undefined {
  const match = DATE.exec(text);
  return match ? daysFromCivil(Number(match[1]), Number(match[2]), Number(match[3])) : undefined;
}

/** Ticks since midnight, with `digits` digits after the second. A finer time is refused, not rounded. */
export function parseTime(text: string, digits: number): bigint | undefined {
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [hour, minute, second, fraction] = [Number(match[1]), Number(match[2]), Number(match[3] ?? 0), match[4] ?? ""];
  if (hour > 23 || minute > 59 || second > 59 || /[1-9]/.test(fraction.slice(digits))) return undefined;
  return BigInt(
    (hour * 3600 + minute * 60 + second) * 10 ** digits + Number(fraction.padEnd(digits, "0").slice(0, digits)),
  );
}

/** Ticks since 1970, converted to UTC if the text names a zone. A date alone means midnight. */
export function parseTimestamp(text: string, digits: number): { ticks: bigint; zoned: boolean } | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const days = parseDate(match[1]!);
  const time = match[2] === undefined ? 0n : parseTime(match[2], digits);
  const offset = offsetSeconds(match[3] ?? "Z");
  if (days === undefined || time === undefined || Math.abs(offset) > 18 * 3600) return undefined;
  return { ticks: BigInt(days * 86_400 - offset) * 10n ** BigInt(digits) + time, zoned: match[3] !== undefined };
}

function offsetSeconds(zone: string): number {
  if (!/^[+-]/.test(zone)) return 0;
  const seconds = Number(zone.slice(1, 3)) * 3600 + (zone.length > 3 ? Number(zone.slice(-2)) * 60 : 0);
  return zone.startsWith("-") ? -seconds : seconds;
}

const pad = (value: number, width = 2): string => String(value).padStart(width, "0");

export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  const yearText = year >= 0 && year <= 9999 ? pad(year, 4) : (year < 0 ? "-" : "+") + pad(Math.abs(year), 6);
  return `${yearText}-${pad(month)}-${pad(day)}`;
}

/** The fraction has 0, 3, 6 or 9 digits: the fewest that are exact. */
export function formatTime(ticks: bigint, digits: number): string {
  const unit = 10 ** digits;
  const seconds = Math.floor(Number(ticks) / unit);
  const fraction = pad(Number(ticks) % unit, digits).replace(/(000)+$/, "");
  const clock = `${pad(Math.floor(seconds / 3600))}:${pad(Math.floor(seconds / 60) % 60)}:${pad(seconds % 60)}`;
  return fraction ? `${clock}.${fraction}` : clock;
}

export function formatTimestamp(ticks: bigint, digits: number): string {
  const day = ticksPerDay(digits);
  const days = floorDiv(ticks, day);
  return `${formatDate(Number(days))}T${formatTime(ticks - days * day, digits)}`;
}

/** The first midnight that fits 64 bits of microseconds. DuckDB cannot make text of an earlier time. */
export const LEAST_MICROS = -9_223_372_022_400_000_000n;
