import { expect, it } from "vitest";
import { isDeterministic } from "../../../src/engine/expression/determinism.js";
import { engine } from "../../support/runtime.js";

it.each([
  "random() < 0.5",
  'RANDOM /* a comment */ () + "uuid"()',
  "main.gen_random_uuid()",
  '"Now" ()',
  "ts < current_date",
  "ts < LocalTimestamp",
  "current_localtime()",
  "age(ts) > INTERVAL 1 DAY",
  "ts < ago(INTERVAL 1 DAY)",
  "list_transform(items, lambda x: x + random())",
  "get_block_size('memory')",
])("%s may vary", async (sql) => {
  expect(await isDeterministic(engine, sql)).toBe(false);
});

it.each([
  "id % 2 = 0 AND upper(name) IN ('A', 'B')",
  "note = 'random()' -- now()",
  'age > 3 AND today = "current_date"',
  "list_sum(items) > nullif(id, 0)",
  "CASE WHEN id < 0 THEN error('negative') END",
])("%s does not vary", async (sql) => {
  expect(await isDeterministic(engine, sql)).toBe(true);
});
