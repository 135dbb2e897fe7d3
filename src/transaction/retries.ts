import type { RetryOptions } from "../model/table/configuration.js";
import type { Environment } from "../util/environment.js";
import { InputError } from "../util/errors.js";

const DEFAULTS = { maxAttempts: Infinity, minIntervalMs: 5, maxIntervalMs: 1000, totalTimeoutMs: 30 * 60_000 };

/** Counts the attempts of one write, over all its runs, and spaces them out. */
export class Retries {
  attempts = 0;
  #limits: Required<RetryOptions> = DEFAULTS;
  #firstFailure: number | undefined;
  readonly #environment: Environment;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  /** For each limit, the first of these that sets it decides. */
  configure(...layers: readonly (RetryOptions | undefined)[]): void {
    const pick = (key: keyof RetryOptions): number =>
      layers.find((layer) => layer?.[key] !== undefined)?.[key] ?? DEFAULTS[key];
    this.#limits = {
      maxAttempts: pick("maxAttempts"),
      minIntervalMs: pick("minIntervalMs"),
      maxIntervalMs: pick("maxIntervalMs"),
      totalTimeoutMs: pick("totalTimeoutMs"),
    };
  }

  /** Asked only after a failed attempt. */
  mayRetry(): boolean {
    return this.#timeLeft() > 0 && this.attempts < this.#limits.maxAttempts;
  }

  /** Waits before the next attempt, but not if none is left, nor past the time allowed. */
  pause(signal?: AbortSignal): Promise<void> {
    if (!this.mayRetry()) return Promise.resolve();
    return this.#environment.sleep(Math.min(this.#interval(this.attempts), this.#timeLeft()), signal);
  }

  /** Waits before looking for a commit whose outcome is unknown, which matters even when no attempt is left. */
  settle(round: number): Promise<void> {
    return this.#environment.sleep(this.#interval(round));
  }

  /** Time counts from the first failure, so a long load still gets its retries. */
  #timeLeft(): number {
    const now = this.#environment.elapsed();
    this.#firstFailure ??= now;
    return Math.max(0, this.#limits.totalTimeoutMs - (now - this.#firstFailure));
  }

  /** Jitter over the whole interval keeps writers that collided from colliding again. */
  #interval(round: number): number {
    const { minIntervalMs, maxIntervalMs } = this.#limits;
    const ceiling = Math.min(maxIntervalMs, Math.max(minIntervalMs, 1) * 2 ** Math.min(round, 40));
    const floor = Math.min(minIntervalMs, ceiling);
    return floor + (ceiling - floor) * this.#environment.random();
  }
}

export function checkRetryOptions(options: RetryOptions | undefined): void {
  for (const [key, value] of Object.entries(options ?? {})) {
    if (!Object.hasOwn(DEFAULTS, key))
      throw new InputError(`Unknown retry option ${key}. Use ${Object.keys(DEFAULTS).join(", ")}.`);
    const least = key === "maxAttempts" ? 1 : 0;
    if (value !== undefined && !(typeof value === "number" && value >= least)) {
      throw new InputError(`The retry option ${key} must be a number of at least ${least}.`);
    }
  }
}
