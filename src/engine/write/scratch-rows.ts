import { rm } from "node:fs/promises";
import type { Field } from "../../model/types/types.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Session } from "../duckdb/engine.js";
import { readParquet, textLiteral } from "../sql/sql-text.js";
import { decodeVariants, encodeVariants, hasVariant } from "../sql/variants.js";

/** The result of a query, kept in a temporary file. It uses no memory, and gives the same rows each time it is read. */
export interface ScratchRows {
  readonly path: string;
  /** For a FROM clause. */
  readonly from: string;
  /** As `from`, and `file_row_number` can be selected from it too, unless a column has that name. */
  readonly numbered: string;
  readonly count: number;
}

/** A thread writes or reads one row group at a time, so small groups let several work on the rows of a small merge. */
const QUICK_PARQUET =
  "FORMAT parquet, ROW_GROUP_SIZE 16384, COMPRESSION lz4_raw, DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false";

/**
 * Stores a query's rows in a temporary file. `onEnd` receives the function that removes the file. The query's columns
 * are searched for variants only if `mayHaveVariants`, because that plans the query a second time.
 */
export async function keepRows(
  session: Session,
  query: string,
  onEnd: (cleanup: () => Promise<void>) => void,
  mayHaveVariants = false,
): Promise<ScratchRows> {
  const path = session.scratch.newPath(".parquet");
  onEnd(() => rm(path, { force: true }));
  const variants = mayHaveVariants ? (await session.describe(query)).filter(({ type }) => hasVariant(type)) : [];
  const replaced = (change: (sql: string, column: Field) => string): string => {
    const items = variants.map((column) => `${change(quoteName(column.name), column)} AS ${quoteName(column.name)}`);
    return `SELECT * REPLACE (${items.join(", ")})`;
  };
  const stored = variants.length > 0 ? `${replaced(encodeVariants)} FROM (${query})` : query;
  const [result] = await session.json(`COPY (${stored}) TO ${textLiteral(path)} (${QUICK_PARQUET})`);
  const [file, count] = [readParquet([path]), Number(result!.Count)];
  if (variants.length === 0) return { path, from: file, numbered: file, count };
  const select = replaced((sql, { type }) => decodeVariants(sql, type));
  return { path, from: `(${select} FROM ${file})`, numbered: `(${select}, file_row_number FROM ${file})`, count };
}
