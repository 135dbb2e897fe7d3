// Lets background maintenance commit between the writes that one runtime makes to one table.
//
// Invariant: a background commit starts only when no write is in progress, and new writes wait for it. So the two do not
// race for a version, and no write has to run again because its files were compacted. Safety does not rest on this.
//
// Race: a write in progress may never end, or may await another write, and a background commit may be slow. So writes
// are held back only for a moment, and maintenance stops waiting for a write that takes long. The exception is a write
// that cannot be tried again: it is never overtaken, and it waits for the end of a commit that has started.

import { forwardAbort, untilAborted } from "../util/abort.js";
import type { Environment } from "../util/environment.js";
import { ConflictError } from "../util/errors.js";

/** A write that has run for this long no longer keeps maintenance from committing. */
const LONG_WRITE_MS = 30_000;
/** How long new writes are held back at first, and at most, while those in progress end. */
const DRAIN_MS = [100, 2000] as const;
/** How long a write waits for a background commit that has started. */
const COMMIT_MS = 1000;

interface WriteOptions {
  readonly signal?: AbortSignal | undefined;
  /** True if the write's attempts are limited, or its work cannot run again. */
  readonly mustNotLose: boolean;
}

interface Write {
  readonly mustNotLose: boolean;
  readonly ended: Promise<unknown>;
}

export class WriteGate {
  readonly #environment: Environment;
  readonly #writes = new Set<Write>();
  /** While this is set, new writes wait for it. */
  #closed: Promise<unknown> | undefined;
  /** The background commit in progress. */
  #committing: Promise<unknown> | undefined;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  async write<T>({ signal, mustNotLose }: WriteOptions, work: () => Promise<T>): Promise<T> {
    for (let wait; (wait = this.#closed ?? (mustNotLose ? this.#committing : undefined));)
      await untilAborted(wait, signal);
    let end!: () => void;
    const write = { mustNotLose, ended: new Promise<void>((resolve) => (end = resolve)) };
    this.#writes.add(write);
    try {
      return await work();
    } finally {
      this.#writes.delete(write);
      end();
    }
  }

  /** Makes one background commit. There must be only one such call at a time. */
  async between<T>(commit: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const open = await this.#closeWhenIdle(signal);
    const result = commit();
    this.#committing = result.catch(() => undefined).then(() => (this.#committing = undefined));
    await this.#endsWithin(this.#committing, COMMIT_MS).finally(open);
    return result;
  }

  /** Gives the function that opens the gate again. */
  async #closeWhenIdle(signal: AbortSignal | undefined): Promise<() => void> {
    const deadline = this.#environment.elapsed() + LONG_WRITE_MS;
    for (let drainMs: number = DRAIN_MS[0]; ; drainMs = Math.min(2 * drainMs, DRAIN_MS[1])) {
      // The writes in progress may be long ones, so nothing is held back until they have ended.
      // An open transaction that a finished program has forgotten must not keep it alive through this timer.
      const timeLeft = Math.max(0, deadline - this.#environment.elapsed());
      await this.#endsWithin(this.#idle(), timeLeft, { signal, ref: false });
      const open = this.#close();
      const isIdle = await this.#endsWithin(this.#idle(), drainMs, { signal }).catch(() => false);
      const isLate = this.#environment.elapsed() >= deadline;
      if (isIdle || (isLate && ![...this.#writes].some(({ mustNotLose }) => mustNotLose))) return open;
      open();
      if (isLate) throw new ConflictError("Maintenance gave way to a long write that cannot be tried again.");
      // The writes that were held back enter now, and so are waited for in the next round.
      await this.#environment.sleep(0, signal);
    }
  }

  #close(): () => void {
    let open!: () => void;
    this.#closed = new Promise<void>((resolve) => (open = resolve));
    return () => {
      this.#closed = undefined;
      open();
    };
  }

  /** Resolves when the writes that are now in progress have ended. */
  #idle(): Promise<unknown> {
    return Promise.all([...this.#writes].map(({ ended }) => ended));
  }

  async #endsWithin(
    work: Promise<unknown>,
    milliseconds: number,
    { signal, ref = true }: { signal?: AbortSignal | undefined; ref?: boolean } = {},
  ): Promise<boolean> {
    const timer = new AbortController();
    const stopForwarding = forwardAbort(signal, timer);
    try {
      const timeUp = this.#environment.sleep(milliseconds, timer.signal, { ref });
      return await Promise.race([work.then(() => true), timeUp.then(() => false)]);
    } finally {
      stopForwarding();
      timer.abort();
    }
  }
}

/** The gates of a runtime's tables. One exists only while it is used. */
export class WriteGates {
  readonly #environment: Environment;
  readonly #gates = new Map<string, { readonly gate: WriteGate; users: number }>();

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  async use<T>(table: string, work: (gate: WriteGate) => Promise<T>): Promise<T> {
    const entry = this.#gates.get(table) ?? { gate: new WriteGate(this.#environment), users: 0 };
    this.#gates.set(table, entry);
    entry.users++;
    try {
      return await work(entry.gate);
    } finally {
      if (--entry.users === 0) this.#gates.delete(table);
    }
  }
}
