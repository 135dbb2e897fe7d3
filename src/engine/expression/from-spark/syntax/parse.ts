import type { Type } from "../../../../model/types/types.js";
import { tokenize, type SparkToken } from "../../../../model/values/spark-tokens.js";
import { parseExpression } from "./expressions.js";
import { parseQuery } from "./queries.js";
import { Reader } from "./reader.js";
import type { Expression, Query, TableReference } from "./tree.js";
import { parseFields, parseType } from "./types.js";

/** Records the offset in the user's text that an error is about, and gives the error back. */
export type Place = (error: unknown, offset: number) => unknown;

export interface Parsed<Root> {
  readonly root: Root;
  readonly tables: readonly TableReference[];
}

function parse<Root>(tokens: readonly SparkToken[], read: (reader: Reader) => Root, place?: Place): Parsed<Root> {
  const reader = new Reader(tokens, { expression: parseExpression, query: parseQuery });
  try {
    const root = read(reader);
    reader.end();
    return { root, tables: reader.tables };
  } catch (error) {
    throw place ? place(error, reader.at) : error;
  }
}

export const expressionIn = (tokens: readonly SparkToken[], place?: Place): Parsed<Expression> =>
  parse(tokens, (reader) => reader.expression(), place);

export const queryIn = (tokens: readonly SparkToken[], place?: Place): Parsed<Query> =>
  parse(tokens, (reader) => reader.query(), place);

/** The schema that `from_json` is given: a type, or a list of columns. */
export function schemaIn(text: string): Type {
  const isType = (reader: Reader): boolean => reader.word(1) === "<" || !reader.peek(1);
  return parse(tokenize(text), (reader) => (isType(reader) ? parseType : parseFields)(reader)).root;
}
