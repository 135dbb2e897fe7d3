import { join } from "node:path";
import { asyncBufferFromFile, parquetMetadataAsync } from "hyparquet";
import { describe, expect, it } from "vitest";
import { openTable } from "../../src/index.js";
import { allTypeRows } from "../support/all-types.js";
import { canonical } from "../support/python.js";
import { filesIn, FORMATS, idsOf, newTable, rowsOf, tempFolder } from "../support/tables.js";
import { expectBothRead, expectSameAsSpark, spark, sparkTypes } from "./spark.js";

const numbers = (from, to, select = "id") => `INSERT INTO $table SELECT ${select} FROM range(${from}, ${to}, 1, 1)`;

const footersIn = (table) =>
  Promise.all(
    filesIn(table.location)
      .filter((path) => path.endsWith(".parquet") && !path.includes("_delta_log"))
      .map(async (path) => parquetMetadataAsync(await asyncBufferFromFile(path))),
  );

describe.each(FORMATS)("Varve reads the %s tables that Spark writes", (format) => {
  it("with every type", async () => {
    // Spark refuses to write a null struct to Delta if it has a required field.
    const schema = { ...sparkTypes(format), point: "struct<x: int, label: string, inner: struct<at: timestamptz>>" };
    const rows = allTypeRows(schema);
    const table = await newTable(format, schema, { timestamps: "string" });
    await table.append([...rows, { id: 4n }]);
    await spark.run(table, "DELETE FROM $table WHERE id = 4");
    expect(await rowsOf(table)).toEqual(rows);
    expect(await idsOf(table, "instant = '2024-02-29T23:59:59.080758Z' AND nines = 999999999999999999")).toEqual([1]);
    expect(await idsOf(table, "score > 1 AND price = -1.28 AND text = ''")).toEqual([2]);
  });

  it("with partition values that a path must escape", async () => {
    const texts = "array('A/A', 'B B', 'ID$', 'a+b', '%2F', 'null', 'é名🧊', NULL)";
    const table = await spark.create(
      format,
      {
        columns: "id bigint, `x%20x` string, moment timestamp, price decimal(6,2)",
        partitionBy: "`x%20x`, moment, price",
      },
      numbers(0, 8, `id, ${texts}[id], timestamp_micros(id - 1), id - 1.28`),
    );
    await expectSameAsSpark(table, { count: 8, filters: ["moment < '1970-01-01 00:00:00'", "price = -1.28"] });
    expect(await idsOf(table, `"x%20x" IN ('A/A', '%2F', 'null')`)).toEqual([0, 4, 5]);
  });

  it("with nested fields renamed, dropped, and added again under old names", async () => {
    const table = await spark.create(
      format,
      {
        columns: `id bigint, box struct<a: int, b: string, core: struct<c: int, d: int>>,
          items array<struct<e: int, f: int>>, named map<string, struct<g: int, h: int>>`,
        properties: format === "delta" ? { "delta.columnMapping.mode": "name" } : {},
      },
      "INSERT INTO $table VALUES (1, (1, 'b', (2, 3)), array((4, 5), NULL), map('k', (6, 7))), (2, NULL, NULL, NULL)",
    );
    const { version, snapshotId } = await table.snapshot();
    await spark.run(
      table,
      "ALTER TABLE $table RENAME COLUMN box.core.c TO z",
      "ALTER TABLE $table RENAME COLUMN items.element.e TO y",
      "ALTER TABLE $table DROP COLUMNS (box.a, items.element.f, named.value.g)",
      "ALTER TABLE $table ADD COLUMNS (box.a int, box.core.c int, items.element.e int, named.value.g int)",
      "INSERT INTO $table VALUES (3, ('x', (10, 11, 12), 13), array((14, 15)), map('k', (16, 17)))",
    );
    const filters = ["box.core.z = 2", "box.a IS NULL", "box.core.c = 12", "box.a > 0"];
    await expectSameAsSpark(table, { count: 3, filters });
    await expectSameAsSpark(table, {
      ...(snapshotId ? { snapshotId } : { version }),
      count: 2,
      filters: ["box.a = 1"],
    });
    const before = await spark.rows(table);
    await table.delete({ where: "id = 2" });
    await expectBothRead(table, [before[0], before[2]]);
  });

  it.each([false, true])("with variants, shredded: %s", async (shredded) => {
    const documents = [
      { kind: "a", size: 1, tags: ["x", null], inner: { deep: 1.5 } },
      { kind: "b", size: 2, tags: [], inner: { deep: 2.5, more: true } },
      { kind: "c", size: "large", other: null },
      [1, "two"],
      "text",
    ];
    const properties = {
      delta: shredded ? { "delta.enableVariantShredding": true } : {},
      iceberg: { "format-version": 3, "write.parquet.shred-variants": shredded },
    };
    const values = documents.map((document, id) => `(${id}, '${JSON.stringify(document)}')`).join(", ");
    const insert = (where) => `INSERT INTO $table SELECT id, parse_json(json), array(parse_json(json))
      FROM VALUES ${values}, (5, NULL) AS given(id, json) WHERE ${where}`;
    const columns = "id int, document variant, list array<variant>";
    const table = await spark.create(
      format,
      { columns, properties: properties[format] },
      insert("id < 3"),
      insert("id >= 3"),
    );
    const stored = (await footersIn(table)).flatMap((footer) => footer.schema.map((element) => element.name));
    expect(stored.includes("typed_value")).toBe(shredded);
    const rows = [...documents, null].map((document, id) => ({ id, document, list: [document] }));
    expect(await rowsOf(table)).toEqual(rows);
    expect(await rowsOf(table, { where: "id > 1" })).toEqual(rows.slice(2));
    expect(await idsOf(table, "document IS NULL")).toEqual([5]);
  });
});

