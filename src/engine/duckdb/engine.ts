import type { ScratchSpace } from "../../storage/scratch.js";
import { runtimeClosed } from "../../util/errors.js";
import type { Database, Limits } from "./database.js";
import type { QueryQueue } from "./query-queue.js";
import type { Engine, Session } from "./session.js";
import type { Emit } from "../../util/events/events.js";

export type { Engine, Limits, Session };

/** DuckDB, which is loaded and started only when the first session is opened. */
export class DuckDBEngine implements Engine {
  readonly scratch: ScratchSpace;
  readonly emit: Emit;
  readonly #queries: QueryQueue;
  readonly #limits: () => Limits;
  #database: Promise<Database> | undefined;
  #isClosed = false;

  constructor(scratch: ScratchSpace, queries: QueryQueue, limits: () => Limits, emit: Emit) {
    this.emit = emit;
    this.scratch = scratch;
    this.#queries = queries;
    this.#limits = limits;
  }

  async openSession(signal?: AbortSignal): Promise<Session> {
    if (this.#isClosed) throw runtimeClosed();
    this.#database ??= this.#start().catch((error: unknown) => {
      this.#database = undefined;
      throw error;
    });
    return (await this.#database).connect(signal).catch((error: unknown) => {
      throw this.#isClosed ? runtimeClosed() : error;
    });
  }

  async withSession<T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T> {
    const session = await this.openSession(signal);
    try {
      return await work(session);
    } finally {
      session.close();
    }
  }

  /** Stops every query. DuckDB frees its memory and threads once the sessions that are still open have closed too. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#queries.stop("all");
    const starting = this.#database;
    this.#database = undefined;
    (await starting?.catch(() => undefined))?.close();
  }

  async #start(): Promise<Database> {
    const { startDatabase } = await import("./database.js");
    return startDatabase(this, this.#queries, this.#limits());
  }
}
