import { InputError, quoted } from "../../../../util/errors.js";
import type { Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { textLiteral } from "../../../sql/sql-text.js";
import { expect } from "../core/coercion.js";
import { literalInteger, literalText } from "../core/literals.js";
import { codeOf, translateRegex, type Regex } from "../core/regex.js";
import { eachItem, failureOn, fullMatch, once, requiring, term, truth, unlessNull, type Term } from "../core/term.js";
import { joined } from "../core/to-text.js";
import { BOOLEAN, INT, listOf, STRING } from "../core/types.js";
import { entry, type Entries, type Entry } from "./entry.js";
import { recased } from "./text.js";

const like = entry(2, 3, ([value, given, escaping], name) => {
  const escape = (escaping as Term | undefined) ? literalText(escaping, name, "escape") : "\\";
  if (!/^[ -~]$/.test(escape) || /[%_]/.test(escape) || (name === "ilike" && /[a-z]/i.test(escape)))
    unsupported(`the escape ${quoted(escape)}`);
  const [text, pattern] = [value, given].map((it) => expect(it, STRING, name.toUpperCase())) as [Term, Term];
  const folded = (sql: string): string => (name === "ilike" ? recased(sql, "lower") : sql);
  const general = (a: string, b: string): string => `like_escape(${folded(a)}, ${folded(b)}, ${textLiteral(escape)})`;
  if (pattern.constant === undefined) {
    const code = codeOf(escape.charCodeAt(0));
    const sql = once([text.sql, pattern.sql], (a, b) => {
      const complaint = failureOn(b, "is a pattern that escapes what needs no escape");
      return unlessNull(
        [a, b],
        `CASE WHEN ${fullMatch(b, `([^${code}]|${code}[%_${code}])*`)} THEN ${general(a, b)} ELSE ${complaint} END`,
      );
    });
    return truth(sql);
  }
  const pieces = pattern.constant.split(escape + escape);
  if (
    pieces.some((piece) =>
      piece
        .split(escape)
        .slice(1)
        .some((rest) => !/^[%_]/.test(rest)),
    )
  ) {
    throw new InputError(`The pattern ${quoted(pattern.constant)} escapes what needs no escape.`);
  }
  // DuckDB's LIKE takes exponential time over many wildcards, and RE2 does not.
  if (name === "like" && pattern.constant.split("%").length > 4)
    return truth(fullMatch(text.sql, likeAsRegex(pattern.constant, escape)));
  const isPlain = name === "like" && !pattern.constant.includes(escape);
  return truth(isPlain ? `${text.sql} LIKE ${textLiteral(pattern.constant)}` : general(text.sql, pattern.sql));
});

function likeAsRegex(pattern: string, escape: string): string {
  const pieces = pattern.match(new RegExp(`\\u{${escape.charCodeAt(0).toString(16)}}?.`, "gsu")) ?? [];
  return `(?s)${pieces.map((it) => (it === "%" ? ".*" : it === "_" ? "." : codeOf([...it].at(-1)!.codePointAt(0)!))).join("")}`;
}

/** A function of a text and a literal regular expression. With `repeats` it looks for every match. */
function matching(
  minArgs: number,
  maxArgs: number,
  result: Type,
  repeats: boolean,
  sql: (text: string, regex: Regex, more: Term | undefined, name: string) => string,
): Entry {
  return entry(minArgs, maxArgs, ([value, pattern, more], name) => {
    const regex = translateRegex(literalText(pattern, name, "pattern"));
    if (repeats && regex.matchesEmpty)
      unsupported(`${name} with ${quoted(pattern.constant!)}, which can match no characters`);
    const { unsafeInput } = regex;
    const checked = (text: string): string =>
      unsafeInput
        ? requiring(`NOT regexp_matches(${text}, ${textLiteral(unsafeInput)})`, text, text, `in ${name}`)
        : text;
    return term(sql(once([expect(value, STRING, name).sql], checked), regex, more, name), result);
  });
}

function checkedGroup(group: number, { groups }: Regex, name: string): number {
  if (group < 0 || group > groups) throw new InputError(`The pattern of ${name} has no group ${group}.`);
  return group > 9 ? unsupported(`a group past the ninth in ${name}`) : group;
}

const groupOf = (given: Term | undefined, regex: Regex, name: string): number =>
  checkedGroup(given ? literalInteger(given, name, "group") : 1, regex, name);

/** Java writes a group as `$1`, and RE2 as `\1`. */
function replacement(given: Term, regex: Regex, name: string): string {
  if (given.constant === undefined) {
    return once([expect(given, STRING, name).sql], (it) =>
      requiring(String.raw`NOT regexp_matches(${it}, '[$\\]')`, it, it, `in ${name}`),
    );
  }
  const text = literalText(given, name, "replacement").replace(
    /\\(.)|\$(\d)|[$\\]/gsu,
    (piece, escaped?: string, group?: string) => {
      if (escaped !== undefined) return escaped === "\\" ? "\\\\" : escaped;
      return group === undefined || regex.groups > 9
        ? unsupported(`${quoted(piece)} in the replacement of ${name}`)
        : `\\${checkedGroup(Number(group), regex, name)}`;
    },
  );
  return textLiteral(text);
}

const splitting = matching(2, 3, listOf(STRING), true, (sql, regex, more, name) => {
  const limit = more ? literalInteger(more, name, "limit") : -1;
  if (limit <= 0) return `string_split_regex(${sql}, ${regex.sql})`;
  return once([sql], (text) =>
    once(
      [`string_split_regex(${text}, ${regex.sql})`, `regexp_extract_all(${text}, ${regex.sql})`],
      (parts, separators) => {
        const head = (list: string): string => `list_slice(${list}, 1, ${limit - 1})`;
        const used = `length(${joined(`${head(parts)} || ${head(separators)}`, "''")})`;
        return `CASE WHEN len(${parts}) > ${limit} THEN ${head(parts)} || [substring(${text}, ${used} + 1)] ELSE ${parts} END`;
      },
    ),
  );
});

const split = entry(2, 3, (terms, name) => {
  const [value, pattern] = terms;
  if (pattern.constant === "" && terms.length === 2)
    return term(`string_split(${expect(value, STRING, name).sql}, '')`, listOf(STRING));
  // Java drops what comes before an empty match at the start.
  if (pattern.constant?.startsWith("^")) unsupported(`${name} with a pattern that starts with ^`);
  return splitting.translate(terms, name);
});

export const PATTERNS: Entries = {
  "like ilike": like,
  "rlike regexp regexp_like": matching(2, 2, BOOLEAN, false, (text, regex) => `regexp_matches(${text}, ${regex.sql})`),
  regexp_extract: matching(
    2,
    3,
    STRING,
    false,
    (text, regex, group, name) => `regexp_extract(${text}, ${regex.sql}, ${groupOf(group, regex, name)})`,
  ),
  regexp_extract_all: matching(2, 3, listOf(STRING), true, (text, regex, group, name) =>
    eachItem(
      `regexp_extract_all(${text}, ${regex.sql}, ${groupOf(group, regex, name)})`,
      (it) => `coalesce(${it}, '')`,
    ),
  ),
  regexp_substr: matching(2, 2, STRING, false, (text, regex) => `nullif(regexp_extract(${text}, ${regex.sql}), '')`),
  regexp_count: matching(2, 2, INT, true, (text, regex) => `len(regexp_extract_all(${text}, ${regex.sql}))`),
  regexp_replace: matching(
    3,
    3,
    STRING,
    true,
    (text, regex, other, name) => `regexp_replace(${text}, ${regex.sql}, ${replacement(other!, regex, name)}, 'g')`,
  ),
  split,
};
