import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable } from "../../../src/index.js";
import { loseReply, overtake } from "../../support/commit-point.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, ORDERS, orders, range, rowsOf } from "../../support/tables.js";

async function filled(format, properties = {}, options = {}) {
  const table = await newTable(format, ORDERS, { properties, ...options });
  await table.append(orders(0, 10));
  return table;
}

const restoresOf = async (table) => (await table.history()).filter(({ operation }) => operation === "restore");

describe.each(MODES)("restore on $name", ({ format, properties }) => {
  it("brings back deleted rows and the old columns, can be undone, and leaves the table writable", async () => {
    const table = await filled(format, properties);
    const first = await rowsOf(table);
    await table.delete({ where: "id IN (1, 2)" });
    await table.alter({ addColumns: { note: "string" } });
    await table.append([{ id: 10, note: "new" }]);
    const last = await table.delete({ where: "id = 3" });
    const latest = await rowsOf(table);

    const result = await table.restore({ version: 1 });
    expect(result).toMatchObject({ committed: true, restoredVersion: 1, filesAdded: 1, filesRemoved: 2 });
    expect(await rowsOf(await openTable(table.location))).toEqual(first);
    expect((await table.history())[0]).toMatchObject({ operation: "restore", restoredVersion: 1 });
    expect((await table.history())[0].timestamp).toEqual(result.timestamp);
    expect(await rowsOf(await table.snapshot({ timestamp: last.timestamp }))).toEqual(latest);
    expect(await rowsOf(await table.snapshot({ timestamp: result.timestamp }))).toEqual(first);

    await table.delete({ where: "id = 9" });
    expect(await idsOf(table)).toEqual(range(0, 9));
    await table.restore({ timestamp: last.timestamp });
    expect(await rowsOf(table)).toEqual(latest);
    await table.restore({ version: 2 });
    await table.append(orders(20, 21));
    await table.delete({ where: "id = 0" });
    expect(await idsOf(await openTable(table.location))).toEqual([...range(3, 10), 20]);
    expect((await restoresOf(table)).map((entry) => entry.restoredVersion)).toEqual([2, last.version, 1]);
  });

  it("names a missing file, whether of data or of deletes, and changes nothing", async () => {
    const table = await filled(format, properties);
    const before = filesIn(table.location);
    await table.delete({ where: "id = 1" });
    const [gone] = filesIn(table.location).filter(
      (file) => !before.includes(file) && /\.(parquet|bin|puffin)$/.test(file),
    );
    await table.overwrite(orders(50, 51));
    rmSync(gone);
    const files = filesIn(table.location);
    await expect(table.restore({ version: 2 })).rejects.toMatchObject({
      code: "VERSION_NOT_FOUND",
      message: expect.stringContaining(gone),
    });
    expect(filesIn(table.location)).toEqual(files);
  });

  it("runs again after a rival's delete, so that exactly the old rows are there", async () => {
    const table = await filled(format, properties);
    await table.append(orders(10, 12));
    const rival = await openTable(table.location);
    overtake(() => rival.delete({ where: "id = 4" }));
    expect(await table.restore({ version: 1 })).toMatchObject({ attempts: 2 });
    expect(await idsOf(table)).toEqual(range(0, 10));
  });
});

