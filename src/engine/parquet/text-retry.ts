// One value that is not UTF-8 fails DuckDB's read of its whole page, even if that row is deleted or about to be. No
// footer shows it, and checking each value in SQL would slow every read. So a statement that fails in this way is run
// once more, with the text read as bytes and checked only in the rows that are used.
import type { Session } from "../duckdb/engine.js";
import { mapLeaves, type StoredColumn } from "./footer/column-tree.js";
import type { Leaf } from "./footer/leaf-types.js";

const BAD_TEXT = "Invalid string encoding found in Parquet file";

const alternatives = new WeakMap<Session, Map<string, () => Promise<string>>>();

/** The query that `build` makes. If a statement that contains it meets bad text, it is built again with `checksText`. */
export async function withTextRetry(
  session: Session,
  build: (checksText: boolean) => Promise<string>,
): Promise<string> {
  const query = await build(false);
  const known = alternatives.get(session) ?? alternatives.set(session, new Map()).get(session)!;
  known.set(query, () => build(true));
  session.onRelease(() => known.delete(query));
  session.rewrite ??= async (sql, { message }) => {
    if (!message.startsWith(BAD_TEXT)) return undefined;
    let rewritten = sql;
    // The longest first, as one query can be the start of another.
    const contained = [...known].filter(([text]) => sql.includes(text)).sort(([a], [b]) => b.length - a.length);
    for (const [text, rebuild] of contained) rewritten = rewritten.split(text).join(await rebuild());
    return rewritten === sql ? undefined : rewritten;
  };
  return query;
}

/** The columns as they are read with `checksText`. */
export function withTextAsBytes(columns: readonly StoredColumn[]): StoredColumn[] {
  const asBytes = ({ type, sqlType, shown: { field_1, field_2 } }: Leaf): Leaf | undefined =>
    sqlType === "VARCHAR"
      ? { type, sqlType: "BLOB", shown: { field_1, field_2 }, needsCopy: true, decoding: { from: "utf8" } }
      : undefined;
  return columns.map((column) => mapLeaves(column, asBytes));
}
