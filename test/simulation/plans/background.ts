/**
 * A schedule in which every handle has the `maintain` option, on an old table with enough small files to compact.
 * Each handle's first commit makes it look, so the maintainers meet. `fixed.maintain` may fix parts.
 */
export function backgroundPlan(random, plan, { maintain: fixed, ...others } = {}) {
  const level = random.pick(["compact", true, { maxVersions: 1 }, { maxVersions: 2 }, { maxVersions: 3 }]);
  const isAlone = fixed?.isAlone ?? random.chance(0.15);
  return {
    ...plan,
    // Two clocks that are days apart would use up the table's retention, which is all that protects a writer's new files.
    ...{ upkeep: 0, restores: 0, compactions: 0, clockJumps: 0, retry: {}, firstRows: [0, 0, 1, 2] },
    ...(random.chance(0.6) && { faults: 0, commitFaults: 0 }),
    foreign: plan.foreign.filter((step) => step !== "forgetHistory"),
    ...(plan.foreign.every((step) => step === "forgetHistory") && { foreignSteps: 0 }),
    // With no other writer, a write that has one attempt could only lose to its own process's maintenance.
    ...(isAlone && { machines: 1, writers: 1, writesAgain: 0.7, foreignSteps: 0, retry: { maxAttempts: 1 } }),
    ...(isAlone && { faults: 0, commitFaults: 0 }),
    // A write that comes weeks later leads to a vacuum of what the first runs released.
    maintain: { level, isAlone, smallFiles: 10 + random.below(3), writesLater: random.chance(0.3), ...fixed },
    ...others,
  };
}
