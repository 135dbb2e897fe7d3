import type { Session } from "../../engine/duckdb/engine.js";
import type { IdentityColumn } from "../../engine/expression/row-rules.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { markPast, nextValues } from "../../model/table/identity.js";
import { positionOf } from "../../model/types/schema.js";
import type { StatementRun } from "./statement-run.js";

/** The high-water marks that a statement has moved, by field id. */
type Marks = Map<number, bigint>;

function markOf(
  { transaction }: StatementRun,
  { fieldId, highWaterMark }: IdentityColumn,
  marks: Marks,
): bigint | undefined {
  return marks.get(fieldId) ?? transaction.highWaterMarks.get(fieldId) ?? highWaterMark;
}

/** Moves the high-water mark past a value that the column holds, so that it is never generated. */
export function notePresent(
  run: StatementRun,
  column: IdentityColumn,
  value: bigint,
  marks = run.highWaterMarks,
): void {
  const before = markOf(run, column, marks);
  const after = markPast(column, before, value);
  if (after !== before) marks.set(column.fieldId, after!);
}

/** Takes the column's next `count` values, at least one, and gives the first. */
export function takeValues(
  run: StatementRun,
  column: IdentityColumn,
  count: number,
  marks = run.highWaterMarks,
): bigint {
  const { first, last } = nextValues(column, markOf(run, column, marks), count, column.field.name);
  marks.set(column.fieldId, last);
  return first;
}

/** The aggregate for the value of a column that lies furthest in the direction of its step. */
export function furthest({ step }: IdentityColumn, sql: string): string {
  return `${step > 0n ? "max" : "min"}(${sql})`;
}

/**
 * Fills in the identity columns of new rows, which have been through `enforceNew`. The rows are stored first: the values
 * that some rows give must be known before others are numbered, and a row must get the same number each time it is read.
 */
export async function numberRows(
  run: StatementRun,
  session: Session,
  query: string,
  schema = run.schema,
): Promise<string> {
  const rules = await run.rules();
  if (rules.identities.length === 0) return query;
  // The columns are stored under numbered names, because a user's column may be called file_row_number.
  const items = schema.map((_, index) => `c${index}`);
  const kept = await run.keep(session, `SELECT * FROM (${query}) t(${items.join(", ")})`, schema);
  for (const column of rules.identities) {
    const index = positionOf(schema, column.field);
    const name = items[index]!;
    const [row] = await session.rows(`SELECT count(${name}), ${furthest(column, name)} FROM ${kept.from}`, [
      LONG,
      LONG,
    ]);
    const [given, value] = row as [bigint, bigint | null];
    if (value !== null) notePresent(run, column, value);
    if (Number(given) === kept.count) continue;
    const first = takeValues(run, column, kept.count - Number(given));
    const place = given === 0n ? "file_row_number" : `file_row_number - count(${name}) OVER (ORDER BY file_row_number)`;
    const next = `CAST(CAST('${first}' AS HUGEINT) + CAST(${place} AS HUGEINT) * CAST('${column.step}' AS HUGEINT) AS BIGINT)`;
    items[index] = `coalesce(${name}, ${next})`;
  }
  const names = sqlNames(schema);
  return rules.checkNumbered(
    `SELECT ${items.map((item, index) => `${item} AS ${names[index]}`).join(", ")} FROM ${kept.numbered}`,
  );
}

const LONG = { kind: "long" } as const;
