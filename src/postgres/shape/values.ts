// Reads the text that Postgres gives for a value, under the settings in source/server.ts. The first copy and the changes
// both come this way, so they cannot disagree.

import { parseField } from "../../model/schema/schema-spec.js";
import { formatName, type Field, type Type } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { daysFromCivil } from "../../model/values/calendar.js";
import { fitsTimestamp, parseScaled } from "../../model/values/value-text.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Column } from "./shape.js";

/** Throws if the lake's type cannot hold the value. */
export type ValueReader = (text: string) => Datum;

type Parser = (text: string) => Datum | undefined;

export function fieldOf({ name, type }: Column): Field {
  return parseField(name, type);
}

export function readerOf(table: string, column: Column): ValueReader {
  const parse = parserOf(fieldOf(column).type);
  return (text) => {
    const value = parse(text);
    if (value !== undefined) return value;
    throw new InputError(
      `The column ${quoted(column.name)} of ${table} has the value ${quoted(text)}, which the type ${column.type} ` +
        `cannot hold. Nothing was skipped. Copy the column as text, with --as-text ${table}.${formatName(column.name)}, ` +
        `or change the value in Postgres and run once with --recopy ${table}.`,
      { column: column.name },
    );
  };
}

function parserOf(type: Type): Parser {
  switch (type.kind) {
    case "boolean":
      return (text) => text === "t";
    case "int":
    case "double":
      return Number;
    case "long":
      return BigInt;
    case "float":
      return parseReal;
    case "decimal":
      return (text) => parseScaled(text, type.scale);
    case "binary":
      return (text) => Buffer.from(text.slice(2), "hex");
    case "date":
      return parseDays;
    case "timestamp":
    case "timestamptz":
      return parseMicros;
    case "list":
      return arrayParser(parserOf(type.element.type));
    default:
      return (text) => text;
  }
}

/** Parsing the shortest text of a `real` as a double, and rounding that to 32 bits, is exact except for this value. */
const ROUNDED_TWICE = { value: 7.038531e-26, real: 7.038530691851209e-26 };

function parseReal(text: string): number {
  const value = Number(text);
  return Math.abs(value) === ROUNDED_TWICE.value ? Math.sign(value) * ROUNDED_TWICE.real : Math.fround(value);
}

function twoDigits(text: string, at: number): number {
  return (text.charCodeAt(at) - 48) * 10 + text.charCodeAt(at + 1) - 48;
}

/** Days since 1970, from text that starts with a date. A year has four digits or more, and 1 BC is the year 0. */
function parseDays(text: string): number | undefined {
  const dash = text.indexOf("-", 4);
  if (dash < 0) return undefined;
  const year = dash === 4 ? twoDigits(text, 0) * 100 + twoDigits(text, 2) : Number(text.slice(0, dash));
  const [month, day] = [twoDigits(text, dash + 1), twoDigits(text, dash + 4)];
  if (text.endsWith("C")) return daysFromCivil(1 - year, month, day);
  return year >= 100 && dash === 4 ? Date.UTC(year, month - 1, day) / 86_400_000 : daysFromCivil(year, month, day);
}

/** The time is in UTC, and its fraction has up to six digits. */
function parseMicros(text: string): bigint | undefined {
  const days = parseDays(text);
  if (days === undefined) return undefined;
  const at = text.indexOf(" ") + 1;
  const seconds = days * 86_400 + twoDigits(text, at) * 3600 + twoDigits(text, at + 3) * 60 + twoDigits(text, at + 6);
  let fraction = 0;
  if (text[at + 8] === ".") {
    for (let i = at + 9, unit = 100_000; text.charCodeAt(i) >= 48; i++, unit /= 10)
      fraction += (text.charCodeAt(i) - 48) * unit;
  }
  if (Math.abs(seconds) < 9e9) return BigInt(seconds * 1e6 + fraction);
  const micros = BigInt(seconds) * 1_000_000n + BigInt(fraction);
  return fitsTimestamp({ kind: "timestamp" }, micros) ? micros : undefined;
}

/** A list has one dimension and starts at 1. Any other array begins with its bounds or with two braces. */
function arrayParser(parseElement: Parser): Parser {
  return (text) => {
    if (text.startsWith("[") || text.startsWith("{{")) return undefined;
    const items: Datum[] = [];
    for (let start = 1, end; start < text.length - 1; start = end + 1) {
      let item: string | null;
      if (text[start] === '"') {
        for (end = start + 1; end < text.length && text[end] !== '"';) end += text[end] === "\\" ? 2 : 1;
        item = text.slice(start + 1, end++).replace(/\\(.)/gs, "$1");
      } else {
        end = text.indexOf(",", start);
        if (end < 0) end = text.length - 1;
        item = text.slice(start, end);
        if (item === "NULL") item = null;
      }
      const value = item === null ? null : parseElement(item);
      if (value === undefined) return undefined;
      items.push(value);
    }
    return items;
  };
}
