import { describe, expect, it } from "vitest";
import { sql } from "../../src/index.js";
import { newTable, range } from "../support/tables.js";
import { expectBothRead, spark } from "./spark.js";

const SCHEMA = { id: "int", part: "string", n: "int" };
const VECTORS = { "delta.enableDeletionVectors": true };
const FEED = { "delta.enableChangeDataFeed": true };
const row = (id, n = 0) => ({ id, part: `p ${id % 2}`, n });
const rows = (from, to) => range(from, to).map((id) => row(id));

describe("Spark reads what Varve writes to Delta", () => {
  it.each([
    ["deletion vectors", { ...VECTORS, "delta.checkpointPolicy": "v2", "delta.enableInCommitTimestamps": true }],
    ["rewritten files", { "delta.columnMapping.mode": "id" }],
  ])("rows, their ids and their changes, with %s", async (_, own) => {
    const properties = { ...own, ...FEED, "delta.enableRowTracking": true, "delta.checkpointInterval": 4 };
    const table = await newTable("delta", SCHEMA, { partitionBy: ["part"], properties });
    const lineage = () =>
      spark.rows(table, { select: "id, _metadata.row_id AS rowId, _metadata.row_commit_version AS version" });
    await table.append(rows(0, 10));
    const first = await lineage();

    await table.delete({ where: "id = 0" });
    await table.update({ set: { n: 1 }, where: "id = 2" });
    await table.merge([row(4, 2), row(10, 2)], { on: ["id"] });
    await spark.run(table, "DELETE FROM $table WHERE id = 6");
    await table.transaction(async (tx) => {
      await tx.append([row(11)]);
      await tx.update({ set: { n: sql`n + 3` }, where: "id IN (2, 3)" });
      await tx.delete({ where: "id = 5" });
    });

    const changed = [row(1), row(2, 4), row(3, 3), row(4, 2), ...rows(7, 10), row(10, 2), row(11)];
    await expectBothRead(table, changed);
    expect(await spark.run(table, "SELECT count(*) AS n, min(id) AS id FROM $table")).toEqual([{ n: 9, id: 1 }]);
    const last = await lineage();
    const versions = { 2: 6, 3: 6, 4: 4 };
    const kept = first.filter(({ id }) => ![0, 5, 6].includes(id));
    expect(last.slice(0, -2)).toEqual(kept.map((it) => ({ ...it, version: versions[it.id] ?? 1 })));
    expect(new Set([...first, ...last].map(({ rowId }) => rowId)).size).toBe(12);

    const feed = await spark.sql(
      `SELECT concat_ws(' ', _commit_version, _change_type, id, n, part) AS line
       FROM table_changes('${spark.name(table)}', 2) ORDER BY _commit_version, id, _change_type DESC`,
    );
    expect(feed.map(({ line }) => line)).toEqual([
      "2 delete 0 0 p 0",
      "3 update_preimage 2 0 p 0",
      "3 update_postimage 2 1 p 0",
      "4 update_preimage 4 0 p 0",
      "4 update_postimage 4 2 p 0",
      "4 insert 10 2 p 0",
      "5 delete 6 0 p 0",
      "6 update_preimage 2 1 p 0",
      "6 update_postimage 2 4 p 0",
      "6 update_preimage 3 0 p 1",
      "6 update_postimage 3 3 p 1",
      "6 delete 5 0 p 1",
      "6 insert 11 0 p 1",
    ]);
  });

  it("an altered table, and writes to it", async () => {
    const schema = { ...SCHEMA, s: "struct<a: int, b: string>", xs: "list<int>" };
    const table = await newTable("delta", schema, { partitionBy: ["part"] });
    await table.append([{ ...row(1, 5), s: { a: 1, b: "x" }, xs: [1] }]);
    await table.alter({
      setProperties: {
        "delta.columnMapping.mode": "name",
        "delta.enableTypeWidening": true,
        "delta.enableInCommitTimestamps": true,
      },
      dropColumns: ["n"],
      renameColumns: { part: "the part", "s.b": "c" },
      addConstraints: { positive: "id > 0" },
    });
    await table.alter({ addColumns: { n: "string" }, widenColumns: { "s.a": "double", "xs.element": "double" } });
    const second = { id: 2, "the part": "q", s: { a: 0.5, c: "y" }, xs: [0.5], n: "new" };
    await table.append([second]);
    await spark.run(table, "INSERT INTO $table (id) VALUES (3)");
    await expect(spark.run(table, "INSERT INTO $table (id) VALUES (0)")).rejects.toThrow(/positive/);

    await expectBothRead(table, [
      { id: 1, "the part": "p 1", s: { a: 1, c: "x" }, xs: [1], n: null },
      second,
      { id: 3, "the part": null, s: null, xs: null, n: null },
    ]);
  });
});

describe("Varve writes to a Delta table of Spark's", () => {
  it("with a constraint, a length limit, a default, clustering and row tracking", async () => {
    const table = await spark.create(
      "delta",
      {
        columns: "id int, code varchar(3), n int DEFAULT 7",
        properties: { "delta.feature.allowColumnDefaults": "supported", "delta.enableRowTracking": true },
      },
      "ALTER TABLE $table CLUSTER BY (n)",
      "ALTER TABLE $table ADD CONSTRAINT positive CHECK (id > 0)",
      "INSERT INTO $table VALUES (1, 'a', 1), (2, 'b', 2)",
    );
    await table.append([{ id: 3, code: "abc" }]);
    await table.update({ set: { code: "z" }, where: "id = 1" });
    await expect(table.append([{ id: 0 }])).rejects.toThrow(/positive/);
    await expect(table.append([{ id: 9, code: "abcd" }])).rejects.toThrow(/varchar\(3\)/);
    await spark.run(table, "INSERT INTO $table (id) VALUES (4)", "OPTIMIZE $table");

    await expectBothRead(table, [
      { id: 1, code: "z", n: 1 },
      { id: 2, code: "b", n: 2 },
      { id: 3, code: "abc", n: 7 },
      { id: 4, code: null, n: 7 },
    ]);
    expect(await spark.run(table, "SELECT count(DISTINCT _metadata.row_id) AS n FROM $table")).toEqual([{ n: 4 }]);
  });
});
