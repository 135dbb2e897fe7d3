// One write's part in turns: it gives way to the tickets of others, and takes a ticket when it keeps losing.
//
// Invariant: a turn only delays commits, and never allows one. The conflict rules decide as if there were no turns,
// since other engines know nothing of them. Every wait ends: a ticket waits only for earlier tickets, a write without
// one only for those that it found, and each turn has a time limit.
//
// Race: a rival may not have seen a new ticket yet, or may have a commit on its way. So a holder keeps its turn when it
// loses, and a loss counts against the turn only once the rivals have had time to notice.
//
// A write to several tables holds a ticket on each. It takes them in the order of the tables' folders, and never waits on
// a table that comes before one on which it holds a ticket. So no writes can wait for each other in a circle.

import type { Change } from "../../model/table/change.js";
import { enclosingTickets, withinTicket } from "../../storage/ticket-scope.js";
import { untilAborted } from "../../util/abort.js";
import type { Transaction } from "../transaction.js";
import { claimOf, defeats, type Claim } from "./claim.js";
import type { LiveTicket, TicketFolder } from "./ticket-folder.js";
import { Ticket, type TicketLifetime } from "./ticket.js";

/**
 * How a round was lost: to a conflict, to a conflict that left much less to redo than the last one, or only to a faster
 * commit.
 */
export type Loss = "conflict" | "shrinking" | "race";

export interface TurnOptions {
  readonly branch: string;
  readonly lifetime: TicketLifetime | undefined;
  readonly signal: AbortSignal | undefined;
  /** The longest that the write may hold a turn. With 0 it never asks for one. */
  readonly maxTurnMs: number;
  /** Is told how long each wait took. */
  readonly onWait: (durationMs: number) => void;
}

/** What a write that could not run again leaves to its caller's next try, so that the two count as one write. */
export interface LostTry {
  readonly claims: ReadonlyMap<TicketFolder, Claim>;
  readonly lostAt: number;
  readonly longestRoundMs: number;
  readonly patienceMs: number;
  readonly mayAskAt: number;
}

/** A write's part in the turns of one table. */
interface Place {
  readonly folder: TicketFolder;
  readonly stopUsing: () => void;
  claim: () => Claim;
  defeats: (claim: Claim) => boolean;
  ticket?: Ticket | undefined;
}

/**
 * A write that starts later than this after a lost try counts as a new write. A try that lasts longer than this earns
 * no turn, because it may be a person who is typing.
 */
const NEXT_TRY_MS = 10_000;
/** A lost race costs little, and the next one is just as fair. So a write is starving only after this many. */
const RACES_BEFORE_ASKING = 6;
/** A turn lasts for this many of the write's longest rounds, and at least for the rules' `minTurnMs`. */
const ROUNDS_IN_A_TURN = 3;
/**
 * After this many losses during a turn, the winner must be a writer that ignores turns. Holding the others back is then
 * of no use.
 */
const LOSSES_IN_A_TURN = 4;

export class Turn {
  /**
   * Wraps each wait, so that the write can release whatever the holder of a turn may need, such as its handle's queue.
   */
  aroundWait: ((wait: () => Promise<void>) => Promise<void>) | undefined;
  hasWaited = false;
  /** The ticket folder of the first table. Its rules, pace and clock are used for all the tables. */
  readonly #folder: TicketFolder;
  readonly #options: TurnOptions;
  readonly #places: Place[] = [];
  /**
   * The tickets of the enclosing writes, from whose functions this write was called. They cannot end before it does.
   */
  readonly #enclosing = enclosingTickets();
  #patienceMs: number;
  #mayAskAt: number;
  #races = 0;
  #round: { readonly start: number; readonly isInTurn: boolean };
  /**
   * Only rounds outside a turn count. Otherwise work that waits for a writer whom its own turn holds back would keep
   * making the turn longer.
   */
  #longestRoundMs = 0;
  /** From this time on, rivals know of the ticket as it stands. */
  #noticedAt = 0;
  #losses = 0;
  /** Until this time, a write that has waited goes ahead of the tickets that were taken during its wait. */
  #passUntil = -Infinity;

  constructor(folder: TicketFolder, options: TurnOptions) {
    this.#folder = folder;
    this.#options = options;
    this.#patienceMs = folder.rules.patienceMs;
    this.#mayAskAt = this.#now + this.#patienceMs;
    this.#round = { start: this.#now, isInTurn: false };
    this.include(folder);
  }

