// Java's regular expressions as RE2's. Only what both match alike is accepted, and every literal is written as a code.
import { quoted } from "../../../../util/errors.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { textLiteral } from "../../../sql/sql-text.js";

export interface Regex {
  /** SQL for RE2's pattern. */
  readonly sql: string;
  readonly groups: number;
  /** It can match no characters at a place other than the start. The engines go on differently after such a match. */
  readonly matchesEmpty: boolean;
  /** A pattern that matches the inputs for which Java and RE2 could give different results. Such an input fails. */
  readonly unsafeInput: string | undefined;
}

const LINE_ENDS = String.raw`\n\r\x{85}\x{2028}\x{2029}`;
const SETS = new Map(
  Object.entries({ d: "[:digit:]", D: "[:^digit:]", w: "[:word:]", W: "[:^word:]", s: "[:space:]", S: "[:^space:]" }),
);
const POSIX = /^(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$/;
const CONTROLS = new Map(Object.entries({ t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 }));

/** Code points outside the blocks that every version of Unicode in use sorts into the same categories. */
const UNSETTLED = String.raw`[^\x00-\x{52f}\x{1e00}-\x{1eff}\x{2000}-\x{2064}\x{20a0}-\x{20bf}\x{3000}-\x{30ff}\x{4e00}-\x{9fa5}\x{ac00}-\x{d7a3}\x{1f600}-\x{1f64f}]`;

export const codeOf = (point: number): string => `\\x{${point.toString(16)}}`;

export function translateRegex(pattern: string): Regex {
  return new RegexReader(pattern).whole();
}

interface Piece {
  readonly text: string;
  readonly mayBeEmpty: boolean;
}

class RegexReader {
  readonly #pattern: string;
  readonly #unsafeInputs = new Set<string>();
  #rest: string;
  #flags = "";
  #groups = 0;
  #depth = 0;

  constructor(pattern: string) {
    this.#pattern = this.#rest = pattern;
  }

  whole(): Regex {
    this.#flags = this.#take(/^\(\?([is]+)\)/)?.[1] ?? "";
    const isAnchored = /^\^[^|]*$/.test(this.#rest);
    const { text, mayBeEmpty } = this.#choice();
    if (this.#rest !== "") this.#refuse();
    const unsafeInput = [...this.#unsafeInputs].join("|") || undefined;
    return { sql: textLiteral(text), groups: this.#groups, matchesEmpty: mayBeEmpty && !isAnchored, unsafeInput };
  }

  #choice(): Piece {
    const options = [this.#sequence()];
    while (this.#take(/^\|/)) options.push(this.#sequence());
    return { text: options.map(({ text }) => text).join("|"), mayBeEmpty: options.some((it) => it.mayBeEmpty) };
  }

  #sequence(): Piece {
    const pieces: Piece[] = [];
    while (!/^([|)]|$)/.test(this.#rest)) pieces.push(this.#repeated());
    return { text: pieces.map(({ text }) => text).join(""), mayBeEmpty: pieces.every((it) => it.mayBeEmpty) };
  }

  #repeated(): Piece {
    const atom = this.#atom();
    const [count, least] = this.#take(/^(?:[*+?]|\{(0|[1-9]\d{0,2})(?:,(?:[1-9]\d{0,2})?)?\})\??/) ?? [];
    if (count === undefined) return atom;
    if (atom.mayBeEmpty && !(count[0] === "?" && atom.text[0] === "(")) this.#refuse("a repeat of what can be empty");
    return { text: atom.text + count, mayBeEmpty: atom.mayBeEmpty || /^[*?]/.test(count) || least === "0" };
  }

  #atom(): Piece {
    const group = this.#take(/^\((?:\?:|\?<[a-zA-Z][a-zA-Z\d]*>|(?!\?))/)?.[0];
    if (group) {
      if (group !== "(?:") this.#groups++;
      if (++this.#depth > 50) this.#refuse("groups this deep");
      const { text, mayBeEmpty } = this.#choice();
      this.#depth--;
      if (!this.#take(/^\)/)) this.#refuse("an open bracket");
      return { text: `${group === "(?:" ? group : "("}${text})`, mayBeEmpty };
    }
    const anchor = this.#take(/^(?:[$^]|\\[AzZb])/)?.[0];
    if (anchor) {
      // Java's `$` also matches before a last line break, and its words can have letters of any script.
      const isEnd = anchor === "$" || anchor === "\\Z";
      if (isEnd) this.#unsafeInputs.add(`[${LINE_ENDS}]$`);
      if (anchor === "\\b") this.#unsafeInputs.add(String.raw`[^\x00-\x7f]`);
      return { text: isEnd ? "$" : anchor, mayBeEmpty: true };
    }
    if (this.#take(/^\./)) return { text: this.#flags.includes("s") ? "(?s:.)" : `[^${LINE_ENDS}]`, mayBeEmpty: false };
    if (this.#take(/^\[/)) return { text: this.#class(), mayBeEmpty: false };
    if (/^[*+?{(]/.test(this.#rest)) this.#refuse();
    return { text: `[${this.#set() ?? this.#range(this.#character())}]`, mayBeEmpty: false };
  }

  #class(): string {
    let text = this.#take(/^\^/) ? "[^" : "[";
    do {
      if (/^(\[|\]|&&|$)/.test(this.#rest)) this.#refuse();
      const set = this.#set();
      const first = set === undefined ? this.#character() : 0;
      const isRange = set === undefined && this.#take(/^-(?=[^[\]])/);
      text += set ?? this.#range(first, isRange ? this.#character() : first);
    } while (!this.#take(/^\]/));
    return `${text}]`;
  }

  /** Java ignores case in ASCII alone. */
  #range(first: number, last = first): string {
    if (last < first) this.#refuse("a range that runs backwards");
    const span = (from: number, to: number): string =>
      from > to ? "" : from === to ? codeOf(from) : `${codeOf(from)}-${codeOf(to)}`;
    if (!this.#flags.includes("i")) return span(first, last);
    return (
      span(first, last) +
      span(Math.max(first, 65) + 32, Math.min(last, 90) + 32) +
      span(Math.max(first, 97) - 32, Math.min(last, 122) - 32)
    );
  }

  #set(): string | undefined {
    const letter = this.#take(/^\\([dDwWsS])/)?.[1];
    if (letter) return SETS.get(letter);
    const [, sign, name] = this.#take(/^\\([pP])\{(\w+)\}/) ?? [];
    if (name === undefined) return undefined;
    if (this.#flags.includes("i") && /^(Lower|Upper|L[lu])$/.test(name)) this.#refuse(`${name} with (?i)`);
    if (POSIX.test(name)) return `[:${sign === "P" ? "^" : ""}${name.toLowerCase()}:]`;
    if (!/^(L[lu]?|Nd?|[MPSZ]|Sc|Mn|Zs|Cc)$/.test(name)) this.#refuse(`the class ${name}`);
    this.#unsafeInputs.add(UNSETTLED);
    return `\\${sign}{${name}}`;
  }

  #character(): number {
    const hex = this.#take(/^\\(?:x([\da-fA-F]{2})|u(?![dD][89a-fA-F])([\da-fA-F]{4}))/);
    if (hex) return parseInt(hex[1] ?? hex[2]!, 16);
    const control = this.#take(/^\\([tnfrae])/)?.[1];
    if (control) return CONTROLS.get(control)!;
    const [, escaped, plain] = this.#take(/^(?:\\([^a-zA-Z\d])|([^\\]))/u) ?? this.#refuse();
    return (escaped ?? plain!).codePointAt(0)!;
  }

  #take(shape: RegExp): RegExpExecArray | undefined {
    const found = shape.exec(this.#rest) ?? undefined;
    if (found) this.#rest = this.#rest.slice(found[0].length);
    return found;
  }

  #refuse(what = quoted(this.#rest.slice(0, 4))): never {
    return unsupported(`${what} in the regular expression ${quoted(this.#pattern)}`);
  }
}
