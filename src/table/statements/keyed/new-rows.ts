import type { Session } from "../../../engine/duckdb/engine.js";
import { FILE, fileGroups, POSITION, selectedRows } from "../../../engine/read/file-rows.js";
import { batchRelation } from "../../../engine/sources/staging.js";
import { cast, sqlNames, textLiteral } from "../../../engine/sql/sql-text.js";
import { newField } from "../../../model/schema/schema-spec.js";
import { RowMask } from "../../../model/table/row-mask.js";
import type { Batch, Datum } from "../../../model/types/values.js";
import type { StatementRun } from "../../run/statement-run.js";
import type { RowChange } from "./keying.js";
import type { StoredKeys } from "./stored-keys.js";
import { complain } from "../../../engine/sql/conform.js";
import { CANNOT_CHANGE } from "../../../model/table/identity.js";
import type { Field } from "../../../model/types/types.js";

/** Rows to write, each with the slot of its key. A row's `missing` columns keep the values of the slot's stored row. */
export interface NewRows {
  readonly slots: readonly number[];
  readonly rows: readonly RowChange[];
}

/** The rows in the columns of `schemaWithRowIds`. A row that replaces another takes its id. */
export function batchOf(run: StatementRun, stored: StoredKeys, { slots, rows }: NewRows): Batch {
  // The rows lie all over the heap, so each is visited only once.
  const columns = run.schema.map(() => new Array<Datum>(rows.length));
  rows.forEach(({ values }, row) => {
    for (let index = 0; index < columns.length; index++) columns[index]![row] = values[index] as Datum;
  });
  if (run.state.configuration.layout.lineage) {
    columns.push(
      slots.map((slot) => stored.rowIdOf(slot)),
      slots.map(() => null),
    );
  }
  return { length: rows.length, columns };
}

/**
 * A query for the rows, in `schemaWithRowIds` and under the table's rules. Kept values are copied inside the engine, as
 * in any rewrite, so they stay exact.
 */
export async function queryOf(run: StatementRun, session: Session, stored: StoredKeys, some: NewRows): Promise<string> {
  const { slots, rows } = some;
  const { schema, schemaWithRowIds } = run;
  const rules = await run.rules();
  const batch = batchOf(run, stored, some);
  const names = sqlNames(schemaWithRowIds);
  // For each column that some row keeps, whether each row does.
  const flags = new Map<number, boolean[]>();
  rows.forEach(({ missing }, row) => {
    for (const index of missing) {
      if (!flags.has(index)) flags.set(index, new Array<boolean>(rows.length).fill(false));
      flags.get(index)![row] = true;
    }
  });
  const kept = [...flags.keys()];
  if (kept.length === 0) {
    const { sql } = await batchRelation(session, schemaWithRowIds, batch, "The data");
    return rules.enforce(`SELECT ${names.join(", ")} FROM (${sql})`);
  }

  const selections = new Map<number, { index: number; mask: RowMask }>();
  const [files, positions]: [Datum[], Datum[]] = [rows.map(() => null), rows.map(() => null)];
  slots.forEach((slot, row) => {
    if (rows[row]!.missing.length === 0) return;
    const match = stored.matchOf(slot);
    if (!selections.has(match)) selections.set(match, { index: selections.size, mask: new RowMask() });
    const { index, mask } = selections.get(match)!;
    mask.add(stored.positionOf(slot));
    files[row] = index;
    positions[row] = stored.positionOf(slot);
  });
  // A field with no name gets one in SQL that no column of the table has.
  const fields = [
    ...schemaWithRowIds,
    ...[files, positions].map(() => newField("", { kind: "int" })),
    ...kept.map(() => newField("", { kind: "boolean" })),
  ];
  const columns = [...batch.columns, files, positions, ...flags.values()];
  const given = await batchRelation(session, fields, { length: batch.length, columns }, "The data");
  const [file, position, ...keeps] = sqlNames(fields).slice(names.length);
  const old = await selectedRows(
    run.reader(session),
    Array.from(selections, ([match, { mask }]) => ({ file: stored.matches[match]!.file, mask, except: false })),
    schema,
  );
  const items = names.map((name, index) => {
    if (!kept.includes(index)) return `given.${name}`;
    const value = `CASE WHEN given.${keeps[kept.indexOf(index)]} THEN ${keptValue(schema[index]!, name)} ELSE given.${name} END`;
    return `${cast(value, schema[index]!.type)} AS ${name}`;
  });
  return rules.enforce(
    `SELECT ${items.join(", ")} FROM (${given.sql}) given LEFT JOIN (${old}) stored ` +
      `ON stored.${FILE} = given.${file} AND stored.${POSITION} = given.${position}`,
  );
}

/** A row may repeat the value of an identity column, and may not change it. */
function keptValue({ fill, name: column }: Field, name: string): string {
  if (fill?.kind !== "identity") return `stored.${name}`;
  const failure = complain({ name: "The data", place: "'The row'", path: column }, textLiteral(CANNOT_CHANGE));
  return `CASE WHEN given.${name} IS NULL OR given.${name} = stored.${name} THEN stored.${name} ELSE ${failure} END`;
}

/** The indexes of as many matches as one query can read, with the new rows that replace their stored rows. */
export interface MatchGroup extends NewRows {
  readonly matches: readonly number[];
}

/** Sorts the rows into those that replace a row of each group of files, and those whose keys are new. */
export function byFiles(
  run: StatementRun,
  stored: StoredKeys,
  { slots, rows }: NewRows,
): { groups: MatchGroup[]; inserted: NewRows } {
  const indexed = stored.matches.map(({ file }, index) => ({ file, index }));
  const empty = (): { slots: number[]; rows: RowChange[] } => ({ slots: [], rows: [] });
  const groups = fileGroups(run.context.store, indexed).map((files) => ({
    ...empty(),
    matches: files.map(({ index }) => index),
  }));
  const groupOfMatch = groups.flatMap((group) => group.matches.map(() => group));
  const inserted = empty();
  slots.forEach((slot, index) => {
    const target = groupOfMatch[stored.matchOf(slot)] ?? inserted;
    target.slots.push(slot);
    target.rows.push(rows[index]!);
  });
  return { groups, inserted };
}

/** Gives the rows to `use` as a series of queries. */
export async function eachQuery(
  run: StatementRun,
  stored: StoredKeys,
  rows: NewRows,
  use: (session: Session, query: string) => Promise<unknown>,
): Promise<void> {
  if (rows.rows.length === 0) return;
  const { groups, inserted } = byFiles(run, stored, rows);
  await run.withSession(async (session) => {
    for await (const some of session.inTurn([...groups, inserted])) {
      if (some.rows.length > 0) await use(session, await queryOf(run, session, stored, some));
    }
  });
}
