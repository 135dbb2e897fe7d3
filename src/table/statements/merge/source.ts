import { conformRelation, givenColumns } from "../../../engine/sql/conform.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { unionAll } from "../../../engine/read/file-rows.js";
import type { RowSource } from "../../../engine/sources/source.js";
import { HIDDEN, sqlNames } from "../../../engine/sql/sql-text.js";

import { assignIds, findField } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import type { StatementRun } from "../../run/statement-run.js";

/** A source row's index, from 0. */
export const SOURCE_ROW = `${HIDDEN}source_row`;

/** The source of a merge, validated and stored in a scratch file, because it is joined more than once. */
export interface MergeSource {
  /**
   * The table's columns in order, all optional, then the source's own columns. No field id is shared with the table.
   */
  readonly schema: Schema;
  /** A query for those columns, `SOURCE_ROW`, and whatever `given` reads. */
  readonly sql: string;
  readonly count: number;
  /** The columns of `sql` that `given` reads. */
  readonly flags: readonly string[];
  /** SQL for whether a row has the column at all, as opposed to having a null in it. */
  given(index: number): string;
}

const SOURCE_IDS = -(2 ** 30);

export async function stageMergeSource(
  run: StatementRun,
  session: Session,
  rows: RowSource,
  declared: Schema,
): Promise<MergeSource> {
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
  const flag = (index: number): string => `${HIDDEN}given_${index}`;
  const queries = relations.map((relation, which) =>
    conformRelation(relation, schema, { extra: varying.map((index) => `${givens[which]![index]} AS ${flag(index)}`) }),
  );
  // The columns are stored under numbered names, because a user's column may be called file_row_number.
  const aliases = [...schema.map((_, index) => `c${index}`), ...varying.map(flag)];
  const { from, count } = await run.keep(session, `SELECT * FROM (${unionAll(queries)}) t(${aliases.join(", ")})`);

  const extremes = varying.flatMap((index) => [`bool_and(${flag(index)})`, `bool_or(${flag(index)})`]);
  const types = extremes.map(() => ({ kind: "boolean" }) as const);
  const [seen = []] = varying.length > 0 ? await session.rows(`SELECT ${extremes.join(", ")} FROM ${from}`, types) : [];
  // A flag that turns out to be constant is dropped, which lets the engine leave the target's column unread.
  varying.forEach((index, i) => (constant[index] = seen[2 * i] ? "true" : seen[2 * i + 1] ? undefined : "false"));
  const flags = varying.filter((index) => !constant[index]).map(flag);
  const columns = sqlNames(schema).map((name, index) => `c${index} AS ${name}`);
  return {
    schema,
    count,
    flags,
    sql: `SELECT ${[...columns, ...flags].join(", ")}, file_row_number AS ${SOURCE_ROW} FROM ${from}`,
    given: (index) => constant[index] ?? flag(index),
  };
}
