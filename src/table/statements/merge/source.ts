import { complain, conformRelation, givenColumns, type Relation } from "../../../engine/sql/conform.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { unionAll } from "../../../engine/read/file-rows.js";
import type { RowSource } from "../../../engine/sources/source.js";
import { placeOfRow } from "../../../engine/sql/places.js";
import { HIDDEN, sqlNames } from "../../../engine/sql/sql-text.js";
import type { ScratchRows } from "../../../engine/write/scratch-rows.js";
import { assignIds, findField } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import type { StatementRun } from "../../run/statement-run.js";
import { locatorItems, screenRows } from "../bad-rows.js";
import { fittedText } from "../../../engine/expression/text-limits.js";

/** A source row's index, from 0. */
export const SOURCE_ROW = `${HIDDEN}source_row`;

/** The source of a merge, validated and stored in a scratch file, because it is joined more than once. */
export interface MergeSource {
  /**
   * The table's columns in order, all optional, then the source's own columns. No field id is shared with the table.
   */
  readonly schema: Schema;
  /** A query for those columns, `SOURCE_ROW`, and `flags`. */
  readonly sql: string;
  readonly count: number;
  /** The columns of `sql` that `given` and `place` read, apart from `SOURCE_ROW`. */
  readonly flags: readonly string[];
  /** SQL for the words that name a row in an error, and the column that it reads. */
  readonly place: string;
  readonly locator: string;
  /** SQL for whether a row has the column at all, as opposed to having a null in it. */
  given(index: number): string;
}

const SOURCE_IDS = -(2 ** 30);

/** Where bad rows are set aside, each row carries the text of its place in the caller's source. */
const PLACE = `${HIDDEN}place`;

/**
 * Gives a function that stores the source, without the rows that have been set aside by the time of its call. A row
 * that leaves out one of the `keys` is such a row.
 */
export async function stageMergeSource(
  run: StatementRun,
  session: Session,
  rows: RowSource,
  declared: Schema,
  keys: readonly string[],
): Promise<() => Promise<MergeSource>> {
  const shared = run.schema.map((field) => ({ ...field, type: findField(declared, field.name)?.type ?? field.type }));
  const own = declared.filter((field) => !findField(run.schema, field.name));
  // A row that only updates need not have the columns that a new row must.
  const optional = (field: Field): Field => ({ ...field, required: false, writeDefault: undefined });
  const schema = assignIds([...shared.map(optional), ...own], SOURCE_IDS);

  await rows.prepare(schema, { tracksMissing: true });
  const relations = await rows.relations(session, schema);
  const givens = relations.map((relation) => givenColumns(relation, schema));
  // Whether a column is given is usually the same for all rows, and then needs no flag beside each row.
  const constant = schema.map((_, index) => {
    const [only = "true", other] = new Set(givens.map((given) => given[index]));
    return other === undefined && (only === "true" || only === "false") ? only : undefined;
  });
  const varying = schema.flatMap((_, index) => (constant[index] ? [] : index));
  const { badRows } = rows;
  const queries = relations.map((relation, part) => {
    const flags = varying.map((index) => `${givens[part]![index]} AS ${flag(index)}`);
    const identity = badRows
      ? [keyedPlace(relation, schema, givens[part]!, keys), ...locatorItems(relation.locator!, part)]
      : [];
    return conformRelation(relation, schema, { extra: [...flags, ...identity] });
  });
  // The columns are stored under numbered names, because a user's column may be called file_row_number.
  const aliases = [...schema.map((_, index) => `c${index}`), ...varying.map(flag), ...(badRows ? [PLACE] : [])];
  const query = badRows
    ? await screenRows(run, session, badRows, queries, aliases, schema)
    : () => Promise.resolve(`SELECT * FROM (${unionAll(queries)}) t(${aliases.join(", ")})`);
  return async () =>
    describe(session, await run.keep(session, await query(), schema), schema, constant, badRows !== undefined);
}

const flag = (index: number): string => `${HIDDEN}given_${index}`;

/** The item for `PLACE`. It also refuses a row that leaves out a key, unless the whole relation lacks that column. */
function keyedPlace(relation: Relation, schema: Schema, givens: readonly string[], keys: readonly string[]): string {
  const branches = keys.flatMap((key) => {
    const field = findField(schema, key);
    const given = field && givens[schema.indexOf(field)];
    if (!field || given === "false") return [];
    return `WHEN NOT (${given}) THEN ${complain({ ...relation, path: field.name }, "'the key is missing.'")}`;
  });
  return `CASE ${branches.join(" ")} WHEN true THEN ${relation.place} END AS ${PLACE}`;
}

/** `known` has, for each column, whether rows give it, or undefined if a flag beside each row says so. */
async function describe(
  session: Session,
  { from, numbered, count }: ScratchRows,
  schema: Schema,
  known: readonly (string | undefined)[],
  hasPlaces: boolean,
): Promise<MergeSource> {
  const constant = [...known];
  const varying = schema.flatMap((_, index) => (constant[index] ? [] : index));
  const extremes = varying.flatMap((index) => [`bool_and(${flag(index)})`, `bool_or(${flag(index)})`]);
  const types = extremes.map(() => ({ kind: "boolean" }) as const);
  const [seen = []] = varying.length > 0 ? await session.rows(`SELECT ${extremes.join(", ")} FROM ${from}`, types) : [];
  // A flag that turns out to be constant is dropped, which lets the engine leave the target's column unread.
  varying.forEach((index, i) => (constant[index] = seen[2 * i] ? "true" : seen[2 * i + 1] ? undefined : "false"));
  const flags = [...varying.filter((index) => !constant[index]).map(flag), ...(hasPlaces ? [PLACE] : [])];
  // A key must be padded as the stored ones are, or it would match none of them.
  const columns = sqlNames(schema).map((name, index) => {
    const { limit, type } = schema[index]!;
    return `${limit && type.kind === "string" ? fittedText(`c${index}`, limit) : `c${index}`} AS ${name}`;
  });
  return {
    schema,
    count,
    flags,
    place: hasPlaces ? PLACE : placeOfRow("row", `${SOURCE_ROW} + 1`, "the source"),
    locator: hasPlaces ? PLACE : SOURCE_ROW,
    sql: `SELECT ${[...columns, ...flags].join(", ")}, file_row_number AS ${SOURCE_ROW} FROM ${numbered}`,
    given: (index) => constant[index] ?? flag(index),
  };
}