describe("Varve reads Spark's Iceberg tables", () => {
  it("by branch and by tag", async () => {
    const table = await spark.create(
      "iceberg",
      { columns: "id bigint" },
      numbers(0, 3),
      "ALTER TABLE $table CREATE TAG first",
      "ALTER TABLE $table CREATE BRANCH audit",
      "INSERT INTO $table.branch_audit VALUES (10), (11)",
      "DELETE FROM $table.branch_audit WHERE id = 0",
      "ALTER TABLE $table ADD COLUMN note string",
    );
    await table.append([{ id: 20, note: "main" }]);
    await expectSameAsSpark(table, { ref: "first", count: 3, filters: ["id < 1"] });
    await expectSameAsSpark(table, { ref: "audit", count: 4, filters: ["id >= 10", "note IS NULL"] });
    await expectSameAsSpark(table, { ref: "main", count: 4, filters: ["note = 'main'"] });
  });

  it("partitioned by truncation", async () => {
    const table = await spark.create(
      "iceberg",
      {
        columns: "id bigint, name string, price decimal(6,2)",
        partitionBy: "truncate(10, id), truncate(2, name), truncate(500, price)",
      },
      numbers(-15, 15, "id, concat('🧊', abs(id) % 3, 'x'), id * 0.64"),
    );
    const filters = ["id = -1", "id < -10", "id >= 10", "name = '🧊1x'", "name LIKE '🧊2%'", "name > '🧊1'"];
    await expectSameAsSpark(table, { count: 30, filters: [...filters, "price = -1.28", "price <= -5", "id != 0"] });
    expect((await table.scan({ where: "id = -1" }).plan()).filesRead).toBe(1);
  });

  it.each([1, 2])("whose partitioning has changed, in version %i", async (version) => {
    const values = "id, concat('k', id % 2), timestamp_seconds(id * 20000)";
    const table = await spark.create(
      "iceberg",
      {
        columns: "id bigint, kind string, moment timestamp",
        partitionBy: "kind, days(moment)",
        properties: { "format-version": version },
      },
      numbers(-6, 0, values),
      // Version 1 keeps a dropped field, with the void transform.
      "ALTER TABLE $table DROP PARTITION FIELD kind",
      "ALTER TABLE $table REPLACE PARTITION FIELD days(moment) WITH hours(moment)",
      "ALTER TABLE $table ADD PARTITION FIELD bucket(4, id)",
      numbers(0, 6, values),
    );
    const filters = ["kind = 'k0'", "kind IS NOT NULL", "moment < '1970-01-01 06:00:00'", "id IN (-3, 3)"];
    await expectSameAsSpark(table, { count: 12, filters });
    // Varve writes only version 2.
    if (version !== 2) return;
    await table.update({ set: { kind: "new" }, where: "id IN (-4, 4)" });
    await table.delete({ where: "id IN (-5, 5)" });
    await expectSameAsSpark(table, { count: 10, filters });
    expect(await spark.ids(table, "kind = 'new'")).toEqual([-4, 4]);
  });

  it.each([
    ["position deletes for each file", { "write.delete.granularity": "file" }],
    ["position deletes for each partition", { "write.delete.granularity": "partition" }],
    ["deletion vectors", { "format-version": 3 }],
  ])("with %s, across partitions and row groups", async (_, properties) => {
    const values = "id, id % 2, md5(string(id))";
    const table = await spark.create(
      "iceberg",
      {
        columns: "id bigint, half bigint, text string",
        partitionBy: "half",
        properties: { "write.delete.mode": "merge-on-read", "write.parquet.row-group-size-bytes": 8192, ...properties },
      },
      numbers(0, 3000, values),
      numbers(3000, 4000, values),
      "DELETE FROM $table WHERE id % 5 = 0",
      "DELETE FROM $table WHERE id BETWEEN 1000 AND 1999",
    );
    expect(Math.max(...(await footersIn(table)).map((footer) => footer.row_groups.length))).toBeGreaterThan(2);
    expect(await spark.run(table, "SELECT file_path FROM $table.delete_files")).not.toEqual([]);
    const filters = ["id > 2900", "half = 1 AND id BETWEEN 990 AND 2010", "text < '1'"];
    await expectSameAsSpark(table, { count: 2400, filters });
    // Varve writes only version 2.
    if ("format-version" in properties) return;
    const before = await spark.rows(table);
    await table.delete({ where: "id = 2999" });
    await expectBothRead(
      table,
      before.filter((row) => row.id !== 2999),
    );
  });
});

