import { isDated, isNumeric, isTimestamp, type PrimitiveType } from "../../../model/types/types.js";
import { matches, parseText, ZONE } from "../../sql/exact-cast.js";
import { HIDDEN, textLiteral } from "../../sql/sql-text.js";
import { optionName, type ReadOptions } from "../file/file-options.js";

// SQL that rewrites local formats of numbers, dates and times as the standard ones. It maps text to text, so that only
// `parseText` makes values.

/** How one column writes numbers and dates that would otherwise be ambiguous. */
export interface TextFormat {
  /**
   * The decimal mark. If it is absent, a point is assumed, and `1,234` is refused as ambiguous. With `unsure`, `1.234`
   * is refused too.
   */
  readonly decimal?: ReadOptions["decimal"] | "unsure";
  /** Whether the day or the month comes first. If absent, only an unambiguous date is accepted. */
  readonly order?: "day" | "month";
  readonly dateFormat?: string;
}

let depth = 0;

/** SQL that computes a value once and uses it many times. The same arguments give the same text. */
export function bindOnce(value: string, body: (name: string) => string): string {
  const name = `${HIDDEN}let_${depth++}`;
  try {
    return `list_transform([${value}], lambda ${name}: ${body(name)})[1]`;
  } finally {
    depth--;
  }
}

export function trimmed(sql: string): string {
  return `trim(${sql}, ${textLiteral(" \t\r\n\u00a0\u202f")})`;
}

/**
 * SQL that parses text, giving null if it cannot. The standard format is tried first, unless the column has another.
 */
export function parseFormatted(sql: string, to: PrimitiveType, textFormat: TextFormat): string {
  const normalized = bindOnce(
    bindOnce(trimmed(sql), (text) => normalize(text, to, textFormat)),
    (text) => parseText(text, to),
  );
  const own = isNumeric(to) ? (textFormat.decimal ?? ".") !== "." : isDated(to) && textFormat.dateFormat !== undefined;
  return own ? normalized : `coalesce(${parseText(sql, to)}, ${normalized})`;
}

function normalize(text: string, to: PrimitiveType, textFormat: TextFormat): string {
  if (isNumeric(to))
    return `CASE WHEN NOT ${isAmbiguousNumber(text, textFormat)} THEN ${standardNumber(text, textFormat)} END`;
  if (isTimestamp(to)) return standardDate(text, textFormat);
  if (to.kind === "date")
    return String.raw`regexp_replace(${standardDate(text, textFormat)}, '[T ]00:00(:00(\.0+)?)?$', '')`;
  if (to.kind === "time") return standardTime(text);
  if (to.kind !== "boolean") return text;
  return `CASE WHEN ${matches(text, "true|t|yes|y|on|1")} THEN 'true' WHEN ${matches(text, "false|f|no|n|off|0")} THEN 'false' END`;
}

const GROUPS = " '’\u00a0\u202f\u2009";

/** A regular expression for a number with this decimal mark, and perhaps with thousands separators. */
export function numberPattern(mark: "." | ","): string {
  const group = `[${mark === "." ? "," : "."}${GROUPS}]`;
  const indian = mark === "." ? String.raw`|[1-9]\d?(,\d\d)+,\d{3}` : "";
  const digits = String.raw`((\d+|[1-9]\d{0,2}(${group}\d{3})+${indian})([${mark}]\d*)?|[${mark}]\d+)(e[+-]?\d+)?`;
  return String.raw`[+−-]?${digits}|\(${digits}\)|${digits}-|[+-]?(nan|inf|infinity)`;
}

/** An ambiguous number, whose only mark could be either a decimal mark or a thousands separator. */
export const ambiguousNumberPattern = (marks: string): string => String.raw`[(+−-]?[1-9]\d{0,2}[${marks}]\d{3}[)-]?`;

function isAmbiguousNumber(text: string, { decimal }: TextFormat): string {
  return decimal === "." || decimal === "," ? "false" : matches(text, ambiguousNumberPattern(decimal ? ".," : ","));
}

/** Null if the text is not a number. */
export function standardNumber(text: string, { decimal }: TextFormat): string {
  const mark = decimal === "," ? "," : ".";
  const bare = `translate(${text}, ${textLiteral(`${mark}−(${mark === "." ? "," : "."})${GROUPS}`)}, '.--')`;
  const signed = `CASE WHEN suffix(${text}, '-') THEN '-' || rtrim(${bare}, '-') ELSE ${bare} END`;
  return `CASE WHEN ${matches(text, numberPattern(mark))} THEN ${signed} END`;
}

const CLOCK = String.raw`(\d\d?):(\d\d(?::\d\d(?:[.,]\d+)?)?)[ \x{202f}]?([AP]M)?(${ZONE})?`;
const AFTER_DATE = textLiteral(`(?i)(?:T|,? +)(${CLOCK})$`);

function standardTime(text: string): string {
  return bindOnce(
    `regexp_extract(upper(${text}), ${textLiteral(`^${CLOCK}$`)}, ['h', 'rest', 'half', 'zone'])`,
    (parts) => {
      const part = (name: string): string => `struct_extract(${parts}, '${name}')`;
      const hour = `TRY_CAST(${part("h")} AS INTEGER)`;
      const fullHour = `CASE WHEN ${part("half")} = '' THEN ${hour} WHEN ${hour} <= 12 THEN ${hour} % 12 + if(${part("half")} = 'PM', 12, 0) END`;
      return `lpad(CAST(${fullHour} AS VARCHAR), 2, '0') || ':' || replace(${part("rest")}, ',', '.') || ${part("zone")}`;
    },
  );
}

