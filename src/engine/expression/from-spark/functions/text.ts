import { defineScript } from "../../../duckdb/script-function.js";
import { cast } from "../../../sql/sql-text.js";
import { expect } from "../core/coercion.js";
import { eachItem, failure, fullMatch, once, requiring, term, throwUnknown } from "../core/term.js";
import { joined } from "../core/to-text.js";
import { BINARY, BOOLEAN, INT, listOf, LONG, STRING } from "../core/types.js";
import { concatArrays } from "./arrays.js";
import { entry, except, strict, typed, type Entries, type Entry } from "./entry.js";

const textual = (inner: Entry): Entry => except(["binary"], inner);

/** Characters that have no case, or one that maps to a single character in any version of Unicode. */
const SIMPLE_CASE = String.raw`[\x00-\xb4\xb6-\xde\xe0-\x{12f}\x{400}-\x{45f}\x{3040}-\x{9fff}\x{ac00}-\x{d7a3}\p{P}\p{Sc}]*`;

/** Letters with a case outside Latin, Greek, Cyrillic and Armenian. New versions of Unicode still pair those. */
const UNSETTLED_CASE =
  /(?![\0-\u019a\u01a0-\u0233\u0386-\u03ce\u0400-\u0587\u1e00-\u1eff\u2100-\u2184\ufb00-\ufb06\uff21-\uff5a])[\p{Cased}\p{Cn}]/u;

const recase = defineScript((text, name) => {
  if (UNSETTLED_CASE.test(text!)) throwUnknown(text!, `in ${name} case`);
  return name === "upper" ? text!.toUpperCase() : text!.toLowerCase();
});

export function recased(sql: string, name: "upper" | "lower"): string {
  return once([sql], (text) => {
    const isSimple = `strlen(${text}) = length(${text}) OR ${fullMatch(text, SIMPLE_CASE)}`;
    return `CASE WHEN NOT (${isSimple}) THEN ${recase(text, `'${name}'`)} ELSE ${name}(${text}) END`;
  });
}

function initcap(text: string): string {
  const words = eachItem(
    `string_split(${text}, ' ')`,
    (word) => `upper(left(${word}, 1)) || lower(substring(${word}, 2))`,
  );
  return requiring(fullMatch(text, SIMPLE_CASE), joined(words, "' '"), text, "in initcap");
}

/** Position 0 is position 1, and a negative one counts from the end, even to before the start. */
function substring(text: string, from: string, count: string): string {
  const start = `CASE WHEN ${from} > 0 THEN ${from} - 1 WHEN ${from} < 0 THEN length(${text}) + ${from} ELSE 0 END`;
  return once(
    [start],
    (at) => `substring(${text}, greatest(${at}, 0) + 1, greatest(${cast(count, LONG)} + least(${at}, 0), 0))`,
  );
}

/** With two arguments, the characters come first. */
const trimming = entry(1, 2, (terms, name) => {
  const [text, characters = "' '"] = terms.map((it) => expect(it, STRING, name).sql).reverse();
  return term(`${name}(${text}, ${characters})`, STRING);
});

const padding = (name: string): Entry =>
  textual(
    strict(
      [STRING, INT, STRING],
      STRING,
      (text, size, pad) =>
        `CASE WHEN ${pad} = '' THEN left(${text}, greatest(${size}, 0)) ELSE ${name}(${text}, ${size}, ${pad}) END`,
      ["' '"],
    ),
  );

const search = (name: string): Entry =>
  textual(typed([STRING, STRING], BOOLEAN, (text, part) => `${name}(${text}, ${part})`));

function locate(part: string, text: string, from: string): string {
  const found = once([`instr(substring(${text}, ${from}), ${part})`], (at) => `if(${at} = 0, 0, ${at} + ${from} - 1)`);
  return `CASE WHEN ${from} IS NULL THEN 0 WHEN ${part} IS NULL OR ${text} IS NULL THEN NULL WHEN ${from} < 1 THEN 0 WHEN ${part} = '' THEN 1 ELSE ${found} END`;
}

const concat = entry(0, Infinity, (terms, name) => {
  if (terms.some(({ type }) => type.kind === "list")) return concatArrays(terms, name);
  const type = terms.length > 0 && terms.every((it) => it.type.kind === "binary") ? BINARY : STRING;
  return term(terms.map((value) => expect(value, type, name).sql).join(" || ") || "''", type);
});

const concatWith = entry(2, Infinity, ([separator, ...values], name) => {
  const lists = values.map((it) =>
    it.type.kind === "list" ? expect(it, listOf(STRING), name).sql : `[${expect(it, STRING, name).sql}]`,
  );
  return term(joined(`list_concat(${lists.join(", ")})`, expect(separator, STRING, name).sql), STRING);
});

