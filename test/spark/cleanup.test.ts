import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { fillFolder } from "../support/folders.js";
import { filesIn, FORMATS, newTable, ORDERS, orders } from "../support/tables.js";
import { expectBothRead, quoteText, spark } from "./spark.js";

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

it.each(FORMATS)("Spark's cleanup of a %s table takes an orphan, and leaves a ticket for a turn", async (format) => {
  const table = await newTable(format, ORDERS);
  await table.append(orders(0, 3));
  const folder = join(table.location, "_varve", "turns");
  mkdirSync(folder, { recursive: true });
  const [ticket, orphan] = [join(folder, "000000000001-ticket.json"), join(table.location, "orphan.parquet")];
  for (const file of [ticket, orphan]) {
    writeFileSync(file, "{}");
    utimesSync(file, 0, 0);
  }
  if (format === "delta") await spark.run(table, "VACUUM $table");
  else await spark.sql(`CALL iceberg.system.remove_orphan_files(${quoteText(spark.name(table))})`);
  expect(filesIn(table.location).filter((file) => [ticket, orphan].includes(file))).toEqual([ticket]);
  await expectBothRead(table, orders(0, 3));
});

it.each(FORMATS)("a %s table remembers its loaded files through Spark's commits and cleanup", async (format) => {
  const table = await newTable(format, "id long", {
    properties: format === "delta" ? { "delta.checkpointInterval": 1 } : {},
  });
  const source = { file: await fillFolder({ "1.csv": "id\n1\n" }), onlyNew: true };
  await table.append(source);
  for (const file of filesIn(join(table.location, "_varve"))) utimesSync(file, 0, 0);
  const procedure = (name, more = "") => `CALL iceberg.system.${name}(${quoteText(spark.name(table))}${more})`;
  const cleanup =
    format === "delta"
      ? ["VACUUM $table"]
      : [procedure("expire_snapshots", ", TIMESTAMP '2999-01-01'"), procedure("remove_orphan_files")];
  await spark.run(table, "INSERT INTO $table VALUES (2)", ...cleanup);
  await fillFolder({ "3.csv": "id\n3\n" }, source.file);
  expect(await (await openTable(table.location)).append(source)).toMatchObject({ filesSkipped: 1 });
  expect(await spark.ids(table)).toEqual([1, 2, 3]);
});

it.each(FORMATS)("Spark reads and extends a %s table whose young versions have expired", async (format) => {
  const properties = format === "delta" ? {} : { "write.metadata.previous-versions-max": 1 };
  const table = await newTable(format, ORDERS, { properties });
  for (let id = 0; id < 4; id++) await table.append(orders(id, id + 1));
  expect((await table.maintain({ maxVersions: 2 })).ok).toBe(true);
  expect(await table.history()).toHaveLength(2);
  // What a vacuum that was killed leaves behind.
  if (format === "delta") writeFileSync(join(table.location, "_delta_log", "_varve_vacuum.1"), "gone.parquet");
  await spark.run(table, "INSERT INTO $table VALUES (4, 'c1', 4.5)");
  await table.maintain({ maxVersions: 1 });
  await expectBothRead(table, orders(0, 5));
});
