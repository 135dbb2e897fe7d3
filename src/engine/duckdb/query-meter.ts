import type { Environment } from "../../util/environment.js";
import { summaryOf } from "../../util/events/error-summary.js";
import type { Emit, QueryEvent } from "../../util/events/events.js";

/** A stream queues for each batch of rows, so after a statement's first wait only those this long are reported. */
const LONG_WAIT_MS = 100;

/** Adds up the time of one statement, and sends its events. */
export class QueryMeter {
  /** The rows so far, for a statement that gives any. */
  rows: number | undefined;
  readonly #emit: Emit;
  readonly #environment: Environment;
  #durationMs = 0;
  #hasWaited = false;
  #ending: Pick<QueryEvent, "outcome" | "error"> = { outcome: "ok" };

  constructor(emit: Emit, environment: Environment) {
    this.#emit = emit;
    this.#environment = environment;
  }

  async waitFor<T>(turn: Promise<T>): Promise<T> {
    const start = this.#environment.elapsed();
    const value = await turn;
    const durationMs = this.#environment.elapsed() - start;
    if (!this.#hasWaited || durationMs >= LONG_WAIT_MS) this.#emit({ type: "wait", reason: "query", durationMs });
    this.#hasWaited = true;
    return value;
  }

  time<T>(work: Promise<T>): Promise<T> {
    const start = this.#environment.elapsed();
    return work.finally(() => (this.#durationMs += this.#environment.elapsed() - start));
  }

  fail(error: unknown, signal: AbortSignal | undefined): void {
    this.#ending = signal?.aborted ? { outcome: "cancelled" } : { outcome: "failed", error: summaryOf(error) };
  }

  end(): void {
    const { rows } = this;
    this.#emit({ type: "query", ...this.#ending, durationMs: this.#durationMs, ...(rows !== undefined && { rows }) });
  }
}
