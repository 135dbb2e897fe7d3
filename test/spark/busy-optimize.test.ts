import { describe, expect, it } from "vitest";
import { overtake } from "../support/commit-point.js";
import { filesIn, MODES, newTable, ORDERS, orders, racing } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

const compacted = ({ location }) => filesIn(location).filter((file) => /\.o\w+\.parquet$/.test(file));

const TRACKED = { "delta.enableRowTracking": true, "delta.enableChangeDataFeed": true };

describe.each(MODES.filter(({ masks }) => masks))("$name", ({ format, properties }) => {
  const rowId = format === "delta" ? "_metadata.row_id" : properties["format-version"] === 3 ? "_row_id" : "id";
  const rowIds = (table) => spark.rows(table, { select: `id, ${rowId} AS row_id`, where: "id >= 3" });
  async function inSmallFiles() {
    const table = await newTable(format, ORDERS, { properties: { ...properties, ...(format === "delta" && TRACKED) } });
    for (const from of [0, 6, 12]) await table.append(orders(from, from + 6));
    return table;
  }

  it("Spark reads and changes a compaction that carried over Spark's own deletes", async () => {
    const table = await inSmallFiles();
    const before = await rowIds(table);
    let written;
    overtake(async () => {
      written = compacted(table);
      await spark.run(table, "DELETE FROM $table WHERE id = 0", "UPDATE $table SET customer = 'z' WHERE id = 7");
    });
    const { version } = await table.optimize({ sortBy: ["id desc"] });
    expect(compacted(table)).toEqual(written);
    const rows = orders(1, 18).map((row) => (row.id === 7 ? { ...row, customer: "z" } : row));
    await expectBothRead(table, rows);
    expect(await spark.run(table, "SELECT count(*) AS n, min(id) AS least FROM $table")).toEqual([{ n: 17, least: 1 }]);
    expect(await rowIds(table)).toEqual(before);

    await spark.run(table, "DELETE FROM $table WHERE id = 1");
    await expectBothRead(table, rows.slice(1));
    if (format !== "delta") return;
    const changes = await spark.sql(`SELECT id, _change_type FROM table_changes('${spark.name(table)}', ${version})`);
    expect(changes).toEqual([{ id: 1, _change_type: "delete" }]);
  });

  it("a transaction's deletes follow its rows through Spark's compaction", async () => {
    const table = await inSmallFiles();
    const before = await rowIds(table);
    const compaction =
      format === "delta"
        ? "OPTIMIZE $table"
        : `CALL iceberg.system.rewrite_data_files(table => '${spark.name(table)}', options => map('rewrite-all', 'true'))`;
    const work = racing(
      async (tx) => {
        await tx.delete({ where: "id = 0" });
        await tx.update({ set: { customer: "z" }, where: "id = 7" });
      },
      () => spark.run(table, compaction, "DELETE FROM $table WHERE id = 1"),
    );
    await table.transaction(work);
    expect([work.runs, (await table.describe()).files]).toEqual([1, 2]);
    await expectBothRead(
      table,
      orders(2, 18).map((row) => (row.id === 7 ? { ...row, customer: "z" } : row)),
    );
    expect(await rowIds(table)).toEqual(before);
  });
});
