import { expect, test } from "vitest";
import { AGGREGATE_CASES, SCALAR_CASES, STATISTIC_CASES, WINDOW_CASES } from "./cases.js";
import { compareGroups } from "./compare-groups.js";
import { compareScalars } from "./compare.js";

const GROUP_CASES = { aggregates: AGGREGATE_CASES, statistics: STATISTIC_CASES, windows: WINDOW_CASES };

test.each(Object.keys({ ...SCALAR_CASES, ...GROUP_CASES }))("%s: Spark's answer, or a refusal", async (family) => {
  const { faults, counts } = await (family in GROUP_CASES
    ? compareGroups(GROUP_CASES[family])
    : compareScalars(SCALAR_CASES[family], { rows: 250, constants: 2 }));
  console.info(family, JSON.stringify(counts));
  expect(faults.join("\n")).toBe("");
  // Many of the values are chosen to be refused: a quarter of the JSON documents are malformed.
  expect(counts.refused).toBeLessThan(counts.same / 3);
});
