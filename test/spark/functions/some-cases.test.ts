import { expect, test } from "vitest";
import { AGGREGATE_CASES, SCALAR_CASES, WINDOW_CASES } from "./cases.js";
import { compareGroups } from "./compare-groups.js";
import { compareScalars, expand } from "./compare.js";

/** Every nth case, on the first of its kinds of values. `every-case.test.ts` has them all. */
const sample = (cases, nth) => cases.filter((_, index) => index % nth === 0).map((it) => expand(it)[0].name);

test("a sample of the functions, casts and operators gives Spark's answer, or a refusal", async () => {
  const cases = Object.entries(SCALAR_CASES).flatMap(([family, all]) =>
    family === "trigonometry" ? [] : sample(all, 7),
  );
  expect((await compareScalars(cases, { rows: 40, constants: 0 })).faults).toEqual([]);
  expect((await compareGroups(sample([...AGGREGATE_CASES, ...WINDOW_CASES], 12))).faults).toEqual([]);
});
