import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { sql } from "../../src/index.js";
import { allTypeRows, allTypes } from "../support/all-types.js";
import { canonical } from "../support/python.js";
import { FORMATS, newTable, ORDERS, orders, range, WRITERS } from "../support/tables.js";
import { expectBothRead, judge, matching, spark } from "./spark.js";

describe.each(FORMATS)("Spark reads the history that Varve writes to %s", (format) => {
  it("at each version, by number and by time", async () => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
    const updated = orders(0, 150).map((row) => (row.id < 10 ? { ...row, amount: `${row.id + 1}.50` } : row));
    const steps = [
      [() => table.append(orders(0, 100)), orders(0, 100)],
      [() => table.append(orders(100, 150)), orders(0, 150)],
      [() => table.update({ set: { amount: sql`amount + 1` }, where: "id < 10" }), updated],
      [() => table.delete({ where: "id >= 145" }), updated.slice(0, 145)],
      [() => table.overwrite(orders(7, 9)), orders(7, 9)],
      [() => table.delete({ where: "true" }), []],
    ];
    const commits = [];
    for (const [write, rows] of steps) {
      // Two commits in one millisecond cannot be told apart by time.
      await sleep(5);
      commits.push({ ...(await write()), rows });
    }
    for (const { version, snapshotId, timestamp, rows } of commits) {
      expect(await spark.rows(table, { version, snapshotId }), `version ${version}`).toEqual(rows);
      expect(await spark.rows(table, { timestamp }), `the time of version ${version}`).toEqual(rows);
    }
    const [, second, , fourth] = commits;
    const idsAt = (options) => judge.call("read_ids", { source: format, location: table.location, options });
    expect(await idsAt({ versionAsOf: String(second.snapshotId ?? second.version) })).toEqual(range(0, 150));
    expect(await idsAt({ timestampAsOf: fourth.timestamp.toISOString() })).toEqual(range(0, 145));
    const history = format === "delta" ? "DESCRIBE HISTORY $table" : "SELECT operation FROM $table.snapshots";
    const operations = {
      delta: ["DELETE", "WRITE", "DELETE", "UPDATE", "WRITE", "WRITE", "CREATE TABLE"],
      iceberg: ["append", "append", "overwrite", "overwrite", "overwrite", "delete"],
    };
    expect((await spark.run(table, history)).map((entry) => entry.operation)).toEqual(operations[format]);
  });

  it("before there is any row", async () => {
    const table = await newTable(format, ORDERS);
    expect(await spark.rows(table)).toEqual([]);
    await spark.run(table, "INSERT INTO $table VALUES (0, 'c0', 0.5)");
    await expectBothRead(table, orders(0, 1));
  });
});

describe("Spark reads a Delta table from Varve's checkpoint alone", () => {
  const STRUCTS = { "delta.checkpoint.writeStatsAsStruct": true, "delta.checkpoint.writeStatsAsJson": false };

  it.each([
    ["classic", {}],
    ["with statistics as structs", STRUCTS],
    ["V2", { "delta.checkpointPolicy": "v2" }],
    ["with columns mapped by name", { "delta.columnMapping.mode": "name", ...STRUCTS }],
    ["with columns mapped by id", { "delta.columnMapping.mode": "id" }],
    ["with columns mapped by id by DuckDB", { "delta.columnMapping.mode": "id", ...WRITERS.duckdb("delta") }],
    ["with in-commit timestamps", { "delta.enableInCommitTimestamps": true }],
  ])("%s", async (_, properties) => {
    const schema = allTypes("delta");
    const rows = allTypeRows(schema);
    const table = await newTable("delta", schema, {
      timestamps: "string",
      partitionBy: ["flag", "day"],
      properties: { "delta.checkpointInterval": 3, ...properties },
    });
    await table.append([rows[0], { ...rows[0], id: 9n }], { txn: { appId: "loader", version: 1 } });
    await table.append([rows[1]]);
    await table.delete({ where: "id = 9" });
    await table.append([rows[2]]);
    const log = join(table.location, "_delta_log");
    for (const name of readdirSync(log)) if (/^0+[012]\.(json|crc)$/.test(name)) rmSync(join(log, name));
    await expectBothRead(table, rows);
    const where = `(${matching(schema, rows[0])}) OR (${matching(schema, rows[1])})`;
    expect(await spark.rows(table, { where })).toEqual(canonical(rows.slice(0, 2)));
  });
});

describe("Spark reads an Iceberg table", () => {
  it("after Varve merges manifests", async () => {
    const properties = { "commit.manifest.min-count-to-merge": 3 };
    const table = await newTable("iceberg", ORDERS, { partitionBy: ["customer"], properties });
    const commits = [];
    for (const id of range(0, 8)) commits.push(await table.append(orders(id, id + 1)));
    await table.delete({ where: "id = 0" });
    await table.append(orders(8, 9));
    expect((await spark.run(table, "SELECT path FROM $table.manifests")).length).toBeLessThanOrEqual(3);
    await expectBothRead(table, orders(1, 9));
    expect(await spark.ids(table, "customer = 'c1' AND amount > 2")).toEqual([4, 7]);
    expect(await spark.rows(table, { snapshotId: commits[4].snapshotId })).toEqual(orders(0, 5));
    expect(await spark.run(table, "SELECT count(*) AS count, max(id) AS last FROM $table")).toEqual([
      { count: 8, last: 8 },
    ]);
  });
});
