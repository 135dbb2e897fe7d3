import { InputError, messageOf } from "../../util/errors.js";
import { WatchedPromise } from "../../table/shared/watched-promise.js";

/**
 * The calls of `sql` on one connection. A statement starts at once, but its failure reaches the caller only when the
 * result is asked for. So a caller who does not await can go on to COMMIT without knowing that a statement has failed.
 */
export class Calls {
  /** The number of calls made so far. It is a logical clock, for deciding what the caller could know at each call. */
  count = 0;
  /** The calls that failed and whose results nobody has asked for, oldest first. */
  readonly unreported = new Set<SqlCall>();

  next(): SqlCall {
    return new SqlCall(this, ++this.count);
  }
}

/** One call of `sql`, and what its caller has learnt of its outcome. */
export class SqlCall {
  readonly #calls: Calls;
  readonly #number: number;
  #failure: { readonly error: unknown; readonly at: number } | undefined;
  #askedAt = Infinity;
  #reads: Promise<unknown> = Promise.resolve();
  readonly #failedReads: WatchedPromise<unknown>[] = [];

  constructor(calls: Calls, number: number) {
    this.#calls = calls;
    this.#number = number;
  }

  get error(): unknown {
    return this.#failure?.error;
  }

  fail(error: unknown): void {
    this.#failure ??= { error, at: this.#calls.count };
    if (this.#askedAt === Infinity) this.#calls.unreported.add(this);
  }

  /** Notes that the caller has asked for the result. */
  ask(): void {
    this.#askedAt = Math.min(this.#askedAt, this.#calls.count);
    this.#calls.unreported.delete(this);
  }

  /** A query can also fail while its rows are read. Gives the promise to hand to the caller in place of `rows`. */
  read<T>(rows: Promise<T>): Promise<T> {
    const result = WatchedPromise.of(rows);
    const ended = rows.then(
      () => undefined,
      (error: unknown) => {
        this.fail(error);
        this.#failedReads.push(result);
      },
    );
    this.#reads = this.#reads.then(() => ended);
    return result;
  }

  /** Whether this call has a failure that its caller had not received when it made the later call. */
  async failedUnknownTo(later: SqlCall): Promise<boolean> {
    await this.#reads;
    if (!this.#failure) return false;
    const isDropped = this.#failedReads.length > 0 && !this.#failedReads.some((result) => result.isHandled);
    return isDropped || Math.max(this.#askedAt, this.#failure.at) >= later.#number;
  }
}

export function unobservedFailure({ error }: SqlCall): InputError {
  return new InputError(
    `Nothing of this transaction was committed, because one of its statements failed and was not awaited: ${messageOf(error)}`,
    { cause: error },
  );
}
