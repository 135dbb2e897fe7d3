import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { SPARK_SQL, SPARK_STATEMENTS, type LexicalRules } from "../../util/sql-dialects.js";
import type { Sql } from "../../util/sql-fragment.js";
import { lex, unquote } from "../../util/sql-lexer.js";
import { LONE_SURROGATE } from "../types/values.js";

export interface SparkToken {
  /** A `value` is a bound parameter, and a `hint` a comment that starts with a plus. */
  readonly kind: "word" | "name" | "string" | "number" | "symbol" | "value" | "hint";
  /** A name in backticks and a string come decoded. */
  readonly text: string;
  readonly value?: unknown;
  readonly start: number;
  readonly end: number;
}

const MAX_EXPRESSION_LENGTH = 65_536;

/** Splits an expression that a table stores, which every version of Spark must read alike. */
export function tokenize(text: string): SparkToken[] {
  if (text.length > MAX_EXPRESSION_LENGTH) unsupported(`more than ${MAX_EXPRESSION_LENGTH} characters`);
  const tokens = tokensOf(text, SPARK_SQL);
  // Versions of Spark disagree on whether 'it''s' has a quote in it.
  if (tokens.some(({ kind, start, end }) => kind === "string" && text[end] === text[start]))
    unsupported("a doubled quote in a string");
  return tokens;
}

/** Splits a filter or an assignment that is in the dialect `spark`. */
export function tokenizeFragment({ parts, values }: Sql): SparkToken[] {
  return parts.flatMap((part, index) => {
    const last = [...lex(part, SPARK_STATEMENTS)].at(-1);
    if (index < values.length && last?.text.startsWith("--")) throw new InputError("A ${value} is inside a comment.");
    const tokens = tokensOf(part, SPARK_STATEMENTS);
    if (index < values.length) tokens.push({ kind: "value", text: "?", value: values[index], start: 0, end: 0 });
    return tokens;
  });
}

function tokensOf(text: string, rules: LexicalRules): SparkToken[] {
  const tokens: SparkToken[] = [];
  for (const { kind, text: source, start } of lex(text, rules)) {
    const end = start + source.length;
    if (kind === "unclosed") throw new InputError(`A ${source} is never closed.`);
    if (kind === "parameter") throw new InputError(`No value was given for ${source}. Use the sql tag.`);
    if (kind === "string" || kind === "otherString")
      tokens.push({ kind: "string", text: sparkString(source), start, end });
    else if (kind === "name") tokens.push({ kind, text: unquote(source), start, end });
    else if (kind !== "space" && kind !== "comment") tokens.push({ kind, text: source, start, end });
  }
  return tokens;
}

const ESCAPES = new Map(
  Object.entries({ 0: "\0", b: "\b", n: "\n", r: "\r", t: "\t", Z: "\x1a", "%": "\\%", _: "\\_" }),
);

/** What a string says, given with its quotes. */
export function sparkString(source: string): string {
  if (/^r/i.test(source)) return source.slice(2, -1);
  const escapes = /\\(u[\da-fA-F]{4}|U[\da-fA-F]{8}|[01][0-7]{2}|.)|''|""/gs;
  const text = source.slice(1, -1).replace(escapes, (pair, code: string | undefined) => {
    if (code === undefined) return pair[0] === source[0] ? pair[0]! : pair;
    if (code.length === 1) return ESCAPES.get(code) ?? code;
    const point = code.length === 3 ? parseInt(code, 8) : parseInt(code.slice(1), 16);
    return point > 0x10ffff ? unsupported(`the escape ${quoted(code)}`) : String.fromCodePoint(point);
  });
  return LONE_SURROGATE.test(text) ? unsupported("a string that is not well-formed Unicode") : text;
}

export function unsupported(what: string): never {
  throw new UnsupportedError(`Varve does not evaluate ${what}.`);
}
