import { existsSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, openTable } from "../../../src/index.js";
import { sqlLake } from "../../support/sql-lake.js";
import { filesIn, idsOf, tempFolder } from "../../support/tables.js";

describe.each(["duckdb", "spark"])("temporary views in %s", (dialect) => {
  async function withView() {
    const made = await sqlLake({ dialect });
    await made.values(`CREATE TABLE db.t (id INT, p STRING); INSERT INTO db.t VALUES (1, 'a'), (2, 'b'); USE db;
      CREATE TEMPORARY VIEW v AS SELECT * FROM t WHERE id > 1; CREATE TEMP VIEW w (n) AS SELECT v.id + 10 FROM v`);
    return made;
  }

  it("read the newest rows of the tables that they were made of", async () => {
    const { values } = await withView();
    await values("INSERT INTO t SELECT n, 'c' FROM w; ALTER TABLE t ADD COLUMN extra INT FIRST");
    await values("CREATE SCHEMA other; USE other; CREATE TEMP VIEW t AS SELECT 0 AS id");
    expect(await values("WITH t AS (SELECT 9 AS id) SELECT * FROM V ORDER BY v.id")).toBe("2,b 12,c");
    expect(await values("WITH v AS (SELECT 9 AS id) SELECT x.n, v.id FROM w x, v ORDER BY 1")).toBe("12,9 22,9");
    expect(
      await values("CREATE OR REPLACE TEMP VIEW v AS SELECT id FROM db.t VERSION AS OF 1; SELECT sum(n) FROM w"),
    ).toBe("23");
    expect(await values("DELETE FROM db.t WHERE id + 10 IN (SELECT n FROM w); SELECT id FROM db.t")).toBe("12");
    expect(await values("SHOW VIEWS LIKE 'w|*V'")).toBe(",v,true ,w,true");
  });

  it("cannot be written, read themselves, or outlive what they read", async () => {
    const { values, fails } = await withView();
    expect(await fails("CREATE TEMP VIEW v AS SELECT 1 AS id")).toMatch(/already a view/);
    expect(await fails("CREATE OR REPLACE TEMP VIEW v AS SELECT n AS id FROM w")).toMatch(/read itself/);
    await values("CREATE TEMP VIEW t AS SELECT * FROM t");
    for (const text of ["DELETE FROM t", "DROP TABLE t"]) expect(await fails(text)).toMatch(/is a temporary view/);
    expect(await fails("DROP VIEW v; SELECT * FROM w")).toMatch(/"v", which has been dropped/);
    expect(await values("DROP VIEW t; DROP VIEW IF EXISTS t; SELECT count(*) FROM t")).toBe("2");
  });
});

it("accepts only the settings that it honours, or that cannot change a result", async () => {
  const { values, fails } = await sqlLake();
  await values("SET spark.sql.shuffle.partitions = 8; SET TIME ZONE 'UTC'; CREATE TABLE t (id INT)");
  expect(await values("SET")).toBe("spark.sql.session.timeZone,UTC spark.sql.shuffle.partitions,8");
  expect(await fails("SET spark.sql.session.timeZone = Europe/Paris")).toMatch(/not "Europe\/Paris"/);
  expect(await fails("SET spark.wap.branch = audit")).toMatch(/"spark.wap.branch" is not supported/);
  await values("SET spark.databricks.delta.retentionDurationCheck.enabled=false; VACUUM t RETAIN 0 HOURS");
  expect(await fails("RESET; VACUUM t RETAIN 0 HOURS")).toMatch(/force/);
});

it("drops a schema of a folder only if it holds nothing but tables", async () => {
  const { folder, values, fails } = await sqlLake();
  const outside = join(tempFolder(), "outside");
  await values(`CREATE SCHEMA s; CREATE DATABASE IF NOT EXISTS s; USE s; CREATE TABLE d AS SELECT 1 AS id;
    CREATE TABLE s.inner.i USING iceberg AS SELECT 2 AS id; CREATE TABLE e LOCATION '${outside}' AS SELECT 3 AS id; USE default`);
  expect([await values("SHOW SCHEMAS"), await values("SHOW SCHEMAS IN s")]).toEqual(["s", "s.inner"]);
  const before = filesIn(folder);
  expect(await fails("DROP SCHEMA s")).toMatch(/not empty/);
  for (const name of ["s.d", "s.d._delta_log", "s.inner.i.metadata", "none"]) {
    expect(await fails(`DROP SCHEMA ${name} CASCADE`)).toMatch(/no namespace/);
    expect(await fails(`USE ${name}`)).toMatch(/no namespace/);
  }
  expect(await fails("CREATE SCHEMA s.d")).toMatch(/already a table/);
  await values("ALTER TABLE s.inner.i SET TBLPROPERTIES ('gc.enabled' = false)");
  expect(await fails("DROP SCHEMA s CASCADE")).toMatch(/gc.enabled/);
  await values("ALTER TABLE s.inner.i UNSET TBLPROPERTIES ('gc.enabled')");
  symlinkSync(join(folder, "s"), join(folder, "alias"));
  expect(await fails("DROP SCHEMA alias CASCADE")).toMatch(/symbolic link/);
  await values("CREATE SCHEMA n; CREATE TABLE n.t (id INT)");
  writeFileSync(join(folder, "n", "notes.txt"), "mine");
  expect(await fails("DROP SCHEMA n CASCADE")).toMatch(/notes.txt, which is no table/);
  expect(filesIn(folder)).toEqual(expect.arrayContaining(before));
  expect(await values("SELECT count(*) FROM n.t")).toBe("0");

  await values("DROP SCHEMA s CASCADE; DROP SCHEMA IF EXISTS s; CREATE SCHEMA e; DROP SCHEMA e RESTRICT");
  expect(readdirSync(folder)).toEqual(["alias", "n"]);
  expect(await idsOf(await openTable(outside))).toEqual([3]);
});

