import { expect, test } from "vitest";
import { AGGREGATE_CASES, SCALAR_CASES, STATISTIC_CASES, WINDOW_CASES } from "./cases.js";
import { compareGroups } from "./compare-groups.js";
import { compareScalars } from "./compare.js";

const COMPARISONS = {
  ...Object.fromEntries(
    Object.entries(SCALAR_CASES).map(([family, cases]) => {
      // Java's own sines differ between processors in the last digit.
      const tolerance = family === "trigonometry" ? 2 ** -51 : 0;
      return [family, () => compareScalars(cases, { rows: 250, constants: 2, tolerance })];
    }),
  ),
  aggregates: () => compareGroups(AGGREGATE_CASES),
  statistics: () => compareGroups(STATISTIC_CASES, 1e-12),
  windows: () => compareGroups(WINDOW_CASES),
};

test.each(Object.keys(COMPARISONS))("%s: Spark's answer, or a refusal", { timeout: 900_000 }, async (family) => {
  const { faults, counts } = await COMPARISONS[family]();
  console.log(family, JSON.stringify(counts), "\n" + faults.join("\n")); // DEBUG
  expect(faults.length).toEqual(0);
  // Many of the values are chosen to be refused, and of the documents for JSON a quarter are malformed.
  expect(counts.refused).toBeLessThan(counts.same / 3);
});
