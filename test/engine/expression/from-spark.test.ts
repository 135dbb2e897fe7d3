import { expect, test } from "vitest";
import { withSession } from "../../support/runtime.js";
import { translateSpark } from "../../../src/engine/expression/from-spark/expression.js";
import { querySql } from "../../../src/engine/expression/from-spark/statements.js";
import { tokenize } from "../../../src/model/values/spark-tokens.js";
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
  ["upper('ß')", "SS"],
  ["CAST(1e7 AS STRING)", "1.0E7"],
  ["round(2.675e0, 2)", "2.68"],
  ["try_cast('1.5' AS INT)", null],
  ["try_add(i, -2147483647)", null],
  ["hash('Spark', array(123), 2)", "-1321691492"],
  ["xxhash64('Spark', array(123), 2)", "5602566077635097486"],
  ["split('a,b,', ',')[2]", ""],
  ["regexp_replace(s, '(l+)', '<$1>')", "hé<ll>o"],
  ["add_months(DATE '2024-01-31', 1)", "2024-02-29"],
  ["date_format(to_timestamp('5/1/24', 'd/M/yy'), 'EEE d MMM yyyy')", "Fri 5 Jan 2024"],
  ["aggregate(filter(array(1, 2, 3), x -> x > 1), 0, (a, x) -> a + x)", "5"],
  [`get_json_object('{"a":[1.50]}', '$.a[0]')`, "1.5"],
  [`to_json(from_json('{"a":"x","b":2}', 'a INT, b INT'))`, '{"b":2}'],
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
  ["s RLIKE 'a(?=b)'", '"(?=b" in the regular expression'],
  ["s RLIKE s", "rlike without a literal pattern"],
  ["regexp_replace(s, 'a*', '')", "can match no characters"],
  ["true = 1", "a mix of boolean and int"],
  ["CAST(current_date AS INT)", "a cast from date to int"],
  ["date_format(current_date, 'GG')", '"GG" in the pattern'],
  ["current_date - current_date", "an interval in this place"],
  ["'it''s'", "a doubled quote"],
  ["'open", "never closed"],
  ["i >", "ends too soon"],
  ["nope > 0", 'Unknown column "nope"'],
])("%s is refused by name", (text, message) => {
  expect(() => translateSpark(text, schema)).toThrow(message);
});

test("a random side of AND is drawn once", () => {
  expect(translateSpark("rand() < 0.5 AND 1 / i > 0", schema).sql.match(/random/g)).toHaveLength(1);
});

test("depth and length are bounded", () => {
  for (const text of ["(".repeat(5000), "NOT ".repeat(5000), "- ".repeat(5000), "1+".repeat(5000) + "1"]) {
    expect(() => translateSpark(text, schema)).toThrow("more than 200 deep");
  }
  expect(() => translateSpark("1".repeat(70_000), schema)).toThrow("more than 65536 characters");
});

test.each([
  ["upper(#)", "s", "HÉLLO"],
  ["substring(#, 1, 9)", "s", "héllo"],
  ["CAST(CAST(# AS STRING) AS INT)", "i", "-7"],
  ["nullif(#, 0)", "i", "-7"],
  ["(# AND 1 / i < 0)", "true", "true"],
])("%s nested 24 deep grows in a straight line", async (call, innermost, value) => {
  const nested = (depth) => (depth === 0 ? innermost : call.replace("#", nested(depth - 1)));
  const length = (depth) => translateSpark(nested(depth), schema).sql.length;
  expect(length(24)).toBeLessThan(2.5 * length(12));
  expect(await evaluate(nested(24))).toBe(value);
});

test.each([
  ["i / 0", "divides by zero"],
  ["i * 2147483647", "Overflow"],
  ["CAST(s AS INT)", "'héllo' cannot be cast to int"],
  ["upper('ɤ')", "needs 'ɤ' in upper case"],
  ["CAST(2e23 AS STRING)", "needs '2e+23' as text"],
  ["array(1)[1]", "an index outside the array"],
  ["to_date('30/02/2024', 'dd/MM/yyyy')", "does not fit the pattern"],
])("%s fails rather than guess", async (text, message) => {
  await expect(evaluate(text)).rejects.toThrow(message);
});

test("the keys of a window can be expressions that may fail", () =>
  withSession(undefined, async (session) => {
    const run = async (rows) => {
      const query = `SELECT rank() OVER (PARTITION BY int('1') DIV k ORDER BY 6 / k) FROM VALUES ${rows} t(k) ORDER BY k`;
      const { sql, columns } = await querySql(tokenize(query), { open: async () => [], place: (error) => error });
      return (await session.rows(sql, [columns[0].type])).flat();
    };
    expect(await run("(1), (2), (3)")).toEqual([1, 2, 1]);
    await expect(run("(1), (0)")).rejects.toThrow(/^An expression divides by zero\.$/);
  }));
