import type { RetryOptions } from "../model/table/configuration.js";
import type { Environment } from "../util/environment.js";
import { InputError } from "../util/errors.js";
import { resumeCancelling } from "../storage/cancellation.js";
import type { CommitEvents } from "./commit-events.js";
import type { Loss, LostTry, Turn } from "./turns/turn.js";

const DEFAULTS = { maxAttempts: Infinity, minIntervalMs: 5, maxIntervalMs: 1000, totalTimeoutMs: 30 * 60_000 };

/** Writers that have waited for a turn all wake together. So this many lost races after a wait do not end a write. */
const RACES_AFTER_A_WAIT = 16;

/** Counts the attempts of one write, across all re-runs of its work, and backs off or takes turns between them. */
export class Retries {
  attempts = 0;
  #limits: Required<RetryOptions> = DEFAULTS;
  #firstFailure: number | undefined;
  #racesForgiven = 0;
  readonly events: CommitEvents;
  /** Absent for a write that takes no part in turns. Whoever passes one must `end` it. */
  readonly turn: Turn | undefined;
  /** Whether a conflict ends the write, because its work cannot run again. */
  runsOnce = false;
  readonly #environment: Environment;

  constructor(environment: Environment, events: CommitEvents, turn?: Turn) {
    this.turn = turn;
    this.events = events;
    this.#environment = environment;
  }

  /** Takes each limit from the first layer that sets it, or else from the defaults. */
  configure(...layers: readonly (RetryOptions | undefined)[]): void {
    const pick = (key: keyof RetryOptions): number =>
      layers.find((layer) => layer?.[key] !== undefined)?.[key] ?? DEFAULTS[key];
    this.#limits = {
      maxAttempts: pick("maxAttempts"),
      minIntervalMs: pick("minIntervalMs"),
      maxIntervalMs: pick("maxIntervalMs"),
      totalTimeoutMs: pick("totalTimeoutMs"),
    };
  }

  /** Call this only after a failed attempt, because the first call starts the timeout. */
  mayRetry(): boolean {
    return this.#timeLeft() > 0 && this.attempts < this.#limits.maxAttempts;
  }

  /** Whether a conflict in the next attempt would end the write. */
  get isLastChance(): boolean {
    return this.runsOnce || this.attempts + 1 >= this.#limits.maxAttempts;
  }

  /** The option that ended the retries. */
  get limitReached(): keyof RetryOptions {
    return this.attempts >= this.#limits.maxAttempts ? "maxAttempts" : "totalTimeoutMs";
  }

  /** Waits before the next attempt. It returns at once if no attempt is left, and never waits past the timeout. */
  async pause(signal?: AbortSignal, loss: Loss = "conflict"): Promise<void> {
    resumeCancelling(signal);
    if (!this.mayRetry()) return;
    // Others are waiting for the holder of a turn, so it does not back off.
    const holdsTurn = await this.turn?.afterLoss(loss, this.#timeLeft());
    const interval = Math.min(this.#interval(holdsTurn ? 0 : this.attempts), this.#timeLeft());
    this.events.waiting("conflict", interval);
    await this.#environment.sleep(interval, signal);
    this.turn?.startRound();
  }

  /**
   * Waits for other writers' turns, which costs no attempt, and returns true if it waited. With `roots`, it waits only
   * on those tables.
   *
   * A write normally waits just before its attempt, when it knows which writers it would conflict with. But their
   * commits may then conflict with it. So a write with no retry left waits for every turn before its work, and for none
   * after it.
   */
  async giveWay(moment: "before-work" | "before-attempt", roots?: readonly string[]): Promise<boolean> {
    const { isLastChance } = this;
    if (!this.turn || isLastChance !== (moment === "before-work")) return false;
    const limit = this.#firstFailure === undefined ? this.#limits.totalTimeoutMs : this.#timeLeft();
    return this.turn.giveWay(isLastChance ? "all" : "defeated", limit, roots);
  }

  /** If the caller's last try ended in a conflict, counts that try towards a turn for this one. */
  async resume(last: LostTry | undefined): Promise<void> {
    if (last) await this.turn?.resume(last, this.#limits.totalTimeoutMs);
  }

  /** Whether to ignore the race that was just lost, because it followed a wait for a turn and would end the write. */
  forgivesRace(): boolean {
    return this.turn?.hasWaited === true && !this.mayRetry() && this.#racesForgiven++ < RACES_AFTER_A_WAIT;
  }

  /**
   * Waits before searching for a commit of unknown outcome. Unlike `pause`, it waits even if no attempt is left, and
   * the signal only cuts the wait short.
   */
  settle(round: number, signal?: AbortSignal): Promise<void> {
    const interval = this.#interval(round);
    this.events.waiting("unknown-commit", interval);
    return this.#environment.sleep(interval, signal).catch(() => undefined);
  }

  /** The timeout counts from the first failure, so a write whose work took a long time still gets its retries. */
  #timeLeft(): number {
    const now = this.#environment.elapsed();
    this.#firstFailure ??= now;
    return Math.max(0, this.#limits.totalTimeoutMs - (now - this.#firstFailure));
  }

  /** Jitter over the whole interval keeps writers that collided from colliding again. */
  #interval(round: number): number {
    const { minIntervalMs, maxIntervalMs } = this.#limits;
    const ceiling = Math.min(maxIntervalMs, Math.max(minIntervalMs, 1) * 2 ** Math.min(round, 40));
    const floor = Math.min(minIntervalMs, ceiling);
    return floor + (ceiling - floor) * this.#environment.random();
  }
}

export function checkRetryOptions(options: RetryOptions | undefined): void {
  for (const [key, value] of Object.entries(options ?? {})) {
    if (!Object.hasOwn(DEFAULTS, key))
      throw new InputError(`Unknown retry option ${key}. Use ${Object.keys(DEFAULTS).join(", ")}.`);
    const least = key === "maxAttempts" ? 1 : 0;
    if (value !== undefined && !(typeof value === "number" && value >= least)) {
      throw new InputError(`The retry option ${key} must be a number of at least ${least}.`);
    }
  }
}
