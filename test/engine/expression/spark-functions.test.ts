import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AGGREGATES, WINDOWS } from "../../../src/engine/expression/from-spark/functions/aggregates.js";
import { SCALARS } from "../../../src/engine/expression/from-spark/functions/registry.js";
import { AGGREGATE_CASES, SCALAR_CASES, STATISTIC_CASES, WINDOW_CASES } from "../../spark/functions/cases.js";

const NAMES = [...SCALARS.keys(), ...AGGREGATES.keys(), ...WINDOWS.keys()];
const KEYWORDS = ["and", "or", "not", "in", "between", "case", "div", "like", "ilike", "rlike"];
const FUNCTIONS = NAMES.filter((name) => /^\w/.test(name) && !KEYWORDS.includes(name));

test("every function and operator has a case that is held against Spark", () => {
  const cases = [...Object.values(SCALAR_CASES), AGGREGATE_CASES, STATISTIC_CASES, WINDOW_CASES]
    .flat()
    .join(" ")
    .toLowerCase();
  const used = new Set([...cases.matchAll(/\w+(?=\()/g)].flat());
  const operators = new Set(cases.replaceAll("~", " ~ ").replace(/>\[/g, " [] ").split(" "));
  expect(NAMES.filter((name) => !(FUNCTIONS.includes(name) ? used : operators).has(name))).toEqual([]);
});

test("the manual lists exactly the functions that there are", () => {
  const [, list] = /^## Functions$([^]*?)^## /m.exec(readFileSync("docs/reference/spark-dialect.md", "utf8"));
  const listed = [...list.matchAll(/`([^`]+)`/g)].flatMap(([, names]) => names.split(/\s+/));
  // The parser reads these two itself.
  expect(listed.sort()).toEqual([...FUNCTIONS, "struct", "from_json"].sort());
});
