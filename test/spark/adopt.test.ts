import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { adoptTable, openTable } from "../../src/index.js";
import { fillFolder } from "../support/folders.js";
import { byId, FORMATS, newTable, tempFolder } from "../support/tables.js";
import { expectBothRead, expectSameAsSpark, judge, quoteName, spark } from "./spark.js";

const ROWS = `SELECT id, CAST(id AS byte) AS tiny, IF(id = 1, double('NaN'), id) AS ratio, id > 1 AS flag,
  CAST(id - 1.5 AS decimal(30,2)) AS wide, CAST(id AS decimal(5,1)) AS narrow, IF(id = 2, NULL, repeat('é', 40 + id)) AS name,
  timestamp_micros(1700000000000001 + id) AS moment, date_add(DATE '2024-01-01', CAST(id AS int)) AS born,
  array(id) AS ids, map('k', id) AS counts, IF(id = 0, NULL, named_struct('n', id)) AS inner FROM range(0, 4, 1, 2)`;

const FILTERS = [
  "ratio > 10",
  "wide < -1",
  "name IS NULL",
  `name > '${"é".repeat(42)}'`,
  "flag",
  "shop = 'a/b'",
].concat(["moment > TIMESTAMP '2023-11-14 22:13:20.000003'", "shop IS NULL"]);

describe.each(FORMATS)("%s", (format) => {
  it.each([false, true])("Spark reads and writes its own adopted folder (legacy layout: %s)", async (isLegacy) => {
    const location = join(tempFolder(), "folder");
    await spark.sql(`SET spark.sql.parquet.writeLegacyFormat = ${isLegacy}`);
    try {
      for (const shop of ["a%2Fb", "__HIVE_DEFAULT_PARTITION__"]) {
        const statement = `SELECT * FROM (${ROWS}) WHERE id % 2 = ${Number(shop === "a%2Fb")}`;
        await judge.call("append_query", {
          statement,
          source: "parquet",
          target: `${location}/shop=${shop}`,
          options: {},
        });
      }
    } finally {
      await spark.sql("RESET spark.sql.parquet.writeLegacyFormat");
    }
    const rows = byId(await spark.sql(`SELECT * FROM parquet.${quoteName(location)}`));
    await adoptTable(location, { format });
    const table = await openTable(location, { timestamps: "string" });
    expect(await spark.rows(table)).toEqual(rows);
    await expectSameAsSpark(table, { count: 4, filters: FILTERS });
    const pruned = FILTERS.map((filter) => `SELECT count(*) AS n FROM $table WHERE ${filter}`).join(" UNION ALL ");
    expect((await spark.run(table, pruned)).map(({ n }) => n)).toEqual([1, 1, 1, 1, 2, 2, 1, 2]);
    await spark.run(table, "DELETE FROM $table WHERE id = 3");
    await expectBothRead(table, rows.slice(0, 3));
  });

  it("Spark reads other writers' types and names, and added files", async () => {
    const query = `SELECT 1 AS id, 2::UTINYINT AS "a b", TIMESTAMP_MS '2024-01-01 00:00:00.001' AS ms, '{}'::JSON AS j`;
    const location = await fillFolder({ "a.parquet": query, "b.parquet": "SELECT 2 AS id" });
    await adoptTable(location, { format });
    const table = await openTable(location, { timestamps: "string" });
    await table.addFiles(await fillFolder({ "c %.parquet": "SELECT 3 AS id" }));
    const nulls = { "a b": null, ms: null, j: null };
    await expectBothRead(table, [
      { id: 1, "a b": 2, ms: "2024-01-01T00:00:00.001", j: "{}" },
      ...[2, 3].map((id) => ({ id, ...nulls })),
    ]);
    const existing = await newTable(format, { id: "int", k: "string" }, { partitionBy: ["k"] });
    await existing.addFiles(await fillFolder({ "k=x/a.parquet": "SELECT 1 AS id" }));
    await expectBothRead(existing, [{ id: 1, k: "x" }]);
  });
});
