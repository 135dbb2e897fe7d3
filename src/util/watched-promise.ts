/** A promise that knows whether its caller has arranged to hear of its failure, by `await`, `catch` or `then`. */
export class WatchedPromise<T> extends Promise<T> {
  #hasHandler = false;
  /** The promises that `then` and `finally` made from this one, to which its failure passes on unhandled. */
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

  /** Keeps the runtime from ending the process over this promise's failure, when another call is going to report it. */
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
