// Back-pressure for many producers.
//
// Invariant: callers of `ready` are resumed in the order of their calls, and only while the writer has room for one row
// from each caller that has been resumed and has not yet written.
//
// Race: `ready` and `write` are separate calls. Nothing says which write belongs to which caller, or that a write will
// come at all. So each resumed caller holds a reservation, any write uses up the oldest reservation, and an unused one
// lapses.

import { onAbort } from "../../util/abort.js";
import type { Environment } from "../../util/environment.js";

/** What a writer can still take. Either is negative when the writer is over its bound. */
export interface Room {
  readonly rows: number;
  readonly bytes: number;
}

/** How long a reservation lasts at most. The time halves when reservations lapse, and doubles when a write has none. */
const LONGEST_HOLD_MS = 500;

/**
 * How long a reservation lasts if only one caller is waiting. That is most likely a single producer which skips some
 * rows, and so is waiting for its own reservations.
 */
const LONE_HOLD_MS = 10;

/** Decides when each caller of `ready` is resumed. */
export class Admission {
  readonly #room: () => Room;
  readonly #clock: Pick<Environment, "elapsed">;
  readonly #waiters = new Set<() => void>();
  /** When each reservation was made, oldest first. */
  #reservations: number[] = [];
  #holdMs = LONGEST_HOLD_MS;
  /** The size that a reservation stands for: that of the larger recent rows. */
  #rowBytes: number;
  #hasSeenRow = false;
  /**
   * Whether a caller was resumed in this turn of the event loop. The next is not resumed until that caller's row has
   * come, so that its size is known.
   */
  #expectsWrite = false;
  #watchesTurn = false;
  #lapse: NodeJS.Timeout | undefined;

  /** Until the first write, each row is taken to have `firstGuess` bytes. */
  constructor(room: () => Room, firstGuess: number, clock: Pick<Environment, "elapsed">) {
    this.#room = room;
    this.#rowBytes = firstGuess;
    this.#clock = clock;
  }

  wait(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const admit = (): void => {
        stopListening();
        resolve();
      };
      const stopListening = onAbort(signal, () => {
        this.#waiters.delete(admit);
        reject(signal?.reason as Error);
        this.review();
      });
      this.#waiters.add(admit);
      this.review();
    });
  }

  /** Notes a write, with the size of its row if that could be read. */
  noteWrite(bytes: number | undefined): void {
    if (this.#reservations.shift() === undefined) this.#holdMs = Math.min(this.#holdMs * 2, LONGEST_HOLD_MS);
    if (bytes !== undefined) {
      this.#rowBytes = this.#hasSeenRow ? Math.max(bytes, this.#rowBytes * 0.9) : bytes;
      this.#hasSeenRow = true;
    }
    this.#expectsWrite = false;
    this.review();
  }

  /** Call this when the writer may have more room. */
  review(): void {
    if (!this.#expectsWrite) this.#admit(1);
    this.#watchReservations();
  }

  /** Resumes every waiter, whatever the room, and returns their number. */
  admitAll(): number {
    const waiters = [...this.#waiters];
    this.#waiters.clear();
    for (const admit of waiters) admit();
    this.#watchReservations();
    return waiters.length;
  }

  #admit(most: number): void {
    if (this.#waiters.size === 0) return;
    const { rows, bytes } = this.#room();
    for (const admit of this.#waiters) {
      const reserved = this.#reservations.length;
      if (most-- === 0 || reserved > rows || reserved * this.#rowBytes > bytes) return;
      this.#waiters.delete(admit);
      this.#reservations.push(this.#clock.elapsed());
      this.#expectWrite();
      admit();
    }
  }

  /**
   * If no write comes in this turn of the event loop, the callers are awaiting something else first. Then all that fit
   * are resumed, so that they can do so concurrently.
   */
  #expectWrite(): void {
    this.#expectsWrite = true;
    if (this.#watchesTurn) return;
    this.#watchesTurn = true;
    setImmediate(() => {
      this.#watchesTurn = false;
      if (!this.#expectsWrite) return;
      this.#expectsWrite = false;
      this.#admit(Infinity);
      this.#watchReservations();
    });
  }

  /** The timer runs only while someone waits, so that it never keeps an idle process alive. */
  #watchReservations(): void {
    if (this.#waiters.size === 0) {
      clearTimeout(this.#lapse);
      this.#lapse = undefined;
    } else if (this.#reservations.length > 0) {
      this.#lapse ??= setTimeout(() => this.#dropLapsed(), Math.min(this.#holdMs, LONE_HOLD_MS));
    }
  }

  #dropLapsed(): void {
    this.#lapse = undefined;
    const hold = this.#waiters.size > 1 ? this.#holdMs : Math.min(this.#holdMs, LONE_HOLD_MS);
    const limit = this.#clock.elapsed() - hold;
    if (this.#reservations[0]! <= limit) {
      this.#reservations = this.#reservations.filter((time) => time > limit);
      this.#holdMs = Math.max(this.#holdMs / 2, 1);
      if (!this.#hasSeenRow) this.#rowBytes /= 2;
    }
    this.review();
  }
}
