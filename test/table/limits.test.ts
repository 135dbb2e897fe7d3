import { describe, expect, it } from "vitest";
import { sql } from "../../src/index.js";
import { FORMATS, newTable, range, rowsOf } from "../support/tables.js";

const nest = (depth, innermost, wrap) => range(0, depth).reduce(wrap, innermost);
const listType = (depth, element) => nest(depth, element, (type) => `list<${type}>`);
const listValue = (depth, element) =>
  nest(depth, element, (value) => [value, null, []].slice(0, value === element ? 2 : 3));

describe.each(FORMATS)("the limits on %s", (format) => {
  it("takes 16 lists inside each other through a conversion and a rewrite", async () => {
    const table = await newTable(format, { id: "int", narrow: listType(16, "int"), wide: listType(16, "long") });
    await table.append([{ id: 1, narrow: listValue(16, 7) }]);
    await table.update({ set: { wide: sql`narrow` } });
    expect(await rowsOf(table)).toEqual([{ id: 1, narrow: listValue(16, 7), wide: listValue(16, 7n) }]);
  });

  it("refuses a new column with 17 lists and maps, however it comes", async () => {
    const tooDeep = `struct<a: map<int, ${listType(16, "int")}>>`;
    const refusal = { code: "INVALID_INPUT", message: expect.stringMatching(/"v" has more than 16 lists and maps/) };
    await expect(newTable(format, { v: tooDeep })).rejects.toMatchObject(refusal);
    const table = await newTable(format, { id: "int" });
    await expect(table.alter({ addColumns: { v: tooDeep } })).rejects.toMatchObject(refusal);
    await expect(table.append([{ v: nest(17, 1, (value) => [value]) }], { mergeSchema: true })).rejects.toMatchObject(
      refusal,
    );
    expect(await rowsOf(table)).toEqual([]);
  });

  it("scans large values, nested ones too, in batches of a few megabytes", async () => {
    const table = await newTable(format, { id: "int", text: "string", parts: "list<struct<bytes: binary>>" });
    const rows = range(0, 30).map((id) => ({
      id,
      text: id % 7 === 0 ? null : String(id).padEnd(id === 9 ? 5_000_000 : 100_000, "é"),
      parts: id % 5 === 0 ? null : range(0, id % 3).map((part) => ({ bytes: new Uint8Array(100_000).fill(id + part) })),
    }));
    await table.append(rows);
    const lengths = [];
    for await (const batch of table.scan().batches()) lengths.push(batch.numRows);
    expect(lengths.length).toBeGreaterThan(2);
    const digest = ({ id, text, parts }) => [
      id,
      text,
      parts?.map(({ bytes }) => Buffer.from(bytes).toString("latin1")),
    ];
    expect((await rowsOf(table)).map(digest)).toEqual(rows.map(digest));
  });
});
