import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openTable } from "../../../../src/index.js";
import { newTable, rowsOf } from "../../../support/tables.js";

const properties = { "format-version": 3 };

test("nanoseconds are kept, in partitions and filters too", async () => {
  const { location } = await newTable(
    "iceberg",
    { id: "int", seen: "timestamp_ns" },
    { properties, partitionBy: ["day(seen)"] },
  );
  const table = await openTable(location, { timestamps: "string" });
  const rows = [1, 2].map((id) => ({ id, seen: `2024-03-01T00:00:00.00000000${id}` }));
  await table.append(rows);
  expect(await rowsOf(table, { where: `seen > '${rows[0].seen}'` })).toEqual([rows[1]]);
});

test("a write default fills a column that is left out, also after it is renamed and widened", async () => {
  const { location } = await newTable("iceberg", { id: "int", n: "int" }, { properties });
  const file = join(location, "metadata/v1.metadata.json");
  writeFileSync(file, readFileSync(file, "utf8").replace('"name":"n"', '"name":"n","write-default":7'));
  const table = await openTable(location);
  await table.append([{ id: 1 }]);
  await table.alter({ renameColumns: { n: "m" } });
  await table.alter({ widenColumns: { m: "long" } });
  await table.append([{ id: 2 }, { id: 3, m: null }]);
  expect((await rowsOf(table)).map(({ m }) => m && Number(m))).toEqual([7, 7, null]);
});

test("a date is not widened to a timestamp", async () => {
  const table = await newTable("iceberg", { seen: "date" }, { properties });
  await expect(table.alter({ widenColumns: { seen: "timestamp" } })).rejects.toThrow(/Spark's filters/);
});