describe.each(FORMATS)("restore on %s", (format) => {
  const mapped = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};

  it("commits nothing when the table is already so", async () => {
    const table = await filled(format);
    await table.append(orders(10, 12));
    await table.restore({ version: 1 });
    const files = filesIn(table.location);
    expect(await table.restore({ version: 1 })).toMatchObject({ committed: false, filesAdded: 0, filesRemoved: 0 });
    expect(filesIn(table.location)).toEqual(files);
  });

  it("goes back to the empty table, and forward again", async () => {
    const table = await filled(format);
    const { timestamp } = await table.restore({ version: 0 });
    expect([await idsOf(table), await idsOf(await table.snapshot({ timestamp }))]).toEqual([[], []]);
    await table.restore({ version: 1 });
    expect(await idsOf(table)).toEqual(range(0, 10));
    expect(await restoresOf(table)).toHaveLength(2);
  });

  it("undoes a drop, a rename and a new column", async () => {
    const table = await filled(format, mapped);
    const first = await rowsOf(table);
    await table.alter({ dropColumns: ["amount"], renameColumns: { customer: "buyer" }, addColumns: { a: "string" } });
    await table.restore({ version: 1 });
    expect(await rowsOf(table)).toEqual(first);
    expect(await restoresOf(table)).toHaveLength(1);
    if (format === "delta") expect((await table.describe()).properties["delta.columnMapping.maxColumnId"]).toBe("4");
  });

  it("keeps application versions, so that a replay is still skipped", async () => {
    const table = await filled(format);
    const txn = { appId: "feed", version: 7 };
    await table.append(orders(10, 11), { txn });
    await table.restore({ version: 1 });
    expect(await table.append(orders(10, 11), { txn })).toMatchObject({ skipped: true });
  });

  it("conflicts with a blind append", async () => {
    const table = await filled(format);
    await table.append(orders(10, 12));
    const rival = await openTable(table.location);
    overtake(() => rival.append(orders(12, 13)));
    await expect(table.restore({ version: 1 }, { retry: { maxAttempts: 1 } })).rejects.toMatchObject({
      code: "CONFLICT",
    });
    expect(await idsOf(table)).toEqual(range(0, 13));
  });

  it("conflicts with a compaction that left a dropped column out", async () => {
    const table = await filled(format, mapped);
    await table.append(orders(10, 12));
    const rows = await rowsOf(table);
    await table.alter({ dropColumns: ["amount"] });
    const rival = await openTable(table.location);
    overtake(async () => expect(await rival.optimize()).toMatchObject({ committed: true }));
    await table.restore({ version: 2 });
    expect(await rowsOf(table)).toEqual(rows);
  });

  it("finds its own commit after a lost reply, and does not undo the write that followed", async () => {
    const table = await filled(format);
    await table.append(orders(10, 12));
    const rival = await openTable(table.location);
    loseReply(() => rival.append(orders(20, 21)));
    expect(await table.restore({ version: 1 })).toMatchObject({ committed: true, attempts: 1 });
    expect(await idsOf(table)).toEqual([...range(0, 10), 20]);
  });

  it("does not make a write whose reply was lost happen again", async () => {
    const table = await filled(format);
    const rival = await openTable(table.location);
    loseReply(() => rival.restore({ version: 1 }));
    expect(await table.append(orders(10, 11))).toMatchObject({ version: 2 });
    expect([await idsOf(table), await idsOf(await table.snapshot({ version: 2 }))]).toEqual([
      range(0, 10),
      range(0, 11),
    ]);
  });

  it("makes a write that it overtakes run again", async () => {
    const table = await filled(format);
    await table.append(orders(10, 12));
    const rival = await openTable(table.location);
    overtake(() => rival.restore({ version: 1 }));
    expect(await table.delete({ where: "id >= 9" })).toMatchObject({ rowsDeleted: 1 });
    expect(await idsOf(table)).toEqual(range(0, 9));
  });

  it("must be told a version that there is", async () => {
    const table = await filled(format);
    await expect(table.restore({})).rejects.toThrow(/Say what to restore/);
    await expect(table.restore({ version: 9 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  });
});

describe("restore on Delta", () => {
  const actionsOf = ({ location }, version, kind) =>
    readFileSync(join(location, "_delta_log", `${String(version).padStart(20, "0")}.json`), "utf8")
      .trim()
      .split("\n")
      .flatMap((line) => JSON.parse(line)[kind] ?? []);

  it("keeps the protocol, in-commit timestamps and row ids, and takes other properties back", async () => {
    const table = await filled("delta", { "delta.enableRowTracking": true, owner: "ana" });
    const setProperties = { "delta.enableInCommitTimestamps": true, "delta.enableDeletionVectors": true, owner: "bo" };
    await table.alter({ setProperties });
    await table.overwrite(orders(10, 15));
    const { features } = await table.describe();
    const { version } = await table.restore({ version: 1 });
    expect(await table.describe()).toMatchObject({
      features,
      properties: { owner: "ana", "delta.inCommitTimestampEnablementVersion": "2" },
    });
    expect(actionsOf(table, version, "commitInfo")[0].inCommitTimestamp).toBeGreaterThan(0);
    expect(actionsOf(table, version, "add")).toMatchObject([{ baseRowId: 0, defaultRowCommitVersion: 1 }]);
    await table.append(orders(20, 21));
    expect(actionsOf(table, version + 1, "add")).toMatchObject([{ baseRowId: 15 }]);
  });

  it("removes nothing from an append-only table, nor lifts that rule", async () => {
    const table = await filled("delta");
    await table.alter({ setProperties: { "delta.appendOnly": true }, addColumns: { note: "string" } });
    await table.restore({ version: 1 });
    await table.append(orders(10, 11));
    await expect(table.restore({ version: 1 })).rejects.toThrow(/delta.appendOnly/);
  });
});

describe("restore on Iceberg", () => {
  it("goes to a tag or a snapshot, with the partitioning of its time", async () => {
    const table = await filled("iceberg", {}, { partitionBy: ["customer"] });
    await table.createTag("start");
    await table.alter({ addColumns: { day: "date" }, partitionBy: ["day"] });
    const { snapshotId } = await table.delete({ where: "customer = 'c0'" });
    expect(await table.restore({ ref: "main" })).toMatchObject({ committed: false });
    await table.restore({ ref: "start" });
    await table.append(orders(10, 11));
    expect(await table.describe()).toMatchObject({ partitionBy: ["customer"], rows: 11 });
    await table.restore({ snapshotId });
    expect(await table.describe()).toMatchObject({ partitionBy: ["day"], rows: 6 });
  });

  it("never leaves a branch with a schema that is too narrow for its rows", async () => {
    const table = await newTable("iceberg", { id: "int" });
    await table.append([{ id: 1 }]);
    await table.alter({ widenColumns: { id: "long" } });
    await table.createBranch("wide");
    const { version } = await table.branch("wide").append([{ id: 2 ** 40 }]);
    await expect(table.restore({ version: 1 })).rejects.toThrow(/branch "wide".*column "id"/);
    await table.dropRef("wide");
    await table.restore({ version: 1 });
    await expect(table.createBranch("wide", { at: { version } })).rejects.toThrow(/column "id"/);
  });
});
