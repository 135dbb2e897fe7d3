// The promises of turns. The figures are written out here, so that a change to the product's cannot move the bound.

import { ok } from "node:assert";

const PATIENCE = 1000;
const LONGEST_BACKOFF = 1000;
const SHORTEST_TURN = 5000;
/** For a renewal, a rival's next look at the tickets, and a waiter's next poll. */
const HANDOVER = 2500;
/** Taking a ticket is a listing and a write, so two that appear within this time may have either order. */
const TIE = 1000;

/**
 * The longest that a write may take in a schedule with contention, whether it starves or is the rival.
 *
 * A round is one run of the work and its requests. A write asks for a turn at its first loss after its patience, so
 * within the patience, a backoff and a round. Before that it may have given way to the tickets that it found, and
 * afterwards it waits for the tickets before its own. Later tickets never delay it, so that is two turns for each other
 * writer, and then its own. A turn ends within three rounds, or `SHORTEST_TURN`, which also outlasts a dead holder's
 * lease. A mishap spoils at most one turn, and a wrong clock at most one for each writer.
 *
 * The bound does not depend on how long or how fast the rival writes.
 */
export function boundOf({ plan }) {
  const { writers, workMs, latency, mishap } = plan.contention;
  const round = workMs + 500 + 20 * latency;
  const turn = Math.max(SHORTEST_TURN, 3 * round) + HANDOVER;
  const spoiled = mishap === "wrong clock" ? writers : mishap ? 1 : 0;
  return PATIENCE + LONGEST_BACKOFF + round + (2 * writers + 1 + spoiled) * turn;
}

/** Makes a call, and ends the schedule with a failure if the call outlasts the bound on a machine that is well. */
export async function withinBound(world, machine, makeCall) {
  const ended = makeCall();
  const [call, bound] = [machine.lastCall, boundOf(world)];
  world.scheduler.after(bound, () => {
    ok(call.result || machine.crashed || machine.hangs, `${call.name} did not commit within ${bound} ms.`);
  });
  await ended;
}

/** Throws if a ticket outlived its write, or a waiter was passed by one that asked later. */
export function checkTurns({ tickets, plan, note }) {
  for (const [location, { machine }] of tickets.present) {
    ok(machine.crashed || machine.faults > 0, `${location} was left behind by a write that ended.`);
  }
  // A mishap may cost a writer its place, and a ticket of a shared handle may belong to either of its writes.
  if (!plan.contention || plan.contention.mishap || plan.contention.sharesHandle) return;
  for (const { machine, time, tickets: all } of tickets.commits) {
    const own = all.find((ticket) => ticket.machine === machine);
    if (machine.name === "bystander") {
      if (all.some(({ since }) => time - since > HANDOVER))
        note("a turn let an append pass", "passed a turn harmlessly");
    } else if (own) {
      ok(!all.some(({ since }) => since < own.since - TIE), `${machine.name} was served out of order at ${time}.`);
      if (all.some(({ since }) => since > own.since + TIE)) note("a later ticket waited", "served in order");
    }
  }
}
