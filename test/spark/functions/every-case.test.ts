import { expect, test } from "vitest";
import { SCALAR_CASES } from "./cases.js";
import { compareScalars } from "./compare.js";

test.each(Object.keys(SCALAR_CASES))("%s: Spark's answer, or a refusal", { timeout: 900_000 }, async (family) => {
  // Java's own sines differ between processors in the last digit.
  const tolerance = family === "trigonometry" ? 2 ** -51 : 0;
  const { faults, counts } = await compareScalars(SCALAR_CASES[family], { rows: 250, constants: 2, tolerance });
  console.log(family, counts, faults.join("\n"));
  expect(faults.length).toEqual(0);
  expect(counts.refused).toBeLessThan(counts.same / 5);
});
