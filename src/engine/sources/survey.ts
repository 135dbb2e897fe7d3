import type { Session } from "../engine.js";
import { matches, parseText, ZONE } from "../exact-cast.js";

/** What one value is. `long` and `precise` are the whole numbers and other numbers that a double would change. */
export type Kind =
  | ("integer" | "long" | "double" | "exponent" | "precise")
  | ("boolean" | "no" | "date" | "timestamp" | "timestamptz" | "object" | "array" | "text");

/** The kinds that people think of as one. */
export type Family = "number" | "date" | "boolean" | "object" | "array" | "text";

export function familyOf(kind: Kind): Family {
  if (kind === "no") return "boolean";
  if (kind === "timestamp" || kind === "timestamptz") return "date";
  return NUMBER_TESTS.some(([name]) => name === kind) ? "number" : (kind as Family);
}

/** Names for values, each with SQL that tells it. The first test that holds names the value. */
export type Tests<Name extends string> = readonly (readonly [Name, (sql: string) => string])[];

export const pattern = (source: string) => (sql: string) => matches(sql, source);

/** Rows that a query can read again. */
export interface Rows {
  readonly session: Session;
  readonly sql: string;
  /** So few that planning a query takes longer than reading them all. */
  readonly few: boolean;
}

/** Enough rows to show most of what a file holds, and few enough to cost nothing. */
export const sampleOf = (rows: Rows): Rows =>
  rows.few ? rows : { ...rows, sql: `SELECT * FROM (${rows.sql}) LIMIT 4096` };

export interface Question<Name extends string> {
  readonly sql: string;
  readonly tests: Tests<Name>;
}

export interface Answer<Name extends string> {
  /** The names of the column's values. One that passes no test is `text`. */
  readonly kinds: (Name | "text")[];
  /** The most characters before and after a point. */
  readonly digits: readonly [whole: number, scale: number];
}

/** Answers for each column in one pass. */
export async function survey<Name extends string>(
  { session, sql }: Rows,
  columns: readonly Question<Name>[],
): Promise<Answer<Name>[]> {
  if (columns.length === 0) return [];
  const aggregates = columns.map(({ tests }, index) => {
    const value = `v${index}`;
    const branches = tests.map(([, test], bit) => `WHEN ${test(value)} THEN ${2 << bit}`);
    const mask = `bit_or(CASE WHEN ${value} IS NULL THEN 0 ${branches.join(" ")} ELSE 1 END)`;
    const point = `nullif(instr(${value}, '.'), 0)`;
    const whole = `max(coalesce(${point} - 1, strlen(${value})) - CAST(prefix(${value}, '-') AS INTEGER))`;
    return `[${mask}, ${whole}, max(strlen(${value}) - ${point})] AS a${index}`;
  });
  const values = columns.map((column, index) => `${column.sql} AS v${index}`);
  const [row] = await session.json(`SELECT ${aggregates.join(", ")} FROM (SELECT ${values.join(", ")} FROM (${sql}))`);
  return columns.map(({ tests }, index) => {
    const [mask = 0, whole = 0, scale = 0] = (row![`a${index}`] as unknown[]).map(Number);
    const names = ["text" as const, ...tests.map(([name]) => name)];
    return { kinds: [...new Set(names.filter((_, bit) => mask & (1 << bit)))], digits: [whole, scale] };
  });
}

/** The same answers, but a column whose first rows show text is given up on. */
export async function surveyUnlessText<Name extends string>(
  rows: Rows,
  columns: readonly Question<Name>[],
  adapt: (tests: Tests<Name>, seen: readonly string[]) => Tests<Name> = (tests) => tests,
): Promise<Answer<Name>[]> {
  const sampled = await survey(sampleOf(rows), columns);
  if (rows.few) return sampled;
  const open = [...columns.keys()].filter((index) => !sampled[index]!.kinds.includes("text"));
  const found = await survey(
    rows,
    open.map((index) => ({ ...columns[index]!, tests: adapt(columns[index]!.tests, sampled[index]!.kinds) })),
  );
  return sampled.map((answer, index) => found[open.indexOf(index)] ?? answer);
}

/** The kinds in the first rows are tried first. Where two tests overlap, the wider kind decides the type anyway. */
export function surveyKinds(rows: Rows, columns: readonly Question<Kind>[]): Promise<Answer<Kind>[]> {
  return surveyUnlessText(rows, columns, (tests, seen) =>
    tests.toSorted(([a], [b]) => Number(seen.includes(b)) - Number(seen.includes(a))),
  );
}

/** No leading zero, as in 007, and no plus before what looks like a telephone number. */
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
