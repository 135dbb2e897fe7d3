import type {
  DuckDBConnection,
  DuckDBDataChunk,
  DuckDBPreparedStatement,
  DuckDBResult,
  DuckDBType,
  DuckDBValue,
  Json,
} from "@duckdb/node-api";
import type duckdb from "@duckdb/node-bindings";
import type { Type } from "../../model/types/types.js";
import { forwardAbort, onAbort } from "../../util/abort.js";
import { Queue } from "../../util/queue.js";
import type { QueryMeter } from "./query-meter.js";
import type { QueryQueue, Turn } from "./query-queue.js";
import { weighChunk } from "./vectors/read-vectors.js";

/**
 * The call that starts a stream also fetches this many bytes of its rows. Later fetches cannot use the thread for
 * trials (see thread-pool.ts), so without this a small result would have to wait for slow queries to end.
 */
const FIRST_BYTES = 2 * 2 ** 20;
const LEAST_CHUNK_BYTES = 2 ** 14;

export interface StreamOptions<T> {
  readonly types: readonly Type[];
  readonly read: (chunk: duckdb.DataChunk, types: readonly Type[]) => Iterable<T>;
  readonly firstBytes?: number;
  /** Whether a statement on another connection will wait for the rows, once the first have come. */
  readonly isAwaited?: boolean;
}

/** A connection to DuckDB, each of whose calls waits in the runtime's queue. It throws DuckDB's own errors. */
export class Connection {
  /** Whether `Session.markShort` has been called. */
  isShort = false;
  /** False once `Session.markUnrepeatable` has been called. */
  canRestart = true;
  /** Whether its statements may read an exchange. */
  isConsumer = false;
  /** Whether a statement on another connection may be waiting for any of its calls. */
  isAwaited = false;
  readonly duckdb: DuckDBConnection;
  readonly #queries: QueryQueue;
  readonly #signal: AbortSignal | undefined;
  /** An interrupt hits whatever the connection is running, so only one call at a time may be in the runtime's queue. */
  readonly #calls = new Queue();
  readonly #stopListening: () => void;

  constructor(duckdb: DuckDBConnection, queries: QueryQueue, signal: AbortSignal | undefined) {
    this.duckdb = duckdb;
    this.#queries = queries;
    this.#signal = signal;
    // DuckDB's own threads work ahead on a stream even between two calls.
    this.#stopListening = onAbort(signal, () => duckdb.interrupt());
  }

  close(): void {
    this.#stopListening();
    this.duckdb.closeSync();
  }

  newMeter(): QueryMeter {
    return this.#queries.newMeter();
  }

  run(meter: QueryMeter, sql: string, values?: DuckDBValue[], types?: DuckDBType[]): Promise<void> {
    return this.#call(meter, async () => (await this.duckdb.run(sql, values, types)).closeSync());
  }

  /** Plans a statement without running it. */
  prepare(sql: string): Promise<DuckDBPreparedStatement> {
    return this.#call(this.newMeter(), () => this.duckdb.prepare(sql));
  }

  json(meter: QueryMeter, sql: string, values: DuckDBValue[]): Promise<Record<string, Json>[]> {
    return this.#call(meter, async (turn) => {
      const reader = await this.duckdb.runAndReadAll(sql, values);
      turn.throwIfInterrupted();
      meter.rows = reader.currentRowCount;
      return reader.getRowObjectsJson();
    });
  }

  /**
   * Starts a query, and gives its rows, which the caller must start to read. While the caller is not asking for rows,
   * the stream has a thread for no longer than it takes to fetch one chunk ahead.
   */
  async stream<T>(meter: QueryMeter, sql: string, options: StreamOptions<T>): Promise<AsyncGenerator<T>> {
    const { types, firstBytes = FIRST_BYTES } = options;
    const { result, chunks, hasMore } = await this.#call(meter, async (turn) => {
      const result = await this.duckdb.stream(sql);
      try {
        const chunks: DuckDBDataChunk[] = [];
        for (let bytes = 0; bytes < firstBytes;) {
          const chunk = await fetchChunk(result, turn);
          if (!chunk) return { result, chunks, hasMore: false };
          chunks.push(chunk);
          bytes += Math.max(weighChunk(chunk.chunk, types), LEAST_CHUNK_BYTES);
        }
        return { result, chunks, hasMore: true };
      } catch (error) {
        await this.#closeResult(result);
        throw error;
      }
    });
    return this.#batches(meter, result, chunks, hasMore, options);
  }

  async *#batches<T>(
    meter: QueryMeter,
    result: DuckDBResult,
    first: DuckDBDataChunk[],
    hasMore: boolean,
    { types, read, isAwaited }: StreamOptions<T>,
  ): AsyncGenerator<T> {
    const reading = new AbortController();
    const stopForwarding = forwardAbort(this.#signal, reading);
    let next: Promise<DuckDBDataChunk | undefined> | undefined;
    meter.rows = 0;
    try {
      for (let chunk = first.shift(); chunk; chunk = first.shift() ?? (await next)) {
        reading.signal.throwIfAborted();
        if (hasMore && first.length === 0) {
          next = this.#call(meter, (turn) => fetchChunk(result, turn), reading.signal, false, isAwaited);
          // Avoid an unhandled rejection. The failure is reported when this chunk is awaited.
          next.catch(() => undefined);
        }
        meter.rows += chunk.rowCount;
        yield* read(chunk.chunk, types);
      }
    } finally {
      stopForwarding();
      // A reader that leaves early must not wait for the chunk that was being fetched ahead.
      reading.abort();
      await next?.catch(() => undefined);
      await this.#closeResult(result);
    }
  }

  async #closeResult(result: DuckDBResult): Promise<void> {
    // Closing waits for DuckDB's threads, and one that reads an exchange waits for the event loop. Another statement
    // ends the query without blocking that loop.
    if (this.isConsumer) await this.duckdb.run("SELECT 1").catch(() => undefined);
    result.closeSync();
  }

  #call<T>(
    meter: QueryMeter,
    work: (turn: Turn) => Promise<T>,
    signal = this.#signal,
    canRestart = this.canRestart,
    isAwaited = false,
  ): Promise<T> {
    const interrupt = (): void => this.duckdb.interrupt();
    const role = isAwaited || this.isAwaited ? (this.isConsumer ? "relay" : "producer") : undefined;
    return this.#calls.run(() =>
      this.#queries.run({ work, interrupt, signal, meter, canRestart, isShort: this.isShort, role }),
    );
  }
}

/** Undefined at the end of the stream. */
async function fetchChunk(result: DuckDBResult, turn: Turn): Promise<DuckDBDataChunk | undefined> {
  const chunk = await result.fetchChunk();
  // An interrupted stream can look like one that has ended.
  turn.throwIfInterrupted();
  return chunk && chunk.rowCount > 0 ? chunk : undefined;
}
