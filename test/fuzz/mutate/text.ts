/** Cost that grows with the square of this many characters or items is far past the cap on time. */
export const LONG = 200_000;

const TOKEN = /\s*(?:'[^']*'|[\p{L}\p{N}_]+|\S)/gu;

const ODD_TOKENS = [
  ..."' \" ` ( ) [ ] { } < > , . ; : :: ? $ $0 $1 $a $$ -- - + * % = != <=> -> || @ # e' x' \0 \ud800 \ufeff é 🧊".split(
    " ",
  ),
  ..."0 -1 1e999 1e-999 0.5 2147483648 9007199254740993 9223372036854775808 NaN NULL true '' \"\" '\0'".split(" "),
  ..."__proto__ constructor toString '__proto__' '0000-00-00' '+999999-01-01' 'infinity' 'NaN'".split(" "),
  "9".repeat(400),
];

const BRACKETS = [
  ["(", ")"],
  ["[", "]"],
  ["NOT ", ""],
  ["- ", ""],
  ["abs(", ")"],
  ["(SELECT ", ")"],
  ["CASE WHEN true THEN ", " END"],
  ["list<", ">"],
  ["struct<a:", ">"],
];

/** Edits the text by its tokens. `others` are texts of the same language, from which it borrows tokens. */
export function mutateText(random, text, others = [text]) {
  const tokens = text.match(TOKEN) ?? [];
  const start = random.below(tokens.length + 1);
  const end = start + random.pick([0, 1, 1, 1, 2, 4]);
  const span = tokens.slice(start, end).join("");
  const donor = random.pick(others).match(TOKEN) ?? [];
  const from = random.below(donor.length);
  const [open, close] = random.pick(BRACKETS);
  const times = random.pick([1, 2, 2, 3, 40, 300, 900, 10_000]);
  const replacement = random.pick([
    () => "",
    () => ` ${random.pick(ODD_TOKENS)}`,
    () => random.pick(ODD_TOKENS) + span,
    () => ` ${donor.slice(from, from + 1 + random.below(4)).join("")}`,
    () => span.replace(/\d+/, () => random.pick(ODD_TOKENS)),
    () => ` ${open.repeat(times)}${span}${close.repeat(times)}`,
    () => span.repeat(Math.min(times, LONG / (span.length + 1))),
    () => (random.chance(0.3) ? lengthened(random, span) : span.toUpperCase()),
  ])();
  const edited =
    tokens.slice(0, start).join("") + replacement + (random.chance(0.05) ? "" : tokens.slice(end).join(""));
  return edited.length < 1000 && random.chance(0.25) ? mutateText(random, edited, others) : edited;
}

/** Repeats one character very often, which finds the regular expressions that backtrack. */
export function lengthened(random, text) {
  const at = random.below(text.length + 1);
  const character = random.chance(0.6) ? (text[at] ?? " ") : random.pick([..." 0a.,(%"]);
  return text.slice(0, at) + character.repeat(LONG) + text.slice(at);
}
