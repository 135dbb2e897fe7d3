import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { connect, openTable } from "../../src/index.js";
import { FORMATS, newTable, rowsOf } from "../support/tables.js";

const FOR_JSON = { longs: "string", maps: "object", timestamps: "string" } as const;
const MAX = 2n ** 63n - 1n;

describe.each(FORMATS)("%s", (format) => {
  test("rows survive JSON at every depth, and are written back unchanged", async () => {
    const schema = {
      id: "long",
      deep: "struct<ids: list<long>, by: map<long, map<string, long>>>",
      flags: "map<boolean, int>",
      bytes: "map<binary, int>",
      ratios: "map<double, int>",
      times: "map<timestamptz, int>",
    };
    const table = await newTable(format, schema, { timestamps: "string" });
    const names = new Map(["__proto__", "constructor", "toJSON", "1", "01", ""].map((key) => [key, -MAX - 1n]));
    const keyed = (...keys) => new Map(keys.map((key, index) => [key, index]));
    await table.append([
      {
        id: MAX,
        deep: { ids: [1n, null], by: new Map([[MAX, names]]) },
        flags: keyed(true, false),
        bytes: keyed(new Uint8Array([0, 255]), new Uint8Array()),
        ratios: keyed(0.1, NaN, -Infinity, 1e21),
        times: keyed("2024-01-01T00:00:00.000001Z", "2024-01-01T00:00:00.000002Z"),
      },
    ]);
    const [row] = await rowsOf(await openTable(table.location, FOR_JSON));
    expect(row.id).toBe("9223372036854775807");
    expect(row.deep.ids).toEqual(["1", null]);
    expect(Object.entries(row.deep.by[String(MAX)]).sort()).toEqual(
      [...names].map(([key, value]) => [key, String(value)]).sort(),
    );
    const [dated] = await rowsOf(await openTable(table.location, { maps: "object" }));
    expect(Object.keys(dated.times)).toHaveLength(2);

    await table.append([JSON.parse(JSON.stringify(row))]);
    const [first, second] = await rowsOf(table);
    expect(second).toEqual(first);
  });

  test("the modes reach snapshots, changes, transactions and SQL", async () => {
    const modes = { longs: "number", maps: "object" } as const;
    const table = await newTable(format, { id: "long", m: "map<string, long>" }, modes);
    const row = { id: 1, m: { a: 2 } };
    await table.append([row]);
    expect(await rowsOf(await table.snapshot())).toEqual([row]);
    expect(await table.changes().toArray()).toMatchObject([{ ...row, _commit_version: 1 }]);
    expect((await table.transaction((tx) => rowsOf(tx))).value).toEqual([row]);
    const lake = await connect({ warehouse: dirname(table.location), ...modes });
    expect(await lake.sql('SELECT count(*) AS n, any_value(m) AS m FROM "table"')).toEqual([{ n: 1, m: row.m }]);
    expect(await rowsOf(await lake.table('"table"'))).toEqual([row]);
  });

  test("what a mode cannot hold is refused by its column's name", async () => {
    const table = await newTable(format, { id: "long", s: "struct<n: list<long>>", m: "map<struct<a: int>, int>" });
    await table.append([{ id: 2n ** 53n - 1n, s: { n: [2n ** 53n] } }]);
    const lossy = await openTable(table.location, { longs: "number", maps: "object" });
    expect(await rowsOf(lossy, { columns: ["id"] })).toEqual([{ id: Number.MAX_SAFE_INTEGER }]);
    await expect(rowsOf(lossy, { columns: ["s"] })).rejects.toMatchObject({
      column: "s.n.element",
      message: expect.stringContaining("9007199254740992 does not fit a number"),
    });
    await expect(rowsOf(lossy, { columns: ["m"] })).rejects.toMatchObject({ column: "m" });
    await expect(openTable(table.location, { longs: "int" })).rejects.toThrow('longs must be "bigint" or');
  });

  test.each(["1.0", "1e3", "01", " 1", "", "9223372036854775808"])("%j is not a long", async (id) => {
    const table = await newTable(format, { id: "long" });
    await expect(table.append([{ id: 1 }, { id }])).rejects.toMatchObject({ row: 2, column: "id" });
  });
});
