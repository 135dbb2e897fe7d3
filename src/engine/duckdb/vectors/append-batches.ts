import { DuckDBDataChunk, type DuckDBConnection } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { BATCH_ROWS } from "../../../model/values/batches.js";
import type { Type } from "../../../model/types/types.js";
import type { Batch } from "../../../model/types/values.js";
import { writeVector } from "./write-vectors.js";

/** Adds rows to a temporary table whose columns have exactly these types. */
export async function appendBatches(
  connection: DuckDBConnection,
  table: string,
  types: readonly Type[],
  batches: readonly Batch[],
): Promise<void> {
  const appender = await connection.createAppender(table, "main", "temp");
  try {
    const chunk = DuckDBDataChunk.create(types.map((_, index) => appender.columnType(index)));
    for (const batch of batches) {
      for (let start = 0; start < batch.length; start += BATCH_ROWS) {
        chunk.reset();
        chunk.rowCount = Math.min(BATCH_ROWS, batch.length - start);
        types.forEach((type, index) => {
          const data = batch.columns[index]!.slice(start, start + BATCH_ROWS);
          writeVector(duckdb.data_chunk_get_vector(chunk.chunk, index), type, data);
        });
        appender.appendDataChunk(chunk);
      }
    }
    appender.flushSync();
    // Free the chunk's native memory now. The garbage collector does not know its size, and would free it late.
    chunk.reset();
  } finally {
    appender.closeSync();
  }
}
