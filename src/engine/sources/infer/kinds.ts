import { matches, parseText, ZONE } from "../../sql/exact-cast.js";

/** The kind of one value. `long` is an integer, and `precise` any other number, that a double cannot hold exactly. */
export type Kind =
  | ("integer" | "long" | "double" | "exponent" | "precise")
  | ("boolean" | "no" | "date" | "timestamp" | "timestamptz" | "object" | "array" | "text");

/** Groups of kinds that people think of as the same. */
export type Family = "number" | "date" | "boolean" | "object" | "array" | "text";

export function familyOf(kind: Kind): Family {
  if (kind === "no") return "boolean";
  if (kind === "timestamp" || kind === "timestamptz") return "date";
  return NUMBER_TESTS.some(([name]) => name === kind) ? "number" : (kind as Family);
}

/** Named tests of a value, each as SQL. A value gets the name of the first test that it passes. */
export type Tests<Name extends string> = readonly (readonly [Name, (sql: string) => string])[];

export const pattern = (source: string) => (sql: string) => matches(sql, source);

/**
 * A number with a decimal point. Like the tests below, it rejects a leading zero, because text such as 007 is a code.
 */
const FRACTION = String.raw`[+-]?((0|[1-9]\d*)\.\d*|\.\d+)`;
const significant = (sql: string): string => `trim(regexp_replace(${sql}, '[eE].*|[^0-9]', '', 'g'), '0')`;
const doubleKeeps = (sql: string): string =>
  `${significant(sql)} = ${significant(`CAST(TRY_CAST(${sql} AS DOUBLE) AS VARCHAR)`)}`;

export const NUMBER_TESTS: Tests<Kind> = [
  ["integer", pattern(String.raw`-?(0|[1-9]\d{0,14})|\+(0|[1-9]\d{0,5})`)],
  ["double", (sql) => `${matches(sql, FRACTION)} AND (strlen(${sql}) <= 16 OR ${doubleKeeps(sql)})`],
  ["long", (sql) => `${matches(sql, String.raw`-?[1-9]\d*`)} AND TRY_CAST(${sql} AS BIGINT) IS NOT NULL`],
  ["precise", pattern(String.raw`-?[1-9]\d*|${FRACTION}`)],
  // A code such as 12E345 has neither a point nor a sign.
  [
    "exponent",
    (sql) =>
      `${matches(sql, String.raw`${FRACTION}e[+-]?\d+|[+-]?\d(e[+-]\d+|e\d\d?)`)} AND ${doubleKeeps(sql)} AND isfinite(TRY_CAST(${sql} AS DOUBLE))`,
  ],
  ["exponent", (sql) => `${sql} IN ('NaN', 'nan', 'Infinity', '-Infinity', 'inf', '-inf')`],
];

export const DATE_TESTS: Tests<Kind> = [
  ["date", (sql) => `${parseText(sql, { kind: "date" })} IS NOT NULL`],
  ["timestamp", (sql) => `${parseText(sql, { kind: "timestamp" })} IS NOT NULL`],
  [
    "timestamptz",
    (sql) => `${matches(sql, `.*:.*${ZONE}`)} AND ${parseText(sql, { kind: "timestamptz" })} IS NOT NULL`,
  ],
];
