import pLimit, { type LimitFunction } from "p-limit";
import { askedPause, backOff } from "../back-off.js";
import type { StorageOptions } from "../options.js";
import { refusal, RequestError, type Request } from "./service.js";
import type { Environment } from "../../util/environment.js";
import { onAbort } from "../../util/abort.js";
import { interruptible } from "../cancellation.js";
import type { RequestEvents } from "../../util/events/request-events.js";

export interface SendOptions {
  /**
   * The size of the upload. The SDKs do not report upload progress, so each MiB extends the time limit by one
   * `timeoutMs`.
   */
  readonly bytes?: number;
  /** The size of the download, where it is known. */
  readonly expectedBytes?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The longest delay that `setTimeout` accepts. With a longer one, it fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Small requests only wait, so many run at once. Larger ones fill the network and memory, so fewer do. */
const LARGE_BYTES = 2 ** 20;

/** Sends requests with a concurrency limit and a time limit, and retries transient failures. */
export class Requests {
  readonly #environment: Environment;
  readonly #events: RequestEvents;
  readonly #limit: LimitFunction;
  readonly #largeUploads: LimitFunction;
  readonly #largeDownloads: LimitFunction;
  readonly #timeout: number;
  readonly #attempts: number;
  /** The most recent transient failure that used up all its attempts. */
  #outage: RequestError | undefined;

  constructor(
    { concurrency, timeoutMs = 30_000, maxAttempts = 8 }: StorageOptions,
    environment: Environment,
    events: RequestEvents,
  ) {
    this.#events = events;
    this.#environment = environment;
    this.#limit = pLimit(concurrency ?? 48);
    // An upload's part has 8 MiB, and a download's piece at most 4.
    this.#largeUploads = pLimit(concurrency ?? 8);
    this.#largeDownloads = pLimit(concurrency ?? 24);
    this.#timeout = timeoutMs;
    this.#attempts = maxAttempts;
  }

  /** Sends a request. A `RequestError` from here is `notApplied` only if every attempt was certainly not applied. */
  send<T>(request: Request<T>, options: SendOptions = {}): Promise<T> {
    const before = this.#outage;
    const isLarge = (options.bytes ?? options.expectedBytes ?? 0) > LARGE_BYTES;
    const largeLimit = options.bytes === undefined ? this.#largeDownloads : this.#largeUploads;
    const limit = (work: () => Promise<T>): Promise<T> =>
      isLarge ? largeLimit(() => this.#limit(work)) : this.#limit(work);
    return interruptible((ofCall) =>
      limit(() => {
        // Another request used up its attempts while this one was queued. Fail now, or thousands of queued requests would
        // each go through all their attempts too.
        if (this.#outage !== before) throw refusal(this.#outage!.message);
        return this.#sendUntilDone(request, { ...options, signal: options.signal ?? ofCall });
      }),
    );
  }

  async #sendUntilDone<T>(request: Request<T>, options: SendOptions): Promise<T> {
    let notApplied = true;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#sendOnce(request, options, attempt);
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
        const asked = askedPause(error.retryAfter, this.#environment.now());
        const pause = asked + backOff(attempt - 1, this.#environment.random());
        this.#events.waiting(pause);
        await this.#environment.sleep(pause, options.signal);
      }
    }
  }

  async #sendOnce<T>(request: Request<T>, { bytes = 0, signal }: SendOptions, attempt: number): Promise<T> {
    signal?.throwIfAborted();
    const limit = Math.min(this.#timeout * (1 + Math.floor(bytes / 2 ** 20)), LONGEST_TIMER_MS);
    const controller = new AbortController();
    this.#events.willSend(controller.signal, attempt);
    let giveUp = (): void => {};
    // The request is raced against this promise, so that it times out even if it ignores its abort signal.
    const silence = new Promise<never>((_, reject) => {
      giveUp = () => {
        reject(RequestError.of(undefined, `no answer came in ${limit} ms`));
        controller.abort();
      };
    });
    const timer = setTimeout(giveUp, limit);
    const stopListening = onAbort(signal, giveUp);
    try {
      return await Promise.race([request(controller.signal, () => timer.refresh()), silence]);
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }
}
