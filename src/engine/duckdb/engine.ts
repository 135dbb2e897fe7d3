import type { ScratchSpace } from "../../storage/scratch.js";
import { InputError } from "../../util/errors.js";
import type { Database, Limits } from "./database.js";
import type { Engine, Session } from "./session.js";

export type { Engine, Session };

/** DuckDB, which is loaded and started only when the first session is opened. */
export class DuckDBEngine implements Engine {
  readonly scratch: ScratchSpace;
  #database: Promise<Database> | undefined;
  #isClosed = false;
  readonly #limits: Limits;

  constructor(scratch: ScratchSpace, limits: Limits = {}) {
    this.#limits = limits;
    this.scratch = scratch;
  }

  async openSession(signal?: AbortSignal): Promise<Session> {
    if (this.#isClosed) throw new InputError("The runtime is closed.");
    this.#database ??= this.#start().catch((error: unknown) => {
      this.#database = undefined;
      throw error;
    });
    return (await this.#database).connect(signal);
  }

  async withSession<T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T> {
    const session = await this.openSession(signal);
    try {
      return await work(session);
    } finally {
      session.close();
    }
  }

  /** DuckDB frees its memory and threads once the sessions that are still open have closed too. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const starting = this.#database;
    this.#database = undefined;
    (await starting?.catch(() => undefined))?.close();
  }

  async #start(): Promise<Database> {
    const { startDatabase } = await import("./database.js");
    return startDatabase(this, this.#limits);
  }
}
