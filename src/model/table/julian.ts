// Spark before version 3, and later versions in their legacy mode, count days in a calendar that is Julian until
// 1582. Both table formats use the Gregorian calendar throughout. To rebase a value is to keep its year, month, day
// and time of day, and count again in the Gregorian calendar, as Spark does when it reads such a file.
import { daysFromCivil } from "../values/calendar.js";
import type { ColumnStatistics } from "./statistics.js";
import { fractionDigits, isTimestamp, type Type } from "../types/types.js";
import { floorDiv, type Value } from "../types/values.js";

/** 1582-10-15. From this day on, the two calendars agree. */
export const FIRST_GREGORIAN_DAY = -141_427;
/** The start of 1900. Before it, the old calendar also ignores the history of time zones. */
export const FIRST_AGREED_SECOND = -2_208_988_800;

const DAY_SECONDS = 86_400;
/** 1 March of the year 0 in the Julian calendar. Counting from March puts each leap day at the end of its year. */
const JULIAN_ORIGIN = -719_470;

export function rebaseDays(days: number): number {
  if (days >= FIRST_GREGORIAN_DAY) return days;
  const elapsed = days - JULIAN_ORIGIN;
  const year = Math.floor((4 * elapsed + 3) / 1461);
  // 29 February of a year that is a leap year only in the Julian calendar becomes 1 March.
  return daysFromCivil(year, 3, 1)! + elapsed - Math.floor((1461 * year) / 4);
}

/**
 * Rebases microseconds since 1970 that were written in this time zone. Undefined if the zone's history is not known.
 */
export function timestampRebaser(zone: string): ((micros: bigint) => bigint) | undefined {
  const offsetAt = zoneOffsets(zone);
  if (!offsetAt) return undefined;
  // The old calendar applies a zone's present standard offset to all the time before 1900. Spark's own table of these
  // offsets is from early 2022.
  const standard = Math.min(...[0, 6].map((month) => offsetAt(Date.UTC(2022, month) / 1000)));
  return (micros) => {
    const seconds = Number(floorDiv(micros, 1_000_000n));
    if (seconds >= FIRST_AGREED_SECOND) return micros;
    const day = Math.floor((seconds + standard) / DAY_SECONDS);
    const local = seconds + standard + (rebaseDays(day) - day) * DAY_SECONDS;
    // A local time that occurred twice is the later instant. One that was skipped has the offset from before the gap.
    const later = offsetAt(local + DAY_SECONDS);
    const offset = offsetAt(local - later) === later ? later : offsetAt(local - DAY_SECONDS);
    return micros + BigInt(local - offset - seconds) * 1_000_000n;
  };
}

/** Spark's table has no local mean time for these zones. */
const WITHOUT_HISTORY: Readonly<Record<string, string>> = {
  WET: "+00",
  CET: "+01",
  MET: "+01",
  EET: "+02",
  EST5EDT: "-05",
  CST6CDT: "-06",
  MST7MDT: "-07",
  PST8PDT: "-08",
};

/** The time zone database has added these places, or corrected their early history, since Spark made its table. */
const CORRECTED =
  /\/(Blantyre|Bujumbura|Casablanca|Casey|Choibalsan|Coyhaique|El_Aaiun|Gaborone|Harare|Kigali|Lubumbashi|Lusaka|Manila|Maputo|Matamoros|Nipigon|Rainy_River|Thunder_Bay|Uzhgorod|Vostok|Yellowknife|Zaporozhye)$/;

/** No zone changed its offset before this time, which is in 1779. */
const FIRST_CHANGE = -6e9;

/** Seconds east of UTC, by seconds since 1970. */
function zoneOffsets(zone: string): ((seconds: number) => number) | undefined {
  const fixed = parseOffset(WITHOUT_HISTORY[zone] ?? zone);
  if (fixed !== undefined) return () => fixed;
  if (CORRECTED.test(zone)) return undefined;
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  } catch {
    return undefined;
  }
  const lookUp = (seconds: number): number => parseOffset(/GMT.*/.exec(format.format(seconds * 1000))![0])!;
  const earliest = lookUp(FIRST_CHANGE);
  return (seconds) => (seconds <= FIRST_CHANGE ? earliest : lookUp(seconds));
}

function parseOffset(text: string): number | undefined {
  const match = /^(?:GMT|UTC?|Z|(?=[+-]))(?:([+-])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?)?$/.exec(text);
  if (!match) return undefined;
  const [hours, minutes, seconds] = match.slice(2).map((digits) => Number(digits ?? 0));
  return (match[1] === "-" ? -1 : 1) * (hours! * 3600 + minutes! * 60 + seconds!);
}

/**
 * Widens bounds so that they hold whichever calendar the file uses. A table does not record the calendar, and a tool
 * that imports a file copies the bounds from its footer without rebasing them.
 */
export function inEitherCalendar(statistics: ColumnStatistics, type: Type): ColumnStatistics {
  if (type.kind !== "date" && !(isTimestamp(type) && fractionDigits(type) === 6)) return statistics;
  const widen = (bound: Value | undefined, direction: -1 | 1): Value | undefined => {
    const outwards = (day: number): number => Math.max(direction * (rebaseDays(day) - day), 0);
    if (typeof bound === "number") return bound + direction * outwards(bound);
    if (typeof bound !== "bigint" || bound >= BigInt(FIRST_AGREED_SECOND) * 1_000_000n) return bound;
    // Two more days allow for any time zone.
    const day = BigInt(DAY_SECONDS) * 1_000_000n;
    const widened = bound + BigInt(direction * (outwards(Number(floorDiv(bound, day))) + 2)) * day;
    return BigInt.asIntN(64, widened) === widened ? widened : undefined;
  };
  return { ...statistics, lower: widen(statistics.lower, -1), upper: widen(statistics.upper, 1) };
}
