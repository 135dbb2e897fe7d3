/** Runs work one piece at a time, in the order given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => undefined);
    return result;
  }

  /** Resolves when all the work queued so far has ended. */
  async idle(): Promise<void> {
    await this.#last;
  }
}
