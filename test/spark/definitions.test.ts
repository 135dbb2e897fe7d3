import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { METADATA_TABLES } from "../../src/formats/inspection.js";
import { canonical } from "../support/python.js";
import { definitionIn, sqlLake } from "../support/sql-lake.js";
import { tempFolder } from "../support/tables.js";
import { spark } from "./spark.js";

/** The table `t` of a new warehouse, with ways to run a statement on `$table` in either engine. */
async function place(format) {
  const table = { format, location: join(tempFolder(), "t") };
  const { lake, described } = await sqlLake({
    warehouse: dirname(table.location),
    dialect: "spark",
    timestamps: "string",
  });
  const inVarve = async (text) => canonical(await lake.sql(text.replaceAll("$table", "t")));
  const inSpark = (text) => spark.run(table, text.replace("CALL system", "CALL iceberg.system"));
  return { table, described: () => described("t"), engines: { Varve: inVarve, Spark: inSpark }, inVarve, inSpark };
}

/** Neither the rows nor a map's entries have an order. */
function sorted(value) {
  if (value === null || typeof value !== "object") return value;
  if (!Array.isArray(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, sorted(item)]));
  const items = value.map(sorted);
  const isList = items.every((item) => typeof item !== "object" || item === null);
  return isList ? items : items.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
}

const row = (id, p) => `(${id}, ${p}, TIMESTAMP '2024-01-0${id} 10:00:00.5', ${id}.5, named_struct('x', ${id}D))`;

it.each([
  ["Spark", 2, "PARTITIONED BY (p, months(at), at)"],
  ["Varve", 3, "PARTITIONED BY (p, hours(at), truncate(10, price))"],
  ["Varve", 1, ""],
])("shows the metadata tables as Spark does, of a table by %s in version %i", async (maker, version, partitioning) => {
  const { engines, inVarve, inSpark } = await place("iceberg");
  const run = engines[maker];
  await run(`CREATE TABLE $table (id BIGINT, p STRING, at TIMESTAMP, price DECIMAL(6,2), s STRUCT<x: DOUBLE>) USING iceberg ${partitioning}
    TBLPROPERTIES ('format-version' = '${version}'${version > 1 ? ", 'write.delete.mode' = 'merge-on-read'" : ""})`);
  await run(`INSERT INTO $table VALUES ${row(1, "'a'")}, ${row(1, "'a'").replace("(1,", "(9,")}, ${row(2, "NULL")}`);
  await run("ALTER TABLE $table CREATE TAG v1 RETAIN 3 DAYS");
  if (partitioning) await run("ALTER TABLE $table REPLACE PARTITION FIELD p WITH bucket(4, id)");
  await run(`INSERT INTO $table VALUES ${row(3, "'b'")}`);
  await run("DELETE FROM $table WHERE id = 2");
  await run("ALTER TABLE $table CREATE BRANCH b WITH SNAPSHOT RETENTION 2 SNAPSHOTS 5 DAYS");
  await run("DELETE FROM $table.branch_b WHERE id = 3");
  await run("DELETE FROM $table WHERE id = 1");

  for (const name of Object.keys(METADATA_TABLES)) {
    const types = async (engine) =>
      (await engine(`DESCRIBE $table.${name}`)).map((it) => `${it.col_name} ${it.data_type}`);
    expect.soft(await types(inVarve), name).toEqual((await types(inSpark)).filter((it) => /^\w/.test(it)));
    const query = `SELECT * FROM $table.${name}`;
    expect.soft(sorted(await inVarve(query)), name).toEqual(sorted(await inSpark(query)));
  }
  for (const query of [
    "SELECT id, _file, _pos FROM $table",
    "SELECT * FROM $table.files VERSION AS OF 'v1'",
    "SELECT id FROM $table.branch_b",
    "SELECT id FROM $table.tag_v1",
    "CALL system.ancestors_of('$table')",
    "DESCRIBE $table",
  ])
    expect.soft(sorted(await inVarve(query)), query).toEqual(sorted(await inSpark(query)));
});

