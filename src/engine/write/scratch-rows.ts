import { rm } from "node:fs/promises";
import type { Session } from "../duckdb/engine.js";
import { readParquet, textLiteral } from "../sql/sql-text.js";

/** The result of a query, kept in a temporary file. It uses no memory, and gives the same rows each time it is read. */
export interface ScratchRows {
  /** For a FROM clause. It also has `file_row_number`, unless a column has that name. */
  readonly from: string;
  readonly count: number;
}

/** Stores a query's rows in a temporary file. `onEnd` receives the function that removes the file. */
export async function keepRows(
  session: Session,
  query: string,
  onEnd: (cleanup: () => Promise<void>) => void,
): Promise<ScratchRows> {
  const path = session.scratch.newPath(".parquet");
  onEnd(() => rm(path, { force: true }));
  const [result] = await session.json(
    `COPY (${query}) TO ${textLiteral(path)} (FORMAT parquet, COMPRESSION lz4_raw, DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false)`,
  );
  return { from: readParquet([path]), count: Number(result!.Count) };
}