const substringIndex = defineScript((text, delimiter, count) => {
  let [left, at] = [Math.abs(Number(count)), Number(count) > 0 ? -1 : text!.length];
  if (delimiter === "" || left === 0) return "";
  // Spark counts matches that overlap.
  for (; left > 0; left--) {
    at = Number(count) > 0 ? text!.indexOf(delimiter!, at + 1) : at > 0 ? text!.lastIndexOf(delimiter!, at - 1) : -1;
    if (at < 0) return text;
  }
  return Number(count) > 0 ? text!.slice(0, at) : text!.slice(at + delimiter!.length);
});

const inCharacters = defineScript((name, text, other, replacements) => {
  const [characters, others] = [[...text!], [...(other ?? "")]];
  if (name === "reverse") return characters.reverse().join("");
  if (name === "translate") {
    const targets = [...replacements!];
    return characters
      .map((it) => (others.includes(it) ? (targets[others.indexOf(it)] ?? "").replace("\0", "") : it))
      .join("");
  }
  let row = Array.from({ length: others.length + 1 }, (_, index) => index);
  for (const [i, character] of characters.entries()) {
    const next = [i + 1];
    others.forEach((it, j) => next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + Number(it !== character))));
    row = next;
  }
  return String(row.at(-1));
});

/** DuckDB's function works on bytes, or on whole letters with their marks, so it serves only for plain ASCII. */
const byCharacter =
  (name: string) =>
  (...texts: string[]): string =>
    `CASE WHEN ${texts.map((it) => fullMatch(it, "[ -~]*")).join(" AND ")} THEN ${cast(`${name}(${texts.join(", ")})`, STRING)} ELSE ${inCharacters(`'${name}'`, ...texts)} END`;

function splitPart(text: string, delimiter: string, index: string): string {
  const parts = `if(${delimiter} = '', [${text}], string_split(${text}, ${delimiter}))`;
  return `CASE WHEN ${index} = 0 THEN ${failure("The parts of split_part count from 1.")} ELSE coalesce(list_extract(${parts}, ${index}), '') END`;
}

const measure = (ofText: (sql: string) => string, factor = ""): Entry =>
  entry(1, 1, ([value], name) =>
    term(
      (value.type.kind === "binary" ? `octet_length(${value.sql})` : ofText(expect(value, STRING, name).sql)) + factor,
      INT,
    ),
  );

export const TEXT: Entries = {
  "length len char_length character_length": measure((text) => `length(${text})`),
  octet_length: measure((text) => `strlen(${text})`),
  bit_length: measure((text) => `strlen(${text})`, " * 8"),
  "upper ucase": typed([STRING], STRING, (text) => recased(text, "upper")),
  "lower lcase": typed([STRING], STRING, (text) => recased(text, "lower")),
  initcap: typed([STRING], STRING, initcap),
  "substring substr": textual(strict([STRING, INT, INT], STRING, substring, [String(2 ** 31 - 1)])),
  left: textual(strict([STRING, INT], STRING, (text, count) => `left(${text}, greatest(${count}, 0))`)),
  right: strict([STRING, INT], STRING, (text, count) => `right(${text}, greatest(${count}, 0))`),
  "trim ltrim rtrim": trimming,
  btrim: typed([STRING, STRING], STRING, (text, characters) => `trim(${text}, ${characters})`, ["' '"]),
  lpad: padding("lpad"),
  rpad: padding("rpad"),
  "concat ||": concat,
  concat_ws: concatWith,
  startswith: search("starts_with"),
  endswith: search("ends_with"),
  contains: search("contains"),
  instr: typed([STRING, STRING], INT, (text, part) => `instr(${text}, ${part})`),
  "locate position": typed([STRING, STRING, INT], INT, locate, ["1"]),
  replace: typed([STRING, STRING, STRING], STRING, (text, old, other) => `replace(${text}, ${old}, ${other})`, ["''"]),
  translate: strict([STRING, STRING, STRING], STRING, byCharacter("translate")),
  levenshtein: strict([STRING, STRING], INT, byCharacter("levenshtein")),
  reverse: entry(1, 1, ([value], name) =>
    value.type.kind === "list"
      ? term(`list_slice(${value.sql}, -1, 1, -1)`, value.type)
      : strict([STRING], STRING, byCharacter("reverse")).translate([value], name),
  ),
  repeat: typed([STRING, INT], STRING, (text, count) => `repeat(${text}, ${count})`),
  space: typed([INT], STRING, (count) => `repeat(' ', ${count})`),
  split_part: strict([STRING, STRING, INT], STRING, splitPart),
  substring_index: strict([STRING, STRING, INT], STRING, (text, delimiter, count) =>
    substringIndex(text, delimiter, cast(count, STRING)),
  ),
  ascii: typed([STRING], INT, (text) => `ascii(${text})`),
  "chr char": typed(
    [LONG],
    STRING,
    (code) => `CASE WHEN ${code} < 0 THEN '' ELSE chr(${cast(`${code} % 256`, INT)}) END`,
  ),
  uuid: typed([], STRING, () => "uuid()"),
};
