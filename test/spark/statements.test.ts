import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, openTable } from "../../src/index.js";
import { startCatalog } from "../stores/support/rest-catalog.js";
import { canonical } from "../support/python.js";
import { FORMATS, tempFolder } from "../support/tables.js";
import { spark } from "./spark.js";

const ROWS = "(1, 'a', 10), (2, 'b', 20), (3, 'b', 30), (4, 'c', NULL), (5, NULL, 50), (6, 'd', 60)";
const OTHER = "VALUES (2, 'b', 21), (4, NULL, 40), (7, 'c', 70), (8, 'e', NULL) AS s(id, p, n)";
const MODE = "SET spark.sql.sources.partitionOverwriteMode";

/** Delta on Spark has no subqueries in UPDATE and DELETE, so Iceberg judges those. */
const SUBQUERIES = [
  `UPDATE $table t SET n = (SELECT max(s.n) / 4 FROM ${OTHER} WHERE s.p = t.p) WHERE id < 5`,
  `DELETE FROM $table WHERE (id, p) NOT IN (SELECT id, p FROM ${OTHER}) AND id > 3`,
  "DELETE FROM $table t WHERE EXISTS (SELECT 1 FROM $table o WHERE o.p = t.p AND o.id < t.id)",
];

const COMMON = [
  `WITH u AS (SELECT id, p, n + 0.5 AS n FROM ${OTHER}) MERGE INTO $table t USING u ON t.id = u.id
   WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (id, p, n) VALUES (id, p, n * 2)
   WHEN NOT MATCHED BY SOURCE AND n = 10 THEN UPDATE SET n = -n`,
  "INSERT OVERWRITE $table PARTITION (p = 'c') VALUES (10, 1.5), (11, DEFAULT)",
  `${MODE} = dynamic`,
  "INSERT OVERWRITE $table PARTITION (p) VALUES (12, 'e', 1), (13, NULL, 2)",
];

describe.each(FORMATS)("on %s", (format) => {
  async function pair(definition) {
    const theirs = await spark.create(format, definition);
    const ours = { format, location: join(tempFolder(), "t") };
    const lake = await connect({ warehouse: join(ours.location, ".."), dialect: "spark" });
    await lake.sql(`CREATE TABLE t (${definition.columns}) USING ${format} PARTITIONED BY (${definition.partitionBy})`);
    async function both(statement) {
      await Promise.all([spark.run(theirs, statement), lake.sql(statement.replaceAll("$table", "t"))]);
      const rows = canonical(await lake.sql("SELECT * FROM t ORDER BY id"));
      const expected = await (await openTable(theirs.location)).scan().toArray();
      expect([statement, rows]).toEqual([statement, canonical(expected.sort((a, b) => a.id - b.id))]);
    }
    return { ours, lake, both };
  }

  it("writes leave the rows that Spark's leave, and Spark reads a replaced table", async ({ onTestFinished }) => {
    onTestFinished(() => spark.sql(`${MODE} = static`));
    const { ours, lake, both } = await pair({ columns: "id INT, p STRING, n INT", partitionBy: "p" });
    for (const statement of [
      `INSERT INTO $table VALUES ${ROWS}`,
      ...(format === "iceberg" ? SUBQUERIES : []),
      ...COMMON,
    ])
      await both(statement);

    const old = canonical(await lake.sql("SELECT * FROM t ORDER BY id"));
    const [{ version, snapshotId }] = await (await lake.table("t")).history({ limit: 1 });
    await lake.sql("CREATE OR REPLACE TABLE t PARTITIONED BY (q) AS SELECT 1 AS id, 'x' AS n, 2 AS q");
    await spark.run(ours, "INSERT INTO $table VALUES (2, 'y', 3)");
    expect(await spark.rows(ours, { where: "q > 0" })).toEqual([
      { id: 1, n: "x", q: 2 },
      { id: 2, n: "y", q: 3 },
    ]);
    expect(await spark.rows(ours, { version, snapshotId })).toEqual(old);
  });

  it.runIf(format === "iceberg")(
    "a dynamic overwrite replaces hidden partitions as Spark's does",
    async ({ onTestFinished }) => {
      onTestFinished(() => spark.sql(`${MODE} = static`));
      const { both } = await pair({ columns: "id INT, p STRING, n INT", partitionBy: "truncate(40, n)" });
      for (const statement of [
        `INSERT INTO $table VALUES ${ROWS}`,
        `${MODE} = dynamic`,
        "INSERT OVERWRITE $table VALUES (9, 'z', 35)",
      ])
        await both(statement);
    },
  );
});

it("a REST catalog takes one replacement after another, and Spark maintains the table", async ({ onTestFinished }) => {
  const localFolder = tempFolder();
  const server = await startCatalog({ warehouse: `file:${localFolder}` });
  onTestFinished(server.stop);
  const lake = await connect({ catalog: { uri: server.uri, localFolder } });
  await lake.sql("CREATE NAMESPACE n");
  for (const definition of [
    "PARTITIONED BY (p, bucket(2, id)) AS SELECT 1 AS id, 'a' AS p",
    "PARTITIONED BY (bucket(2, id)) AS SELECT 'x' AS id",
    "AS SELECT 2.5 AS other",
    "PARTITIONED BY (p) AS SELECT 'b' AS p, 3 AS id",
  ])
    await lake.sql(`CREATE OR REPLACE TABLE n.t ${definition}`);
  const rows = await spark.sql(
    "SET spark.sql.catalog.replaced = org.apache.iceberg.spark.SparkCatalog",
    "SET spark.sql.catalog.replaced.type = rest",
    `SET spark.sql.catalog.replaced.uri = ${server.uri}`,
    "UPDATE replaced.n.t SET id = 4",
    "CALL replaced.system.expire_snapshots('n.t', TIMESTAMP '2100-01-01 00:00:00')",
    "SELECT * FROM replaced.n.t WHERE p = 'b'",
  );
  expect([rows, await lake.sql("FROM n.t")]).toEqual([[{ p: "b", id: 4 }], [{ p: "b", id: 4 }]]);
});
