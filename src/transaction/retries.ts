import type { RetryOptions } from "../model/definition.js";
import type { Environment } from "../model/environment.js";
import { InputError } from "../model/errors.js";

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

  /** Asked after a failed attempt. Time counts from the first, so a long load still gets its retries. */
  mayRetry(): boolean {
    const now = this.#environment.elapsed();
    this.#firstFailure ??= now;
    return this.attempts < this.#limits.maxAttempts && now - this.#firstFailure < this.#limits.totalTimeoutMs;
  }

  /** Jitter over the whole interval keeps writers that collided from colliding again. */
  pause(signal?: AbortSignal, round = this.attempts): Promise<void> {
    const { minIntervalMs, maxIntervalMs } = this.#limits;
    const ceiling = Math.min(maxIntervalMs, minIntervalMs * 2 ** Math.min(round - 1, 40));
    return this.#environment.sleep(ceiling * this.#environment.random(), signal);
  }
}

export function checkRetryOptions(options: RetryOptions | undefined): void {
  for (const [key, value] of Object.entries(options ?? {})) {
    if (!(key in DEFAULTS))
      throw new InputError(`Unknown retry option ${key}. Use ${Object.keys(DEFAULTS).join(", ")}.`);
    const least = key === "maxAttempts" ? 1 : 0;
    if (value !== undefined && !(typeof value === "number" && value >= least)) {
      throw new InputError(`The retry option ${key} must be a number of at least ${least}.`);
    }
  }
}
