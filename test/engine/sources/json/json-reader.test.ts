import { expect, it } from "vitest";
import { fileOf, loadText, typesOf } from "../support.js";

it.each([
  ["a.json", '\ufeff [\r\n {"a": 1},\r\n {"A ": 2}\r\n]'],
  ["a.json", '{\n"a": 1\n}\n{"a": "2"}'],
  ["a.jsonl", '\ufeff {"a":1}\r\n\r\n{"a":2.0}'],
])("reads %s of %j", async (name, content) => {
  expect(await loadText(name, content, { schema: "a long" })).toEqual([{ a: 1n }, { a: 2n }]);
});

it("keeps every digit at every depth, and leaves digits in strings alone", async () => {
  const wide = "1234567890123456789012345678.0123456789";
  const text = String.raw`x\":1.2345678901234567890, \\`;
  const schema = "n long, s struct<d: list<decimal(38,10)>>, m map<int, decimal(38,10)>, f double, t string";
  const content = `{"n":9007199254740993,"s":{"d":[${wide},1e-10]},"m":{"1":-${wide}},"f":-Infinity,"t":"${text}"}`;
  expect(await loadText("a.json", content, { schema })).toEqual([
    {
      n: 9007199254740993n,
      s: { d: [wide, "0.0000000001"] },
      m: new Map([[1, `-${wide}`]]),
      f: -Infinity,
      t: JSON.parse(`"${text}"`),
    },
  ]);
});

it("infers structs and lists from all the rows", async () => {
  const early = '{"n":1,"id":"1","day":"2024-01-31","p":{"x":1},"l":[],"any":1}\n'.repeat(5000);
  const late = '{"n":0.5,"p":{"y.z":[true]},"l":[{"d":0.12345678901234567891}],"any":{"a":1},"late":null}';
  expect(await typesOf(fileOf("a.jsonl", early + late))).toEqual({
    n: "double",
    id: "string",
    day: "date",
    p: 'struct<x: long, "y.z": list<boolean>>',
    l: "list<struct<d: decimal(38,20)>>",
    any: "string",
    late: "string",
  });
});

it("takes an empty JSON Lines file for no rows", async () => {
  expect(await loadText("a.jsonl", "", { schema: "a long" })).toEqual([]);
});

it.each([
  ["a.jsonl", `${'{"a":1}\n'.repeat(30_000)}\n{"a":1,"b":null}`, /Line 30002 of .*a\.jsonl: unknown key "b"/],
  ["a.json", '[{"a":1},{"s":{"y":1}}]', /Row 2 of .*a\.json, column "s": unknown key "y"/],
  ["a.json", '{"a":1.00000000000000000001}', /column "a": 1.00000000000000000001 does not fit long/],
  ["a.json", '{"a":1,"a":2}', /has a key twice/],
  ["a.json", '{"s":[1]}', /column "s": \[1\] does not fit struct/],
  ["a.json", '{"s":{}}', /column "s.x": .* NOT NULL/],
  ["a.json", "[{}, 5]", /Row 2 of .*5 is not an object/],
  ["a.json", "[{}, null]", /Row 2 of .*null is not an object/],
  ["a.jsonl", '{"a":1}\n\n{"a":\n', /Line 3 of .*a\.jsonl is not valid JSON/],
  ["a.jsonl", '// orders\n{"a":1}', /Line 1 of .*a\.jsonl is not valid JSON.* It is "\/\/ orders"/],
  ["a.jsonl", '[\n{"a":1},\n{"a":2}\n]', /Line 1 .*--file-format\) to json/],
  ["a.jsonl", '{\n"a":1\n}\n', /Line 1 .*--file-format\) to json/],
  ["a.jsonl", '{"a":1},\n{"a":2}\n', /Line 1 .* no comma after an object/],
  ["a.jsonl", '{"a":1}\n\n\n\n{"a":x}\n', /Line 5 of .*a\.jsonl is not valid JSON/],
  ["a.json", '[{"a":1},{"a":x}]', /Row 2 of .*a\.json is not valid JSON/],
  ["a.json", '[{"a":1},]', /Row 2 of .*stray comma/],
  ["a.json", '[{"a":1},{"a":2}', /a\.json/],
  ["a.json", '[{"a":1},', /a\.json/],
  ["a.json", '[{"a":1}]\n[{"a":2}]', /a\.json/],
])("says where a file is wrong (%#)", async (name, content, message) => {
  await expect(loadText(name, content, { schema: "a long, s struct<x: int not null>" })).rejects.toThrow(message);
});
