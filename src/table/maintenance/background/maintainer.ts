// Decides when one table's background maintenance runs.
//
// Invariant: there is one run at a time, and only a run keeps the process alive. A commit starts one at once, so that a
// short program gets its maintenance too. Every later run waits on a timer that lets the process exit, so a finished
// program ends after the run in progress, with that run's files committed and its lease released.

import { forwardAbort, untilAborted } from "../../../util/abort.js";
import type { Environment } from "../../../util/environment.js";
import { Activity, type Committed } from "../../due/activity.js";

/** How often to ask for a lease that another process holds. */
export const LEASE_POLL_MS = 500;

/**
 * `unfinished`: the run's time ended. `busy`: another process is maintaining the table. `failed`: there was an error, or
 * other writers defeated all of the run.
 */
export type RunOutcome = "finished" | "unfinished" | "busy" | "failed";

/** A little longer than the time after which `Activity` wants a check for any commit. */
const IDLE_MS = 61_000;
const LONGEST_REST_MS = 1000;
const BACK_OFF_MS = [1000, 5 * 60_000] as const;
/** After this many failures in a row, only a new commit leads to another try. */
const MAX_FAILURES = 10;

interface Work {
  /** One short run. It never throws. */
  run(): Promise<RunOutcome>;
  /** Called when the maintainer has had nothing to do for a while, or was stopped. It takes no commit after that. */
  onEnd(): void;
}

export class Maintainer {
  readonly #environment: Environment;
  readonly #signal: AbortSignal;
  readonly #work: Work;
  readonly #activity: Activity;
  /** Each resolves a call of `settle`. */
  #waiters: (() => void)[] = [];
  /** Ends the current pause. A commit does that only while the maintainer is idle. */
  #pause: { readonly isIdle: boolean; readonly controller: AbortController } | undefined;

  constructor(environment: Environment, signal: AbortSignal, work: Work) {
    this.#environment = environment;
    this.#signal = signal;
    this.#work = work;
    this.#activity = new Activity(environment);
  }

  record(commit: Committed): void {
    this.#activity.record(commit);
    if (this.#pause?.isIdle && this.#activity.mayBeDue) this.#pause.controller.abort();
  }

  /** Resolves when a run that started after this call has found nothing more to do, or has failed. */
  settle(signal: AbortSignal | undefined): Promise<void> {
    const settled = new Promise<void>((resolve) => this.#waiters.push(resolve));
    this.#pause?.controller.abort();
    return untilAborted(settled, signal);
  }

  /** Runs until the signal aborts, or the table has been quiet for a while. */
  async start(): Promise<void> {
    try {
      do {
        await this.#catchUp();
        if (!this.#isWanted) await this.#sleep(IDLE_MS, { ref: false, isIdle: true });
      } while (this.#isWanted && !this.#signal.aborted);
    } finally {
      this.#work.onEnd();
      for (const resolve of this.#waiters) resolve();
    }
  }

  async #catchUp(): Promise<void> {
    // The write that made this due goes back to its caller first.
    await this.#sleep(0, { ref: true });
    for (let failures = 0; !this.#signal.aborted;) {
      const [served, start] = [this.#waiters.length, this.#environment.elapsed()];
      this.#activity.reset();
      const outcome = await this.#work.run();
      failures = outcome === "failed" ? failures + 1 : 0;
      if (outcome === "finished" || outcome === "failed")
        for (const resolve of this.#waiters.splice(0, served)) resolve();

      const isAwaited = this.#waiters.length > 0;
      const wait = this.#pauseAfter(outcome, failures, this.#environment.elapsed() - start);
      if (outcome === "finished" && !this.#isWanted) return;
      await this.#sleep(isAwaited && outcome !== "busy" ? 0 : wait, { ref: isAwaited });
      if (failures >= MAX_FAILURES && !this.#isWanted) return;
    }
  }

  #pauseAfter(outcome: RunOutcome, failures: number, durationMs: number): number {
    const jitter = 0.5 + this.#environment.random() / 2;
    if (outcome === "failed") return Math.min(BACK_OFF_MS[0] * 2 ** failures, BACK_OFF_MS[1]) * jitter;
    if (outcome === "busy") return LEASE_POLL_MS * jitter;
    // Writes share the event loop with maintenance, so maintenance pauses between runs to leave it to them.
    return Math.min(durationMs / 2, LONGEST_REST_MS);
  }

  get #isWanted(): boolean {
    return this.#waiters.length > 0 || this.#activity.mayBeDue;
  }

  async #sleep(milliseconds: number, { ref, isIdle = false }: { ref: boolean; isIdle?: boolean }): Promise<void> {
    const controller = new AbortController();
    const stopForwarding = forwardAbort(this.#signal, controller);
    this.#pause = { isIdle, controller };
    await this.#environment.sleep(milliseconds, controller.signal, { ref }).catch(() => undefined);
    this.#pause = undefined;
    stopForwarding();
  }
}
