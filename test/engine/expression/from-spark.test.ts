import { expect, test } from "vitest";
import { withSession } from "../../support/runtime.js";
import { translateSpark } from "../../../src/engine/expression/from-spark/expression.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";

const schema = parseSchema({ i: "int", s: "string", "a`b": { c: "int" } });
const ROW = `SELECT -7 AS i, 'héllo' AS s, {c: 3} AS "a\`b"`;

const evaluate = (text) =>
  withSession(undefined, async (session) => {
    const [{ value }] = await session.json(
      `SELECT ${translateSpark(text, schema).sql}::VARCHAR AS value FROM (${ROW})`,
    );
    return value;
  });

test.each([
  ["`a``b`.C + I", "-4"],
  ['"s" || s', "shéllo"],
  [String.raw`'\'); FROM x --'`, "'); FROM x --"],
  ["i / 2", "-3.5"],
  ["i DIV 2", "-3"],
  ["2 / 3.0", "0.666667"],
  ["CAST(-2.9 AS INT)", "-2"],
  ["substring(s, 0, 2)", "hé"],
  ["concat(s, NULL)", null],
  [String.raw`'a_' LIKE 'a\_'`, "true"],
  ["i + 7 <> 0 AND 1 / (i + 7) > 0", "false"],
  ["i -- why\n + 1", "-6"],
])("%s is %s, as in Spark", async (text, value) => {
  expect(await evaluate(text)).toBe(value);
});

test.each([
  ["read_text('notes.txt') IS NULL", 'the function "read_text"'],
  ["constructor(1)", 'the function "constructor"'],
  ["(SELECT 1) = 1", "a subquery"],
  ["true; SELECT 1", '";" in this place'],
  ["true) OR (true", '")" in this place'],
  ["s RLIKE 'a'", '"RLIKE" in this place'],
  ["s = 1", "a mix of string and int"],
  ["CAST(1e0 AS STRING)", "a cast from double to string"],
  ["date_format(current_date, 'EEE')", '"EEE" in the pattern'],
  ["'it''s'", "a doubled quote"],
  ["'open", "never closed"],
  ["i >", "ends too soon"],
  ["nope > 0", 'Unknown column "nope"'],
])("%s is refused by name", (text, message) => {
  expect(() => translateSpark(text, schema)).toThrow(message);
});

test("depth, length and growth are bounded", () => {
  for (const text of ["(".repeat(5000), "NOT ".repeat(5000), "- ".repeat(5000), "1+".repeat(5000) + "1"]) {
    expect(() => translateSpark(text, schema)).toThrow("more than 64 deep");
  }
  expect(() => translateSpark("1".repeat(70_000), schema)).toThrow("more than 65536 characters");
  expect(() => translateSpark(`${"upper(".repeat(40)}s${")".repeat(40)}`, schema)).toThrow("this complex");
});

test.each([
  ["i / 0", "divides by zero"],
  ["i * 2147483647", "Overflow"],
  ["CAST(s AS INT)", "needs 'héllo' as int"],
  ["upper('ß')", "needs 'ß' in upper case"],
])("%s fails rather than guess", async (text, message) => {
  await expect(evaluate(text)).rejects.toThrow(message);
});
