import { valueSql } from "../engine/syntax-tree.js";
import { InputError } from "../model/errors.js";
import { EMPTY_LIST, quoteName } from "../model/sql-fragment.js";
import { placed } from "./places.js";

export interface Token {
  /** A `name` is a quoted word, a `value` a bound parameter, and a `hint` a comment that starts with a plus. */
  readonly kind: "word" | "name" | "string" | "number" | "symbol" | "value" | "hint";
  /** As DuckDB is to read it. */
  readonly sql: string;
  /** A word, name or string without its quotes, or what was bound. */
  readonly value: unknown;
  /** Where it stands in the caller's text. */
  readonly start: number;
  readonly end: number;
}

/** Values by position for `?` and `$1`, or by name for `$name`. */
export type Parameters = readonly unknown[] | Readonly<Record<string, unknown>>;

const PATTERNS = {
  space: /\s+|--[^\n\r]*/y,
  comment: /\/\*/y,
  string: /(?:'[^']*')+/y,
  otherString: /e'(?:[^'\\]|\\.|'')*'|(\$(?:[a-z_]\w*)?\$).*?\1/isy,
  name: /"(?:[^"]|"")*"|`(?:[^`]|``)*`/y,
  parameter: /\?|\$\w+/y,
  number: /(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy,
  word: /[\p{L}_][\p{L}\p{M}\p{N}_$]*/uy,
  unclosed: /['"`]/y,
  symbol: /::|<=>|./suy,
};

interface Lexeme {
  readonly kind: keyof typeof PATTERNS;
  readonly text: string;
  readonly start: number;
}

function* lex(text: string): Generator<Lexeme> {
  for (let start = 0; start < text.length;) {
    for (const [kind, pattern] of Object.entries(PATTERNS) as [Lexeme["kind"], RegExp][]) {
      pattern.lastIndex = start;
      const opening = pattern.exec(text)?.[0];
      if (opening === undefined) continue;
      const found = kind === "comment" ? commentAt(text, start) : opening;
      yield { kind: found === undefined ? "unclosed" : kind, text: found ?? opening, start };
      start += found?.length ?? text.length;
      break;
    }
  }
}

/** Comments nest, as in Spark and DuckDB, so that statements which have comments can be commented out. */
function commentAt(text: string, start: number): string | undefined {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark; (mark = marks.exec(text));) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return text.slice(start, marks.lastIndex);
  }
  return undefined;
}

/** Whether the text ends where a statement does, so that a prompt knows when to stop asking. */
export function isComplete(text: string): boolean {
  const lexemes = [...lex(text)].filter(({ kind }) => kind !== "space" && kind !== "comment");
  return !lexemes.some(({ kind }) => kind === "unclosed") && (lexemes.at(-1)?.text ?? ";") === ";";
}

/** The statements of a script. Each parameter becomes one token, so that its value is never read as SQL. */
export function tokenize(text: string, parameters: Parameters = []): Token[][] {
  const statements: Token[][] = [[]];
  const used = new Set<string>();
  let positional = 0;
  for (const { kind, text: source, start } of lex(text)) {
    const put = (as: Token["kind"], value: unknown = source, sql = source): unknown =>
      statements.at(-1)!.push({ kind: as, sql, value, start, end: start + source.length });
    const unquoted = (): string => source.slice(1, -1).replaceAll(source[0]! + source[0]!, source[0]!);
    if (kind === "unclosed")
      throw placed(new InputError(`This ${source === "/*" ? "comment" : "quote"} is never closed.`), start);
    if (source.includes("\0"))
      throw placed(new InputError("SQL cannot hold the character U+0000. Bind it as a value."), start);
    if (source === ";") statements.push([]);
    else if (kind === "comment" && source.startsWith("/*+")) put("hint", source.slice(3, -2), "");
    else if (kind === "string") put(kind, unquoted());
    else if (kind === "otherString") put("value", undefined);
    else if (kind === "name") put(kind, unquoted(), quoteName(unquoted()));
    else if (kind === "parameter") {
      const label = source === "?" ? String(++positional) : source.slice(1);
      const key = Array.isArray(parameters) ? String(Number(label) - 1) : label;
      if (!Object.hasOwn(parameters, key)) throw placed(new InputError(`No value was given for ${source}.`), start);
      used.add(key);
      const value = (parameters as Record<string, unknown>)[key];
      const [keyword, bracket] = statements.at(-1)!.slice(-2);
      const isList = Array.isArray(value) && isWord(keyword, "IN") && isWord(bracket, "(");
      put("value", value, isList ? value.map(boundSql).join(", ") || EMPTY_LIST : ` ${boundSql(value)} `);
    } else if (kind === "symbol" && source === "<=>") put(kind, source, " IS NOT DISTINCT FROM ");
    else if (kind === "word" || kind === "number" || kind === "symbol") put(kind);
  }
  if (used.size < Object.keys(parameters).length) {
    throw new InputError(
      "A value was given that the SQL does not use. A parameter inside quotes or a comment is only text.",
    );
  }
  return statements.filter((tokens) => tokens.length > 0).map((tokens) => tokens.map(keepingZone));
}

/** DuckDB would drop the offset of `TIMESTAMP '2024-01-31 13:45:00+02:00'`. To Spark, that is an instant. */
function keepingZone(token: Token, index: number, tokens: readonly Token[]): Token {
  const next = tokens[index + 1];
  const isZoned = isWord(token, "TIMESTAMP") && next?.kind === "string" && ENDS_IN_ZONE.test(next.value as string);
  return isZoned ? { ...token, sql: "TIMESTAMPTZ" } : token;
}

const ENDS_IN_ZONE = /:\d\d(?:\.\d*)?\s*[a-z+-]/i;

function boundSql(value: unknown): string {
  return Array.isArray(value) ? `[${value.map(boundSql).join(", ")}]` : valueSql(value);
}

/** Tokens that touched still touch, since DuckDB may read several as one operator. */
export function pieces(tokens: readonly Token[]): string[] {
  return tokens.map((token, index) => (index > 0 && tokens[index - 1]!.end !== token.start ? " " : "") + token.sql);
}

export function sqlOf(tokens: readonly Token[]): string {
  return pieces(tokens).join("");
}

export function isWord(token: Token | undefined, ...words: string[]): boolean {
  return (token?.kind === "word" || token?.kind === "symbol") && words.includes(token.sql.toUpperCase());
}

export function isIdentifier(token: Token | undefined): token is Token & { value: string } {
  return token?.kind === "word" || token?.kind === "name";
}
