import { isUint8Array, isDate, isMap } from "../../util/built-ins.js";
import { toHex } from "../../util/bytes.js";

// Text for rows as the library gives them with `timestamps: "string"`. Every value stays exact.

/** Longs keep every digit, bytes are hexadecimal, a map is an object, and NaN and the infinities are strings. */
export function toJson(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? toText(value) : `"${value}"`;
  if (typeof value !== "object" || value === null || isDate(value)) return JSON.stringify(value);
  if (isUint8Array(value)) return `"${toHex(value)}"`;
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  const entries: [unknown, unknown][] = isMap(value) ? [...value] : Object.entries(value);
  const members = entries.flatMap(([key, item]) =>
    item === undefined ? [] : `${JSON.stringify(toText(key))}:${toJson(item)}`,
  );
  return `{${members.join(",")}}`;
}

/** One cell. A nested value is its JSON. */
export function toText(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return Object.is(value, -0) ? "-0.0" : String(value);
  if (isUint8Array(value)) return toHex(value);
  return isDate(value) ? value.toISOString() : toJson(value);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe before it, which shows it as text. */
export function escapeFormula(text: string): string {
  return /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
}

/** Null is an empty cell, and the empty string is `""`. */
export function toCsvLine(texts: readonly (string | null)[], delimiter: string): string {
  const cells = texts.map((text) => {
    if (text === null) return "";
    return /^$|^\s|\s$|[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${cells.join(delimiter)}\n`;
}
