import { DuckDBDataChunk, type DuckDBAppender, type DuckDBConnection } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { BATCH_ROWS } from "../../../model/values/batches.js";
import type { Type } from "../../../model/types/types.js";
import type { Batch } from "../../../model/types/values.js";
import { writeVector } from "./write-vectors.js";

/** Adds rows to a temporary table whose columns have exactly these types. They are all there once it has been flushed. */
export class Appender {
  readonly #appender: DuckDBAppender;
  readonly #types: readonly Type[];
  readonly #chunk: DuckDBDataChunk;

  static async open(connection: DuckDBConnection, table: string, types: readonly Type[]): Promise<Appender> {
    return new Appender(await connection.createAppender(table, "main", "temp"), types);
  }

  private constructor(appender: DuckDBAppender, types: readonly Type[]) {
    this.#appender = appender;
    this.#types = types;
    this.#chunk = DuckDBDataChunk.create(types.map((_, index) => appender.columnType(index)));
  }

  add(batch: Batch): void {
    const chunk = this.#chunk;
    for (let start = 0; start < batch.length; start += BATCH_ROWS) {
      chunk.rowCount = Math.min(BATCH_ROWS, batch.length - start);
      this.#types.forEach((type, index) => {
        const data = batch.columns[index]!.slice(start, start + BATCH_ROWS);
        writeVector(duckdb.data_chunk_get_vector(chunk.chunk, index), type, data);
      });
      this.#appender.appendDataChunk(chunk);
      // Free the chunk's native memory now. The garbage collector does not know its size, and would free it late.
      chunk.reset();
    }
  }

  flush(): void {
    this.#appender.flushSync();
  }

  /** Rows that have not been flushed are dropped. */
  close(): void {
    this.#appender.clear();
    this.#appender.closeSync();
  }
}
