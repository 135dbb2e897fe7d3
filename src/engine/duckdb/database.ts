import { DuckDBInstance, type DuckDBConnection } from "@duckdb/node-api";
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import { pathList, textLiteral } from "../sql/sql-text.js";
import { defaultMemoryLimit } from "../../storage/system-environment.js";
import { registerBucket } from "./bucket-function.js";
import { registerDecoders } from "./parquet-functions.js";
import { Connection } from "./connection.js";
import { ExchangeFunction } from "./exchange-function.js";
import { PauseFunction } from "./pause-function.js";
import type { QueryQueue } from "./query-queue.js";
import { RefusalFunction } from "./refusal-function.js";
import { registerScripts } from "./script-function.js";
import { Session, type Engine } from "./session.js";

/** An in-memory database. It holds no table's state, only work in progress. */
export interface Database {
  connect(signal: AbortSignal | undefined): Promise<Session>;
  close(): void;
}

/** Where one is absent, it follows from the container or the machine. */
export interface Limits {
  readonly memoryLimit?: number | undefined;
  readonly threads?: number | undefined;
  /** As in `RuntimeOptions`, and absolute. */
  readonly allowedPaths?: readonly string[] | undefined;
}

export async function startDatabase(engine: Engine, queries: QueryQueue, limits: Limits): Promise<Database> {
  const database = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    // Errors then come with their type and errno, from which Varve chooses the error's class.
    errors_as_json: "true",
    // Otherwise one internal error, such as a cast of a map with a repeated key, fails every later statement.
    disable_database_invalidation: "true",
    temp_directory: engine.scratch.newPath(),
    memory_limit: `${limits.memoryLimit ?? defaultMemoryLimit()}B`,
    // By default the allocator keeps up to 512 MiB of freed memory.
    allocator_bulk_deallocation_flush_threshold: "16MB",
    // This optimizer takes time that is quadratic in the number of columns.
    disabled_optimizers: "projection_placement",
    // This cache would keep the files that were read in memory, up to the memory limit.
    enable_external_file_cache: "false",
  });
  const connection = await database.connect();
  const threads = limits.threads ?? (await usableProcessors(connection));
  // By default a scan fetches hundreds of MiB ahead.
  await connection.run(`SET GLOBAL threads = ${threads}; SET GLOBAL read_ahead_depth = ${threads}`);
  await connection.run("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL enable_geoparquet_conversion = false");
  registerBucket(connection);
  registerDecoders(connection);
  registerScripts(connection);
  const refusals = new RefusalFunction(connection);
  const exchanges = new ExchangeFunction(connection);
  const pauses = new PauseFunction(connection);
  if (limits.allowedPaths) {
    const allowed = [dirname(engine.scratch.newPath()), ...limits.allowedPaths];
    // DuckDB checks a path both as the glob that it is given and as the file that it finds.
    const paths = `[${allowed.map(textLiteral).join(", ")}] || ${pathList(allowed)}`;
    // Once this is off, DuckDB lets nobody turn it on again or change the two lists.
    await connection.run(
      `SET allowed_directories = ${paths}; SET allowed_paths = ${paths}; SET enable_external_access = false`,
    );
  }
  connection.closeSync();
  return {
    connect: async (signal) =>
      new Session(
        engine,
        new Connection(await database.connect(), queries, signal),
        signal,
        refusals,
        exchanges,
        pauses,
      ),
    close: () => database.closeSync(),
  };
}

/** Node 20 knows which CPUs the process may run on, but not a container's quota. DuckDB's default follows the quota. */
async function usableProcessors(connection: DuckDBConnection): Promise<number> {
  const setting = await connection.runAndReadAll("SELECT current_setting('threads')");
  return Math.min(Number(setting.value(0, 0)), availableParallelism());
}
