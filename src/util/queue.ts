import { untilAborted } from "./abort.js";

/** Runs work one piece at a time, in the order given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  /** The signal ends only the wait for a turn. Work that has started decides its own outcome. */
  run<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const earlier = this.#last;
    const result = untilAborted(earlier, signal).then(work);
    const ended = result.catch(() => undefined);
    this.#last = signal ? earlier.then(() => ended) : ended;
    return result;
  }

  /** Waits for a place as `run` does, and keeps it until the function that this gives is called. */
  enter(signal?: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      this.run(() => new Promise<void>((leave) => resolve(leave)), signal).catch(reject);
    });
  }

  /** Resolves when all the work queued so far has ended. */
  async idle(): Promise<void> {
    await this.#last;
  }
}
