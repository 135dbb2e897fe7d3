import type { Cursor } from "../tokens/cursor.js";
import type { Parsers } from "./family.js";
import type { Token } from "../tokens/token.js";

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

const OPTIONS: Record<string, (cursor: Cursor) => CopyOptions> = {
  FORMAT: (cursor) => ({ format: wordOrText(cursor) }),
  PARTITION_BY: (cursor) => ({
    partitionBy: cursor.sees("(")
      ? cursor.parenthesized(() => cursor.list(() => cursor.identifier()))
      : [cursor.identifier()],
  }),
  COMPRESSION: (cursor) => {
    if (String(cursor.peek()?.value).toLowerCase() !== "gzip") cursor.fail("gzip");
    cursor.take("");
    return { gzip: true };
  },
  SHEET: (cursor) => ({ sheet: text(cursor) }),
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
    const target = text(cursor);
    const hasOptions = cursor.accept("WITH") || cursor.sees("(");
    const given = hasOptions ? cursor.parenthesized(() => cursor.list(() => option(cursor))) : [];
    return { kind: "copy-to", query, target, options: given.reduce((all, one) => ({ ...all, ...one }), {}) };
  },
};

/** The tokens of `SELECT * FROM name`. Those that are added stand where COPY does. */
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

function text(cursor: Cursor): string {
  const token = cursor.peek();
  const isText = (token?.kind === "string" || token?.kind === "value") && typeof token.value === "string";
  return isText ? (cursor.take("").value as string) : cursor.fail("text in single quotes");
}

const wordOrText = (cursor: Cursor): string =>
  (cursor.peek()?.kind === "word" ? cursor.identifier() : text(cursor)).toLowerCase();

const flag = (cursor: Cursor): boolean => cursor.accept("TRUE") || !cursor.accept("FALSE");
