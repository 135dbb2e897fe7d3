// The parts that several definitions share: columns, types, properties and terms.
import { isDate } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import { parseField } from "../../model/schema/schema-spec.js";
import { MAX_SCHEMA_DEPTH, formatName, type Field } from "../../model/types/types.js";
import { quoteText } from "../../util/sql-fragment.js";
import type { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import { storedExpression } from "./stored-expressions.js";
import { sqlOf } from "../tokens/tokens.js";

/** Spark's type names that differ from the library's. Spark's TIMESTAMP is an instant. */
const TYPE_NAMES: Readonly<Record<string, string>> = {
  timestamp: "timestamptz",
  timestamp_ltz: "timestamptz",
  real: "float",
  dec: "decimal",
  numeric: "decimal",
  character: "char",
};

/** A type in Spark's spelling, with any NOT NULL after it. */
export function parseType(cursor: Cursor): Field {
  return fieldOf(cursor, "new", () => typeText(cursor, 0));
}

/** What follows a column's name: its type, and then its clauses in any order. */
export function parseColumn(cursor: Cursor, name: string, text: string): Field {
  return fieldOf(cursor, name, () => {
    const type = typeText(cursor, 0);
    const clauses = { required: "", fill: "", comment: "" };
    for (;;) {
      cursor.refuse("", "PRIMARY KEY", "UNIQUE", "REFERENCES", "COLLATE", "MASK");
      cursor.refuse("Add it with ALTER TABLE ... ADD CONSTRAINT.", "CHECK", "CONSTRAINT");
      if (!clauses.required && cursor.accept("NOT NULL")) clauses.required = " not null";
      else if (!clauses.fill && cursor.accept("DEFAULT")) clauses.fill = ` default ${parseDefault(cursor, text)}`;
      else if (!clauses.fill && cursor.accept("GENERATED")) clauses.fill = ` generated ${generatedText(cursor, text)}`;
      else if (!clauses.comment && cursor.sees("COMMENT")) clauses.comment = commentText(cursor);
      else return type + clauses.required + clauses.fill + clauses.comment;
    }
  });
}

function fieldOf(cursor: Cursor, name: string, spell: () => string): Field {
  const start = cursor.peek()?.start;
  try {
    return parseField(name, spell());
  } catch (error) {
    throw withPosition(error, start);
  }
}

function typeText(cursor: Cursor, depth: number): string {
  if (depth > MAX_SCHEMA_DEPTH) cursor.fail(`a type nested at most ${MAX_SCHEMA_DEPTH} deep`);
  const word = cursor.identifier().toLowerCase();
  let text = Object.hasOwn(TYPE_NAMES, word) ? TYPE_NAMES[word]! : word;
  if (cursor.sees("(")) text += `(${sqlOf(cursor.parenthesized(() => cursor.until()))})`;
  else if (text === "decimal") text += "(10,0)";
  else if (cursor.accept("<")) {
    const member = (): string =>
      `${formatName(cursor.identifier())}: ${(cursor.accept(":"), typeText(cursor, depth + 1))}${commentText(cursor)}`;
    text += `<${cursor.list(word === "struct" ? member : () => typeText(cursor, depth + 1)).join(", ")}>`;
    cursor.expect(">");
  }
  return cursor.accept("NOT NULL") ? `${text} not null` : text;
}

function commentText(cursor: Cursor): string {
  return cursor.accept("COMMENT") ? ` comment ${quoteText(parseText(cursor))}` : "";
}

/** What follows DEFAULT, as the table stores it. */
export function parseDefault(cursor: Cursor, text: string): string {
  return storedExpression(cursor.until(",", "NOT NULL", "COMMENT", "GENERATED", "FIRST", "AFTER", "PRIMARY KEY"), text);
}

function generatedText(cursor: Cursor, text: string): string {
  const when = cursor.accept("BY DEFAULT") ? "by default" : (cursor.expect("ALWAYS"), "always");
  cursor.expect("AS");
  if (!cursor.accept("IDENTITY")) {
    const tokens = cursor.parenthesized(() => cursor.until());
    return `${when} as (${storedExpression(tokens, text)})`;
  }
  const options = { "START WITH": "1", "INCREMENT BY": "1" };
  if (cursor.accept("(")) {
    for (let word; (word = (["START WITH", "INCREMENT BY"] as const).find((it) => cursor.accept(it)));)
      options[word] = String(parseWhole(cursor));
    cursor.expect(")");
  }
  return `${when} as identity (${Object.entries(options).flat().join(" ")})`;
}

/** A string literal, or a parameter that is a string. `expected` is what the error calls it. */
export function parseText(cursor: Cursor, expected = "a string"): string {
  const token = cursor.peek();
  const isText = (token?.kind === "string" || token?.kind === "value") && typeof token.value === "string";
  return isText ? (cursor.take().value as string) : cursor.fail(expected);
}

/** The name of a file format, bare or in quotes, in lower case. */
export function parseFormatName(cursor: Cursor, expected?: string): string {
  return (cursor.peek()?.kind === "word" ? cursor.identifier() : parseText(cursor, expected)).toLowerCase();
}

/** A whole number, or a bound one. */
export function parseWhole(cursor: Cursor): bigint {
  const start = cursor.peek()?.start;
  const value = cursor.constant();
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return BigInt(value as number);
  throw withPosition(new InputError("Expected a whole number."), start);
}

/** A list, with or without parentheses around it. */
export function parseSome<T>(cursor: Cursor, item: () => T): T[] {
  return cursor.sees("(") ? cursor.parenthesizedList(item) : cursor.list(item);
}

/** A column, or a member of one, as the library names it. */
export function parseColumnName(cursor: Cursor): string {
  return cursor.path().join(".");
}

/** What follows CLUSTER BY. */
export function parseClustering(cursor: Cursor): string[] {
  return cursor.accept("NONE") ? [] : cursor.parenthesizedList(() => parseColumnName(cursor));
}

/** `('key' = 'value', ...)`, in which a key may also be bare. */
export function parseProperties(cursor: Cursor): Record<string, string> {
  const entry = (): [string, string] => {
    const key = parseKey(cursor);
    cursor.accept("=");
    const value = cursor.constant();
    // The usual text of a Date is in the machine's time zone, and has no milliseconds.
    return [key, isDate(value) ? value.toISOString() : String(value)];
  };
  return Object.fromEntries(cursor.parenthesizedList(entry));
}

export function parseKey(cursor: Cursor): string {
  return cursor.peek()?.kind === "string" ? String(cursor.constant()) : cursor.path().join(".");
}

/** A column or a transform of one, as `partitionBy` takes it. */
export function parseTerm(cursor: Cursor): string {
  const column = (): string => {
    const path = cursor.path();
    return path.length === 1 ? formatName(path[0]!) : path.join(".");
  };
  if (cursor.peek(1)?.sql !== "(" && cursor.peek(1)?.sql !== "[") return column();
  const name = cursor.identifier() + (cursor.accept("[") ? `[${parseWhole(cursor)}${(cursor.expect("]"), "]")}` : "");
  const argument = (): string =>
    /^(number|value)$/.test(cursor.peek()?.kind ?? "") ? String(parseWhole(cursor)) : column();
  return `${name}(${cursor.parenthesizedList(argument).join(", ")})`;
}
