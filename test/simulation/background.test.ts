import { describe, expect, test } from "vitest";
import { simulate } from "./simulate.js";

const CALM = { faults: 0, commitFaults: 0 };

describe.each([
  ["delta", 0],
  ["iceberg", 1],
])("%s, with background maintenance", (_format, first) => {
  test.each([
    ["background optimize", { ...CALM, maintain: { level: "compact", isAlone: false } }],
    ["background optimize", { maintain: { level: true, isAlone: true } }],
    ["background expire", { ...CALM, maintain: { level: { maxVersions: 1 }, isAlone: false } }],
    ["background vacuum", { ...CALM, maintain: { level: { maxVersions: 2 }, writesLater: true } }],
    ["background failure", { faults: 0.02, maintain: { isAlone: false } }],
    ["took over maintenance", { faults: 0.002, commitFaults: 0.6, maintain: { level: "compact", isAlone: false } }],
  ])("every promise holds, and one schedule meets '%s': %j", async (situation, plan) => {
    let isMet = false;
    for (let seed = first; seed < 12 || (!isMet && seed < 200); seed += 2) {
      const { failure, seen } = await simulate(seed, { plan });
      expect(failure, `seed ${seed}`).toBeUndefined();
      isMet ||= seen.has(situation);
    }
    expect(isMet).toBe(true);
  });
});
