import { forwardAbort, onAbort } from "../../util/abort.js";
import { runtimeClosed } from "../../util/errors.js";
import type { Environment } from "../../util/environment.js";
import type { Emit } from "../../util/events/events.js";
import { QueryMeter } from "./query-meter.js";
import { processThreadPool, type Call, type RuntimeCalls } from "./thread-pool.js";

/** One period during which a call has a thread. */
export interface Turn {
  /** For work whose result may be cut short, with no error, by an interrupt. */
  throwIfInterrupted(): void;
}

/** One call to DuckDB that may take long. */
export interface QueryCall<T> {
  /** After an interrupt it may be called again, so running it twice must do what running it once does. */
  work(turn: Turn): Promise<T>;
  interrupt(): void;
  readonly signal: AbortSignal | undefined;
  readonly meter: QueryMeter;
  /** Whether the work is known to be bounded. See `Session.markShort`. */
  readonly isShort: boolean;
  /** False for the next rows of a stream, which an interrupt would end, and for a query that may read a pipe. */
  readonly canRestart: boolean;
  readonly role?: Call["role"];
}

/**
 * How long each of a call's trials may last, in milliseconds (see thread-pool.ts). Work that is known to be short gets
 * long trials, so that it can finish even on a busy machine.
 */
const TRIALS = { unknown: [50, 500], short: [250, 10_000] };

/** DuckDB forgets an interrupt that comes before its statement has started, so it is repeated. */
const INTERRUPT_EVERY_MS = 10;

/** Where one runtime's calls to DuckDB wait for a thread. */
export class QueryQueue {
  readonly #runtime: RuntimeCalls;
  readonly #emit: Emit;
  readonly #environment: Environment;
  readonly #calls = new Map<AbortController, { isShort: boolean; ended: Promise<unknown> }>();
  #accepts: "all" | "short" | "none" = "all";

  constructor(emit: Emit, environment: Environment, limit = Infinity) {
    this.#runtime = { limit, running: 0, waiting: new Set() };
    this.#emit = emit;
    this.#environment = environment;
  }

  newMeter(): QueryMeter {
    return new QueryMeter(this.#emit, this.#environment);
  }

  async run<T>(call: QueryCall<T>): Promise<T> {
    if (this.#accepts === "none" || (this.#accepts === "short" && !call.isShort)) throw runtimeClosed();
    const controller = new AbortController();
    const stopForwarding = forwardAbort(call.signal, controller);
    const ended = this.#runInTurns(call, controller.signal);
    this.#calls.set(controller, { isShort: call.isShort, ended });
    try {
      return await ended;
    } finally {
      stopForwarding();
      this.#calls.delete(controller);
    }
  }

  /** Ends the calls that run or wait, and refuses later ones. It resolves when DuckDB has returned from them. */
  async stop(which: "long" | "all"): Promise<void> {
    if (this.#accepts !== "none") this.#accepts = which === "all" ? "none" : "short";
    const stopped = [...this.#calls].filter(([, { isShort }]) => which === "all" || !isShort);
    for (const [controller] of stopped) controller.abort(runtimeClosed());
    await Promise.allSettled(stopped.map(([, { ended }]) => ended));
  }

  async #runInTurns<T>(query: QueryCall<T>, signal: AbortSignal): Promise<T> {
    const { isShort, canRestart, meter } = query;
    const pool = processThreadPool();
    let interrupting: NodeJS.Timeout | undefined;
    let wake: () => void = () => undefined;
    let [isRunning, isWoken] = [false, false];
    const nextTurn = (): Promise<void> => new Promise((resolve) => (wake = resolve));
    const interrupt = (): void => {
      if (!isRunning || interrupting) return;
      query.interrupt();
      interrupting = setInterval(() => query.interrupt(), INTERRUPT_EVERY_MS);
    };
    const call: Call = {
      runtime: this.#runtime,
      role: query.role,
      trials: query.role ? [] : canRestart ? TRIALS[isShort ? "short" : "unknown"] : isShort ? [Infinity] : [],
      keepsTrial: isShort,
      start: () => {
        isWoken = true;
        wake();
      },
      interrupt,
    };
    const throwIfInterrupted = (): void => {
      if (interrupting) throw new Error("Interrupted.");
    };
    let turn = nextTurn();
    const stopListening = onAbort(signal, () => (isRunning ? interrupt() : wake()));
    try {
      pool.request(call);
      for (;;) {
        await (isWoken ? turn : meter.waitFor(turn));
        signal.throwIfAborted();
        isRunning = true;
        try {
          return await meter.time(query.work({ throwIfInterrupted }));
        } catch (error) {
          signal.throwIfAborted();
          if (!interrupting) throw error;
        } finally {
          clearInterval(interrupting);
          [interrupting, isRunning, isWoken] = [undefined, false, false];
        }
        turn = nextTurn();
        pool.release(call, true);
      }
    } finally {
      stopListening();
      pool.release(call);
    }
  }
}
