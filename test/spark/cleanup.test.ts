import { expect, it } from "vitest";
import { FORMATS, newTable, ORDERS, orders } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

it.each(FORMATS)("Spark reads and extends a %s table that Varve has cleaned up", async (format) => {
  const table = await newTable(format, ORDERS);
  await table.append(orders(0, 3));
  await table.delete({ where: "id = 0" });
  expect((await table.expire({ olderThan: 0, force: true })).versions).toContain(1);
  expect((await table.vacuum({ olderThan: 0, force: true })).bytes).toBeGreaterThan(0);
  await spark.run(table, "INSERT INTO $table VALUES (3, 'c0', 3.5)");
  await table.expire({ olderThan: 0, force: true });
  await table.vacuum({ olderThan: 0, force: true });
  await expectBothRead(table, orders(1, 4));
});
