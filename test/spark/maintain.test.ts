import { expect, it } from "vitest";
import { liveFiles, unattendedTable } from "../support/small-files.js";
import { FORMATS, orders } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

it.each(FORMATS)("Spark reads and changes a %s table that has maintained itself", async (format) => {
  const table = await unattendedTable(format, 45);
  await spark.run(table, "INSERT INTO $table VALUES (45, 'c0', 45.5)", "DELETE FROM $table WHERE id = 0");
  for (const row of orders(46, 70)) await table.append([row]);
  await table.whenMaintained();
  expect(await liveFiles(table)).toBeLessThan(25);
  await expectBothRead(table, orders(1, 70));
});
