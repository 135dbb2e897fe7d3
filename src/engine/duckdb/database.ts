import { DuckDBInstance } from "@duckdb/node-api";
import { availableParallelism, totalmem } from "node:os";
import { registerBucket } from "./bucket-function.js";
import { registerDecoders } from "./parquet-functions.js";
import { Session, type Engine } from "./session.js";

/** An in-memory database. It holds no table's state, only work in progress. */
export interface Database {
  connect(signal: AbortSignal | undefined): Promise<Session>;
  close(): void;
}

export interface Limits {
  readonly memoryLimit?: number;
  readonly threads?: number;
}

export async function startDatabase(engine: Engine, limits: Limits): Promise<Database> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const database = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    // Errors then come with their type and errno, from which Varve chooses the error's class.
    errors_as_json: "true",
    // Otherwise one internal error, such as a cast of a map with a repeated key, fails every later statement.
    disable_database_invalidation: "true",
    temp_directory: engine.scratch.newPath(),
    memory_limit: `${limits.memoryLimit ?? Math.floor(memory / 2)}B`,
    threads: String(limits.threads ?? availableParallelism()),
    // By default the allocator keeps up to 512 MiB of freed memory, and a scan fetches hundreds of MiB ahead.
    allocator_bulk_deallocation_flush_threshold: "16MB",
    read_ahead_depth: String(availableParallelism()),
    // This optimizer takes time that is quadratic in the number of columns.
    disabled_optimizers: "projection_placement",
    // This cache would keep the files that were read in memory, up to the memory limit.
    enable_external_file_cache: "false",
  });
  const connection = await database.connect();
  await connection.run("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL enable_geoparquet_conversion = false");
  registerBucket(connection);
  registerDecoders(connection);
  connection.closeSync();
  return {
    connect: async (signal) => new Session(engine, await database.connect(), signal),
    close: () => database.closeSync(),
  };
}
