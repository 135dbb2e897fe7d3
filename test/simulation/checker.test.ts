import { describe, expect, test } from "vitest";
import { CONFLICT_RULES } from "../../src/transaction/conflicts.js";
import { formatOf, simulate } from "./simulate.js";
import { MIXES } from "./workload.js";

const without = (name) => ({ rules: CONFLICT_RULES.filter((rule) => rule.name !== name) });

/** Passes each answer of `commitsBetween` through a change. */
function withWinners(format, change) {
  const between = format.commitsBetween.bind(format);
  format.commitsBetween = async (base, head) => change(await between(base, head));
}

/** Narrows the search for a rare order of commits, to keep it short. */
const aimedAt = (step) => ({
  mix: MIXES.find(({ foreign }) => foreign.includes(step)),
  ...{ writers: 5, faults: 0, commitFaults: 0, retry: {}, levels: ["serializable"] },
});

/** Each safeguard, how to switch it off, and the harm that must then be found. */
const SAFEGUARDS = [
  ["the definition rule", without("definition"), /older definition/],
  ["the application rule", without("application"), /is a replay/],
  // Iceberg's manifest writer is a second guard: it fails the call sooner than remove a file that is gone.
  ["the same-file rule", without("same-file"), /wrong rows|no good reason: .* has removed/],
  ["the read-file rule", without("read-file"), /not serializable/],
  ["the new-rows rule", without("new-rows"), /not serializable/],
  ["the appended-rows rule", without("appended-rows"), /not serializable/],
  [
    "the growth of the watched files",
    {
      plan: aimedAt("compact"),
      rules: CONFLICT_RULES.map(({ name, check }) => ({
        name,
        check: (winner, loser) => check(winner, { ...loser, watched: [...loser.reads.files.values()] }),
      })),
    },
    /not serializable/,
  ],
  [
    "the search for a commit's own id",
    {
      weaken(format) {
        withWinners(format, (winners) => winners?.map((winner) => ({ ...winner, id: undefined })));
        format.history = () => [];
      },
    },
    /more than once|yet landed|acknowledged wrongly|wrong rows|is missing/,
  ],
  [
    "the check for a gap",
    { plan: aimedAt("forgetHistory"), weaken: (format) => withWinners(format, (it) => it ?? []) },
    /not serializable/,
  ],
];

describe.each(["delta", "iceberg"])("%s", (format) => {
  const seeds = Array.from({ length: 4000 }, (_, seed) => seed).filter((seed) => formatOf(seed) === format);

  test.each(SAFEGUARDS)("without %s, the checker finds harm", async (_, sabotage, harm) => {
    for (const seed of seeds) {
      const { failure } = await simulate(seed, sabotage);
      if (!harm.test(failure?.message)) continue;
      expect((await simulate(seed, { plan: sabotage.plan })).failure).toBeUndefined();
      return;
    }
    expect.unreachable("No schedule was harmed.");
  });

  test("a seed gives the same schedule every time", async () => {
    for (const seed of seeds.slice(0, 10)) expect((await simulate(seed)).trace).toEqual((await simulate(seed)).trace);
  });
});