const ONE_WAY = [
  "%Y %m %d",
  "%d %b %Y",
  "%d %B %Y",
  "%b %d %Y",
  "%B %d %Y",
  "%A %B %d %Y",
  "%a %d %b %Y",
  "%A %d %B %Y",
];

/** Parses the date in a text that may end in a time, by one of these formats. Any separators may divide its parts. */
function readDate(text: string, formats: readonly string[]): string {
  const date = `regexp_replace(${text}, ${AFTER_DATE}, '')`;
  // The year must have four digits, or `25` would be read as the year 25.
  const spaced = `regexp_replace(${date}, '[ ,./-]+', ' ', 'g')`;
  return String.raw`CASE WHEN ${matches(date, String.raw`\d{4}\D.*|\w.*\D\d{4}`)} THEN try_strptime(${spaced}, [${formats.map(textLiteral).join(", ")}]) END`;
}

export function readInOrder(text: string, order: "day" | "month"): string {
  return readDate(text, [order === "day" ? "%d %m %Y" : "%m %d %Y"]);
}

/** Rewrites a date, with its time if it has one, in ISO 8601. Text that is not a date stays as it is. */
export function standardDate(text: string, { order, dateFormat }: TextFormat): string {
  const [day, month] = [readInOrder(text, "day"), readInOrder(text, "month")];
  const format = dateFormat === undefined ? undefined : textLiteral(strptimeFormat(dateFormat));
  const either = `CASE WHEN coalesce(${day} = ${month}, true) THEN coalesce(${day}, ${month}) END`;
  const numeric = format ? "NULL" : order ? readInOrder(text, order) : either;
  const given = format ? readAs(`regexp_replace(${text}, ${AFTER_DATE}, '')`, format) : "NULL";
  const date = `CAST(CAST(coalesce(${given}, ${readDate(text, ONE_WAY)}, ${numeric}) AS DATE) AS VARCHAR)`;
  const time = bindOnce(
    `regexp_extract(${text}, ${AFTER_DATE}, 1)`,
    (clock) => `CASE WHEN ${clock} = '' THEN '' ELSE 'T' || ${standardTime(clock)} END`,
  );
  const whole = format && /%-?[HIMSTXc]/.test(format) ? `CAST(${readAs(text, format)} AS VARCHAR)` : undefined;
  return whole ? `coalesce(${whole}, ${text})` : `coalesce(${date} || ${time}, ${text})`;
}

/** Parses by a user's format. The year is checked, because DuckDB's `%Y` would put 31/01/24 in the year 24. */
function readAs(text: string, format: string): string {
  const date = `try_strptime(${text}, ${format})`;
  if (!format.includes("%Y")) return date;
  return `CASE WHEN contains(${text}, strftime(${date}, '%Y')) THEN ${date} END`;
}

const SPECIFIERS: Record<string, string> = {
  YYYY: "%Y",
  YY: "%y",
  MMMM: "%B",
  MMM: "%b",
  MM: "%m",
  M: "%m",
  DD: "%d",
  D: "%d",
};

function strptimeFormat(format: string): string {
  if (format.includes("%")) return format;
  // The time of day needs no format.
  return format
    .replace(/[T ]h.*$/i, "")
    .replace(/y+|m+|d+/gi, (letters) => SPECIFIERS[letters.toUpperCase()] ?? letters);
}

/**
 * SQL for advice on which option would make this text readable, as the end of an error message. It gives null if no
 * option would.
 */
export function optionAdvice(sql: string, to: PrimitiveType, textFormat: TextFormat): string {
  const text = trimmed(sql);
  const when = (condition: string, advice: string): string => `WHEN ${condition} THEN ${textLiteral(advice)}`;
  if (isNumeric(to)) {
    const advice = `Set ${optionName("decimal")} to the mark before a fraction, "." or ",".`;
    const otherWay = `${standardNumber(text, textFormat)} IS NULL AND ${matches(text, `${numberPattern(".")}|${numberPattern(",")}`)}`;
    return `CASE ${when(isAmbiguousNumber(text, textFormat), ` can be read as two numbers. ${advice}`)} ${when(otherWay, ` has another decimal mark than expected. ${advice}`)} END`;
  }
  if (!isDated(to)) return "NULL";
  const advice = `Set ${optionName("dateFormat")}, for example to DD/MM/YYYY or MM/DD/YYYY.`;
  const settled = textFormat.order ?? textFormat.dateFormat;
  const twoWays = settled ? "false" : `${readInOrder(text, "day")} <> ${readInOrder(text, "month")}`;
  const unknown = `NOT ${matches(standardDate(text, textFormat), String.raw`\d{4}-\d\d-\d\d.*`)} AND ${matches(text, String.raw`.*\d.*`)}`;
  const serial = when(
    matches(text, String.raw`[2-6]\d{4}([.,]\d+)?`),
    " looks like a spreadsheet's number for a date. Format the column as dates there, and save the file again.",
  );
  return `CASE ${serial} ${when(twoWays, ` can be read as two dates. ${advice}`)} ${when(unknown, ` is not a date in the expected format. ${advice}`)} END`;
}

/** SQL for whether a cell is the label of a report's row of totals. */
export function isTotalLabel(sql: string): string {
  return matches(sql, " *(((grand|sub)[ -]?)?totals?|sum|summe|gesamt|totaal|totale):? *");
}
