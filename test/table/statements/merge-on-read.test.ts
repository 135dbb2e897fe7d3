import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, openTable, sql } from "../../../src/index.js";
import { filesIn, idsOf, MODES, newTable, ORDERS, orders, racing, range, rowsOf } from "../../support/tables.js";

describe.each(MODES.filter((mode) => mode.masks))("$name", ({ format, properties }) => {
  async function oneFile() {
    const table = await newTable(format, ORDERS, { properties });
    await table.append(orders(0, 6));
    return [table, await openTable(table.location)];
  }
  const remove = (where) => (target) => target.delete({ where });
  const rename =
    (where, customer = "z") =>
    (target) =>
      target.update({ set: { customer }, where });
  const upsert = (id) => (target) => target.merge([{ id, customer: "z" }], { on: ["id"] });

  it("hide rows without rewriting their file, until none is left", async () => {
    const [table] = await oneFile();
    expect(await remove("id = 1")(table)).toMatchObject({
      rowsDeleted: 1,
      filesMasked: 1,
      filesAdded: 0,
      filesRemoved: 0,
    });
    expect(await remove("id <= 2")(table)).toMatchObject({ rowsDeleted: 2, filesMasked: 1 });
    expect(await rename("id IN (2, 3)")(table)).toMatchObject({ rowsUpdated: 1, filesMasked: 1, filesAdded: 1 });
    expect(await remove("id + 0 > 3")(table)).toMatchObject({ rowsDeleted: 2, filesMasked: 0, filesRemoved: 1 });
    const versions = await Promise.all(range(1, 6).map(async (version) => idsOf(await table.snapshot({ version }))));
    expect(versions).toEqual([range(0, 6), [0, 2, 3, 4, 5], [3, 4, 5], [3, 4, 5], [3]]);
    expect(await table.describe()).toMatchObject({ files: 1 });
  });

  it("drop a file that wholly matches without reading it", async () => {
    const [table] = await oneFile();
    const [file] = filesIn(table.location).filter((name) => name.endsWith(".parquet"));
    await remove("id = 1")(table);
    writeFileSync(file, "not Parquet");
    expect(await remove("id < 100")(table)).toMatchObject({ rowsDeleted: 5, filesRemoved: 1 });
  });

  it("do not trip a filter over a deleted row", async () => {
    const [table] = await oneFile();
    await table.overwrite([
      { id: 1, customer: "1" },
      { id: 2, customer: "two" },
    ]);
    await remove("id = 2")(table);
    expect(await idsOf(table, "customer::INT = 1")).toEqual([1]);
  });

  it.each([
    ["delete other rows", remove("id = 1"), remove("id = 2"), 1, "0 3 4 5"],
    ["update other rows", rename("id = 1"), rename("id = 2"), 1, "0 1z 2z 3 4 5"],
    ["upsert other keys", upsert(1), upsert(2), 1, "0 1z 2z 3 4 5"],
    ["delete the rest of the file", remove("id % 2 = 0"), remove("id % 2 = 1"), 1, ""],
    [
      "append rows that only statistics would match",
      remove("id = 1"),
      (t) => t.append([{ id: -1 }, { id: 9 }]),
      1,
      "-1 0 2 3 4 5 9",
    ],
    ["delete the same row", rename("id = 1"), remove("id <= 1"), 2, "2 3 4 5"],
    ["update the same row", remove("id = 1"), rename("id = 1"), 2, "0 2 3 4 5"],
    ["move a row into the filter", remove("customer = 'z' OR id = 1"), rename("id = 2"), 2, "0 3 4 5"],
    ["insert the same new key", upsert(7), upsert(7), 2, "0 1 2 3 4 5 7z"],
    [
      "delete a row that was only read",
      async (tx) => (await tx.scan({ where: "id = 2" }).count()) && remove("id = 1")(tx),
      remove("id = 2"),
      2,
      "0 1 3 4 5",
    ],
    ["overwrite the file", remove("id = 1"), (t) => t.overwrite(orders(1, 3)), 2, "2"],
  ])("when a rival commits first to %s, run as often as needed", async (_, mine, theirs, runs, expected) => {
    const [table, other] = await oneFile();
    const work = racing(mine, () => theirs(other));
    await table.transaction(work);
    const rows = await rowsOf(await openTable(table.location));
    expect([work.runs, rows.map((row) => `${row.id}${row.customer === "z" ? "z" : ""}`).join(" ")]).toEqual([
      runs,
      expected,
    ]);
  });

  it("let many writers change their own rows of one file, each running once", async () => {
    const [table] = await oneFile();
    let runs = 0;
    await Promise.all(
      range(0, 5).map(async (id) =>
        (await openTable(table.location)).transaction((tx) => {
          runs++;
          return tx.update({ set: { amount: sql`amount + 1` }, where: sql`id = ${id}` });
        }),
      ),
    );
    expect([runs, (await rowsOf(table)).map((row) => row.amount)]).toEqual([
      5,
      ["1.50", "2.50", "3.50", "4.50", "5.50", "5.50"],
    ]);
  });
});

it.each(MODES.slice(1, 4))(
  "$name takes a few rows out of large files, and then many",
  async ({ format, properties }) => {
    const table = await newTable(format, "id long, text string", { properties });
    const lake = await connect({ warehouse: dirname(table.location) });
    for (const start of [0, 200_000]) {
      const text = "CASE WHEN i % 1000 = 999 THEN 'no number' ELSE i::STRING END";
      await lake.sql(`INSERT INTO "table" SELECT i, ${text} FROM range(${start}, ${start + 200_000}) t(i)`);
    }
    let left = range(0, 400_000);
    for (const [divisor, rest] of [
      [1000, 999],
      [777, 1],
      [3, 0],
    ]) {
      const kept = left.filter((id) => id % divisor !== rest);
      expect((await table.delete({ where: `id % ${divisor} = ${rest}` })).rowsDeleted).toBe(left.length - kept.length);
      left = kept;
      expect(await lake.sql('SELECT count(*) AS n, sum(id) AS sum FROM "table" WHERE text::INT >= 0')).toEqual([
        { n: BigInt(left.length), sum: BigInt(left.reduce((a, b) => a + b)) },
      ]);
      expect(await idsOf(table, "id BETWEEN 199000 AND 201000")).toEqual(
        left.filter((id) => Math.abs(id - 2e5) <= 1000),
      );
    }
  },
);
