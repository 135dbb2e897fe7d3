import { parseTableName } from "../../formats/catalog.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { withPosition } from "./error-positions.js";
import type { TableName, Token } from "./token.js";
import { isIdentifier, isWord } from "./tokens.js";

/** Every token of a long statement is tried against several phrases, so each phrase is split only once. */
const phrases = new Map<string, string[][]>();

/**
 * Reads the keywords and names of a statement. Expressions and queries are taken as runs of tokens, for DuckDB to
 * parse.
 */
export class Cursor {
  readonly tokens: readonly Token[];
  #next: number;

  constructor(tokens: readonly Token[], first = 0) {
    this.#next = first;
    this.tokens = tokens;
  }

  get done(): boolean {
    return this.#next >= this.tokens.length;
  }

  /** The index of the next token. */
  get consumed(): number {
    return this.#next;
  }

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.#next + ahead];
  }

  /** Whether these words come next. `A|B` is either. */
  sees(words: string): boolean {
    const kind = this.peek()?.kind;
    if (kind !== "word" && kind !== "symbol") return false;
    let choices = phrases.get(words);
    if (!choices) phrases.set(words, (choices = words.split(" ").map((word) => word.split("|"))));
    return choices.every((choice, index) => isWord(this.peek(index), ...choice));
  }

  accept(words: string): boolean {
    if (!this.sees(words)) return false;
    this.#next += words.split(" ").length;
    return true;
  }

  expect(words: string): void {
    if (!this.accept(words)) this.fail(words.replaceAll("|", " or "));
  }

  end(): void {
    if (!this.done) this.fail("the end of the statement");
  }

  /** Takes the next token, which the caller knows to be there. */
  take(): Token {
    return this.tokens[this.#next++]!;
  }

  identifier(): string {
    return isIdentifier(this.peek()) ? (this.take().value as string) : this.fail("a name");
  }

  /** `a.b.c`, in its parts. */
  path(): string[] {
    const parts = [this.identifier()];
    while (this.accept(".")) parts.push(this.identifier());
    return parts;
  }

  tableName(): TableName {
    const start = this.peek()?.start ?? 0;
    if (this.peek()?.kind === "string") return { parts: [this.take().value as string], isPath: true, start };
    const isPath =
      this.sees("DELTA|ICEBERG .") && this.peek(2)?.kind === "name" && /[/\\]/.test(this.peek(2)!.value as string);
    return { parts: this.path().slice(isPath ? 1 : 0), isPath, start };
  }

  /** A string, number, boolean or bound value. A date or timestamp is its text, and a whole number a bigint. */
  constant(): unknown {
    if (this.sees("TIMESTAMP|DATE|TIMESTAMPTZ") && this.peek(1)?.kind === "string") this.#next++;
    if (this.accept("TRUE")) return true;
    if (this.accept("FALSE")) return false;
    const sign = this.accept("-") ? "-" : "";
    const token = this.peek();
    if (token?.kind === "number")
      return /^\d+$/.test(this.take().sql) ? BigInt(sign + token.sql) : Number(sign + token.sql);
    if (sign || !(token?.kind === "string" || (token?.kind === "value" && token.value !== undefined)))
      this.fail("a constant");
    return this.take().value;
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(",")) items.push(item());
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

  /** The tokens up to one of these phrases, outside all brackets and CASEs, or up to a bracket that was not opened. */
  until(...stops: string[]): Token[] {
    const first = this.#next;
    for (let depth = 0; !this.done; this.#next++) {
      const isMember = isWord(this.tokens[this.#next - 1], ".");
      if (depth === 0 && !isMember && stops.some((stop) => this.sees(stop))) break;
      if (this.sees("(|[|{") || (this.sees("CASE") && !isMember)) depth++;
      else if (this.sees(")|]|}") || (this.sees("END") && !isMember && depth > 0)) depth--;
      if (depth < 0) break;
    }
    return this.#next > first ? this.tokens.slice(first, this.#next) : this.fail("an expression");
  }

  fail(expected: string): never {
    const token = this.peek();
    const found = token ? quoted(token.sql.trim()) : "the end of the statement";
    throw withPosition(new InputError(`Expected ${expected}, not ${found}.`), token?.start ?? this.tokens.at(-1)?.end);
  }

  /** Throws if one of these phrases comes next. */
  refuse(advice: string, ...refused: string[]): void {
    const phrase = refused.find((words) => this.sees(words));
    if (phrase)
      throw withPosition(new UnsupportedError(`${phrase} is not supported here. ${advice}`.trim()), this.peek()!.start);
  }
}

/** A table's name where it is given as text: a path if it has a slash outside double quotes. */
export function nameIn(text: string, start: number): TableName {
  if (typeof text !== "string") throw new InputError("The name of a table must be a string.");
  const parts = parseTableName(text);
  const isPath = !parts && /[/\\]/.test(text);
  return { parts: parts ?? (isPath ? [text] : text.split(".")), isPath, start };
}
