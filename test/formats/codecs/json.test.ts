import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_JSON_DEPTH, parseJson, stringifyJson } from "../../../src/formats/codecs/json.js";
import { runsOf, seedOf } from "../../support/seeds.js";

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
    { seed: seedOf(1) },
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

test("reads long integers beside any other text, as a slower exact parser does", () => {
  const text = fc.string({ unit: fc.constantFrom("\0", '"', "\\", "u0000", "12345678901234567", "__proto__") });
  const { value } = fc.letrec((inner) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, fc.bigInt(2n ** 53n, 2n ** 64n), fc.bigInt(-(2n ** 64n), -(2n ** 53n)), fc.integer()),
      fc.constantFrom(1e21, 0.1234567890123456, -1.5e-300, null),
      fc.array(inner("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom("0", "1", "a", "\0"), inner("value"), { noNullPrototype: true }),
    ),
  }));
  fc.assert(
    fc.property(value, (given) => void expect(parseJson(stringifyJson(given), "f")).toEqual(given)),
    { seed: seedOf(2), numRuns: runsOf(500) },
  );
  for (const wrong of ["[012345678901234567]", "{12345678901234567:1}", "[12345678901234567-]"])
    expect(() => parseJson(wrong, "f")).toThrow("not valid JSON");
});
