/** The rules of turns. They are a parameter so that the simulator can break each and show that it is needed. */
export interface TurnRules {
  /** A write asks for a turn at its first loss after this long. Brief contention is cheaper to settle by racing. */
  readonly patienceMs: number;
  /** A ticket that has not changed for this long is assumed to have lost its owner. */
  readonly leaseMs: number;
  /** If a ticket's file is older than its lease by this much when it is first seen, the ticket lapses at once. */
  readonly staleMs: number;
  /** A turn lasts for a few of its write's longest rounds, and at least for this long. */
  readonly minTurnMs: number;
  /** Whether the ticket with the first name was taken before the other. */
  precedes(name: string, other: string): boolean;
  /** The order, by their folders, in which a write takes its tickets on several tables. All writes must agree on it. */
  tableOrder(root: string, other: string): number;
}

export const TURN_RULES: TurnRules = {
  patienceMs: 1000,
  leaseMs: 3000,
  staleMs: 20_000,
  minTurnMs: 5000,
  precedes: (name, other) => name < other,
  tableOrder: (root, other) => (root < other ? -1 : 1),
};

export const RENEW_MS = 750;
/**
 * The longest lease that a ticket may ask for. It asks for more than usual only if its process has blocked its event
 * loop.
 */
export const MAX_LEASE_MS = 30_000;

/** How often a store is asked about tickets. */
export interface Pace {
  /** Writers that are not waiting list the tickets at most this often. */
  readonly lookMs: number;
  /** The shortest and longest pause of a writer that is waiting. */
  readonly pollMs: readonly [number, number];
  /** The time after which every busy writer should have seen a ticket, and have no commit on its way. */
  readonly noticeMs: number;
}

export const LOCAL_PACE: Pace = { lookMs: 5, pollMs: [5, 40], noticeMs: 100 };
export const REMOTE_PACE: Pace = { lookMs: 1000, pollMs: [50, 400], noticeMs: 1200 };
