import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_JSON_DEPTH, parseJson, stringifyJson } from "../../src/formats/json.js";

test("keeps every digit of a 64-bit integer, and leaves other numbers as numbers", () => {
  const text = '{"a":9007199254740993,"b":-9223372036854775808,"c":9007199254740991,"d":0.1234567890123456}';
  const value = { a: 9007199254740993n, b: -(2n ** 63n), c: 2 ** 53 - 1, d: 0.1234567890123456 };
  expect(parseJson(text, "f")).toEqual(value);
  expect(stringifyJson(value)).toBe(text);
});

test("finds a long integer after any string", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "\\", "[", "1", "é") });
  fc.assert(
    fc.property(text, fc.bigInt(2n ** 53n, 2n ** 63n), (...pair) => {
      expect(parseJson(stringifyJson(pair), "f")).toEqual(pair);
    }),
    { seed: 1 },
  );
});

test("refuses cut-off and deeply nested JSON, naming the file", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  expect(parseJson(nested(MAX_JSON_DEPTH), "f")).toHaveLength(1);
  expect(() => parseJson(nested(100_000), "/t/f.json")).toThrow(/\/t\/f\.json .*nested/);
  for (const text of ["", '{"a":"b', '{"a":12345678901234567890']) {
    expect(() => parseJson(text, "/t/f.json")).toThrow(/\/t\/f\.json is damaged/);
  }
});
