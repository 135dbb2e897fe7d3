import { unsupported } from "../../../../model/values/spark-tokens.js";
import { isDate, isUint8Array } from "../../../../util/built-ins.js";
import { toHex } from "../../../../util/bytes.js";
import { valueSql } from "../../../syntax/constants.js";
import type { Reader } from "./reader.js";
import type { Expression, Node } from "./tree.js";

export const literal = (form: Node<"literal">["form"], text: string, at: number): Expression => ({
  kind: "literal",
  form,
  text,
  at,
});

const PREFIXES = ["DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X"];

/** A constant or a bound value, if one comes next. */
export function parseLiteral(reader: Reader): Expression | undefined {
  const { at } = reader;
  const [token, word] = [reader.peek(), reader.word()];
  if (token?.kind === "number") return literal("number", reader.take("number"), at);
  if (token?.kind === "string") return literal("string", parseString(reader), at);
  if (token?.kind === "value") {
    reader.next++;
    return boundValue(reader, token.value, at);
  }
  if (word === "-" && reader.peek(1)?.kind === "number" && reader.accept("-"))
    return literal("number", `-${reader.take("number")}`, at);
  if (reader.accept("NULL")) return literal("null", "NULL", at);
  if (reader.oneOf("TRUE", "FALSE")) return literal("boolean", word.toLowerCase(), at);
  if (word === "INTERVAL") return parseInterval(reader);
  if (!PREFIXES.includes(word) || reader.peek(1)?.kind !== "string") return undefined;
  return { kind: "typed", prefix: reader.take("word"), text: parseString(reader), at };
}

/** Strings that follow each other are one. */
export function parseString(reader: Reader): string {
  let text = reader.take("string");
  while (reader.peek()?.kind === "string") text += reader.take("string");
  return text;
}

const UNIT = /^(?:YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND|MILLISECOND|MICROSECOND|NANOSECOND)S?$/;

/** Undefined for a column that is called `interval`. */
function parseInterval(reader: Reader): Expression | undefined {
  const { at } = reader;
  /** How many tokens an amount and its unit take, from this far ahead. */
  const partAt = (ahead: number): number => {
    const sign = ["-", "+"].includes(reader.word(ahead)) ? 1 : 0;
    const isAmount = ["number", "string"].includes(reader.peek(ahead + sign)?.kind ?? "");
    return isAmount && UNIT.test(reader.word(ahead + sign + 1)) ? sign + 2 : 0;
  };
  let end = 1;
  while (partAt(end) > 0) end += partAt(end);
  if (end > 1 && reader.word(end) === "TO") end += 2;
  if (end === 1 && reader.peek(1)?.kind === "string") end++;
  if (end === 1) return reader.peek(1)?.kind === "value" ? unsupported("a parameter after INTERVAL") : undefined;
  const pieces = Array.from({ length: end - 1 }, (_, index) => {
    const { kind, text } = reader.peek(index + 1) ?? reader.fail("a unit");
    if (text.includes("'")) unsupported("a quote in an interval");
    return kind === "string" ? `'${text}' ` : kind === "symbol" ? text : `${text} `;
  });
  reader.next += end;
  return literal("interval", pieces.join("").trim(), at);
}

/** A JavaScript value as a literal. A whole number is typed as if it were written, and any other is a double. */
export function boundValue(reader: Reader, value: unknown, at: number): Expression {
  if (Array.isArray(value)) {
    const args = reader.deeper(() => Array.from(value, (item) => boundValue(reader, item, at)));
    return { kind: "call", name: "array", args, at };
  }
  // This refuses what SQL has no constant for.
  valueSql(value);
  if (typeof value === "string") return literal("string", value, at);
  if (typeof value === "boolean") return literal("boolean", String(value), at);
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return literal("number", String(value), at);
  if (typeof value === "number" && Number.isFinite(value)) return literal("number", `${value}D`, at);
  if (typeof value === "number")
    return { kind: "cast", value: literal("string", String(value), at), type: { kind: "double" }, orNull: false, at };
  if (isUint8Array(value)) return { kind: "typed", prefix: "X", text: toHex(value), at };
  return isDate(value)
    ? { kind: "typed", prefix: "TIMESTAMP", text: value.toISOString(), at }
    : literal("null", "NULL", at);
}
