// Spark's patterns for dates and times, such as `yyyy-MM-dd HH:mm`.
import { quoted } from "../../../../util/errors.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { cast, textLiteral } from "../../../sql/sql-text.js";
import { codeOf } from "./regex.js";
import { memberAt, once, unknownFor, unlessNull } from "./term.js";
import { inCommonEra } from "./to-text.js";
import { INT, LONG, STRING } from "./types.js";

type Piece = { readonly letters: string } | { readonly text: string };

function piecesOf(pattern: string, owner: string): Piece[] {
  return Array.from(pattern.matchAll(/'([^']+)'(?!')|([a-zA-Z])\2*|[^]/gu), ([piece, text, letter]) => {
    if (/^['[\]{}#\0]$/.test(piece)) refusePiece(piece, owner);
    return letter ? { letters: piece } : { text: text ?? piece };
  });
}

const refusePiece = (piece: string, owner: string): never => unsupported(`${quoted(piece)} in the pattern of ${owner}`);

const FORMATS = new Map(
  Object.entries({
    ...{ yyyy: "%Y", yy: "%y", M: "%-m", MM: "%m", MMM: "%b", MMMM: "%B", d: "%-d", dd: "%d", D: "%-j", DDD: "%j" },
    ...{ E: "%a", EE: "%a", EEE: "%a", EEEE: "%A", a: "%p", H: "%-H", HH: "%H", h: "%-I", hh: "%I" },
    ...{ m: "%-M", mm: "%M", s: "%-S", ss: "%S", SSS: "%g", SSSSSS: "%f" },
    ...{ X: "Z", XX: "Z", XXX: "Z", Z: "+0000", xx: "+0000", xxx: "+00:00", z: "UTC", VV: "UTC" },
  }),
);

/** SQL for the text of a timestamp in UTC. */
export function formatTime(clock: string, pattern: string, owner: string): string {
  return once([inCommonEra(clock)], (x) => {
    // What strftime has no code for splits the format.
    const parts = [];
    let format = "";
    const flush = (): string[] => (format === "" ? [] : [`strftime(${x}, ${textLiteral(format)})`]);
    for (const piece of piecesOf(pattern, owner)) {
      const code = "text" in piece ? piece.text.replaceAll("%", "%%") : FORMATS.get(piece.letters);
      if (code === undefined && "letters" in piece) {
        parts.push(...flush(), computed(x, piece.letters) ?? refusePiece(piece.letters, owner));
        format = "";
      } else format += code;
    }
    return [...parts, ...flush()].join(" || ") || unlessNull([x], "''");
  });
}

