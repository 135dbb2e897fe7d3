import { parse, stringify } from "lossless-json";
import { CorruptTableError, messageOf } from "../model/errors.js";

/** Room for the deepest schema, which takes three levels of JSON for each of its own. */
export const MAX_JSON_DEPTH = 512;

/** Integers beyond 2^53 come back as `bigint`. `location` names the file in errors. */
export function parseJson(text: string, location: string): unknown {
  const { depth, longestDigits } = survey(text);
  if (depth > MAX_JSON_DEPTH) {
    throw new CorruptTableError(`${location} is damaged: its JSON is nested more than ${MAX_JSON_DEPTH} deep.`);
  }
  try {
    // The built-in parser is several times quicker, and exact up to 15 digits.
    if (longestDigits <= 15) return JSON.parse(text);
    return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch (cause) {
    const reason = messageOf(cause).replace(/\p{Cc}/gu, " ");
    throw new CorruptTableError(`${location} is damaged: it is not valid JSON (${reason.slice(0, 200)}).`, { cause });
  }
}

/** Compact JSON, with every digit of a `bigint`. */
export function stringifyJson(value: unknown): string {
  return stringify(value) ?? "null";
}

/** No field holds a longer integer, and making a `bigint` of one takes more than linear time. */
const EXACT_INTEGER = /^-?\d{16,400}$/;

function parseNumber(text: string): number | bigint {
  const value = Number(text);
  return Number.isSafeInteger(value) || !EXACT_INTEGER.test(text) ? value : BigInt(text);
}

/** The deepest nesting and the longest run of digits, outside strings. */
function survey(text: string): { depth: number; longestDigits: number } {
  let [open, depth, digits, longestDigits] = [0, 0, 0, 0];
  for (let i = 0; i < text.length && depth <= MAX_JSON_DEPTH; i++) {
    const character = text[i]!;
    digits = character >= "0" && character <= "9" ? digits + 1 : 0;
    if (digits > longestDigits) longestDigits = digits;
    if (character === '"') i = endOfString(text, i);
    else if (character === "{" || character === "[") depth = Math.max(depth, ++open);
    else if (character === "}" || character === "]") open--;
  }
  return { depth, longestDigits };
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}
