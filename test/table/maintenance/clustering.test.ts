import { describe, expect, it, vi } from "vitest";
import { hilbertSql } from "../../../src/engine/write/hilbert.js";
import { openTable, writeTable } from "../../../src/index.js";
import { sizeOf } from "../../../src/model/table/data-file.js";
import { openCube, runsOf } from "../../../src/table/due/clustering.js";
import { planDue } from "../../../src/table/due/compaction-tiers.js";
import { runTag, TIERED } from "../../../src/table/due/run-tag.js";
import { dataFiles, marksOf } from "../../support/clustering.js";
import { withSession } from "../../support/runtime.js";
import { idsOf, newTable, ORDERS, orders, range } from "../../support/tables.js";

const clustered = (clusterBy, options = {}) => newTable("delta", ORDERS, { clusterBy, ...options });
const cube = (columns) => ["liquid", expect.any(String), JSON.stringify(columns)];
const scanOrder = async (table) => (await table.scan().toArray()).map(({ id }) => Number(id));

describe("clustering columns", () => {
  it("are declared, changed, followed through a rename, and restored", async () => {
    const table = await clustered(["amount", "id"], { properties: { "delta.columnMapping.mode": "name" } });
    const columns = async () => (await (await openTable(table.location)).describe()).clusterBy;
    expect(await table.describe()).toMatchObject({ version: 0, clusterBy: ["amount", "id"] });
    await expect(table.alter({ dropColumns: ["amount"] })).rejects.toThrow(/clustered by it/);
    expect(await table.alter({ clusterBy: ["AMOUNT", "id"] })).toMatchObject({ committed: false });
    await table.alter({ renameColumns: { amount: "total" } });
    expect(await columns()).toEqual(["total", "id"]);
    await table.alter({ dropColumns: ["total"], addColumns: { at: "date" }, clusterBy: ["at"] });
    expect(await columns()).toEqual(["at"]);
    await table.alter({ clusterBy: [] });
    expect(await columns()).toBeUndefined();
    await table.restore({ version: 2 });
    expect(await columns()).toEqual(["at"]);
    await table.restore({ version: 0 });
    expect(await columns()).toEqual(["amount", "id"]);
  });

  it("raise the protocol only when there are some, and leave it raised after a restore", async () => {
    const table = await clustered([]);
    expect((await table.describe()).features).not.toContain("clustering");
    await table.alter({ clusterBy: ["id"] });
    await table.restore({ version: 0 });
    const described = await table.describe();
    expect([described.version, described.clusterBy]).toEqual([2, undefined]);
    expect(described.features).toEqual(expect.arrayContaining(["clustering", "domainMetadata"]));
  });

  it("show in the history as an alter when they change", async () => {
    const table = await clustered(["amount"]);
    await table.alter({ clusterBy: ["id"] });
    expect((await table.history()).map(({ operation }) => operation)).toEqual(["alter", "create"]);
  });

  it("cannot be changed by a write", async () => {
    const { location } = await clustered(["id"]);
    await writeTable(location, orders(0, 1), { clusterBy: ["id"] });
    await expect(writeTable(location, orders(1, 2), { clusterBy: [] })).rejects.toThrow(/has clusterBy id/);
  });

  it.each([
    [{ clusterBy: ["id"], partitionBy: ["a"] }, /both partitioned and clustered/],
    [{ clusterBy: ["flag"] }, /no bounds for a boolean/],
    [{ clusterBy: ["id", "ID"] }, /"ID" twice/],
    [{ clusterBy: ["id", "a", "b", "c", "d"] }, /at most 4/],
    [{ clusterBy: "id" }, /must be an array/],
    [{ clusterBy: ["b"], properties: { "delta.dataSkippingNumIndexedCols": 2 } }, /needs statistics/],
    [{ clusterBy: ["id"], format: "iceberg" }, /no clustering/],
    [{ sortBy: ["id"] }, /no sort order/],
    [{ identifierFields: ["id"] }, /no identifier fields/],
  ])("refuses %j", async (options, message) => {
    const schema = { id: "long", a: "int", b: "int", c: "int", d: "int", flag: "boolean" };
    await expect(newTable("delta", schema, options)).rejects.toThrow(message);
  });

  it("keep their statistics", async () => {
    const table = await clustered(["amount"]);
    const setProperties = { "delta.dataSkippingStatsColumns": "id" };
    await expect(table.alter({ setProperties })).rejects.toThrow(/"amount" needs statistics/);
    await table.alter({ setProperties, clusterBy: ["id"] });
    expect((await table.describe()).clusterBy).toEqual(["id"]);
  });
});

