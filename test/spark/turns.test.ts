import { describe, expect, it } from "vitest";
import { sql } from "../../src/index.js";
import { newTable, ORDERS, orders } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

const MERGE_ON_READ = { "write.delete.mode": "merge-on-read", "write.update.mode": "merge-on-read" };

const KINDS = [
  ["Varve", "delta", "copy-on-write", { "delta.checkpointInterval": 3 }],
  ["Spark", "delta", "deletion vectors", { "delta.enableDeletionVectors": true, "delta.checkpointInterval": 2 }],
  ["Spark", "delta", "mapped columns", { "delta.columnMapping.mode": "name", "delta.checkpointPolicy": "v2" }],
  ["Varve", "iceberg", "copy-on-write", {}],
  ["Spark", "iceberg", "position deletes", MERGE_ON_READ],
];

const sparkOrders = (from, to) =>
  `INSERT INTO $table SELECT id, concat('c', id % 3), id + 0.5 FROM range(${from}, ${to}, 1, 1)`;

describe("Spark and Varve take turns", () => {
  it.each(KINDS)("on %s's %s table, with %s", async (maker, format, _, properties) => {
    const table = await (maker === "Varve"
      ? newTable(format, ORDERS, { partitionBy: ["customer"], properties })
      : spark.create(format, {
          columns: "id bigint NOT NULL, customer string, amount decimal(12,2)",
          partitionBy: "customer",
          properties,
        }));
    let rows = orders(0, 60);
    const change = (test, values) => (rows = rows.map((row) => (test(row.id) ? { ...row, ...values } : row)));
    const remove = (test) => (rows = rows.filter((row) => !test(row.id)));

    await table.append(orders(0, 30));
    await spark.run(table, sparkOrders(30, 60), "DELETE FROM $table WHERE id % 10 = 1");
    remove((id) => id % 10 === 1);

    // It rewrites some of the files that Spark has deleted from, and leaves others as they are.
    await table.update({ set: { customer: sql`'moved'` }, where: "id IN (0, 1, 32)" });
    change((id) => id === 0 || id === 32, { customer: "moved" });
    await expectBothRead(table, rows);

    await spark.run(table, "UPDATE $table SET amount = 7 WHERE id % 10 = 2");
    change((id) => id % 10 === 2, { amount: "7.00" });
    expect(await table.delete({ where: "id IN (4, 11, 12, 32)" })).toMatchObject({ rowsDeleted: 3 });
    remove((id) => [4, 12, 32].includes(id));
    await table.append(orders(60, 63));
    await expectBothRead(table, [...rows, ...orders(60, 63)]);

    await table.overwrite(orders(64, 65), { where: "customer = 'c1'" });
    rows = [...[...rows, ...orders(60, 63)].filter((row) => row.customer !== "c1"), ...orders(64, 65)];
    await expectBothRead(table, rows);
    expect(await spark.run(table, "SELECT count(*) AS count FROM $table")).toEqual([{ count: rows.length }]);
  });
});
