import { describe, expect, test } from "vitest";
import { simulate } from "./simulate.js";

const CALM = { kind: "conflicts", mishap: undefined, sharesHandle: false };

describe.each([
  ["delta", 0],
  ["iceberg", 1],
])("%s, beside a rival that never stops", (_format, first) => {
  test.each([
    ["committed in its turn", CALM],
    ["committed in its turn", { ...CALM, sharesHandle: true }],
    ["committed in its turn", { kind: "races" }],
    // This rival makes versions faster than the other writer can ask for them one by one.
    ["committed in its turn", { kind: "races", mishap: undefined, latency: 120, pauseMs: 100 }],
    ["served in order", { ...CALM, writers: 3, workMs: 4000 }],
    ["passed a turn harmlessly", { ...CALM, bystander: true, workMs: 4000 }],
    ["removed a dead writer's ticket", { mishap: "dies" }],
    ["removed a living writer's ticket", { mishap: "wrong clock" }],
    ["a holder hangs", { mishap: "hangs" }],
    ["a holder loses its ticket", { mishap: "loses its ticket" }],
    ["a holder garbles its ticket", { mishap: "garbles its ticket" }],
  ])("every living writer commits within the bound, and one schedule meets '%s': %j", async (situation, contention) => {
    let isMet = false;
    // The first three seeds of a format are the three kinds of store.
    for (let seed = first; seed < 6 || (!isMet && seed < 60); seed += 2) {
      const { failure, seen } = await simulate(seed, { plan: { contention } });
      expect(failure, `seed ${seed}`).toBeUndefined();
      isMet ||= seen.has(situation);
    }
    expect(isMet).toBe(true);
  });
});
