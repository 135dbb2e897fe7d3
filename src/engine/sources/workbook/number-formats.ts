// A cell holds a date or a time as a number of days, and only its format tells it from any other number.
import { formatDate, formatTime } from "../../../model/values/calendar.js";

/**
 * How a numeric cell is shown. A number is the width to pad with zeros, as the format `00000` does for a postal code.
 */
export type NumberStyle = "number" | "text" | "date" | "timestamp" | "time" | "duration" | number;

/** The built-in formats of ECMA-376, part 1, 18.8.30, with those of Chinese, Japanese, Korean and Thai. */
const BUILT_IN: readonly (readonly [first: number, last: number, style: NumberStyle])[] = [
  [14, 17, "date"],
  [18, 21, "time"],
  [22, 22, "timestamp"],
  [27, 31, "date"],
  [32, 35, "time"],
  [36, 36, "date"],
  [45, 45, "time"],
  [46, 46, "duration"],
  [47, 47, "time"],
  [49, 49, "text"],
  [50, 58, "date"],
  [71, 74, "date"],
  [75, 76, "time"],
  [77, 77, "timestamp"],
  [78, 78, "time"],
  [79, 79, "duration"],
  [80, 80, "time"],
  [81, 81, "date"],
];

/** The style of a built-in format's id, or of a format's code. */
export function styleOf(format: number | string): NumberStyle {
  if (typeof format === "number")
    return BUILT_IN.find(([first, last]) => format >= first && format <= last)?.[2] ?? "number";
  if (format === "@") return "text";
  // A spreadsheet takes no longer code than this.
  const code = format.slice(0, 255).replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am\/pm/gi, "");
  if (/^0{2,}$/.test(format)) return Math.min(format.length, 255);
  if (/\[[hms]+\]/i.test(code)) return "duration";
  const hasTime = /[hs]/i.test(code);
  if (/[yd]|mmm/i.test(code) || (!hasTime && /m/i.test(code))) return hasTime ? "timestamp" : "date";
  return hasTime ? "time" : "number";
}

const MS_PER_DAY = 86_400_000;
const LAST_DAY = 2_932_896;

/**
 * A serial number as ISO text, to the millisecond, which is all that a spreadsheet keeps. A date that hides a time of
 * day keeps it, and a time its date. Undefined if there is no such day.
 */
export function serialText(serial: number, style: NumberStyle, is1904: boolean): string | undefined {
  const ms = Math.round(Math.abs(serial) * MS_PER_DAY);
  if (!Number.isSafeInteger(ms)) return undefined;
  if (style === "duration" || (style === "time" && (serial < 0 || ms <= MS_PER_DAY)))
    return (serial < 0 ? "-" : "") + formatTime(BigInt(ms), 3);
  const [count, clock] = [Math.floor(ms / MS_PER_DAY), ms % MS_PER_DAY];
  // The 1900 system starts at day 1, and its day 60 is a 29 February that never was.
  if (serial < 0 || (!is1904 && (count === 0 || count === 60))) return undefined;
  const days = count - (is1904 ? 24_107 : count < 60 ? 25_568 : 25_569);
  if (days > LAST_DAY) return undefined;
  return formatDate(days) + (style === "date" && clock === 0 ? "" : `T${formatTime(BigInt(clock), 3)}`);
}
