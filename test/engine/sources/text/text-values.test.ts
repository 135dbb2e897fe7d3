import { expect, it } from "vitest";
import { withSession } from "../../../support/runtime.js";
import { newField, parseSchema } from "../../../../src/model/schema/schema-spec.js";
import { range } from "../../../support/tables.js";
import { fileOf, loadText, localSource, typesOf } from "../support.js";

const relationOf = (session, file, schema) =>
  localSource(file)
    .relations(session, schema)
    .then(([one]) => one);

it.each([
  ["a.csv", (names) => `${names}\n`],
  ["a.jsonl", () => "{}"],
])("needs little SQL for each further column of %s", async (name, text) => {
  const names = range(0, 200).map((index) => `c${index}`);
  const schema = parseSchema(Object.fromEntries(names.map((column) => [column, "date"])));
  const { sql } = await withSession(undefined, (session) => relationOf(session, fileOf(name, text(names)), schema));
  expect(sql.length).toBeLessThan(200 * 400);
});

it("puts the keys of a wide object in their columns, whatever their order, and names a bad one", async () => {
  const names = range(0, 70).map((index) => `c${index}`);
  const schema = Object.fromEntries(names.map((name) => [name, "int"]));
  const nulls = Object.fromEntries(names.map((name) => [name, null]));
  expect(await loadText("a.jsonl", '{"c69":69,"C7":7,"c0":1,"c8":null}\n{"c0":2}\n{}', { schema })).toEqual([
    nulls,
    { ...nulls, c0: 1, c7: 7, c69: 69 },
    { ...nulls, c0: 2 },
  ]);
  await expect(loadText("a.jsonl", '{"c40":1.5}', { schema })).rejects.toThrow(
    /Line 1 .*, column "c40": 1.5 does not fit/,
  );
});

it("keeps nulls and empty values apart inside lists and maps", async () => {
  const schema = "id int, l list<map<int, list<struct<x: int, y: int, z: list<int>>>>>";
  const l = '[{"1":[{"x":1,"y":2,"z":[3,null]},null,{}],"2":null,"3":[]},null,{}]';
  const entries = [
    [1, [{ x: 1, y: 2, z: [3, null] }, null, { x: null, y: null, z: null }]],
    [2, null],
    [3, []],
  ];
  const rows = await loadText("a.jsonl", `{"id":1,"l":${l}}\n{"id":2}\n{"id":3,"l":[]}`, { schema });
  expect(rows.map((row) => row.l)).toEqual([[new Map(entries), null, new Map()], null, []]);
});

it("loads JSON that is nested 24 deep", async () => {
  const value = range(0, 24).reduce((inner, level) => (level % 6 ? { a: inner } : [inner]), "x");
  expect(await loadText("a.jsonl", JSON.stringify({ value }))).toEqual([{ value }]);
});

it("refuses to infer types for JSON that is nested over 100 deep", async () => {
  const file = fileOf("a.jsonl", `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`);
  await expect(typesOf(file)).rejects.toThrow(/a\.jsonl is nested more than 100 deep/);
});

it("refuses JSON that a variant would change", async () => {
  const read = (json) =>
    withSession(undefined, async (session) => {
      const file = fileOf("a.jsonl", `{"v":${json}}`);
      const { sql } = await relationOf(session, file, [newField("v", { kind: "variant" })]);
      return (await session.json(`SELECT CAST(CAST(v AS JSON) AS VARCHAR) AS v FROM (${sql})`))[0].v;
    });
  const kept = '{"a:":[9007199254740993,0.1,"1e400",0.12345678901234567891]}';
  expect(await read(kept)).toBe(kept);
  for (const changed of [`[0.${"1".repeat(39)}]`, "1".repeat(39), '[{"a":1,"a":2}]'])
    await expect(read(changed)).rejects.toThrow(/column "v": .* does not fit variant/);
});

it.each([
  ["a.jsonl", '{"l":[[{"v":{"a":1}},{"v":"x","n":null}]]}'],
  ["a.csv", 'l\n"[[{""v"":{""a"":1}},{""v"":""x"",""n"":null}]]"\n'],
])("reads variants and gives defaults inside the lists of %s", async (name, text) => {
  const fields = [newField("v", { kind: "variant" }, true), { ...newField("n", { kind: "int" }), writeDefault: 7 }];
  const listOf = (type) => ({ kind: "list", element: newField("element", type) });
  const schema = [newField("l", listOf(listOf({ kind: "struct", fields })))];
  const rows = await withSession(undefined, async (session) => {
    const { sql } = await relationOf(session, fileOf(name, text), schema);
    return session.json(
      `SELECT CAST(CAST(s.v AS JSON) AS VARCHAR) AS v, s.n FROM (SELECT unnest(l[1]) AS s FROM (${sql}))`,
    );
  });
  expect(rows).toEqual([
    { v: '{"a":1}', n: 7 },
    { v: '"x"', n: null },
  ]);
});
