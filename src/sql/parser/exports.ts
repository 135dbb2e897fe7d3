import type { Cursor } from "../tokens/cursor.js";
import type { Parsers } from "./family.js";
import type { Token } from "../tokens/token.js";
import { parseText, parseFormatName } from "./definitions.js";

export interface CopyTo {
  readonly kind: "copy-to";
  readonly query: readonly Token[];
  readonly target: string;
  readonly options: CopyOptions;
}

export interface CopyOptions {
  format?: string;
  partitionBy?: string[];
  sheet?: string;
  gzip?: boolean;
  overwrite?: boolean;
  escapeFormulas?: boolean;
  inexactAsText?: boolean;
}

const TEXT = "text in single quotes";

const OPTIONS: Record<string, (cursor: Cursor) => CopyOptions> = {
  FORMAT: (cursor) => ({ format: parseFormatName(cursor, TEXT) }),
  PARTITION_BY: (cursor) => ({
    partitionBy: cursor.sees("(") ? cursor.parenthesizedList(() => cursor.identifier()) : [cursor.identifier()],
  }),
  COMPRESSION: (cursor) => {
    if (String(cursor.peek()?.value).toLowerCase() !== "gzip") cursor.fail("gzip");
    cursor.take();
    return { gzip: true };
  },
  SHEET: (cursor) => ({ sheet: parseText(cursor, TEXT) }),
  OVERWRITE: (cursor) => ({ overwrite: flag(cursor) }),
  ESCAPE_FORMULAS: (cursor) => ({ escapeFormulas: flag(cursor) }),
  INEXACT_AS_TEXT: (cursor) => ({ inexactAsText: flag(cursor) }),
  // DuckDB's users write it out of habit. An export always has a header.
  HEADER: (cursor) => (cursor.accept("TRUE"), {}),
};

/** `COPY (query) TO 'target' (option, ...)` and `COPY table TO ...`, as DuckDB and Postgres spell them. */
export const EXPORTS: Parsers<CopyTo> = {
  COPY: (cursor) => {
    const query = cursor.sees("(") ? cursor.parenthesized(() => cursor.until()) : wholeTable(cursor);
    cursor.expect("TO");
    const target = parseText(cursor, TEXT);
    const hasOptions = cursor.accept("WITH") || cursor.sees("(");
    const given = hasOptions ? cursor.parenthesizedList(() => option(cursor)) : [];
    return { kind: "copy-to", query, target, options: given.reduce((all, one) => ({ ...all, ...one }), {}) };
  },
};

/** The tokens of `SELECT * FROM name`. The added tokens take the position of COPY, for errors. */
function wholeTable(cursor: Cursor): Token[] {
  const first = cursor.consumed;
  const { start, end } = cursor.tokens[0]!;
  cursor.tableName();
  const added = (kind: Token["kind"], word: string): Token => ({ kind, sql: word, value: word, start, end });
  const name = cursor.tokens.slice(first, cursor.consumed);
  return [added("word", "SELECT"), added("symbol", "*"), added("word", "FROM"), ...name];
}

function option(cursor: Cursor): CopyOptions {
  const name = Object.keys(OPTIONS).find((word) => cursor.accept(word));
  return name ? OPTIONS[name]!(cursor) : cursor.fail(`one of ${Object.keys(OPTIONS).join(", ")}`);
}

const flag = (cursor: Cursor): boolean => cursor.accept("TRUE") || !cursor.accept("FALSE");
