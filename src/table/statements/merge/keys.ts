import { describeRow } from "../../../engine/sql/describe-row.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { access } from "../../../engine/sql/reshape.js";
import { InputError } from "../../../util/errors.js";
import type { Join } from "./join.js";
import { SOURCE_ROW, type MergeSource } from "./source.js";
import { untag } from "../../../engine/sql/places.js";

/** Refuses a source with a missing or repeated key. An upsert must leave one row for each key, even for a new key. */
export async function checkKeys(session: Session, source: MergeSource, join: Join): Promise<void> {
  const { schema, sql, count } = source;
  const missing = join.keys.find((key) => count > 0 && source.given(schema.indexOf(key)) !== "true");
  if (missing)
    throw new InputError(`Not every row of the source has the key column "${missing.name}".`, {
      column: missing.name,
    });
  if (join.areKeysDistinct) return;
  const keys = join.keys.map((key) => access(schema, [key]));
  const [twice] = await session.json(
    `SELECT ${SOURCE_ROW} AS row FROM (SELECT max(${SOURCE_ROW}) AS ${SOURCE_ROW} FROM (${sql})
     WHERE ${keys.map((key) => `${key} IS NOT NULL`).join(" AND ")} GROUP BY ${keys.join(", ")} HAVING count(*) > 1) LIMIT 1`,
  );
  if (twice) throw await duplicateError(session, source, join, Number(twice.row), "has the same key as another");
}

/** The error for a source row that repeats another. It names the row's place and its key. */
export async function duplicateError(
  { engine }: Session,
  source: MergeSource,
  join: Join,
  row: number,
  fault: string,
): Promise<InputError> {
  const { schema, sql, place } = source;
  const key = describeRow(schema, undefined, join.keys);
  const query = `SELECT concat(${place}, ', with ', ${key}) FROM (${sql}) WHERE ${SOURCE_ROW} = ${row}`;
  // Use a new connection, because the merge's own may be in the middle of streaming a result.
  const [[text] = []] = await engine.withSession(undefined, (session) => session.rows(query, [{ kind: "string" }]));
  const found = untag(text as string);
  return new InputError(`${found.message}, ${fault}. Nothing was committed.`, found.place);
}
