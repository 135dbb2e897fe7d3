// Invariant: once a runtime's `close` has resolved, none of its commits or background work is in progress.
// The race is with work that starts while `close` waits. So work calls `checkOpen` and then `track`, with no await
// between them. Only work that is tracked already, such as a writer's last commits, may go on without the check.
import { forwardAbort, onAbort } from "../util/abort.js";
import { runtimeClosed } from "../util/errors.js";

/** Tells work that its runtime is closing, and lets `close` wait for that work. */
export class Lifetime {
  readonly #controller = new AbortController();
  readonly #tracked = new Set<Promise<unknown>>();

  /** Aborts when `close` is called. Timers and background work listen to it with `onAbort`. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  checkOpen(): void {
    if (this.signal.aborted) throw runtimeClosed();
  }

  /** Makes `close` wait until the work has settled. It ignores a failure, which is for the work's owner to report. */
  track(work: Promise<unknown>): void {
    const forget = (): boolean => this.#tracked.delete(work);
    this.#tracked.add(work);
    work.then(forget, forget);
  }

  /** Runs work that `close` stops and waits for. The work's signal follows the caller's too. */
  async run<T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    this.checkOpen();
    const controller = new AbortController();
    // Each call gets an error of its own, because the name of its table is added to it.
    const listeners = [forwardAbort(signal, controller), onAbort(this.signal, () => controller.abort(runtimeClosed()))];
    const result = work(controller.signal);
    this.track(result);
    return result.finally(() => listeners.forEach((stopListening) => stopListening()));
  }

  /** Aborts the signal, and waits for all tracked work, including any that is added meanwhile. */
  async end(): Promise<void> {
    this.#controller.abort(runtimeClosed());
    while (this.#tracked.size > 0) await Promise.allSettled(this.#tracked);
  }
}
