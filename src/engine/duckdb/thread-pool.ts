// A call to DuckDB holds one of libuv's threads until it returns, and the program's own file, DNS and crypto calls need
// those threads too.
//
// Invariant: however many calls there are, they hold at most `slots + 1` threads. A call that has one of the `slots`
// runs to its end. The one extra thread is for trials. A quick query cannot be told from a slow one before it runs, so
// a call that finds no free slot runs on that thread for a limited time. If it does not finish, it is interrupted and
// waits for a slot. A waiting call holds nothing, and a running call needs no other call in order to end, so there is
// no deadlock.
//
// The exception is a statement that reads an exchange, because it waits for the calls that produce its rows. Such a
// statement has no trials, and its producers run without a slot. Of the producers that read an exchange themselves,
// only one runs at a time. So at most `slots + 1` threads wait, and libuv has one more for the work that they wait for.
//
// DuckDB's pending results would hold no thread. But they are planned on the event loop, and a stream's fetches block a
// thread anyway.

/** The calls of one runtime. `limit` is the most slots that they may hold at once. */
export interface RuntimeCalls {
  readonly limit: number;
  running: number;
  /** In order of arrival. A call keeps its position while it is on trial. */
  readonly waiting: Set<Call>;
}

export interface Call {
  readonly runtime: RuntimeCalls;
  /** For a call that a statement may be waiting for: `relay` if it may wait for others in turn, and `producer` if not. */
  readonly role?: "producer" | "relay" | undefined;
  /** How long each of its trials may last, in milliseconds. */
  readonly trials: readonly number[];
  /** Whether the call may repeat a trial that was cut short for the sake of another call. */
  readonly keepsTrial: boolean;
  /** Called when it has a thread. It must then call `release`. */
  start(): void;
  /** Asks it to give up its trial. */
  interrupt(): void;
}

interface Trial {
  readonly call: Call;
  readonly timer: NodeJS.Timeout;
  /** The index of the call's next trial. */
  nextRound: number;
  /** Whether the call has been interrupted. */
  isEnding: boolean;
}

/** How often a running trial is checked. A trial lasts at least this long, even if other calls are waiting. */
const TICK_MS = 50;

class ThreadPool {
  /** How many calls may run without a time limit. */
  readonly slots: number;
  /** False if libuv has so few threads that statements could wait for their exchanges on all of them. */
  readonly allowsExchanges: boolean;
  /** The calls with the role `relay`. Only the first is running. */
  readonly #relays: Call[] = [];
  readonly #inSlots = new Set<Call>();
  /** The shares that have a waiting call, in the order in which they are served. */
  readonly #runtimes = new Set<RuntimeCalls>();
  /** The calls that wait for a first trial, then those that wait for a second. It may hold calls that have ended. */
  readonly #candidates: Call[][] = [[], []];
  #trial: Trial | undefined;

  /** A quarter of libuv's threads are left to the program. */
  constructor(libuvThreads: number) {
    this.slots = Math.max(1, libuvThreads - Math.ceil(libuvThreads / 4) - 1);
    this.allowsExchanges = this.slots + 1 < libuvThreads;
  }

  request(call: Call): void {
    if (call.role) {
      if (call.role === "producer" || this.#relays.push(call) === 1) call.start();
      return;
    }
    call.runtime.waiting.add(call);
    this.#runtimes.add(call.runtime);
    if (call.trials.length > 0) this.#candidates[0]!.push(call);
    this.#dispatch();
  }

  /** Takes back the call's thread or its position. With `again`, a call whose trial was interrupted goes on waiting. */
  release(call: Call, again = false): void {
    const relay = this.#relays.indexOf(call);
    if (relay >= 0) this.#relays.splice(relay, 1);
    if (relay === 0) this.#relays[0]?.start();
    if (this.#trial?.call === call) {
      const { nextRound, timer } = this.#trial;
      clearInterval(timer);
      this.#trial = undefined;
      if (again && nextRound < call.trials.length) this.#candidates[nextRound]?.push(call);
    }
    if (this.#inSlots.delete(call)) call.runtime.running--;
    if (!again) call.runtime.waiting.delete(call);
    this.#dispatch();
  }

  #dispatch(): void {
    while (this.#inSlots.size < this.slots) {
      const call = this.#nextInLine();
      if (!call) break;
      call.runtime.waiting.delete(call);
      call.runtime.running++;
      this.#inSlots.add(call);
      if (this.#trial?.call !== call) call.start();
      else {
        clearInterval(this.#trial.timer);
        this.#trial = undefined;
      }
    }
    const round = this.#firstRound();
    // The newest goes first, so that a quick call does not wait for the trials of a crowd of slow ones.
    if (!this.#trial && round >= 0) this.#startTrial(this.#candidates[round]!.pop()!, round);
  }

  /** The oldest call of the next runtime that is under its limit. That runtime then goes to the back. */
  #nextInLine(): Call | undefined {
    for (const runtime of this.#runtimes) {
      if (runtime.waiting.size === 0) this.#runtimes.delete(runtime);
      if (runtime.running >= runtime.limit) continue;
      for (const call of runtime.waiting) {
        // An interrupt cannot be undone, so an interrupted call can have a slot only once it has stopped.
        if (call === this.#trial?.call && this.#trial.isEnding) continue;
        this.#runtimes.delete(runtime);
        this.#runtimes.add(runtime);
        return call;
      }
    }
    return undefined;
  }

  /** The earliest round of trials for which a call waits, or -1. */
  #firstRound(): number {
    return this.#candidates.findIndex((calls) => {
      while (calls.length > 0 && !calls.at(-1)!.runtime.waiting.has(calls.at(-1)!)) calls.pop();
      return calls.length > 0;
    });
  }

  #startTrial(call: Call, round: number): void {
    let ticks = 0;
    const timer = setInterval(() => {
      const isSpent = ++ticks * TICK_MS >= call.trials[round]!;
      if (trial.isEnding || !(isSpent || (round > 0 && this.#firstRound() === 0))) return;
      trial.isEnding = true;
      if (isSpent || !call.keepsTrial) trial.nextRound++;
      call.interrupt();
    }, TICK_MS);
    const trial = { call, nextRound: round, isEnding: false, timer };
    this.#trial = trial;
    call.start();
  }
}

let shared: ThreadPool | undefined;

/** libuv has one pool for the whole process, so all runtimes share this. */
export function processThreadPool(): ThreadPool {
  const { UV_THREADPOOL_SIZE = "4" } = process.env;
  // As libuv reads the variable.
  return (shared ??= new ThreadPool(Math.min(Math.max(Number.parseInt(UV_THREADPOOL_SIZE, 10) || 1, 1), 1024)));
}
