import { isDate } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import { parseField } from "../../model/schema/schema-spec.js";
import { MAX_SCHEMA_DEPTH, formatName } from "../../model/types/types.js";
import type { Cursor } from "./cursor.js";
import { withPosition } from "./error-positions.js";
import { sqlOf } from "./tokens.js";

/** Spark's type names that differ from the library's. Spark's TIMESTAMP is an instant. */
const TYPE_NAMES: Readonly<Record<string, string>> = {
  timestamp: "timestamptz",
  timestamp_ltz: "timestamptz",
  real: "float",
  dec: "decimal",
  numeric: "decimal",
};

/** A type in Spark's spelling, with any NOT NULL after it, as the library spells it. */
export function parseType(cursor: Cursor): string {
  const start = cursor.peek()?.start;
  const spelled = typeText(cursor, 0);
  try {
    parseField("new", spelled);
  } catch (error) {
    throw withPosition(error, start);
  }
  return spelled;
}

function typeText(cursor: Cursor, depth: number): string {
  if (depth > MAX_SCHEMA_DEPTH) cursor.fail(`a type nested at most ${MAX_SCHEMA_DEPTH} deep`);
  cursor.refuse("Use STRING.", "CHAR", "VARCHAR");
  const word = cursor.identifier().toLowerCase();
  let text = Object.hasOwn(TYPE_NAMES, word) ? TYPE_NAMES[word]! : word;
  if (cursor.sees("(")) text += `(${sqlOf(cursor.parenthesized(() => cursor.until()))})`;
  else if (text === "decimal") text += "(10,0)";
  else if (cursor.accept("<")) {
    const member = (): string =>
      `${formatName(cursor.identifier())}: ${(cursor.accept(":"), typeText(cursor, depth + 1))}`;
    text += `<${cursor.list(word === "struct" ? member : () => typeText(cursor, depth + 1)).join(", ")}>`;
    cursor.expect(">");
  }
  if (cursor.accept("NOT NULL")) text += " not null";
  cursor.refuse("", "COMMENT", "DEFAULT", "GENERATED", "PRIMARY KEY");
  return text;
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
  return Object.fromEntries(cursor.parenthesized(() => cursor.list(entry)));
}

export function parseKey(cursor: Cursor): string {
  return cursor.peek()?.kind === "string" ? String(cursor.constant()) : cursor.path().join(".");
}

/** A column or a transform of one, as `partitionBy` takes it. */
export function parsePartitionTerm(cursor: Cursor): string {
  const tokens = cursor.until(",", "WITH");
  if (tokens.length > 1 && tokens[1]!.kind === "word") {
    throw withPosition(
      new InputError("Give a partition column's type in the list of columns, and only its name here."),
      tokens[1]!.start,
    );
  }
  return sqlOf(tokens);
}