const DEFINITIONS = {
  delta: [
    `CREATE TABLE $table (id BIGINT NOT NULL COMMENT 'it\\'s', code CHAR(3) DEFAULT 'x', name VARCHAR(9), at TIMESTAMP, n TINYINT,
      s STRUCT<a: INT COMMENT 'in', b: ARRAY<MAP<STRING, TIMESTAMP_NTZ>>>) USING delta CLUSTER BY (id, at) COMMENT 'all'
      TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')`,
    "ALTER TABLE $table ALTER COLUMN name SET DEFAULT 'n'",
    "ALTER TABLE $table ALTER COLUMN at COMMENT 'when'",
    "ALTER TABLE $table CLUSTER BY (n)",
    "ALTER TABLE $table ADD CONSTRAINT positive CHECK (id > 0)",
  ],
  iceberg: [
    `CREATE TABLE $table (id BIGINT NOT NULL COMMENT 'it\\'s', code CHAR(3), at TIMESTAMP, n TINYINT, s STRUCT<a: INT COMMENT 'in'>)
      USING iceberg PARTITIONED BY (days(at), bucket(8, id)) COMMENT 'all' TBLPROPERTIES ('write.parquet.compression-codec' = 'zstd')`,
    "ALTER TABLE $table WRITE ORDERED BY n DESC NULLS FIRST, truncate(2, code)",
    "ALTER TABLE $table SET IDENTIFIER FIELDS id",
    "ALTER TABLE $table ADD COLUMN note VARCHAR(5) COMMENT 'free' AFTER id",
  ],
};

it.each(["delta", "iceberg"])(
  "defines a table on %s as Spark does, and shows statements that Spark runs",
  async (format) => {
    const [ours, theirs, copy] = [await place(format), await place(format), await place(format)];
    for (const text of DEFINITIONS[format]) await Promise.all([ours.inVarve(text), theirs.inSpark(text)]);
    const [{ createtab_stmt: script }] = await ours.inVarve("SHOW CREATE TABLE t");
    for (const text of script.split(";\n")) await copy.inSpark(text.replace(/TABLE t\b/, () => "TABLE $table"));

    // Spark adds an owner, and features that every table of its protocol gets.
    const definition = async ({ described }) => {
      const { features, properties, ...rest } = definitionIn(await described());
      const isAdded = (name) => /^(owner|appendOnly|invariants)$/.test(name);
      return {
        ...rest,
        features: features.filter((name) => !isAdded(name)).sort(),
        properties: properties.filter(([key]) => !isAdded(key)),
      };
    };
    expect.soft(await definition(ours)).toEqual(await definition(theirs));
    expect.soft(await definition(copy)).toEqual(await definition(ours));
    expect.soft(await ours.inVarve("DESCRIBE $table")).toEqual(await theirs.inSpark("DESCRIBE $table"));
    expect.soft(await ours.inSpark("DESCRIBE $table")).toEqual(await theirs.inSpark("DESCRIBE $table"));
  },
);

it("gives the rows and the columns that Spark's procedures give", async () => {
  const outcomes = [];
  for (const maker of ["Varve", "Spark"]) {
    const { engines, inSpark } = await place("iceberg");
    const run = engines[maker];
    await run("CREATE TABLE $table (id INT) USING iceberg");
    await run("INSERT INTO $table VALUES (1)");
    await run("ALTER TABLE $table CREATE BRANCH b");
    await run("INSERT INTO $table.branch_b VALUES (2)");
    await run("INSERT INTO $table VALUES (3)");
    const snapshots = async () =>
      (await inSpark("SELECT snapshot_id FROM $table.snapshots ORDER BY committed_at")).map((it) => it.snapshot_id);
    const [first, staged] = await snapshots();
    const steps = [];
    for (const call of [
      `cherrypick_snapshot('$table', ${staged})`,
      "rewrite_manifests('$table')",
      "rewrite_position_delete_files('$table')",
      `rollback_to_snapshot('$table', ${first})`,
      "fast_forward('$table', 'main', 'b')",
      "rollback_to_timestamp('$table', TIMESTAMP '2099-01-01 00:00:00')",
      "fast_forward('$table', 'new', 'b')",
      `set_current_snapshot('$table', ${first})`,
      "remove_orphan_files(table => '$table')",
      "expire_snapshots('$table')",
      "rewrite_data_files('$table')",
    ]) {
      const rows = await run(`CALL system.${call}`);
      const ids = await snapshots();
      const numbered = (value) => (ids.includes(value) ? `snapshot ${ids.indexOf(value)}` : value);
      const output = rows.map((it) => Object.entries(it).map(([name, value]) => [name, numbered(value)]));
      steps.push({ call: call.split("(")[0], output, rows: await inSpark("SELECT id FROM $table ORDER BY id") });
    }
    outcomes.push(steps);
  }
  expect(outcomes[0]).toEqual(outcomes[1]);
});
