// Spark's reading of dates and timestamps without a pattern, which allows short fields and leaves out any tail.
import { parseDate } from "../../../../model/values/calendar.js";

const DATE_TEXT = /^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?$/s;
const TIMESTAMP_TEXT =
  /^([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(.*))?)?)?)?)?$/s;

/** Spark takes these for a time of today, or as a literal for another day. */
const RELATIVE = /^(T\d|\d\d?:|(epoch|now|today|tomorrow|yesterday)\b)/i;

const trimmed = (text: string): string => {
  const isKept = [...text].map((character) => character > " " && character !== "\x7f");
  return [...text].slice(isKept.indexOf(true), isKept.lastIndexOf(true) + 1).join("");
};

function daysOf(year: string, month = "1", day = "1"): number | null {
  const digits = String(Math.abs(Number(year))).padStart(4, "0");
  const sign = Number(year) < 0 ? "-" : digits.length > 4 ? "+" : "";
  return parseDate(`${sign}${digits}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`) ?? null;
}

/** The seconds east of UTC, if the zone is UTC or an offset in one of the usual spellings. */
export function zoneOffset(zone: string): number | undefined {
  if (/^(Z|UTC|GMT|UT)$/.test(zone)) return 0;
  const [, sign, hours, minutes = "0"] = /^(?:UTC|GMT)?([+-])(\d\d|\d(?=:|$))(?::?([0-5]\d))?$/.exec(zone) ?? [];
  const seconds = Number(hours) * 3600 + Number(minutes) * 60;
  return seconds <= 18 * 3600 ? (sign === "-" ? -seconds : seconds) : undefined;
}

/** Days or microseconds since 1970. Null if Spark finds the text invalid, and undefined if its answer is not known. */
export function readTime(text: string, kind: string): number | bigint | null | undefined {
  const bare = trimmed(text);
  if (RELATIVE.test(bare)) return undefined;
  const [, year, month, day, hour = "0", minute = "0", second = "0", fraction = "", zone = ""] =
    (kind === "date" ? DATE_TEXT : TIMESTAMP_TEXT).exec(bare) ?? [];
  if (year === undefined) return null;
  if (Math.abs(Number(year)) > 200_000) return undefined;
  const days = daysOf(year, month, day);
  if (days === null || kind === "date") return days;
  if (Number(hour) > 23 || Number(minute) > 59 || Number(second) > 59) return null;
  const offset = zone === "" ? 0 : zoneOffset(zone.trim());
  if (offset === undefined) return undefined;
  const seconds = days * 86_400 + Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  return (
    BigInt(seconds - (kind === "timestamptz" ? offset : 0)) * 1_000_000n + BigInt(fraction.padEnd(6, "0").slice(0, 6))
  );
}
