import { InputError } from "../../util/errors.js";
import { MAX_DEPTH, tooDeep } from "../../util/sql-fragment.js";
import { lexemeAt } from "../../util/sql-lexer.js";
import { readLongList, type LongList } from "./long-lists.js";

/** The parse tree comes as one JSON string. This limit on words keeps it within the maximum length of a string. */
const MAX_WORDS = 2_000_000;
const MAX_LISTED = 4_000_000;

/** The characters that DuckDB turns into a plain space before it parses, which shifts every later offset. */
const WIDE_SPACES = /[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]/g;

/**
 * The text to give to DuckDB's parser. It means the same as the source, and keeps every part at the same offset in
 * bytes.
 */
export interface ParserInput {
  /** With plain spaces in the place of comments and wide spaces. */
  readonly plain: Buffer;
  /** As `plain`, with the single item `0` in the place of each of the `lists`. */
  readonly shortened: string;
  /** The long lists that were taken out, by their offset in bytes. */
  readonly lists: ReadonlyMap<number, LongList>;
}

/** Refuses text that is beyond the limits. Long lists are taken out only if the `values` of `$1`, `$2`... are given. */
export function parserInput(source: string, values?: readonly unknown[]): ParserInput {
  const plain = Buffer.from(source);
  const lists = new Map<number, LongList>();
  let [measured, bytes] = [0, 0];
  /** The offset in bytes of the character at `index`. Each call continues from the last, so `index` must not go down. */
  const offsetOf = (index: number): number => {
    [bytes, measured] = [bytes + Buffer.byteLength(source.slice(measured, index)), index];
    return bytes;
  };
  const overwrite = (start: number, end: number, filler: string): unknown =>
    plain.fill(filler, offsetOf(start), offsetOf(end));

  const nesting = new Nesting();
  let [previous, words, listed] = ["", 0, 0];
  for (let next = 0; next < source.length;) {
    const { kind, text, start } = lexemeAt(source, next);
    next += text.length;
    if (kind === "unclosed") break;
    // DuckDB's search for wide spaces skips quoted text, but a quote in a comment or after a backslash misleads it.
    if (kind === "comment" || text.startsWith("--")) overwrite(start, next, " ");
    else if ((kind === "space" && text !== " ") || (kind === "symbol" && text > "~"))
      for (const { index } of text.matchAll(WIDE_SPACES)) overwrite(start + index, start + index + 1, " ");
    else if (kind === "otherString" && text[0] !== "$")
      for (const { 0: escape, index } of text.matchAll(/\\./gs))
        if (escape === "\\'") overwrite(start + index, start + index + 2, "'");
    if (kind === "space" || kind === "comment") continue;

    const mayBeList = (previous === "IN" && text === "(") || (text === "[" && previous !== "ARRAY");
    const list = values && mayBeList ? readLongList(source, next, values) : undefined;
    if (list) {
      lists.set(offsetOf(next), { ...list, start: offsetOf(next), end: offsetOf(list.end) });
      listed += list.columns.length * list.columns[0]!.length;
      next = list.end;
    }
    // After a dot, a word is a name and never a keyword.
    previous = kind === "symbol" || (kind === "word" && previous !== ".") ? text.toUpperCase() : "";
    if (kind !== "symbol") words++;
    if (nesting.after(previous) > MAX_DEPTH) throw tooDeep();
    if (words > MAX_WORDS) throw tooLong(MAX_WORDS, "names, keywords and constants");
    if (listed > MAX_LISTED) throw tooLong(MAX_LISTED, "values in lists");
  }
  const shortened = Buffer.from(plain);
  for (const { start, end } of lists.values()) shortened.fill(" ", start, end).write("0", start);
  return { plain, shortened: shortened.toString(), lists };
}

const OPENERS = new Set(["(", "[", "{", "CASE"]);
const CLOSERS = new Set([")", "]", "}", "END"]);

/**
 * Counts the levels that can be seen without parsing: brackets, and signs in a row. To report a syntax error after
 * such signs, DuckDB's parser takes memory that grows with the square of their number.
 */
class Nesting {
  /** The depth inside each bracket that is open. */
  readonly #open: number[] = [];
  /** The signs before the present operand. The first is not counted, since it may join two operands. */
  #signs = 0;
  #followsSign = false;

  after(token: string): number {
    const isSign = token === "-" || token === "+";
    if (isSign) this.#signs = this.#followsSign ? this.#signs + 1 : 0;
    this.#followsSign = isSign;
    if (OPENERS.has(token)) this.#open.push(this.#depth + 1);
    if (CLOSERS.has(token)) this.#open.pop();
    if (OPENERS.has(token) || CLOSERS.has(token)) this.#signs = 0;
    return this.#depth;
  }

  get #depth(): number {
    return (this.#open.at(-1) ?? 0) + this.#signs;
  }
}

function tooLong(limit: number, things: string): InputError {
  const advice = "Put the values in a table or a file, and join or merge that.";
  return new InputError(`The SQL has more than ${limit / 1e6} million ${things}. ${advice}`);
}
