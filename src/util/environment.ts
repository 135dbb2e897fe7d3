/** The clock and the randomness of a commit, passed in so that commits can be simulated. */
export interface Environment {
  /** Milliseconds since 1970. It may jump either way. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never goes back. */
  elapsed(): number;
  /** With `ref: false`, the timer does not keep the process alive. */
  sleep(milliseconds: number, signal?: AbortSignal, options?: { readonly ref?: boolean }): Promise<void>;
  /** Uniform in [0, 1). */
  random(): number;
  uuid(): string;
  /** A random positive 63-bit integer. */
  randomId(): bigint;
}
