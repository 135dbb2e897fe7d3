import { expect, test } from "vitest";
import { compareValues } from "../../../../src/model/types/values.js";
import { add, column, field, fieldOf, filesOf, lake, metaData, newFile, protocol } from "../support.js";

async function written(type, metrics) {
  const t = lake();
  const base = await t.create({ columns: [column("x", type)] });
  await t.commit(base, { added: [newFile(base, "a", { metrics: { x: metrics } })] });
  const [file] = await filesOf(await t.open().load());
  return { text: (await t.read(1))[1].add.stats, ...file.statistics(fieldOf(base, "x")) };
}

async function foreign(type, low, high, notes = {}) {
  const t = lake();
  const stats = `{"numRecords":2,"minValues":{"x":${low}},"maxValues":{"x":${high}},"nullCount":{"x":1}}`;
  await t.write(0, protocol(), metaData({ fields: [field("x", type, notes)] }), add("a", { stats }));
  const state = await t.format.load();
  return (await filesOf(state))[0].statistics(fieldOf(state, "x"));
}

const encloses = ({ lower, upper }, value) => compareValues(lower, value) <= 0 && compareValues(value, upper) <= 0;

test("a timestamp maximum is rounded up when written, and widened when read", async () => {
  expect((await written("timestamptz", { lower: 1n, upper: 80_758n })).text).toContain("00:00:00.081Z");
  const cut = '"1970-01-01T00:00:00.080Z"';
  expect(encloses(await foreign("timestamp", cut, cut), 80_758n)).toBe(true);
});

test("a finite maximum rules out NaN only in Varve's own files", async () => {
  expect(await written("double", { lower: 1, upper: 2 })).toMatchObject({ lower: 1, upper: 2, mayHaveNaN: false });
  expect(await written("double", { lower: 1, upper: 1, nans: 1 })).toMatchObject({
    upper: undefined,
    mayHaveNaN: true,
  });
  expect(JSON.parse((await written("double", { lower: 1, upper: Infinity })).text).maxValues).toEqual({});
  expect(await foreign("double", '"-Infinity"', 1)).toMatchObject({ lower: -Infinity, upper: 1, mayHaveNaN: true });
});

test("decimals and longs keep every digit, and others' rounded decimals are widened", async () => {
  const nines = { lower: 10n ** 18n - 1n, upper: 10n ** 18n - 1n };
  expect(await written({ kind: "decimal", precision: 18, scale: 0 }, nines)).toMatchObject(nines);
  expect(await written("long", nines)).toMatchObject(nines);
  expect(await foreign("decimal(6,2)", 123.45, 123.45)).toMatchObject({ lower: 12345n, upper: 12345n });
  expect(encloses(await foreign("decimal(20,0)", "1e18", "1e18"), nines.lower)).toBe(true);
});

test.each(["é", "\ud7ff", "\uffff", "😀", "\u{10ffff}"])("string bounds cut at %j enclose the value", async (at) => {
  const value = "a".repeat(31) + at + "😀😀";
  expect(encloses(await written("string", { lower: value, upper: value }), value)).toBe(true);
  const prefix = value.slice(0, 32);
  for (const maximum of [prefix, `${prefix}\ufffd`, `${prefix}\x7f`]) {
    expect(encloses(await foreign("string", '"a"', JSON.stringify(maximum)), value)).toBe(true);
  }
});

test("an empty string is a real bound", async () => {
  expect(await written("string", { lower: "", upper: "" })).toMatchObject({ lower: "", upper: "" });
});

test("bounds written before a type was widened hold in the present type", async () => {
  const notes = { "delta.typeChanges": [{ fromType: "float", toType: "double" }] };
  expect(encloses(await foreign("double", 1.1, 1.1, notes), Math.fround(1.1))).toBe(true);
  expect(encloses(await foreign("timestamp_ntz", '"1970-01-02"', '"1970-01-02"'), 86_400_000_000n)).toBe(true);
});
