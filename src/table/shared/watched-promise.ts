/** A promise that knows whether its caller has attached a rejection handler, by `await`, `catch` or `then`. */
export class WatchedPromise<T> extends Promise<T> {
  #hasHandler = false;
  /**
   * The promises derived from this one by `then` or `finally` with no rejection handler. A rejection passes on to them.
   */
  #successors: WatchedPromise<unknown>[] | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  static of<T>(work: Promise<T>): WatchedPromise<T> {
    return new WatchedPromise<T>((resolve, reject) => void work.then(resolve, reject));
  }

  get isHandled(): boolean {
    return this.#hasHandler || (this.#successors?.some((successor) => successor.isHandled) ?? false);
  }

  /** Stops Node from reporting an unhandled rejection, for when another call is going to report the failure. */
  silence(): void {
    void super.then(undefined, () => undefined);
    for (const successor of this.#successors ?? []) successor.silence();
  }

  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    if (!onError) return this.#succeededBy(super.then(onValue));
    this.#hasHandler = true;
    return super.then(onValue, onError);
  }

  override finally(onEnd?: (() => void) | null): Promise<T> {
    return this.#succeededBy(super.then().finally(onEnd));
  }

  #succeededBy<Next>(next: Promise<Next>): Promise<Next> {
    const successor = WatchedPromise.of(next);
    (this.#successors ??= []).push(successor);
    return successor;
  }
}