describe("Varve reads Spark's Delta tables", () => {
  it("that are shallow clones, whose paths are absolute", async () => {
    const source = await spark.create(
      "delta",
      { columns: "id bigint, kind string", partitionBy: "kind", properties: { "delta.enableDeletionVectors": true } },
      numbers(0, 12, "id, array('a b', '50%', 'x/y')[id % 3]"),
      "DELETE FROM $table WHERE id IN (0, 1)",
    );
    const [sourceFiles, sourceRows] = [filesIn(source.location), canonical(await rowsOf(source))];
    const location = join(tempFolder(), "clone");
    await spark.run(
      { format: "delta", location },
      `CREATE TABLE $table SHALLOW CLONE ${spark.name(source)}`,
      "INSERT INTO $table VALUES (12, 'own')",
    );
    const clone = await openTable(location);
    await expectSameAsSpark(clone, { count: 11, filters: ["kind = '50%'", "id > 10"] });
    await clone.delete({ where: "id IN (3, 5, 12)" });
    await expectBothRead(
      clone,
      sourceRows.filter(({ id }) => id !== 3 && id !== 5),
    );
    expect(filesIn(source.location)).toEqual(sourceFiles);
  });

  it("that keep a change feed", async () => {
    const table = await spark.create(
      "delta",
      { columns: "id bigint, size bigint", properties: { "delta.enableChangeDataFeed": true } },
      numbers(0, 6, "id, id"),
      "UPDATE $table SET size = 100 WHERE id < 2",
      "DELETE FROM $table WHERE id = 5",
    );
    expect(filesIn(join(table.location, "_change_data"))).not.toEqual([]);
    await expectSameAsSpark(table, { count: 5, filters: ["size = 100"] });
    await expectSameAsSpark(table, { version: 2, count: 6, filters: ["size < 100"] });
    const { version } = await table.append([{ id: 6, size: 6 }]);
    const changes = `SELECT id, _change_type FROM table_changes('$table', ${version})`;
    expect(await spark.run(table, changes)).toEqual([{ id: 6, _change_type: "insert" }]);
  });
});
