import { unsupported, type SparkToken } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import type { Expression, NamedQuery, Query, TableReference } from "./tree.js";

/** Each level becomes several in DuckDB's SQL, which has a limit of its own. */
const MAX_NESTING = 200;

/** Expressions hold queries and queries hold expressions, so each part of the parser reaches the other through this. */
export interface Grammar {
  expression(reader: Reader): Expression;
  query(reader: Reader): Query;
}

/** `>>` is not here, since it also closes two types. */
const LONG_SYMBOLS = new Set(["<=", ">=", "<>", "!=", "==", "!<", "!>", "||", "->", "=>", "<<", "|>"]);

const AFTER_QUERY = ["UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER", "LIMIT", "OFFSET", ")"];

/**
 * The parser's position among the tokens. Unlike the `Cursor` of `sql/`, which skips over expressions, it joins
 * operators of two characters, limits nesting, and reports unknown syntax as unsupported.
 */
export class Reader {
  /** The tables that were named so far. */
  readonly tables: TableReference[] = [];
  /** The queries of `WITH` that can be named here, the innermost last. */
  named: readonly NamedQuery[] = [];
  next = 0;
  readonly #tokens: readonly SparkToken[];
  readonly #grammar: Grammar;
  #closers: Map<number, number> | undefined;
  #depth = 0;

  constructor(tokens: readonly SparkToken[], grammar: Grammar) {
    this.#tokens = tokens;
    this.#grammar = grammar;
  }

  /** The offset of the next token in the user's text. */
  get at(): number {
    return this.peek()?.start ?? this.#tokens.at(-1)?.end ?? 0;
  }

  expression(): Expression {
    return this.deeper(() => this.#grammar.expression(this));
  }

  query(): Query {
    return this.deeper(() => this.#grammar.query(this));
  }

  peek(ahead = 0): SparkToken | undefined {
    return this.#tokens[this.next + ahead];
  }

  /** A word in upper case, or a symbol. Empty for any other token. */
  word(ahead = 0): string {
    const [token, after] = [this.peek(ahead), this.peek(ahead + 1)];
    if (token?.kind === "word") return token.text.toUpperCase();
    if (token?.kind !== "symbol") return "";
    const pair = after?.kind === "symbol" && after.start === token.end ? token.text + after.text : "";
    return LONG_SYMBOLS.has(pair) ? pair : token.text;
  }

  /** Whether these words come next. */
  sees(...words: string[]): boolean {
    return words.every((word, index) => this.word(index) === word);
  }

  accept(...words: string[]): boolean {
    if (!this.sees(...words)) return false;
    for (const word of words) this.next += this.peek()!.text.length < word.length ? 2 : 1;
    return true;
  }

  /** Takes the next word if it is one of these. */
  oneOf<const Word extends string>(...choices: Word[]): Word | undefined {
    const word = this.word() as Word;
    return choices.includes(word) && this.accept(word) ? word : undefined;
  }

  expect(...words: string[]): void {
    if (!this.accept(...words)) this.fail(words.join(" "));
  }

  take(kind: SparkToken["kind"]): string {
    return this.peek()?.kind === kind ? this.#tokens[this.next++]!.text : this.fail(`a ${kind}`);
  }

  seesIdentifier(ahead = 0): boolean {
    const kind = this.peek(ahead)?.kind;
    return kind === "word" || kind === "name";
  }

  identifier(): string {
    return this.seesIdentifier() ? this.#tokens[this.next++]!.text : this.fail("a name");
  }

  /** `a.b.c`, in its parts. */
  path(): string[] {
    const parts = [this.identifier()];
    while (this.sees(".") && this.seesIdentifier(1) && this.accept(".")) parts.push(this.identifier());
    return parts;
  }

  /** `(a, b)` */
  identifiers(): string[] {
    return this.parenthesizedList(() => this.identifier());
  }

  list<T>(item: () => T, separator = ","): T[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  parenthesized<T>(inside: () => T): T {
    this.expect("(");
    const result = inside();
    this.expect(")");
    return result;
  }

  /** `(a, b, ...)`, with at least one item. */
  parenthesizedList<T>(item: () => T): T[] {
    return this.parenthesized(() => this.list(item));
  }

  /** Whether a query in brackets comes next, as opposed to `((SELECT 1) + 2)` or a join in brackets. */
  seesSubquery(): boolean {
    let open = 0;
    while (this.word(open) === "(" && open <= MAX_NESTING) open++;
    const [first, second] = [this.word(open), this.word(open + 1)];
    // `values` and `table` can also be the names of columns.
    const isQuery =
      ["SELECT", "WITH", "FROM"].includes(first) ||
      (first === "VALUES" && /^(?:|\(|-|\w+)$/.test(second)) ||
      (first === "TABLE" && this.seesIdentifier(open + 1));
    if (open === 0 || !isQuery) return false;
    for (let inner = 1; inner < open; inner++) if (!AFTER_QUERY.includes(this.wordAfterBrackets(inner))) return false;
    return true;
  }

  /** The word after the bracket that closes the one this far ahead. */
  wordAfterBrackets(ahead = 0): string {
    if (!this.#closers) {
      const open: number[] = [];
      this.#closers = new Map();
      for (const [index, { kind, text }] of this.#tokens.entries()) {
        if (kind === "symbol" && text === "(") open.push(index);
        if (kind === "symbol" && text === ")") this.#closers.set(open.pop() ?? -1, index);
      }
    }
    return this.word((this.#closers.get(this.next + ahead) ?? this.#tokens.length) + 1 - this.next);
  }

  deeper<T>(read: () => T): T {
    if (++this.#depth > MAX_NESTING) unsupported(`SQL that is nested more than ${MAX_NESTING} deep`);
    const result = read();
    this.#depth--;
    return result;
  }

  /** Extends `first` for as long as `step` can. Each step is a level of the tree, and counts as one. */
  chain<T>(first: T, step: (left: T) => T | undefined): T {
    const longer = step(first);
    return longer === undefined ? first : this.deeper(() => this.chain(longer, step));
  }

  /** Throws if one of these phrases of Spark's comes next. */
  refuse(...phrases: string[]): void {
    const phrase = phrases.find((words) => this.sees(...words.split(" ")));
    if (phrase) unsupported(phrase);
  }

  end(): void {
    if (this.peek()) this.fail("the end");
  }

  fail(expected: string): never {
    const token = this.peek();
    if (!token) throw new InputError(`The SQL ends too soon. Expected ${expected}.`);
    return unsupported(
      `${quoted(this.word().length === 2 ? this.word() : token.text)} in this place, where it expects ${expected}`,
    );
  }
}
