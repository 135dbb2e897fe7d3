import duckdb from "@duckdb/node-bindings";
import type { Type } from "../../model/types/types.js";
import { weighChunk } from "./vectors/read-vectors.js";

/** Some rows of a result, as DuckDB holds them. */
export interface Chunk {
  readonly data: duckdb.DataChunk;
  readonly rows: number;
  /** The approximate size of the values in memory. */
  readonly bytes: number;
}

/** Gives chunks to a caller that cannot await them. `take` throws if the rows could not be produced. */
export interface ChunkSource {
  take(): Chunk | "wait" | "end";
}

export function* asChunk(data: duckdb.DataChunk, types: readonly Type[]): Generator<Chunk> {
  yield { data, rows: duckdb.data_chunk_get_size(data), bytes: weighChunk(data, types) };
}

const [MAX_CHUNKS, MAX_BYTES] = [64, 8 * 2 ** 20];

/** Reads a bounded number of chunks ahead. */
export class ChunkBuffer implements ChunkSource {
  readonly #source: AsyncGenerator<Chunk>;
  readonly #chunks: Chunk[] = [];
  #bytes = 0;
  #reading: Promise<void> | undefined;
  #end: { readonly error: unknown } | "end" | undefined;

  constructor(source: AsyncGenerator<Chunk>) {
    this.#source = source;
  }

  take(): Chunk | "wait" | "end" {
    if (typeof this.#end === "object") throw this.#end.error;
    const chunk = this.#chunks.shift();
    this.#bytes -= chunk?.bytes ?? 0;
    this.#readAhead();
    return chunk ?? this.#end ?? "wait";
  }

  async hasMore(): Promise<boolean> {
    this.#readAhead();
    while (this.#chunks.length === 0 && this.#reading) await this.#reading;
    if (typeof this.#end === "object") throw this.#end.error;
    return this.#chunks.length > 0;
  }

  /** Stops the source, and waits until it has released what it holds. */
  async close(): Promise<void> {
    // End with an error. After a normal end, a query that is still reading would think that it had all the rows.
    this.#end = { error: new Error("The rows are no longer available.") };
    await this.#source.return(undefined).catch(() => undefined);
    for (const { data } of this.#chunks.splice(0)) duckdb.data_chunk_reset(data);
  }

  #readAhead(): void {
    if (this.#reading || this.#end || this.#chunks.length >= MAX_CHUNKS || this.#bytes >= MAX_BYTES) return;
    this.#reading = this.#source.next().then(
      (next) => {
        if (next.done) this.#end ??= "end";
        else {
          this.#chunks.push(next.value);
          this.#bytes += next.value.bytes;
        }
        this.#reading = undefined;
        this.#readAhead();
      },
      (error: unknown) => {
        this.#end ??= { error };
        this.#reading = undefined;
      },
    );
  }
}
