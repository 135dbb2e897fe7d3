/** The clock and the randomness of a commit, passed in so that commits can be simulated. */
export interface Environment {
  /** Milliseconds since 1970. It may jump either way. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never goes back. */
  elapsed(): number;
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
  /** Uniform in [0, 1). */
  random(): number;
  uuid(): string;
  /** A random positive 63-bit integer. */
  randomId(): bigint;
}