describe("optimize", () => {
  it("clusters what is new, once, and old cubes only in full", async () => {
    const table = await clustered(["id"]);
    await table.append(orders(0, 5).reverse());
    expect(await table.optimize()).toMatchObject({ filesRemoved: 1 });
    expect([await scanOrder(table), await marksOf(table)]).toEqual([range(0, 5), [cube(["id"])]]);
    expect(await table.optimize()).toMatchObject({ committed: false });

    await table.alter({ clusterBy: ["customer", "amount"] });
    expect(await table.optimize()).toMatchObject({ committed: false });
    await table.append(orders(5, 9));
    expect(await table.optimize()).toMatchObject({ filesRemoved: 1 });
    expect(await table.optimize({ full: true })).toMatchObject({ filesRemoved: 2 });
    expect([await idsOf(table), await marksOf(table)]).toEqual([range(0, 9), [cube(["customer", "amount"])]]);
    expect(await table.optimize({ full: true })).toMatchObject({ committed: false });
    await expect(table.optimize({ full: true, sortBy: ["id"] })).rejects.toThrow(/full is for/);
  });

  it("starts again by the new columns if they change meanwhile", async () => {
    const table = await clustered(["id"]);
    await table.append(orders(0, 5));
    const rival = await openTable(table.location);
    const { committer } = table.context;
    vi.spyOn(committer, "run").mockImplementationOnce(async (...args) => {
      await rival.alter({ clusterBy: ["customer"] });
      return committer.run(...args);
    });
    expect(await table.optimize()).toMatchObject({ filesRemoved: 1, attempts: 2 });
    expect([await scanOrder(table).then((ids) => ids.map((id) => id % 3)), await marksOf(table)]).toEqual([
      [0, 0, 1, 1, 2],
      [cube(["customer"])],
    ]);
  });

  it("leaves a complete run alone, but folds its deletes in and shares its cube", async () => {
    const table = await clustered(["id"], { mergeOnRead: true });
    const optimize = () => table.optimize({ targetFileSize: 2 });
    await table.append(orders(0, 5));
    await optimize();
    const marks = await marksOf(table);
    await table.append(orders(5, 9));
    expect(await optimize()).toMatchObject({ filesRemoved: 1 });
    const runs = async () => runsOf(await dataFiles(table)).length;
    await table.delete({ where: "id = 2" });
    expect([await marksOf(table), await runs()]).toEqual([marks, 2]);
    expect(await optimize()).toMatchObject({ filesRemoved: 1 });
    expect([await marksOf(table), await runs()]).toEqual([marks, 2]);
    expect(await optimize()).toMatchObject({ committed: false });
    expect(await idsOf(table)).toEqual([0, 1, 3, 4, 5, 6, 7, 8]);
  });
});

describe("maintenance", () => {
  it("marks what it merges, in one cube", async () => {
    const table = await clustered(["id", "customer"]);
    for (const start of [0, 100]) {
      for (const id of range(0, 10))
        await table.append(start ? orders(start + id, start + id + 1) : orders(id * 10, id * 10 + 10));
      await table.maintain();
    }
    expect([(await dataFiles(table)).length, await marksOf(table)]).toEqual([2, [cube(["id", "customer"])]]);
    expect((await table.describe()).due).toEqual([]);
    expect(await idsOf(table)).toEqual(range(0, 110));
  });

  it("keeps runs few, and rewrites a row a few times however large the table grows", () => {
    const TARGET = 1000;
    let [files, serial, rewritten] = [[], 0, 0];
    const file = (size, tag = "", cube?) => {
      const location = `part-${serial++}${tag}.parquet`;
      return { location, size, rows: size, spec: { id: 0 }, partition: [], deletes: [], cube };
    };
    const runCounts = range(0, 400).map(() => {
      files.push(file(700));
      for (let due; (due = planDue(files, TARGET, true)[0]);) {
        const bytes = sizeOf(due.files);
        const tag = `.${runTag({ hash: TIERED, targetFileSize: TARGET }, String(serial).padStart(8, "0"))}`;
        files = files.filter((it) => !due.files.includes(it));
        const cube = { id: openCube(files) ?? String(serial), isCurrent: true };
        for (let left = bytes; left > 0; left -= TARGET) files.push(file(Math.min(left, TARGET), tag, cube));
        rewritten += bytes;
      }
      return runsOf(files).filter((run) => sizeOf(run) < 100 * TARGET).length;
    });
    expect(Math.max(...runCounts)).toBeLessThanOrEqual(5);
    expect(rewritten / sizeOf(files)).toBeLessThan(7);
    expect(files.filter(({ cube }) => !cube).length).toBeLessThan(3);
    expect(new Set(files.flatMap(({ cube }) => cube?.id ?? [])).size).toBe(1);
  });
});

it.each([2, 3, 4])("the Hilbert curve in %i dimensions visits each cell once, and moves by one step", async (n) => {
  const levels = 3;
  const cells = await withSession(undefined, (session) =>
    session.json(
      `SELECT z::INT AS z, ${hilbertSql("z", n, levels)}::INT AS h FROM range(${2 ** (n * levels)}) t(z) ORDER BY h`,
    ),
  );
  expect(cells.map(({ h }) => h)).toEqual(range(0, 2 ** (n * levels)));
  const along = (z, axis) => range(0, levels).reduce((sum, bit) => sum + (((z >> (bit * n + axis)) & 1) << bit), 0);
  const distance = (a, b) => range(0, n).reduce((sum, axis) => sum + Math.abs(along(a, axis) - along(b, axis)), 0);
  expect(new Set(cells.slice(1).map(({ z }, index) => distance(z, cells[index].z)))).toEqual(new Set([1]));
});
