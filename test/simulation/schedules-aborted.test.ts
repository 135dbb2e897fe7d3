import { expect, test } from "vitest";
import { seedOf } from "../support/seeds.js";
import { formatOf, simulate } from "./simulate.js";

const FIRST = seedOf(0);
const COUNT = 100;

test("a write whose signal aborts at any moment tells the truth about its commit", async () => {
  const met = { delta: new Set(), iceberg: new Set() };
  for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
    const { failure, trace, seen } = await simulate(seed, { plan: { aborts: true } });
    if (failure) throw new Error(`Seed ${seed}: ${failure.message}\n${trace.join("\n")}`, { cause: failure });
    for (const situation of seen) met[formatOf(seed)].add(situation);
  }
  for (const seen of Object.values(met))
    expect([...seen]).toEqual(expect.arrayContaining(["ABORTED", "committed after its signal"]));
});
