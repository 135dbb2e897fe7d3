import { quoted } from "../../../../util/errors.js";
import { isInteger, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { formatScaled } from "../../../../model/values/value-text.js";
import { defineScript } from "../../../duckdb/script-function.js";
import { cast, textLiteral } from "../../../sql/sql-text.js";
import { convert } from "../core/casts.js";
import { expect, numeric } from "../core/coercion.js";
import { divideHalfEven, roundedDecimal } from "../core/from-text.js";
import { literalText } from "../core/literals.js";
import { fullMatch, once, requiring, term, throwUnknown, unlessNull, refuseTypes, type Term } from "../core/term.js";
import { readDouble, toText } from "../core/to-text.js";
import { BINARY, DOUBLE, INT, LONG, STRING } from "../core/types.js";
import { entry, typed, type Entries, type Entry } from "./entry.js";

/** The number with `scale` digits after the point. A double is rounded by its binary value, and halves to even. */
const formatNumber = defineScript((text, scale, kind) => {
  const digits = Number(scale);
  if (digits < 0) return null;
  const number = readDouble(text!);
  if (digits > 50 || (kind === "double" && !(Math.abs(number) * 10 ** digits < 1e15)))
    throwUnknown(text!, "in format_number");
  const [whole, fraction = ""] = (kind === "double" ? Math.abs(number).toFixed(100) : text!.replace("-", "")).split(
    ".",
  );
  const [units, size] = [BigInt(whole + fraction.padEnd(101, "0")), 10n ** BigInt(101 - digits)];
  const rounded = formatScaled(divideHalfEven(units, size), digits);
  return (text!.startsWith("-") ? "-" : "") + rounded.replace(/^\d+/, (it) => BigInt(it).toLocaleString("en-US"));
});

/** Java rounds the shortest digits of a double, halves up. */
const fixedPoint = defineScript((text, scale) => {
  const digits = roundedDecimal(text!.replace(/^-/, ""), 15, Number(scale)) ?? throwUnknown(text!, "in format_string");
  return (text!.startsWith("-") ? "-" : "") + digits;
});

function formatted(piece: string, value: Term, name: string): string {
  const [, flag, width, scale, letter] =
    /^%([-0](?=\d))?([1-9]\d?)?(?:\.(\d)(?=f))?([sdf])$/.exec(piece) ??
    unsupported(`${quoted(piece)} in the format of ${name}`);
  const { type } = value;
  const fits =
    letter === "f"
      ? type.kind === "double"
      : isInteger(type) || (letter === "s" && ["string", "boolean", "double"].includes(type.kind));
  if (!fits || (flag === "0" && letter === "s")) refuseTypes(`${piece} in ${name}`, type);
  return once([value.sql], (x) => {
    const text =
      letter === "f" ? unlessNull([x], fixedPoint(cast(x, STRING), `'${scale ?? 6}'`)) : toText({ sql: x, type });
    return once([`coalesce(${text}, '${"null".slice(0, Number(scale ?? 4))}')`], (it) => {
      if (width === undefined) return it;
      // Java counts a character above U+FFFF twice.
      const missing = `${width} - length(regexp_replace(${it}, '[^\\x00-\\x{ffff}]', '..', 'g'))`;
      if (flag === "-") return `${it} || repeat(' ', ${missing})`;
      const spaced = `repeat(' ', ${missing}) || ${it}`;
      return flag
        ? `if(${x} IS NULL, ${spaced}, regexp_extract(${it}, '^-?') || repeat('0', ${missing}) || ltrim(${it}, '-'))`
        : spaced;
    });
  });
}

const formatString = entry(1, Infinity, ([format, ...values], name) => {
  const pieces = literalText(format, name).match(/%[^a-zA-Z%]*[a-zA-Z%]?|[^%]+/g) ?? [""];
  const parts = pieces.map((piece) => {
    if (piece === "%%" || !piece.startsWith("%")) return textLiteral(piece === "%%" ? "%" : piece);
    return formatted(piece, values.shift() ?? unsupported(`${name} with too few arguments`), name);
  });
  return term(parts.join(" || "), STRING);
});

const hex = entry(1, 1, ([value], name) => {
  const isBytes = value.type.kind === "string" || value.type.kind === "binary";
  return term(`hex(${expect(value, isBytes ? BINARY : LONG, name).sql})`, STRING);
});

const inUtf8 = (from: Type, to: Type): Entry =>
  entry(2, 2, ([value, charset], name) => {
    if (literalText(charset, name, "character set").toUpperCase() !== "UTF-8")
      unsupported(`${name} with a character set other than UTF-8`);
    return convert(expect(value, from, name), to);
  });

const BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?";

export const FORMATTING: Entries = {
  format_number: entry(2, 2, ([given, scale], name) => {
    const value = given.type.kind === "float" ? convert(given, DOUBLE) : numeric(given, name);
    if (scale.type.kind === "string") unsupported(`${name} with a pattern`);
    const sql = (x: string, digits: string): string =>
      unlessNull([x, digits], formatNumber(cast(x, STRING), cast(digits, STRING), `'${value.type.kind}'`));
    return term(once([value.sql, expect(scale, INT, name).sql], sql), STRING);
  }),
  "format_string printf": formatString,
  hex,
  unhex: typed([STRING], BINARY, (text) => `CASE WHEN ${fullMatch(text, "[0-9a-fA-F]*")} THEN unhex(${text}) END`),
  bin: typed([LONG], STRING, (x) => `bin(${x})`),
  // Spark breaks the text into lines, as in a mail.
  base64: typed(
    [BINARY],
    STRING,
    (bytes) => `rtrim(regexp_replace(base64(${bytes}), '(.{76})', '\\1\r\n', 'g'), '\r\n')`,
  ),
  unbase64: typed([STRING], BINARY, (text) =>
    once([`replace(${text}, '\r\n', '')`], (it) =>
      requiring(fullMatch(it, BASE64), `from_base64(${it})`, it, "in unbase64"),
    ),
  ),
  encode: inUtf8(STRING, BINARY),
  decode: inUtf8(BINARY, STRING),
};
