import type { Session } from "../../duckdb/engine.js";
import type { Kind, Tests } from "./kinds.js";

// Profiles the values in the columns of a file. DuckDB is slow to plan the tests, so all the columns share one copy of
// them: the query has one row for each value.

/** The values of some columns, which a query can read again. */
export interface Values {
  /** Whether the values are so few that planning a query takes longer than reading them all. */
  readonly few: boolean;
  /** Roughly how many characters a row has. */
  readonly rowLength: number;
  /**
   * A query with a row for each value of at least these columns, in the file's order: the column's `id`, the `value`
   * as text, and the fingerprint of its row. `limit` is a clause for the rows that the values are taken from.
   */
  sql(ids: readonly number[], limit: string): string;
}

const [SAMPLE_ROWS, SAMPLE_LENGTH] = [4096, 2 ** 23];

/** Enough rows to show most of what a file holds, and few enough to cost nothing. */
export function sampleOf(values: Values): Values {
  const rows = Math.min(SAMPLE_ROWS, Math.ceil(SAMPLE_LENGTH / values.rowLength));
  return values.few ? values : { ...values, few: true, sql: (ids) => values.sql(ids, `LIMIT ${rows}`) };
}

export interface ColumnProbe<Name extends string> {
  /** The column, as a small whole number. */
  readonly id: number;
  /** SQL that transforms the value before the tests see it. A null result is skipped. */
  readonly prepare?: (value: string) => string;
  readonly tests: Tests<Name>;
}

export interface ColumnProfile<Name extends string> {
  /** The names of the tests that the column's values passed. A value that passes none counts as `text`. */
  readonly kinds: (Name | "text")[];
  /** How many values have each of those names. */
  readonly counts: number[];
  /** The most characters before and after a point. */
  readonly digits: [whole: number, scale: number];
}

/** A query for each value that is not null: its `id`, the value `v` as prepared, and the `test` that it passes, or -1. */
export function tested<Name extends string>(values: Values, probes: readonly ColumnProbe<Name>[]): string {
  // Probes that produce the same SQL form a group, which shares that SQL.
  const groups = new Map<string, { number: number; prepared: string; test: string }>();
  const groupOf: (number | undefined)[] = [];
  for (const { id, prepare, tests } of probes) {
    const prepared = prepare?.("value") ?? "value";
    const test = `CASE ${tests.map(([, passes], index) => `WHEN ${passes("v")} THEN ${index}`).join(" ")} ELSE -1 END`;
    if (!groups.has(prepared + test)) groups.set(prepared + test, { number: groups.size, prepared, test });
    groupOf[id] = groups.get(prepared + test)!.number;
  }
  const byGroup = (part: "prepared" | "test"): string =>
    `CASE g ${[...groups.values()].map((group) => `WHEN ${group.number} THEN ${group[part]}`).join(" ")} END`;
  const ids = probes.map(({ id }) => id);
  const grouped = `SELECT *, [${Array.from(groupOf, (number) => number ?? -1).join(", ")}][id + 1] AS g FROM (${values.sql(ids, "")})`;
  // Without OFFSET the filter would be pushed down, and prepare each value a second time.
  return `SELECT *, ${byGroup("test")} AS test FROM (SELECT *, ${byGroup("prepared")} AS v FROM (${grouped}) OFFSET 0) WHERE v IS NOT NULL`;
}

/** Profiles all the columns in one pass. */
export async function profileColumns<Name extends string>(
  session: Session,
  values: Values,
  probes: readonly ColumnProbe<Name>[],
): Promise<ColumnProfile<Name>[]> {
  if (probes.length === 0) return [];
  const point = "nullif(instr(v, '.'), 0)";
  const whole = `max(coalesce(${point} - 1, strlen(v)) - CAST(prefix(v, '-') AS INTEGER)) AS whole`;
  const rows = await session.json(
    `SELECT id, test, count(*) AS count, ${whole}, max(strlen(v) - ${point}) AS scale FROM (${tested(values, probes)}) GROUP BY id, test`,
  );
  const profiles = probes.map((): ColumnProfile<Name> => ({ kinds: [], counts: [], digits: [0, 0] }));
  const indexes = new Map(probes.map(({ id }, index) => [id, index]));
  for (const row of rows) {
    const index = indexes.get(Number(row.id))!;
    const { kinds, counts, digits } = profiles[index]!;
    const kind = probes[index]!.tests[Number(row.test)]?.[0] ?? "text";
    const at = kinds.includes(kind) ? kinds.indexOf(kind) : kinds.push(kind) - 1;
    counts[at] = (counts[at] ?? 0) + Number(row.count);
    [digits[0], digits[1]] = [Math.max(digits[0], Number(row.whole)), Math.max(digits[1], Number(row.scale))];
  }
  return profiles;
}

/** As `profileColumns`, but a column whose first rows contain text is not read further. */
export async function profileUnlessText<Name extends string>(
  session: Session,
  values: Values,
  probes: readonly ColumnProbe<Name>[],
  adapt: (tests: Tests<Name>, seen: readonly string[]) => Tests<Name> = (tests) => tests,
): Promise<ColumnProfile<Name>[]> {
  const profiles = await profileColumns(session, sampleOf(values), probes);
  if (values.few) return profiles;
  const open = [...probes.keys()].filter((index) => !profiles[index]!.kinds.includes("text"));
  const found = await profileColumns(
    session,
    values,
    open.map((index) => ({ ...probes[index]!, tests: adapt(probes[index]!.tests, profiles[index]!.kinds) })),
  );
  open.forEach((index, at) => (profiles[index] = found[at]!));
  return profiles;
}

/**
 * Profiles the kinds of values, testing first for the kinds seen in the first rows. The order does not affect the
 * result: where two tests overlap, the wider kind decides the type.
 */
export function profileKinds(
  session: Session,
  values: Values,
  probes: readonly ColumnProbe<Kind>[],
): Promise<ColumnProfile<Kind>[]> {
  return profileUnlessText(session, values, probes, (tests, seen) =>
    tests.toSorted(([a], [b]) => Number(seen.includes(b)) - Number(seen.includes(a))),
  );
}
