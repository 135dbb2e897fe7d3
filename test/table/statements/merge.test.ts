import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { sql } from "../../../src/index.js";
import { varve } from "../../support/command.js";
import {
  filesIn,
  FORMATS,
  idsOf,
  MODES,
  newTable,
  ORDERS,
  orders,
  range,
  rowsOf,
  tempFolder,
} from "../../support/tables.js";
import { inBatches } from "../batches.js";

const filled = inBatches([0, 10], 3);

const brief = async (table) => (await rowsOf(table)).map((row) => Object.values(row).join(" "));

describe.each(MODES)("a merge on $name", ({ format, properties, masks }) => {
  it("upserts by key, touching only the files that hold one", async () => {
    const table = await filled(format, { properties });
    const result = await table.merge(
      [
        { id: 1, customer: "new", amount: 1 },
        { id: 5, customer: "five" },
      ],
      { on: ["id"] },
    );
    expect(result).toMatchObject({
      rowsUpdated: 1,
      rowsInserted: 1,
      filesAdded: 1,
      filesRemoved: masks ? 0 : 1,
      filesMasked: masks ? 1 : 0,
    });
    expect(await brief(table)).toEqual([
      "0 c0 0.50",
      "1 new 1.00",
      "2 c2 2.50",
      "5 five ",
      "10 c1 10.50",
      "11 c2 11.50",
      "12 c0 12.50",
    ]);
    expect((await table.history())[0]).toMatchObject({ operation: "merge", rowsUpdated: 1, rowsInserted: 1 });
  });

  it("applies the first clause that holds, of each kind", async () => {
    const table = await filled(format, { properties, partitionBy: ["customer"] });
    const changes = [
      { id: 0, op: "delete" },
      { id: 1, op: "add", amount: 1 },
      { id: 2, op: "other" },
      { id: 6, op: "delete" },
      { id: 7, op: "add", amount: 7 },
    ];
    const result = await table.merge(changes, {
      on: "source.id = target.id",
      sourceSchema: { op: "string" },
      whenMatched: [
        { where: "source.op = 'delete'", delete: true },
        {
          where: sql`source.op IN (${["add", "delete"]})`,
          update: { amount: sql`target.amount + source.amount`, customer: "moved" },
        },
      ],
      whenNotMatched: [{ where: "source.op != 'delete'", insert: { id: sql`source.id`, customer: sql`source.op` } }],
      whenNotMatchedBySource: [
        { where: "target.id = 10", delete: true },
        { where: "target.id = 11", update: { amount: null } },
      ],
    });
    expect(result).toMatchObject({ rowsDeleted: 2, rowsUpdated: 2, rowsInserted: 1 });
    expect(await brief(table)).toEqual(["1 moved 2.50", "2 c2 2.50", "7 add ", "11 c2 ", "12 c0 12.50"]);
  });

  it("sees its transaction's writes, and not the rows that it deleted", async () => {
    const table = await filled(format, { properties });
    await table.transaction(async (tx) => {
      await tx.append(orders(20, 22));
      await tx.delete({ where: "id = 1" });
      expect(
        await tx.merge(
          [1, 2, 20].map((id) => ({ id, customer: "z" })),
          { on: ["id"] },
        ),
      ).toMatchObject({ rowsInserted: 1, rowsUpdated: 2 });
    });
    expect(await idsOf(table, "customer = 'z'")).toEqual([1, 2, 20]);
    expect(await idsOf(table)).toEqual([0, 1, 2, 10, 11, 12, 20, 21]);
  });
});

