import { InputError } from "./errors.js";

/** The kinds of lexeme, in the order in which the lexer tries them. A `name` is a quoted word. */
export const LEXEME_KINDS = [
  "space",
  "comment",
  "string",
  "otherString",
  "name",
  "parameter",
  "number",
  "word",
  "symbol",
] as const;

export type LexemeKind = (typeof LEXEME_KINDS)[number];

/** How one dialect of SQL is split into lexemes. */
export interface LexicalRules {
  /**
   * A sticky pattern for each kind that the dialect has. It matches a whole lexeme, or only the opening of a block
   * comment or of one of the `quotes`. A `symbol` is any character that starts nothing else.
   */
  readonly patterns: { readonly [Kind in LexemeKind]?: RegExp };
  /**
   * For each opening quote, a pattern that finds the escapes, which are longer than one character, and the closing
   * quote. One pattern for a whole string would run out of stack.
   */
  readonly quotes: ReadonlyMap<string, RegExp>;
}

/** The SQL that users give Varve: DuckDB's, with names in backticks too. Only an `e'...'` string has backslash escapes. */
export const DUCKDB_SQL: LexicalRules = {
  patterns: {
    space: /\s+|--[^\n\r]*/y,
    comment: /\/\*/y,
    string: /'/y,
    otherString: /e'|(\$(?:[a-z_]\w*)?\$).*?\1/isy,
    name: /["`]/y,
    parameter: /\?|\$\w+/y,
    number: /(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy,
    word: /[\p{L}_][\p{L}\p{M}\p{N}_$]*/uy,
    symbol: /::|<=>|./suy,
  },
  quotes: new Map([
    ["'", /''?/g],
    ['"', /""?/g],
    ["`", /``?/g],
    ["e'", /\\.|''?/gs],
    ["E'", /\\.|''?/gs],
  ]),
};

/**
 * The SQL of the expressions that a Delta table stores. Double quotes make a string, and a backslash escapes except in
 * an `r'...'` string. A block comment, or a line comment with a backslash in it, is left as symbols, and so is refused.
 */
export const SPARK_SQL: LexicalRules = {
  patterns: {
    space: /\s+|--[^\r\n\\]*(?![^\r\n])/y,
    string: /['"]/y,
    otherString: /r(?:'[^']*'|"[^"]*")/iy,
    name: /`/y,
    number: /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?:bd|[lsydf])?(?!\w)/iuy,
    word: /[\p{L}\w]+/iuy,
    symbol: /<=>|<>|[<>!=]=|\|\||::|--|./suy,
  },
  quotes: new Map([
    ["'", /\\.|'/gs],
    ['"', /\\.|"/gs],
    ["`", /``?/g],
  ]),
};

/**
 * The SQL that users give Varve in the dialect `spark`, as Spark 4.1 reads it: a doubled quote is a quote, and a backslash
 * continues a line comment. `:name` is left as a symbol and a word, since `STRUCT<a:INT>` looks the same.
 */
export const SPARK_STATEMENTS: LexicalRules = {
  patterns: {
    ...SPARK_SQL.patterns,
    space: /\s+|--(?:[^\r\n\\]+|\\\n?)*/y,
    comment: DUCKDB_SQL.patterns.comment,
    parameter: DUCKDB_SQL.patterns.parameter,
    symbol: DUCKDB_SQL.patterns.symbol,
  },
  quotes: new Map([...SPARK_SQL.quotes, ["'", /\\.|''?/gs], ['"', /\\.|""?/gs]]),
};

/** Whose SQL a statement, a filter or an assignment is in. */
export type Dialect = "duckdb" | "spark";

export const DIALECTS = ["duckdb", "spark"] as const;

export function checkDialect(dialect: Dialect | undefined): void {
  if (dialect !== undefined && !DIALECTS.includes(dialect))
    throw new InputError('dialect must be "duckdb" or "spark".');
}
