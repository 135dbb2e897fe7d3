import { Table as ArrowTable, tableFromArrays, tableFromIPC, tableToIPC } from "apache-arrow";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable, sql, writeTable } from "../../src/index.js";
import { allTypeRows, allTypes } from "../support/all-types.js";
import { filesIn, FORMATS, MANY, newTable, range, rowsOf, tempFolder, WRITERS } from "../support/tables.js";

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe.each(FORMATS)("%s column types", (format) => {
  const { digest, ...withoutFixed } = allTypes(format);
  const schemas = digest ? { all: allTypes(format), "all but fixed": withoutFixed } : { all: withoutFixed };

  describe.each(Object.entries(schemas))("%s", (_, schema) => {
    const rows = allTypeRows(schema);
    const filled = async (options = {}) => {
      const table = await newTable(format, schema, { timestamps: "string", ...options });
      await table.append(rows);
      return table;
    };

    it.each(Object.keys(WRITERS))("keeps every value through the %s writer", async (writer) => {
      expect(await rowsOf(await filled({ properties: WRITERS[writer](format) }))).toEqual(rows);
    });

    it("keeps every value when a stream is staged on disk", async () => {
      const table = await newTable(format, schema, { timestamps: "string" });
      const many = range(0, MANY).map((id) => ({ ...rows[id % 3], id: BigInt(id) }));
      await table.append(
        (async function* () {
          yield* many;
        })(),
      );
      expect(await rowsOf(table, { where: "id % 1000 < 3" })).toEqual(many.filter((row) => row.id % 1000n < 3n));
    });

    it("keeps every value through a rewrite", async () => {
      const table = await filled();
      await table.update({ set: { id: sql`id + 10` }, where: "id < 3" });
      expect(await rowsOf(table)).toEqual([rows[2], { ...rows[0], id: 11n }, { ...rows[1], id: 12n }]);
    });

    it("sets every value in an update", async () => {
      const table = await filled();
      await table.update({ set: { ...rows[0], id: 3 }, where: "id = 3" });
      expect((await rowsOf(table))[2]).toEqual({ ...rows[0], id: 3n });
    });

    it("keeps every value through Arrow", async () => {
      const batches = await collect((await filled()).scan().batches());
      const copy = await newTable(format, schema, { timestamps: "string" });
      await copy.append(tableFromIPC(tableToIPC(new ArrowTable(batches))));
      await copy.append(batches.map((batch) => batch.slice(1)));
      expect(await rowsOf(copy)).toEqual([rows[0], rows[1], rows[1], rows[2], rows[2]]);
    });

    it("keeps every value through a Parquet file", async () => {
      const file = join(tempFolder(), "rows.parquet");
      expect(await (await filled()).scan().toFile(file)).toBe(3);
      const copy = await newTable(format, schema, { timestamps: "string" });
      await copy.append({ file });
      expect(await rowsOf(copy)).toEqual(rows);
    });
  });

  it("gives instants as Dates, rounded down to the millisecond, and takes the other accepted spellings", async () => {
    const table = await newTable(format, {
      id: "long",
      at: "timestamptz",
      price: "decimal(5,2)",
      counts: "map<int, int>",
    });
    await table.append([
      { id: 1, at: new Date(5), price: 19.9, counts: { 7: 1 } },
      { id: 2, at: "1970-01-01 01:59:59.999999+02:00", price: "3" },
    ]);
    expect(await rowsOf(table)).toEqual([
      { id: 1n, at: new Date(5), price: "19.90", counts: new Map([[7, 1]]) },
      { id: 2n, at: new Date(-1), price: "3.00", counts: null },
    ]);
  });

  it("creates a table from Arrow's own types", async () => {
    const location = join(tempFolder(), "table");
    await writeTable(
      location,
      tableFromArrays({ id: Int8Array.of(1, 2), name: ["a", "b"], size: Uint32Array.of(4e9, 0) }),
      { format },
    );
    expect(await rowsOf(await openTable(location))).toEqual([
      { id: 1, name: "a", size: 4000000000n },
      { id: 2, name: "b", size: 0n },
    ]);
  });

  it("treats names that JavaScript or SQL give a meaning as plain names", async () => {
    const names = ["__proto__", "constructor", "select", "file_row_number", "file_index", "filename", "a'b\"c", "名前"];
    const table = await newTable(format, Object.fromEntries([["id", "int"], ...names.map((name) => [name, "int"])]));
    const row = Object.fromEntries([["id", 1], ...names.map((name, index) => [name, index])]);
    await table.append([row, { id: 2 }]);
    await table.delete({ where: sql`${sql.column("名前")} IS NULL AND ${sql.column("a'b\"c")} IS NULL AND id = ${2}` });
    expect((await rowsOf(table)).map(Object.entries)).toEqual([Object.entries(row)]);
  });

  it.each([
    ["int", 1.5],
    ["int", 2 ** 31],
    ["int", "1"],
    ["long", 2 ** 53],
    ["long", 2n ** 63n],
    ["float", 1e39],
    ["decimal(5,2)", "1.005"],
    ["decimal(5,2)", 1000],
    ["decimal(5,2)", 0.1 + 0.2],
    ["decimal(38,0)", 2 ** 60],
    ["date", "2023-02-29"],
    ["date", new Date(0)],
    ["timestamp", "2024-01-01T00:00:00Z"],
    ["timestamptz", "2024-01-01T00:00:00.0000001Z"],
    ["timestamptz", new Date(NaN)],
    ["string", 7],
    ["string", "\ud83e"],
    ["boolean", 0],
    ["binary", "00"],
    ["list<int not null>", [1, null]],
    ["struct<a: int>", { b: 1 }],
    ["struct<a: int>", new Map()],
    ["map<int, int>", { 1: 1, "01": 2 }],
    ["string not null", null],
    ["string not null", undefined],
  ])("refuses for %s the value %o, naming its row and column", async (type, value) => {
    const table = await newTable(format, { value: type });
    const before = filesIn(table.location);
    const fine = type.endsWith("not null") ? { value: "" } : {};
    await expect(table.append([fine, { value }])).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringMatching(/^Table .*: Row 2, column "value/),
    });
    expect(filesIn(table.location)).toEqual(before);
  });

  it.each([
    ["int", "1.5"],
    ["int", "3 / 2"],
    ["int", "2147483648"],
    ["int", "'1.7'"],
    ["int", "'0x10'"],
    ["int", "true"],
    ["decimal(5,2)", "1.005"],
    ["decimal(5,2)", "1000"],
    ["decimal(5,2)", "0.1::DOUBLE + 0.2"],
    ["decimal(5,2)", "'1e-3'"],
    ["double", "9007199254740993"],
    ["float", "1e39"],
    ["date", "TIMESTAMP '2024-01-01 10:00:00'"],
    ["date", "'2024-01-01 10:00:00'"],
    ["timestamp", "'2024-01-01 10:00:00+02'"],
    ["timestamptz", "'2024-01-01 10:00:00.0000001'"],
    ["list<int>", "[1.5]"],
    ["struct<a: int not null>", "{a: NULL}"],
  ])("refuses to update %s to %s", async (type, expression) => {
    const table = await newTable(format, { id: "int", value: type });
    await table.append([{ id: 7 }]);
    const before = filesIn(table.location);
    await expect(table.update({ set: { value: sql.raw(expression) } })).rejects.toThrow(
      /row with id = 7, column "value/,
    );
    expect(filesIn(table.location)).toEqual(before);
  });

  it.each([
    ["int", "4 / 2", 2],
    ["int", "'1e3'", 1000],
    ["long", "2.00", 2n],
    ["decimal(5,2)", "19.9::DOUBLE", "19.90"],
    ["decimal(5,2)", "1.250", "1.25"],
    ["decimal(9,8)", "1e-7", "0.00000010"],
    ["double", "0.1", 0.1],
    ["date", "'2024-01-31'", "2024-01-31"],
    ["timestamp", "DATE '2024-01-31'", "2024-01-31T00:00:00"],
    ["timestamptz", "'2024-01-31T02:00:00+02:00'", new Date("2024-01-31")],
    ["string", "NULL", null],
    ["list<long>", "[]", []],
    ["struct<a: int, b: string>", "{b: 'x'}", { a: null, b: "x" }],
  ])("updates %s to %s", async (type, expression, value) => {
    const table = await newTable(format, { id: "int", value: type });
    await table.append([{ id: 7 }]);
    await table.update({ set: { value: sql.raw(expression) } });
    expect(await rowsOf(table)).toEqual([{ id: 7, value }]);
  });
});