describe.each(FORMATS)("a merge on %s", (format) => {
  it("keeps a value that the source leaves out, and clears one that it gives as null", async () => {
    const table = await filled(format);
    const folder = tempFolder();
    writeFileSync(join(folder, "a.csv"), "ID;amount\n10;1,00\n");
    writeFileSync(join(folder, "b.jsonl"), '{"id":11,"customer":null}\n{"id":12,"amount":2}\n');
    await table.merge(
      [
        { id: 0, amount: null },
        { id: 1, customer: "b" },
      ],
      { on: ["id"] },
    );
    expect(
      await varve(
        "merge",
        table.location,
        join(folder, "a.csv"),
        join(folder, "b.jsonl"),
        "--on",
        "id",
        "--decimal",
        ",",
      ),
    ).toMatchObject({ status: 0 });
    expect(await brief(table)).toEqual(["0 c0 ", "1 b 1.50", "2 c2 2.50", "10 c1 1.00", "11  11.50", "12 c0 2.00"]);
  });

  it("adds the source's new columns when asked to", async () => {
    const table = await filled(format);
    await table.merge([{ id: 1, tier: "gold" }], { on: ["id"], mergeSchema: true });
    expect(await rowsOf(table, { where: "id < 2", columns: ["id", "customer", "tier"] })).toEqual([
      { id: 0n, customer: "c0", tier: null },
      { id: 1n, customer: "c1", tier: "gold" },
    ]);
  });

  it("takes any join condition", async () => {
    const table = await filled(format);
    await table.merge([{ low: 1, high: 10 }], {
      on: "target.id BETWEEN source.low AND source.high AND source.low > 0",
      sourceSchema: "low int, high int",
      whenMatched: [{ delete: true }],
    });
    expect(await idsOf(table)).toEqual([0, 11, 12]);
  });

  it("reads no file that the source's keys rule out", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(10, 13));
    const [unread] = filesIn(table.location).filter((file) => file.endsWith(".parquet"));
    await table.append(orders(0, 3));
    writeFileSync(unread, "not Parquet");
    expect(await table.merge([{ id: 1 }, { id: 20 }], { on: ["id"] })).toMatchObject({
      rowsUpdated: 1,
      rowsInserted: 1,
    });
    await expect(table.merge([{ id: 11 }], { on: ["id"] })).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
  });

  it("never matches a null key, and updates every target row of a key", async () => {
    const table = await filled(format);
    await table.append([{ id: 30 }]);
    const result = await table.merge(
      [
        { id: 40, customer: null },
        { id: 50, customer: "c0" },
      ],
      { on: ["customer"] },
    );
    expect([result.rowsInserted, result.rowsUpdated, await idsOf(table)]).toEqual([
      1,
      2,
      [1, 2, 10, 11, 30, 40, 50, 50],
    ]);
  });

  it("lets two source rows match one target row when only one changes it, or both delete it", async () => {
    const table = await filled(format);
    const twice = [
      { id: 1, customer: "a" },
      { id: 1, customer: "b" },
    ];
    await table.merge(twice, { on: ["id"], whenMatched: [{ where: "source.customer = 'b'", update: "all" }] });
    expect(await idsOf(table, "customer = 'b'")).toEqual([1]);
    expect(await table.merge(twice, { on: ["id"], whenMatched: [{ delete: true }] })).toMatchObject({ rowsDeleted: 1 });
  });

  it("takes an empty source", async () => {
    const table = await filled(format);
    expect(await table.merge([], { on: ["id"] })).toMatchObject({ committed: false });
    await table.merge([], { on: ["id"], whenNotMatchedBySource: [{ where: "target.id > 1", delete: true }] });
    expect(await idsOf(table)).toEqual([0, 1]);
  });

  it("merges 100,000 rows into themselves on a composite key", async () => {
    const table = await newTable(format, { id: "int", part: "string", round: "int" });
    const rows = (round) => range(0, 100_000).map((id) => ({ id: id >> 1, part: `p${id & 1}`, round }));
    await table.append(rows(1));
    expect(await table.merge(rows(2), { on: ["id", "part"] })).toMatchObject({ rowsUpdated: 100_000, rowsInserted: 0 });
    expect([await table.scan().count(), await table.scan({ where: "round = 2" }).count()]).toEqual([100_000, 100_000]);
  });

  it.each([
    [
      [{ id: 1 }, { id: 1 }],
      { on: ["id"], whenMatched: [{ update: "all" }] },
      /with id = 1, would change the same target row/,
    ],
    [[{ id: 7 }, { id: 7 }], { on: ["id"] }, /Row 2 of the source, with id = 7, has the same key/],
    [[{ customer: "x" }], { on: ["id"] }, /key column "id"/],
    [
      [{ id: 1 }, { id: 7, customer: "x" }],
      { on: ["customer"], whenNotMatched: [{ insert: { customer: "y" } }] },
      /of the source, column "id": the value is null/,
    ],
    [
      [{ id: 1, amount: 1 }],
      { on: ["id"], whenMatched: [{ update: { amount: sql`source.amount / 3` } }] },
      /Row 1 of the source, column "amount"/,
    ],
    [[{ id: 1, op: "x" }], { on: ["id"] }, /Unknown column "op"/],
    [[{ id: 1 }], {}, /needs on/],
    [[{ id: 1 }], { on: ["idd"] }, /Unknown column "idd"/],
    [[{ id: 1 }], { on: "id = id" }, /target, source/],
    [[{ id: 1 }], { on: ["id"], whenNotMatched: [{ where: "target.id = 1", insert: "all" }] }, /target/],
    [[{ id: 1 }], { on: ["id"], whenMatched: [{ delete: true }, { update: "all" }] }, /Only the last clause/],
    [[{ id: 1 }], { on: ["id"], whenMatched: [{ insert: "all" }] }, /Unknown option "insert"/],
    [[{ id: 1 }], { on: ["id"], whenMatched: [{ delete: false }] }, /delete: true/],
  ])("refuses a wrong merge (%#), and leaves the table as it was", async (rows, options, message) => {
    const table = await filled(format);
    const before = filesIn(table.location);
    await expect(table.merge(rows, options)).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringMatching(message),
    });
    expect(filesIn(table.location)).toEqual(before);
  });
});
