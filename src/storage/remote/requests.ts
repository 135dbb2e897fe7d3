import pLimit, { type LimitFunction } from "p-limit";
import { askedPause, backOff } from "../../util/back-off.js";
import type { StorageOptions } from "../options.js";
import { systemEnvironment } from "../system-environment.js";
import { refusal, RequestError, type Request } from "./service.js";

export interface SendOptions {
  /** What the request uploads. No SDK says how far an upload has come, so each MiB adds the time limit once more. */
  readonly bytes?: number;
  readonly signal?: AbortSignal | undefined;
}

/** A longer timer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs requests within a bound and a time limit, and again after transient failures. */
export class Requests {
  readonly #limit: LimitFunction;
  readonly #timeout: number;
  readonly #attempts: number;
  /** The last failure that outlasted all its attempts. */
  #outage: RequestError | undefined;

  constructor({ concurrency = 16, timeoutMs = 30_000, maxAttempts = 8 }: StorageOptions) {
    this.#limit = pLimit(concurrency);
    this.#timeout = timeoutMs;
    this.#attempts = maxAttempts;
  }

  /** The `RequestError` that it throws is `notApplied` only if every attempt was. */
  send<T>(request: Request<T>, options: SendOptions = {}): Promise<T> {
    const before = this.#outage;
    return this.#limit(() => {
      // Or each of thousands that are waiting would go through all its own attempts.
      if (this.#outage !== before) throw refusal(this.#outage!.message);
      return this.#sendUntilDone(request, options);
    });
  }

  async #sendUntilDone<T>(request: Request<T>, options: SendOptions): Promise<T> {
    let notApplied = true;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#sendOnce(request, options);
      } catch (error) {
        options.signal?.throwIfAborted();
        if (!(error instanceof RequestError)) throw error;
        notApplied &&= error.notApplied;
        if (!error.retryable || attempt === this.#attempts) {
          const message = attempt > 1 ? `${error.message} (after ${attempt} attempts)` : error.message;
          const failure = new RequestError(message, { retryable: false, notApplied });
          if (error.retryable) this.#outage = failure;
          throw failure;
        }
        const asked = askedPause(error.retryAfter, systemEnvironment.now());
        await systemEnvironment.sleep(asked + backOff(attempt - 1, systemEnvironment.random()), options.signal);
      }
    }
  }

  async #sendOnce<T>(request: Request<T>, { bytes = 0, signal }: SendOptions): Promise<T> {
    signal?.throwIfAborted();
    const limit = Math.min(this.#timeout * (1 + Math.floor(bytes / 2 ** 20)), LONGEST_TIMER_MS);
    const controller = new AbortController();
    let giveUp = (): void => {};
    // Raced, so that a request that ignores its signal cannot hang either.
    const silence = new Promise<never>((_, reject) => {
      giveUp = () => {
        reject(RequestError.of(undefined, `no answer came in ${limit} ms`));
        controller.abort();
      };
    });
    const timer = setTimeout(giveUp, limit);
    signal?.addEventListener("abort", giveUp);
    try {
      return await Promise.race([request(controller.signal, () => timer.refresh()), silence]);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    }
  }
}
