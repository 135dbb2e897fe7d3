import { describe, expect, it } from "vitest";
import { idsOf, MODES, newTable, ORDERS, orders, range } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

const INSERT = "INSERT INTO $table VALUES (20, 'c2', 20.5)";

describe("Spark reads and writes after Varve's", () => {
  it.each(MODES.filter(({ masks }) => masks))("restore on $name", async ({ format, properties }) => {
    const table = await newTable(format, ORDERS, { properties });
    await table.append(orders(0, 10));
    await table.delete({ where: "id = 9" });
    await table.alter({ addColumns: { day: "date" }, ...(format === "iceberg" && { partitionBy: ["customer"] }) });
    await table.append([{ id: 10, day: "2024-01-31" }]);
    await table.delete({ where: "id IN (1, 2)" });
    await table.restore({ version: 2 });
    await expectBothRead(table, orders(0, 9));
    await spark.run(table, INSERT, "DELETE FROM $table WHERE id = 0");
    await expectBothRead(table, [...orders(1, 9), ...orders(20, 21)]);
  });

  it("restore to before a partition column was added", async () => {
    const table = await newTable("iceberg", ORDERS);
    await table.append(orders(0, 3));
    await table.alter({ addColumns: { day: "date" }, partitionBy: ["day"] });
    await table.append([{ id: 10, day: "2024-01-31" }]);
    await table.restore({ version: 1 });
    await spark.run(table, INSERT, "DELETE FROM $table WHERE id = 0");
    await expectBothRead(table, [...orders(1, 3), ...orders(20, 21)]);
  });

  it("branches and tags, and Varve shows Spark's rollback", async () => {
    const table = await newTable("iceberg", ORDERS);
    const { snapshotId } = await table.append(orders(0, 3));
    await table.createTag("start", { maxRefAgeMs: 86_400_000 });
    await table.createBranch("audit", { minSnapshotsToKeep: 2 });
    await table.branch("audit").append(orders(3, 5));
    await spark.run(
      table,
      INSERT.replace("$table", () => "$table.branch_audit"),
    );
    await table.fastForward("main", "audit");
    await expectBothRead(table, [...orders(0, 5), ...orders(20, 21)]);
    expect(await spark.rows(table, { ref: "start" })).toHaveLength(3);
    const limits = "name, max_reference_age_in_ms AS age, min_snapshots_to_keep AS kept";
    expect(await spark.run(table, `SELECT ${limits} FROM $table.refs ORDER BY name`)).toEqual([
      { name: "audit", age: null, kept: 2 },
      { name: "main", age: null, kept: null },
      { name: "start", age: 86_400_000, kept: null },
    ]);

    await spark.run(table, `CALL iceberg.system.rollback_to_snapshot('$table', ${snapshotId})`);
    expect((await table.history())[0]).toMatchObject({ operation: "restore", restoredVersion: 1 });
    expect(await idsOf(table)).toEqual(range(0, 3));
  });
});