  /** Adds a table to the write. */
  include(folder: TicketFolder): void {
    if (this.#placeAt(folder.root)) return;
    this.#places.push({ folder, stopUsing: folder.use(), claim: () => "any", defeats: (claim) => claim === "any" });
    this.#places.sort((a, b) => folder.rules.tableOrder(a.folder.root, b.folder.root));
    void folder.look(folder.pace.lookMs);
  }

  /**
   * Records what the write has read and is about to commit. Until then, it counts as a commit that conflicts with
   * nothing.
   */
  describe(root: string, transaction: Transaction, change: Change, isWritten: boolean): void {
    const { branch } = this.#options;
    const place = this.#placeAt(root);
    if (!place) return;
    place.claim = () => claimOf(transaction, change, branch);
    place.defeats = (claim) => isWritten && defeats(transaction, change, branch, claim);
    void place.folder.look(place.folder.pace.lookMs);
  }

  /** Runs the caller's work, so that a write which it makes and awaits does not wait for this turn. */
  enclose<T>(work: () => Promise<T>): Promise<T> {
    return this.#held.reduce(
      (inner, { name }) =>
        () =>
          withinTicket(name, inner),
      work,
    )();
  }

  /**
   * Waits for the tickets whose owners this write would make lose, or for all tickets. It does so on every table, or
   * only on those at `roots`. Returns true if it waited, in which case the tables may have changed.
   */
  async giveWay(to: "defeated" | "all", limitMs: number, roots?: readonly string[]): Promise<boolean> {
    if (limitMs <= 0) return false;
    if (this.#passUntil === Infinity) this.#passUntil = this.#now + this.#folder.pace.noticeMs;
    if (this.#now < this.#passUntil) return false;
    const lastHeld = this.#places.findLastIndex(({ ticket }) => ticket?.isReleased === false);
    const places = this.#places.filter(
      ({ folder }, index) => index >= lastHeld && (roots?.includes(folder.root) ?? true),
    );
    for (const { folder } of places) {
      const look = folder.look(folder.pace.lookMs);
      // A remote listing runs in parallel with the write's own requests, and is awaited only after a sign of
      // contention.
      if (!folder.context.store.isRemote || folder.mayHaveLive) await untilAborted(look, this.#options.signal);
    }
    const ahead = (): LiveTicket[] => places.flatMap((place) => this.#ahead(place, to));
    const found = new Set(ahead().map(({ name }) => name));
    if (found.size === 0) return false;
    await this.#wait(places, limitMs, () => ahead().some(({ name }) => found.has(name)));
    this.#passUntil = Infinity;
    return true;
  }

  /** Takes, keeps or gives up a turn after a lost round. True if the write now holds one. */
  async afterLoss(loss: Loss, limitMs: number): Promise<boolean> {
    const { start, isInTurn } = this.#round;
    if (!isInTurn) this.#longestRoundMs = Math.max(this.#longestRoundMs, this.#now - start);
    if (loss === "race") this.#races++;
    else this.#passUntil = -Infinity;
    const tickets = this.#tickets;
    if (tickets.length === 0) {
      // A round after a lost race only reads the winners. If that is slow, each round has more to read than the last.
      const isFallingBehind = this.#races > 1 && this.#now - start >= this.#patienceMs;
      const losesRaces = loss === "race" && (this.#races >= RACES_BEFORE_ASKING || isFallingBehind);
      const isStarving = loss === "conflict" || losesRaces;
      if (isStarving && this.#now >= this.#mayAskAt && this.#options.maxTurnMs > 0) {
        // A run that starts before the rivals have seen the ticket is lost, and they then wait for two runs. So a long
        // run waits for them first. A short one is cheaper to repeat.
        const isLong = loss === "conflict" && this.#longestRoundMs >= this.#folder.pace.noticeMs;
        await this.#ask((place) => (loss === "race" ? "any" : place.claim()), limitMs, isLong);
      }
      return this.#held.length > 0;
    }
    if (loss !== "shrinking" && start >= this.#noticedAt) this.#losses++;
    const narrow = tickets.filter(({ claim }) => claim !== "any");
    if (tickets.some(({ isReleased }) => isReleased) || this.#losses >= LOSSES_IN_A_TURN) {
      await this.#giveUp();
    } else if (narrow.length > 0 && (loss === "race" || this.#losses > 0)) {
      // The claim was too narrow: it let harmless commits take each version first, or this run read other rows.
      await untilAborted(Promise.all(narrow.map((ticket) => ticket.restate("any"))), this.#options.signal);
      this.#noticedAt = this.#now + this.#folder.pace.noticeMs;
    }
    return this.#held.length > 0;
  }

  /** Call this when a conflict ends a write whose caller may try it again. */
  lostTry(): LostTry | undefined {
    const { start, isInTurn } = this.#round;
    const longestRoundMs = isInTurn ? this.#longestRoundMs : this.#now - start;
    if (longestRoundMs > NEXT_TRY_MS) return undefined;
    // A turn that failed may have had too narrow a claim, or may be hopeless.
    const claims = new Map(this.#places.map(({ folder, claim }) => [folder, isInTurn ? "any" : claim()]));
    const patienceMs = isInTurn ? 2 * this.#patienceMs : this.#patienceMs;
    const mayAskAt = isInTurn ? this.#now + patienceMs : this.#mayAskAt;
    return { claims, lostAt: this.#now, longestRoundMs, patienceMs, mayAskAt };
  }

  /**
   * Continues from the caller's last try. If the tries have been losing for long enough, it takes a turn before the
   * work starts.
   */
  async resume({ claims, lostAt, longestRoundMs, patienceMs, mayAskAt }: LostTry, limitMs: number): Promise<void> {
    if (this.#now - lostAt > NEXT_TRY_MS) return;
    [this.#longestRoundMs, this.#patienceMs, this.#mayAskAt] = [longestRoundMs, patienceMs, mayAskAt];
    if (lostAt < mayAskAt) return;
    for (const folder of claims.keys()) this.include(folder);
    await this.#ask(({ folder }) => claims.get(folder) ?? "any", limitMs, true);
    this.startRound();
  }

  /** Call this when the pause after a loss is over. */
  startRound(): void {
    this.#round = { start: this.#now, isInTurn: this.#held.length > 0 };
  }

  /** It never throws. */
  async end(): Promise<void> {
    for (const { stopUsing } of this.#places) stopUsing();
    await this.#release();
  }

  get #now(): number {
    return this.#folder.context.environment.elapsed();
  }

  get #tickets(): Ticket[] {
    return this.#places.flatMap(({ ticket }) => ticket ?? []);
  }

  get #held(): Ticket[] {
    return this.#tickets.filter(({ isReleased }) => !isReleased);
  }

  #placeAt(root: string): Place | undefined {
    return this.#places.find(({ folder }) => folder.root === root);
  }

  #ahead({ folder, ticket, defeats }: Place, of: "defeated" | "all"): LiveTicket[] {
    const own = ticket?.isReleased ? undefined : ticket?.name;
    return folder.live.filter(({ name, claim }) => {
      if (name === ticket?.name || this.#enclosing.includes(name)) return false;
      return (own === undefined || folder.rules.precedes(name, own)) && (of === "all" || defeats(claim));
    });
  }

  async #ask(claimAt: (place: Place) => Claim, limitMs: number, letsRivalsNotice: boolean): Promise<void> {
    const { lifetime, maxTurnMs, signal } = this.#options;
    const { noticeMs } = this.#folder.pace;
    const deadline = this.#now + limitMs;
    for (const place of this.#places) {
      const { folder } = place;
      await untilAborted(folder.lookAfresh(), signal);
      place.ticket = await Ticket.take(folder, claimAt(place), lifetime);
      if (!place.ticket) continue;
      await untilAborted(folder.lookAfresh(), signal);
      const isBehind = (): boolean => this.#ahead(place, "defeated").length > 0;
      if (isBehind()) await this.#wait([place], deadline - this.#now, isBehind);
    }
    if (this.#tickets.length === 0) return this.#giveUp();

    const turnMs = Math.max(this.#folder.rules.minTurnMs, noticeMs + ROUNDS_IN_A_TURN * this.#longestRoundMs);
    for (const ticket of this.#tickets) ticket.releaseAfter(Math.min(turnMs, maxTurnMs));
    this.#noticedAt = this.#now + noticeMs;
    this.#losses = 0;
    if (letsRivalsNotice) await this.#wait(this.#places, Math.min(noticeMs, deadline - this.#now), () => true);
  }

  async #release(): Promise<void> {
    await Promise.all(this.#tickets.map((ticket) => ticket.release()));
    for (const place of this.#places) place.ticket = undefined;
  }

  /** Each turn that fails doubles the time until the next, so that a hopeless write holds others back less and less. */
  async #giveUp(): Promise<void> {
    await this.#release();
    this.#patienceMs *= 2;
    this.#mayAskAt = this.#now + this.#patienceMs;
  }

  async #wait(places: readonly Place[], limitMs: number, isBlocked: () => boolean): Promise<void> {
    const { signal, lifetime, onWait } = this.#options;
    const { context, pace } = this.#folder;
    const [shortest, longest] = pace.pollMs;
    const start = this.#now;
    this.hasWaited = true;
    const firstInLine = (): string => places.map(({ folder }) => folder.live[0]?.name).join();
    const poll = async (): Promise<void> => {
      let movedAt = start;
      for (let waited = 0; waited < limitMs && isBlocked() && !lifetime?.signal.aborted; waited = this.#now - start) {
        // A queue of short turns advances only as fast as it is polled. So polling slows down only while the queue
        // stands still.
        const pause = Math.min(Math.max(shortest, (this.#now - movedAt) / 4), longest);
        const first = firstInLine();
        await context.environment.sleep(Math.min(pause, Math.ceil(limitMs - waited)), signal);
        await untilAborted(Promise.all(places.map(({ folder }) => folder.look(pause / 2))), signal);
        if (firstInLine() !== first) movedAt = this.#now;
      }
    };
    try {
      await (this.aroundWait?.(poll) ?? poll());
    } finally {
      onWait(this.#now - start);
      this.#round = { ...this.#round, start: this.#round.start + this.#now - start };
    }
  }
}
