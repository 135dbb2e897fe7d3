import type { Predicate } from "../../model/table/predicate.js";
import { isPrimitiveField, type Field, type Type } from "../../model/types/types.js";
import { compareValues, type Value } from "../../model/types/values.js";
import type { Session } from "../duckdb/engine.js";
import { exactCast } from "../sql/exact-cast.js";

/** With up to this many distinct keys, files are pruned by the list of keys. With more, only by the keys' range. */
const MAX_LISTED_KEYS = 200_000;

const EXACT_NUMBERS = ["byte", "short", "int", "long", "decimal"];

function isAlike(a: Type, b: Type): boolean {
  return a.kind === b.kind || (EXACT_NUMBERS.includes(a.kind) && EXACT_NUMBERS.includes(b.kind));
}

/**
 * A predicate that holds wherever the field equals `key.sql` in some row of the query `rows`. Undefined if the two cannot
 * be compared by statistics.
 */
export async function keyPredicate(
  session: Session,
  field: Field,
  key: { readonly sql: string; readonly type: Type },
  rows: string,
): Promise<Predicate | undefined> {
  // Spark stores some `char` values unpadded, so their statistics cannot be compared with the padded keys.
  if (!isPrimitiveField(field) || field.limit?.kind === "char" || !isAlike(key.type, field.type)) return undefined;
  // A key of a narrower type can prune too, since the engine compares the two in the column's type.
  const widened = exactCast(key.sql, key.type, field.type);
  if (!widened || widened.fits !== undefined) return undefined;
  const keys = `SELECT ${widened.value} AS key FROM (${rows}) WHERE ${widened.value} IS NOT NULL`;
  const distinct = `SELECT * FROM (SELECT DISTINCT key FROM (${keys}) LIMIT ${MAX_LISTED_KEYS + 1}) ORDER BY key`;
  const listed: Value[] = [];
  for await (const { columns } of session.stream(distinct, [field.type])) listed.push(...(columns[0] as Value[]));
  if (listed.length <= MAX_LISTED_KEYS) return { op: "in", field, values: listed.sort(compareValues) };
  const [[lowest, highest]] = (await session.rows(`SELECT min(key), max(key) FROM (${keys})`, [
    field.type,
    field.type,
  ])) as [[Value, Value]];
  return {
    op: "and",
    terms: [
      { op: ">=", field, value: lowest },
      { op: "<=", field, value: highest },
    ],
  };
}
