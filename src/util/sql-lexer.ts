const PATTERNS = {
  space: /\s+|--[^\n\r]*/y,
  comment: /\/\*/y,
  string: /'/y,
  otherString: /e'|(\$(?:[a-z_]\w*)?\$).*?\1/isy,
  name: /["`]/y,
  parameter: /\?|\$\w+/y,
  number: /(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy,
  word: /[\p{L}_][\p{L}\p{M}\p{N}_$]*/uy,
  symbol: /::|<=>|./suy,
};

/** A piece of SQL text. A `name` is a quoted word, and a comment to the end of the line counts as `space`. */
export interface Lexeme {
  readonly kind: keyof typeof PATTERNS | "unclosed";
  readonly text: string;
  readonly start: number;
}

const IN_ORDER = Object.entries(PATTERNS) as [Lexeme["kind"], RegExp][];

/** Splits SQL text. It ends at a quote or comment that is never closed. */
export function* lex(text: string): Generator<Lexeme> {
  for (let start = 0; start < text.length;) {
    const lexeme = lexemeAt(text, start);
    yield lexeme;
    if (lexeme.kind === "unclosed") return;
    start += lexeme.text.length;
  }
}

/** `start` must be inside the text. */
export function lexemeAt(text: string, start: number): Lexeme {
  const [kind, pattern] = IN_ORDER.find(([, candidate]) => {
    candidate.lastIndex = start;
    return candidate.test(text);
  })!;
  const opening = text.slice(start, pattern.lastIndex);
  const marks = CLOSINGS.get(opening);
  const found = kind === "comment" ? commentAt(text, start) : marks ? quotedAt(text, start, opening, marks) : opening;
  return { kind: found === undefined ? "unclosed" : kind, text: found ?? opening, start };
}

/** For each opening quote, the escapes and the closing quote. One pattern for a whole string would run out of stack. */
const CLOSINGS = new Map([
  ["'", /''?/g],
  ['"', /""?/g],
  ["`", /``?/g],
  ["e'", /\\.|''?/gs],
  ["E'", /\\.|''?/gs],
]);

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
