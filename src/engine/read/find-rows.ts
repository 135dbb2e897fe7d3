// Finds rows in other files by their values, since a compaction does not record where it put each row. Rows are equal
// only if no reader could tell them apart, so it does not matter which of several equal rows is taken.

import type { Predicate } from "../../model/table/predicate.js";
import { fileMayMatch } from "../../model/table/pruning.js";
import { RowMask, type RowSelection } from "../../model/table/row-mask.js";
import { walkFields } from "../../model/types/schema.js";
import { isDated, isFloating, isPrimitiveField, type PrimitiveField, type Schema } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { mapLeaves } from "../sql/reshape.js";
import { cast, HIDDEN, sqlNames } from "../sql/sql-text.js";
import { collectRows } from "./deleted-rows.js";
import { FILE, fileGroups, POSITION, selectedRows, type Reader } from "./file-rows.js";
import { liveRows } from "./live-rows.js";
import { safeCondition } from "./safe-condition.js";

const [KEY, COPIES] = [`${HIDDEN}key`, `${HIDDEN}copies`];

/** How many columns have their range tested, by which most files and row groups are skipped when few rows are sought. */
const MAX_BOUNDED_COLUMNS = 8;

/**
 * For each target, the positions of rows that equal the given ones: as many of each value as were given. A target's
 * mask holds its deleted rows, which are passed over. Undefined if a row is not found.
 */
export async function findRows(
  reader: Reader,
  columns: Schema,
  rows: readonly RowSelection[],
  targets: readonly Pick<RowSelection, "file" | "mask">[],
): Promise<RowMask[] | undefined> {
  // Variants of different types can have the same text, so they cannot be compared exactly.
  if ([...walkFields(columns)].some(({ field }) => field.type.kind === "variant")) return undefined;
  const { session, store, layout } = reader;
  const schema = layout.lineage ? [layout.lineage.rowId, ...columns] : columns;
  const [sought, candidates] = [session.newName(), session.newName()];
  const bounded = schema.filter(isPrimitiveField).filter(isBoundable).slice(0, MAX_BOUNDED_COLUMNS);
  const names = bounded.map((field) => sqlNames(schema)[schema.indexOf(field)]!);
  const key = keyOf(schema);

  let target = `CREATE TEMPORARY TABLE ${sought} AS`;
  for await (const group of session.inTurn(fileGroups(store, rows))) {
    const query = await selectedRows(reader, group, schema);
    await session.run(`${target} SELECT ${[`${key} AS ${KEY}`, ...names].join(", ")} FROM (${query})`);
    target = `INSERT INTO ${sought}`;
  }
  const bounds = bounded.flatMap(({ type }, index) =>
    ["min", "max"].map((end) => cast(`if(count(${names[index]}) = count(*), ${end}(${names[index]}), NULL)`, type)),
  );
  const [[count, ...ends] = []] = await session.rows(`SELECT ${["count(*)", ...bounds].join(", ")} FROM ${sought}`, [
    { kind: "long" },
    ...bounded.flatMap(({ type }) => [type, type]),
  ]);
  const predicate = within(bounded, ends as (Value | null)[]);

  // Testing single columns first saves making a key for most rows.
  const tests = names.flatMap((name, index) =>
    ends[2 * index] === null ? [] : `${name} IN (SELECT ${name} FROM ${sought})`,
  );
  await session.run(`CREATE TEMPORARY TABLE ${candidates} (${KEY} BLOB, ${FILE} INTEGER, ${POSITION} BIGINT)`);
  const numbered = targets.map((it, index) => ({ ...it, index })).filter(({ file }) => fileMayMatch(predicate, file));
  for await (const group of session.inTurn(fileGroups(store, numbered))) {
    const [files, deleted] = [group.map(({ file }) => file), group.map(({ mask }) => mask)];
    const live = await liveRows(reader, files, schema, schema, { deleted, predicate });
    const file = `[${group.map(({ index }) => index).join(", ")}][${FILE} + 1]`;
    await session.run(`INSERT INTO ${candidates} SELECT * FROM
      (SELECT ${key} AS ${KEY}, ${file}, ${POSITION} FROM (${live}) WHERE ${[safeCondition(predicate, schema, schema), ...tests].join(" AND ")})
      SEMI JOIN ${sought} USING (${KEY})`);
  }
  const masks = targets.map(() => new RowMask());
  await collectRows(
    reader,
    `SELECT ${FILE}, ${POSITION} FROM ${candidates}
      JOIN (SELECT ${KEY}, count(*) AS ${COPIES} FROM ${sought} GROUP BY ${KEY}) USING (${KEY})
      QUALIFY row_number() OVER (PARTITION BY ${KEY} ORDER BY ${FILE}, ${POSITION}) <= ${COPIES}`,
    masks,
  );
  return masks.reduce((total, mask) => total + mask.count, 0) === Number(count) ? masks : undefined;
}

/** SQL for bytes that are the same for equal rows. Floats go by their text, because DuckDB takes -0.0 for 0.0. */
function keyOf(schema: Schema): string {
  const asText = (float: string): string => `if(isnan(${float}), 'nan', CAST(${float} AS VARCHAR))`;
  const values = schema.map(({ type }, index) =>
    mapLeaves(cast(sqlNames(schema)[index]!, type), type, (leaf) => (isFloating(leaf) ? asText : undefined)),
  );
  return `create_sort_key(${values.map((value) => `${value}, 'ASC NULLS LAST'`).join(", ")})`;
}

function isBoundable({ type }: PrimitiveField): boolean {
  return ["byte", "short", "int", "long", "string"].includes(type.kind) || isDated(type);
}

/** `ends` has each field's least and greatest value, or two nulls if the field is null in some row. */
function within(fields: readonly PrimitiveField[], ends: readonly (Value | null)[]): Predicate {
  const terms = fields.flatMap((field, index): Predicate[] => {
    const [least = null, greatest = null] = ends.slice(2 * index);
    if (least === null || greatest === null) return [];
    return [
      { op: ">=", field, value: least },
      { op: "<=", field, value: greatest },
    ];
  });
  return { op: "and", terms };
}
