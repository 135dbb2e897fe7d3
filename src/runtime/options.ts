import type { RuntimeEvent } from "../util/events/events.js";

/** The options of `createRuntime`. */
export interface RuntimeOptions {
  /**
   * The memory that all queries share, as bytes or as text such as `"256MiB"`. Larger work spills to `tempFolder`.
   * By default `VARVE_MEMORY_LIMIT`, or else half of the memory of the container or machine.
   *
   * Work that can neither fit nor spill, such as one enormous list, fails with a `StorageError`. Spilling saves nothing
   * if `tempFolder` is itself in memory.
   */
  readonly memoryLimit?: number | string;
  /** The threads that all queries share. By default `VARVE_THREADS`, or else the CPUs of the container or machine. */
  readonly threads?: number;
  /**
   * How many long queries may run at once. Other long queries wait in order, and quick ones go ahead of them. The
   * default, which is also the maximum, is what libuv's thread pool can spare: 2, unless `UV_THREADPOOL_SIZE` is set.
   *
   * Each worker thread of Node counts its own queries, although they all share that pool.
   */
  readonly maxConcurrentQueries?: number;
  /**
   * The folder in which the runtime makes its own folder for temporary files. By default the system's temporary folder.
   */
  readonly tempFolder?: string;
  /**
   * The only local files and folders that queries may open, besides the runtime's temporary files. By default queries
   * may open any. For a remote table, include the folder of its cache.
   *
   * This guards against SQL that others wrote. It does not limit what the program itself opens.
   */
  readonly allowedPaths?: readonly string[];
  /**
   * Is called with each event, such as a commit, a conflict or a warning. An error that it throws is ignored.
   *
   * Events also go to the `diagnostics_channel` named `varve`. If a subscriber of that channel throws, Node raises an
   * uncaught exception, which by default ends the process.
   */
  readonly onEvent?: (event: RuntimeEvent) => void;
}

/** What tables and lakes share: the query engine with its limits, temporary files, and the listener for events. */
export interface Runtime {
  /**
   * Commits the rows that open writers hold, waits for commits that are being published, stops all other work, and
   * removes the temporary files. Stopped work and later calls fail with "The runtime is closed."
   */
  close(): Promise<void>;
  /** Calls `close` at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>;
}
