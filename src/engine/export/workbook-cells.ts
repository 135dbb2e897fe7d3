// What the cells of a workbook can hold (ECMA-376, part 1, 18.17.4 for dates and 22.9.2.19 for text).
import { fractionDigits, type Type } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { formatValue } from "../../model/values/value-text.js";

/** How the values of a type become numbers in cells. */
interface NumberCells {
  readonly format?: string;
  /** Undefined if a spreadsheet would change the value. */
  exact(datum: Datum): number | undefined;
  /** Why it might. */
  readonly limit: string;
}

const MS_PER_DAY = 86_400_000;
/** The serial numbers of 1970-01-01, of 1900-03-01, before which spreadsheets disagree by a day, and of the year 10000. */
const [UNIX_EPOCH, FIRST_DAY, END_DAY] = [25_569, 61, 2_958_466];
const DATE_LIMIT = "its dates run from March 1900 to the year 9999";

/** Undefined for a type whose values are text. */
export function numberCells(type: Type): NumberCells | undefined {
  switch (type.kind) {
    case "byte":
    case "short":
    case "int":
    case "long":
    case "decimal":
      return {
        format: type.kind === "decimal" && type.scale > 0 ? `0.${"0".repeat(Math.min(type.scale, 30))}` : "0",
        exact: (datum) => {
          const digits = (datum as bigint | number).toString().replace(/^-|0+$/g, "");
          const text = formatValue(type, datum as bigint);
          return digits.length <= 15 && Math.abs(Number(text)) < 1e15 ? Number(text) : undefined;
        },
        limit: "its numbers have at most 15 digits",
      };
    case "float":
    case "double":
      return {
        exact: (datum) => {
          const size = Math.abs(datum as number);
          return Object.is(datum, 0) || (size >= 2 ** -1022 && size < Infinity) ? (datum as number) : undefined;
        },
        limit: "it has no NaN, infinity, negative zero or subnormal number",
      };
    case "date":
      return { format: "yyyy-mm-dd", exact: (days) => inCalendar((days as number) + UNIX_EPOCH), limit: DATE_LIMIT };
    case "time":
      return {
        format: "hh:mm:ss",
        exact: (micros) => asDays(micros as bigint, 6),
        limit: "its times are in milliseconds",
      };
    case "timestamp":
    case "timestamptz":
    case "timestamp_ns":
    case "timestamptz_ns":
      return {
        format: "yyyy-mm-dd hh:mm:ss",
        exact: (ticks) => inCalendar((asDays(ticks as bigint, fractionDigits(type)) ?? NaN) + UNIX_EPOCH),
        limit: `its times are in milliseconds, and ${DATE_LIMIT}`,
      };
    default:
      return undefined;
  }
}

function asDays(ticks: bigint, digits: number): number | undefined {
  const perMs = 10n ** BigInt(digits - 3);
  return ticks % perMs === 0n ? Number(ticks / perMs) / MS_PER_DAY : undefined;
}

const inCalendar = (serial: number): number | undefined =>
  serial >= FIRST_DAY && serial < END_DAY ? serial : undefined;

/** The characters that XML cannot hold or would change. */
const UNSAFE = String.raw`\0-\x08\x0b-\x1f\ufffe\uffff`;
const ESCAPED = new RegExp(`[${UNSAFE}]|_(?=x[0-9A-Fa-f]{4}[_${UNSAFE}])`, "g");

/** Writes those characters as `_x000D_`, and escapes the underscore of text that would be taken for such an escape. */
export function escapeText(text: string): string {
  return text.replace(ESCAPED, (it) => `_x${it.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`);
}