it("uses, renames and drops in a catalog", async () => {
  const folder = tempFolder();
  const lake = await connect({
    catalog: { type: "sql", uri: `sqlite:${join(folder, "catalog.db")}`, warehouse: folder },
  });
  await lake.sql(`CREATE NAMESPACE db; USE db; CREATE TABLE t (id SMALLINT, s VARCHAR(1)); INSERT INTO t VALUES (1, 'long');
    ALTER TABLE t RENAME TO u; ALTER TABLE u CREATE BRANCH b; BEGIN; INSERT INTO u.branch_b SELECT * FROM u; COMMIT`);
  expect(await lake.sql("SELECT count(*) AS n FROM db.u.branch_b UNION ALL SELECT count(*) FROM u.data_files")).toEqual(
    [{ n: 2n }, { n: 1n }],
  );
  await expect(lake.sql("USE none").toArray()).rejects.toThrow(/no namespace/);
  expect(await lake.sql("DROP NAMESPACE db CASCADE; SHOW NAMESPACES")).toEqual([]);
});

describe("a rename in a folder", () => {
  it("moves a Delta table with its history, and fails a write that began under the old name", async () => {
    const { folder, values } = await sqlLake();
    await values(
      "CREATE TABLE a AS SELECT 1 AS id; INSERT INTO a VALUES (2); CREATE TABLE b AS SELECT 3 AS id; INSERT INTO b VALUES (4)",
    );
    const write = (await openTable(join(folder, "a"))).transaction(
      async (tx) => {
        await tx.append([{ id: 9 }]);
        await values("ALTER TABLE a RENAME TO old.a; ALTER TABLE b RENAME TO a");
      },
      { retry: { maxAttempts: 1 } },
    );
    await expect(write).rejects.toThrow();
    expect([await values("FROM a ORDER BY 1"), await values("FROM old.a ORDER BY 1")]).toEqual(["3 4", "1 2"]);
    expect([await values("FROM old.a VERSION AS OF 0"), existsSync(join(folder, "b"))]).toEqual(["1", false]);
  });

  it("stops a vacuum that has listed the files of another table", async () => {
    const { folder, values } = await sqlLake();
    await values("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 2 AS id");
    const table = await openTable(join(folder, "a"));
    const move = (from, to) => renameSync(join(folder, from), join(folder, to));
    const onProgress = ({ phase }) =>
      phase === "scanning" && existsSync(join(folder, "b")) && (move("a", "old"), move("b", "a"));
    await expect(table.vacuum({ olderThan: 0, force: true, onProgress })).rejects.toThrow(/took this one's place/);
    expect(await values("FROM a")).toBe("2");
  });

  it("is refused where a table would be harmed", async () => {
    const { folder, lake, values, fails } = await sqlLake();
    await values(`CREATE TABLE i USING iceberg AS SELECT 1 AS id; CREATE TABLE m AS SELECT 1 AS id;
      CREATE TABLE d AS SELECT 1 AS id; CREATE TABLE s.c SHALLOW CLONE d; CREATE TABLE free AS SELECT 1 AS id`);
    await (await lake.table("m")).convert({ to: "iceberg" });
    const before = filesIn(folder);
    for (const [text, message] of [
      ["i RENAME TO x", /iceberg metadata records where/],
      ["m RENAME TO x", /iceberg metadata records where/],
      ["d RENAME TO x", /c" reads its files/],
      ["free RENAME TO D", /already a table/],
      ["free RENAME TO s", /is taken/],
      ["free RENAME TO d.x", /inside the table "d"/],
    ])
      expect(await fails(`ALTER TABLE ${text}`)).toMatch(message);
    expect(filesIn(folder)).toEqual(before);
    expect(await values("ALTER TABLE s.c RENAME TO e; FROM s.e")).toBe("1");
  });
});
