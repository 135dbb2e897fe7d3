import { DUCKDB_SQL, LEXEME_KINDS, type LexemeKind, type LexicalRules } from "./sql-dialects.js";

/** A piece of SQL text. A comment to the end of the line counts as `space`. Of `unclosed`, only the opening is given. */
export interface Lexeme {
  readonly kind: LexemeKind | "unclosed";
  readonly text: string;
  readonly start: number;
}

/** Splits SQL text. It ends at a quote or comment that is never closed. */
export function* lex(text: string, rules = DUCKDB_SQL): Generator<Lexeme> {
  for (let start = 0; start < text.length;) {
    const lexeme = lexemeAt(text, start, rules);
    yield lexeme;
    if (lexeme.kind === "unclosed") return;
    start += lexeme.text.length;
  }
}

/** `start` must be inside the text. */
export function lexemeAt(text: string, start: number, { patterns, quotes }: LexicalRules = DUCKDB_SQL): Lexeme {
  const kind = LEXEME_KINDS.find((candidate) => {
    const pattern = patterns[candidate];
    if (pattern) pattern.lastIndex = start;
    return pattern?.test(text);
  })!;
  const opening = text.slice(start, patterns[kind]!.lastIndex);
  const marks = quotes.get(opening);
  const found = kind === "comment" ? commentAt(text, start) : marks ? quotedAt(text, start, opening, marks) : opening;
  return { kind: found === undefined ? "unclosed" : kind, text: found ?? opening, start };
}

function quotedAt(text: string, start: number, opening: string, marks: RegExp): string | undefined {
  marks.lastIndex = start + opening.length;
  for (let mark; (mark = marks.exec(text));) if (mark[0].length === 1) return text.slice(start, marks.lastIndex);
  return undefined;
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

/** What a quoted string or name says. */
export function unquote(source: string): string {
  const quote = source[0]!;
  return source.slice(1, -1).replaceAll(quote + quote, quote);
}

/** A name as DuckDB compares it. DuckDB ignores the case of ASCII letters only, so `é` and `É` stay different. */
export function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
