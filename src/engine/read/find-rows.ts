// Finds rows in other files by their values, since a compaction does not record where it put each row. Rows are equal
// only if no reader could tell them apart, so it does not matter which of several equal rows is taken.

import type { Predicate } from "../../model/table/predicate.js";
import { fileMayMatch } from "../../model/table/pruning.js";
import { RowMask, selectedCount, type RowSelection } from "../../model/table/row-mask.js";
import {
  isDated,
  isFloating,
  isPrimitiveField,
  type Field,
  type PrimitiveField,
  type Schema,
} from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { sumBy } from "../../util/collections.js";
import type { Session } from "../duckdb/engine.js";
import { mapLeaves } from "../sql/reshape.js";
import { cast, HIDDEN, sqlNameIn, sqlNames } from "../sql/sql-text.js";
import { asEncoded, encodeVariants } from "../sql/variants.js";
import { collectRows } from "./deleted-rows.js";
import { FILE, fileGroups, POSITION, selectedRows, unionAll, type Reader } from "./file-rows.js";
import { liveRows } from "./live-rows.js";
import { safeCondition } from "./safe-condition.js";

const [KEY, TARGET, COPIES] = [`${HIDDEN}key`, `${HIDDEN}target`, `${HIDDEN}copies`];

/**
 * The most columns to compute a range of values for. When few rows are sought, those ranges skip most files and row
 * groups.
 */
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
  const masks = targets.map(() => new RowMask());
  if (selectedCount(rows) === 0) return masks;
  const { session, store, layout } = reader;
  const schema = layout.lineage ? [layout.lineage.rowId, ...columns] : columns;
  const bounded = schema.filter(isPrimitiveField).filter(isBoundable).slice(0, MAX_BOUNDED_COLUMNS);
  const nameOf = (field: Field): string => sqlNameIn(schema, field);
  const key = `${keyOf(schema)} AS ${KEY}`;

  const sought = await gather(session, fileGroups(store, rows), async (group) => {
    return `SELECT ${[key, ...bounded.map(nameOf)].join(", ")} FROM (${await selectedRows(reader, group, schema)})`;
  });
  const ranges = await rangesOf(session, sought, bounded, nameOf);
  const predicate: Predicate = { op: "and", terms: [...ranges.values()] };
  // Testing single columns first saves making a key for most rows.
  const tests = Array.from(ranges.keys(), nameOf).map((name) => `${name} IN (SELECT ${name} FROM ${sought})`);
  const condition = [safeCondition(predicate, schema, schema), ...tests].join(" AND ");

  const numbered = targets.map((it, index) => ({ ...it, index })).filter(({ file }) => fileMayMatch(predicate, file));
  if (numbered.length === 0) return undefined;
  const candidates = await gather(session, fileGroups(store, numbered), async (group) => {
    const [files, deleted] = [group.map(({ file }) => file), group.map(({ mask }) => mask)];
    const live = await liveRows(reader, files, schema, schema, { deleted, predicate });
    const file = `[${group.map(({ index }) => index).join(", ")}][${FILE} + 1] AS ${TARGET}`;
    return `SELECT * FROM (SELECT ${key}, ${file}, ${POSITION} FROM (${live}) WHERE ${condition})
      SEMI JOIN ${sought} USING (${KEY})`;
  });
  await collectRows(
    reader,
    `SELECT ${TARGET}, ${POSITION} FROM ${candidates}
      JOIN (SELECT ${KEY}, count(*) AS ${COPIES} FROM ${sought} GROUP BY ${KEY}) USING (${KEY})
      QUALIFY row_number() OVER (PARTITION BY ${KEY} ORDER BY ${TARGET}, ${POSITION}) <= ${COPIES}`,
    masks,
  );
  return sumBy(masks, (mask) => mask.count) === selectedCount(rows) ? masks : undefined;
}

/**
 * Stores the rows of each group's query, and gives a subquery for them all. Each group has a table of its own, because
 * a statement may be run twice, and an INSERT would then repeat its rows.
 */
async function gather<T>(session: Session, groups: readonly T[], queryOf: (group: T) => Promise<string>) {
  const queries: string[] = [];
  for await (const group of session.inTurn(groups)) {
    const table = session.newName();
    await session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} AS ${await queryOf(group)}`);
    queries.push(`SELECT * FROM ${table}`);
  }
  return `(${unionAll(queries)})`;
}

/** The range of each field in these rows. A field that is null in some row has none. */
async function rangesOf(
  session: Session,
  rows: string,
  fields: readonly PrimitiveField[],
  nameOf: (field: Field) => string,
): Promise<Map<Field, Predicate>> {
  const ranges = new Map<Field, Predicate>();
  if (fields.length === 0) return ranges;
  const ends = fields.flatMap((field) =>
    ["min", "max"].map((end) =>
      cast(`if(count(${nameOf(field)}) = count(*), ${end}(${nameOf(field)}), NULL)`, field.type),
    ),
  );
  const types = fields.flatMap(({ type }) => [type, type]);
  const [values] = (await session.rows(`SELECT ${ends.join(", ")} FROM ${rows}`, types)) as [(Value | null)[]];
  for (const [index, field] of fields.entries()) {
    const [least = null, greatest = null] = values.slice(2 * index);
    if (least === null || greatest === null) continue;
    const terms = [
      { op: ">=", field, value: least },
      { op: "<=", field, value: greatest },
    ] as const;
    ranges.set(field, { op: "and", terms });
  }
  return ranges;
}

/**
 * SQL for bytes that are the same for equal rows. Floats go by their text, because DuckDB takes -0.0 for 0.0. Variants go
 * by their encoding, because those of different types can have the same text.
 */
function keyOf(schema: Schema): string {
  const asText = (float: string): string => `if(isnan(${float}), 'nan', CAST(${float} AS VARCHAR))`;
  const values = schema.map((field, index) => {
    const value = encodeVariants(cast(sqlNames(schema)[index]!, field.type), field);
    return mapLeaves(value, asEncoded(field).type, (leaf) => (isFloating(leaf) ? asText : undefined));
  });
  return `create_sort_key(${values.map((value) => `${value}, 'ASC NULLS LAST'`).join(", ")})`;
}

function isBoundable({ type }: PrimitiveField): boolean {
  return ["byte", "short", "int", "long", "string"].includes(type.kind) || isDated(type);
}