function computed(x: string, letters: string): string | undefined {
  if (/^S{1,9}$/.test(letters)) return `left(strftime(${x}, '%f000'), ${letters.length})`;
  if (letters === "y") return cast(`year(${x})`, STRING);
  const prefix = /^(Q{1,3}|q{1,3})$/.test(letters) ? ["", "0", "Q"][letters.length - 1] : undefined;
  return prefix === undefined ? undefined : `'${prefix}' || quarter(${x})`;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const SHORT_MONTHS = MONTHS.map((name) => name.slice(0, 3));

/** What each run of letters matches. A single letter takes any number of digits. */
const SHAPES = new Map(
  Object.entries({
    ...{ yyyy: "\\d{4}", yy: "\\d\\d", MMM: SHORT_MONTHS.join("|"), MMMM: MONTHS.join("|"), a: "am|pm" },
    ...{
      XXX: "Z|[+-]\\d\\d:[0-5]\\d",
      XX: "Z|[+-]\\d\\d[0-5]\\d",
      X: "Z|[+-]\\d\\d(?:[0-5]\\d)?",
      Z: "[+-]\\d\\d[0-5]\\d",
    },
    ...Object.fromEntries([..."MdHhms"].flatMap((it) => [[it, "\\d{1,19}"] as const, [it + it, "\\d\\d"] as const])),
  }),
);

/** SQL for the timestamp in UTC that a text spells, or null if it spells none. It repeats `text`. */
export function parseTime(text: string, pattern: string, owner: string, zone: "apply" | "ignore"): string {
  const fields = new Map<string, string>();
  const shapes = piecesOf(pattern, owner).map((piece, index, all) => {
    if ("text" in piece) return [...piece.text].map((it) => codeOf(it.codePointAt(0)!)).join("");
    const { letters } = piece;
    const key = letters[0] === "Z" ? "X" : letters[0]!;
    const shape = /^S{1,9}$/.test(letters) ? `\\d{1,${letters.length}}` : SHAPES.get(letters);
    const touches = [all[index - 1], all[index + 1]].some(
      (it) => it && ("text" in it ? /\d/.test(it.text) : /^[yMdHhmsS]/.test(it.letters)),
    );
    if (shape === undefined || fields.has(key) || (touches && /^[MdHhms]$/.test(letters))) refusePiece(letters, owner);
    fields.set(key, letters);
    return `(${shape})`;
  });
  if (
    fields.size === 0 ||
    (fields.has("H") && (fields.has("h") || fields.has("a"))) ||
    (fields.has("a") && !fields.has("h"))
  )
    refusePiece(pattern, owner);
  const regex = textLiteral(`(?i)^${shapes.join("")}$`);
  const groups = `regexp_extract(${text}, ${regex}, [${[...fields.keys()].map((_, index) => `'g${index}'`).join(", ")}])`;
  const value = once([groups], (found) => `TRY(${assemble(fields, found, zone)})`);
  // Java reads a year of any length after a sign.
  const signed = `regexp_matches(${text}, '(^|\\D)[+-]\\d{4}|\\d[^\\d+-]?[+-]\\d{5}')`;
  return `CASE WHEN regexp_matches(${text}, ${regex}) THEN ${value} WHEN ${signed} THEN ${unknownFor(text, `in ${owner}`)} END`;
}

function assemble(fields: ReadonlyMap<string, string>, found: string, zone: "apply" | "ignore"): string {
  const text = (key: string): string => memberAt(found, [...fields.keys()].indexOf(key));
  const number = (key: string, otherwise = 0): string => (fields.has(key) ? cast(text(key), LONG) : String(otherwise));
  const year = number("y", 1970) + (fields.get("y") === "yy" ? " + 2000" : "");
  const names = SHORT_MONTHS.map((name) => `'${name}'`).join(", ");
  const month = fields.get("M")?.startsWith("MMM")
    ? `list_position([${names}], lower(left(${text("M")}, 3)))`
    : number("M", 1);
  const afternoon = fields.has("a") ? ` + 12 * ${cast(`lower(${text("a")}) = 'pm'`, INT)}` : "";
  const hour = fields.has("h") ? `(${number("h")} % 12${afternoon})` : number("H");
  const checks = [
    `${number("H")} < 24`,
    `${number("h", 1)} BETWEEN 1 AND 12`,
    `${number("m")} < 60`,
    `${number("s")} < 60`,
  ];
  let seconds = `${hour} * 3600 + ${number("m")} * 60 + ${number("s")}`;
  if (fields.has("X")) {
    const digits = cast(`rpad(regexp_replace(${text("X")}, '\\D', '', 'g'), 4, '0')`, INT);
    checks.push(`${digits} <= 1800`);
    if (zone === "apply")
      seconds += ` - (${digits} // 100 * 3600 + ${digits} % 100 * 60) * if(${text("X")} LIKE '-%', -1, 1)`;
  }
  const micros = fields.has("S") ? cast(`rpad(${text("S")}, 6, '0')`, LONG) : "0";
  const day = `make_date(${year}, ${month}, ${number("d", 1)})`;
  return `CASE WHEN ${checks.join(" AND ")} THEN make_timestamp(epoch_us(${day}) + ${cast(seconds, LONG)} * 1000000 + ${micros}) END`;
}
