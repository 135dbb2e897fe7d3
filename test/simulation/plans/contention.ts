/** What may go wrong with a turn. Each strikes one writer once, except the clock, which stays wrong. */
const MISHAPS = ["dies", "hangs", "loses its ticket", "garbles its ticket", "wrong clock"];

/**
 * A schedule in which a rival writes without end, and would starve the other writers. `fixed.contention` may fix parts.
 *
 * - Against `conflicts`, they read what the rival writes, and work for longer than it pauses.
 * - In `races` they only append, but their requests are so slow that the rival always takes the version first.
 */
export function contentionPlan(random, { contention: fixed, ...others } = {}) {
  const kind = fixed?.kind ?? (random.chance(0.8) ? "conflicts" : "races");
  const isRace = kind === "races";
  const pauseMs = isRace ? 200 : random.pick([200, 400]);
  return {
    ...{ retry: {}, levels: ["serializable"], upkeep: 0, firstRows: [0, 0, 1, 2], patienceMs: undefined },
    // A fault ends a write, which then shows nothing about progress. A stall of the rival would let a slow writer pass.
    ...{ faults: 0, commitFaults: 0, clockJumps: 0, stalls: isRace ? 0 : 1 },
    contention: {
      kind,
      pauseMs,
      writers: isRace ? 1 : 1 + random.below(3),
      /** The longest work is longer than a ticket's lease. */
      workMs: isRace ? 0 : random.pick([2 * pauseMs, 2 * pauseMs, 1000, 4000]),
      latency: isRace ? 50 : 0,
      mishap: random.chance(0.5) ? random.pick(MISHAPS) : undefined,
      /** Whether the rival writes through the first writer's handle. */
      sharesHandle: !isRace && random.chance(0.2),
      /** Whether someone appends rows that nobody reads. */
      bystander: !isRace && random.chance(0.25),
      ...fixed,
    },
    ...others,
  };
}
