import { expect, test } from "vitest";
import { runsOf, seedOf } from "../support/seeds.js";
import { simulate } from "./simulate.js";

const transactions = ["replaceTable", "replaceTable", "append", "deleteHalf", "update", "optimize", "alter", "load"];

test.each([
  ["on copy-on-write tables", { transactions, foreign: ["append", "compact"] }],
  ["on merge-on-read tables", { transactions, foreign: [], masks: true, compactions: 1 }],
])("a replacement leaves no row of the old definition, %s", async (_, mix) => {
  const met = new Set();
  for (let seed = seedOf(0); seed < seedOf(runsOf(100)); seed++) {
    const { failure, trace, calls } = await simulate(seed, { plan: { mix } });
    if (failure) throw new Error(`Seed ${seed}: ${failure.message}\n${trace.join("\n")}`, { cause: failure });
    for (const { result, runs } of calls)
      if (result?.change?.operation === "replace table") met.add(runs.length > 1 ? "ran again" : "ran once");
  }
  expect([...met].sort()).toEqual(["ran again", "ran once"]);
});
