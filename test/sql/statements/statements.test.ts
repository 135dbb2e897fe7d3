import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, openTable } from "../../../src/index.js";
import { jsonLines, varve } from "../../support/command.js";
import { filesIn, FORMATS, tempFolder } from "../../support/tables.js";

describe.each(FORMATS)("SQL on %s", (format) => {
  async function warehouse() {
    const folder = tempFolder();
    const lake = await connect({ warehouse: folder });
    const properties =
      format === "delta" ? "'delta.columnMapping.mode' = 'name', delta.enableTypeWidening = true" : "'owner' 'me'";
    await lake.sql(`
      CREATE TABLE t (id INT NOT NULL, name STRING, amount DECIMAL(6,2)) USING ${format} TBLPROPERTIES (${properties});
      INSERT INTO t VALUES (1, 'a', 1.5), (2, 'b', NULL), (3, 'c', 3)`);
    const values = async (text = "FROM t ORDER BY id") =>
      (await lake.sql(text)).map((row) => Object.values(row).join()).join(" ");
    return { folder, lake, values };
  }

  it("creates tables from columns and from queries, and drops them", async () => {
    const { folder, lake, values } = await warehouse();
    const partition = format === "delta" ? "`timestamp`" : "days(`timestamp`), bucket(4, id)";
    await lake.sql(`CREATE TABLE sales.e (id BIGINT, timestamp TIMESTAMP, local TIMESTAMP_NTZ,
      deep ARRAY<STRUCT<a: MAP<STRING, DECIMAL>>>) USING ${format} PARTITIONED BY (${partition})`);
    expect(await (await lake.table("sales.e")).describe()).toMatchObject({
      format,
      schema: {
        id: "long",
        timestamp: "timestamptz",
        local: "timestamp",
        deep: "list<struct<a: map<string, decimal(10,0)>>>",
      },
      partitionBy: format === "delta" ? ["timestamp"] : ["day(timestamp)", "bucket(4, id)"],
    });
    expect(await lake.sql(`CREATE TABLE u USING ${format} AS SELECT id * 2 AS id FROM t`)).toMatchObject([
      { rowsInserted: 3n },
    ]);
    await expect(lake.sql("CREATE TABLE u AS SELECT 1 AS id").toArray()).rejects.toMatchObject({
      code: "TABLE_EXISTS",
    });
    await lake.sql("CREATE TABLE IF NOT EXISTS u AS SELECT 1 AS id");
    expect(await values("FROM u ORDER BY 1")).toBe("2 4 6");

    await lake.sql("CREATE TABLE u.inner (id INT)");
    await expect(lake.sql("DROP TABLE u").toArray()).rejects.toThrow(/Another table lies inside/);
    await expect(lake.sql(`DROP TABLE '${join(folder, "u")}'`).toArray()).rejects.toThrow(/PURGE/);
    await lake.sql("DROP TABLE u.inner; DROP TABLE u; DROP TABLE IF EXISTS u");
    expect(existsSync(join(folder, "u"))).toBe(false);
  });

  it("merges whatever the columns are called, but not two tables of one name", async () => {
    const { lake, values } = await warehouse();
    await lake.sql(`CREATE TABLE e (id INT, source STRING, target STRING, day INT) USING ${format};
      INSERT INTO e VALUES (1, 'a', 'b', 0);
      MERGE INTO e USING (VALUES (1, 'x'), (2, 'y')) s(id, source) ON e.id = s.id
      WHEN MATCHED THEN UPDATE SET source = s.source || e.source, day = extract(day FROM DATE '2024-01-05' + INTERVAL 1 day)
      WHEN NOT MATCHED THEN INSERT *`);
    expect(await values("FROM e ORDER BY id")).toBe("1,xa,b,6 2,y,,");
    await expect(
      values("MERGE INTO e USING (SELECT 9 AS id) e ON e.id = e.id WHEN MATCHED THEN DELETE"),
    ).rejects.toThrow(/both called "e"/);
  });

  it("runs nothing inside a nested comment, and all that follows a line comment", async () => {
    const { values } = await warehouse();
    await values("/* off /* why */ ; DELETE FROM t; */ DELETE FROM t -- one\rWHERE id = 1");
    expect(await values("SELECT id FROM t ORDER BY id")).toBe("2 3");
    await expect(values("/* /* */ DELETE FROM t")).rejects.toThrow(/comment is never closed/);
  });

  it("keeps a timestamp's offset and time of day", async () => {
    const { lake, values } = await warehouse();
    await lake.sql(`CREATE TABLE e (ts TIMESTAMP) USING ${format};
      INSERT INTO e VALUES (TIMESTAMP '2024-01-01 00:00:00+02:00'), (TIMESTAMP '2024-01-01 00:00:00')`);
    await expect(values("INSERT INTO e VALUES (DATE '2024-01-01'), ('2024-01-01 12:30:00')")).rejects.toThrow(
      /Cannot combine/,
    );
    await lake.sql("DELETE FROM e WHERE ts = TIMESTAMP '2024-01-01 02:00:00+02:00'");
    expect(await lake.sql("FROM e")).toEqual([{ ts: new Date("2023-12-31T22:00:00Z") }]);
  });

  it("rolls back the transaction of a script that fails, and no other", async () => {
    const { lake, values } = await warehouse();
    await expect(values("BEGIN; DELETE FROM t; INSERT INTO t (id) VALUES ('x'); COMMIT")).rejects.toThrow(
      /does not fit/,
    );
    expect([lake.inTransaction, await values("SELECT count(*) FROM t")]).toEqual([false, "3"]);
    await lake.sql("BEGIN");
    await expect(values("INSERT INTO t (id) VALUES ('x')")).rejects.toThrow(/does not fit/);
    expect(lake.inTransaction).toBe(true);
    await lake.close();
  });

  it("does not tell the oldest version's rows as its changes once history has expired", async () => {
    const { values } = await warehouse();
    expect(await values("SELECT count(*) FROM table_changes('t', '2000-01-01')")).toBe("3");
    await values(`INSERT INTO t (id) VALUES (4); INSERT INTO t (id) VALUES (5);
      CALL system.expire_snapshots('t', '2100-01-01', 2, force => true)`);
    await expect(values("FROM table_changes('t', 2)")).rejects.toThrow(/before 2 have expired/);
    expect(await values("SELECT id FROM table_changes('t', 3)")).toBe("5");
  });

  it("sorts files with nulls where the order says", async () => {
    const { values } = await warehouse();
    for (const [order, ids] of [
      ["DESC NULLS FIRST", "2 3 1"],
      ["DESC NULLS LAST", "3 1 2"],
    ]) {
      await values(`CALL system.rewrite_data_files('t', 'sort', 'amount ${order}')`);
      expect(await values("SELECT id FROM t")).toBe(ids);
    }
  });

  it("inserts, updates and deletes", async () => {
    const { lake, values } = await warehouse();
    await lake.sql("INSERT INTO t (name, id) SELECT upper(name), id + 10 FROM t WHERE id < ?", [3]);
    await lake.sql("INSERT INTO t BY NAME SELECT 'x' AS name, 20 AS id");
    const updated =
      await lake.sql(`UPDATE t x SET x.amount = (SELECT max(amount) FROM t), name = CASE WHEN id = 2 THEN 'two' END
      WHERE x.amount IS NULL AND id IN (SELECT id FROM t WHERE id < 12)`);
    expect(updated).toMatchObject([{ version: 4, rowsUpdated: 2n }]);
    await lake.sql(
      "DELETE FROM t WHERE t.id = 1 OR id IN (SELECT 1 WHERE false) OR (NOT EXISTS (FROM t WHERE id > 99) AND id = 12)",
    );
    expect(await values()).toBe("2,two,3.00 3,c,3.00 11,,3.00 20,x,");
    await lake.sql("INSERT INTO t REPLACE WHERE id > 10 VALUES (30, 'y', 0)");
    await lake.sql("INSERT OVERWRITE TABLE t SELECT * FROM t WHERE id != 3");
    expect(await values()).toBe("2,two,3.00 30,y,0.00");
    expect(await values("SELECT operation FROM t.history LIMIT 4")).toBe("overwrite overwrite delete update");
  });

  it("merges", async () => {
    const { folder, lake, values } = await warehouse();
    await lake.sql(`MERGE INTO t USING (VALUES (1, 'D', 0), (2, 'U', 5), (9, 'U', 9)) s(id, op, delta) ON t.id = s.id
      WHEN MATCHED AND op = 'D' THEN DELETE
      WHEN MATCHED THEN UPDATE SET t.amount = coalesce(amount, 0) + delta, name = CASE WHEN delta > 1 THEN 'big' ELSE name END
      WHEN NOT MATCHED THEN INSERT (id, name) VALUES (id, s.op)
      WHEN NOT MATCHED BY SOURCE AND name = 'c' THEN UPDATE SET name = 'alone'`);
    writeFileSync(join(folder, "fixes.csv"), "id,amount\n3,0.25\n4,4\n");
    await lake.sql(`MERGE INTO t AS old USING '${join(folder, "fixes.csv")}' ON old.id = fixes.id
      WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`);
    expect(await values()).toBe("2,big,5.00 3,alone,0.25 4,,4.00 9,U,");
  });

  it("alters", async () => {
    const { lake, values } = await warehouse();
    await lake.sql(`ALTER TABLE t ADD COLUMNS (tier INT FIRST, home STRUCT<city: STRING>); ALTER TABLE t ADD COLUMN home.zip INT;
      ALTER TABLE t RENAME COLUMN name TO title; ALTER TABLE t DROP COLUMN amount; ALTER TABLE t ALTER COLUMN id TYPE BIGINT;
      ALTER TABLE t ALTER COLUMN id DROP NOT NULL; ALTER TABLE t ALTER COLUMN tier AFTER id;
      ALTER TABLE t SET TBLPROPERTIES (a = 1, b = 2); ALTER TABLE t UNSET TBLPROPERTIES ('a')`);
    expect(await values("DESCRIBE t")).toBe(
      "id,long,true tier,int,true title,string,true home,struct<city: string, zip: int>,true",
    );
    expect(await values("SHOW TBLPROPERTIES t")).toMatch(/^(?!.*\ba,1).*\bb,2/);
    if (format === "delta") {
      await lake.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (`id` > 0)");
      await expect(lake.sql("INSERT INTO t (id) VALUES (0)").toArray()).rejects.toThrow(/positive/);
      await lake.sql("ALTER TABLE t DROP CONSTRAINT positive; INSERT INTO t (id) VALUES (0)");
    } else {
      await lake.sql(`ALTER TABLE t ADD PARTITION FIELD title; ALTER TABLE t ADD PARTITION FIELD bucket(4, id);
        ALTER TABLE t REPLACE PARTITION FIELD bucket(4,id) WITH bucket(8, id); ALTER TABLE t DROP PARTITION FIELD title`);
      expect((await (await lake.table("t")).describe()).partitionBy).toEqual(["bucket(8, id)"]);
    }
  });

  it("restores, optimizes and cleans up", async () => {
    const { folder, lake, values } = await warehouse();
    await lake.sql("INSERT INTO t VALUES (4, 'd', 4); DELETE FROM t; RESTORE TABLE t TO VERSION AS OF 2");
    expect(await lake.sql("OPTIMIZE t WHERE id > 0 ZORDER BY (id, name)")).toMatchObject([
      { filesRemoved: 2, filesAdded: 1 },
    ]);
    expect(
      await lake.sql("CALL system.rewrite_data_files(table => 't', strategy => 'sort', sort_order => 'id DESC')"),
    ).toMatchObject([{ committed: true }]);
    if (format === "iceberg") {
      const [{ snapshot_id: id }] = await lake.sql(
        "SELECT snapshot_id FROM t.snapshots WHERE operation = 'optimize' ORDER BY version",
      );
      expect(await lake.sql(`CALL local.system.rollback_to_snapshot('t', ${id})`)).toMatchObject([{ committed: true }]);
    }
    const dataFiles = () => filesIn(join(folder, "t")).filter((file) => /part-[^/]*\.parquet$/.test(file)).length;
    await lake.sql("CALL system.expire_snapshots('t', ?, 1, force => true)", [new Date(Date.now() + 1000)]);
    await expect(lake.sql("VACUUM t RETAIN 0 HOURS").toArray()).rejects.toThrow(/force/i);
    const doomed = await lake.sql("VACUUM t RETAIN 0 HOURS FORCE DRY RUN");
    expect([doomed.length >= 3, dataFiles(), await lake.sql("CALL system.remove_orphan_files(table => 't')")]).toEqual([
      true,
      4,
      [],
    ]);
    await lake.sql("VACUUM t RETAIN 0 HOURS FORCE");
    expect([dataFiles(), await values("SELECT count(*) FROM t")]).toEqual([1, "4"]);
  });

  it("commits or rolls back several statements as one", async () => {
    const { folder, lake, values } = await warehouse();
    const other = await openTable(join(folder, "t"));
    await lake.sql("CREATE TABLE u (id INT); BEGIN; INSERT INTO t VALUES (4, 'd', 4); DELETE FROM t WHERE id < 3");
    expect([await values("SELECT id FROM t ORDER BY id"), await other.scan().count()]).toEqual(["3 4", 3]);
    await expect(lake.sql("INSERT INTO u VALUES (1)").toArray()).rejects.toThrow(/one table/);
    await expect(lake.sql("VACUUM t").toArray()).rejects.toThrow(/cannot be part/);
    expect(await lake.sql("COMMIT")).toMatchObject([{ version: 2, rowsInserted: 1n, rowsDeleted: 2n }]);

    const before = filesIn(folder);
    await lake.sql("BEGIN TRANSACTION; UPDATE t SET name = 'z'; ROLLBACK");
    expect(filesIn(folder)).toEqual(before);
    await lake.sql("BEGIN; INSERT INTO t SELECT max(id) + 1, 'next', 0 FROM t");
    await other.append([{ id: 5 }]);
    await expect(lake.sql("COMMIT").toArray()).rejects.toMatchObject({ code: "CONFLICT" });
    expect(await values("SELECT id FROM t ORDER BY id")).toBe("3 4 5");
  });

  it("counts what a statement reads of its own target as read", async () => {
    const { folder, values } = await warehouse();
    const next = async () => (await connect({ warehouse: folder })).sql("INSERT INTO t (id) SELECT max(id) + 1 FROM t");
    await Promise.all([next(), next(), next()]);
    expect(await values("SELECT id FROM t ORDER BY id")).toBe("1 2 3 4 5 6");
  });

  it.each([
    ["INSERT INTO t VALUES (4, 'd', 1), (5, 'e', 1.005)", /Row 2, column "amount"/],
    ["INSERT INTO t VALUES (4, 'd')", /3 columns to fill .* and 2 values/],
    ["MERGE INTO t USING t s ON id = 1 WHEN MATCHED THEN DELETE", /Both t and s have/],
    [
      "MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET name = s.name",
      /s has no column "name"/,
    ],
    ["COMMIT", /No transaction is open/],
  ])("refuses %s", async (text, message) => {
    const { folder, lake } = await warehouse();
    const before = filesIn(folder);
    await expect(lake.sql(text).toArray()).rejects.toThrow(message);
    expect(filesIn(folder)).toEqual(before);
  });
});

it("runs a script from the command, exports for spreadsheets, and leaves no transaction open", async () => {
  const folder = tempFolder();
  const [script, output] = [join(folder, "load.sql"), join(folder, "out.csv")];
  writeFileSync(script, "CREATE TABLE t AS SELECT '=1+1' AS text, -1.5 AS amount;\nSELECT * FROM t;");
  const run = (...args) => varve("sql", "--warehouse", folder, ...args);
  expect(jsonLines(await run("--file", script, "--json"))).toMatchObject([
    { version: 0 },
    { text: "=1+1", amount: "-1.5" },
  ]);
  const [exported, unfinished] = await Promise.all([
    run("FROM t", "--output", output, "--escape-formulas"),
    run("BEGIN; DELETE FROM t"),
  ]);
  expect([exported.status, readFileSync(output, "utf8")]).toEqual([0, "text,amount\n'=1+1,-1.5\n"]);
  expect(unfinished).toMatchObject({ status: 1, stderr: expect.stringContaining("rolled back") });
  expect(await (await openTable(join(folder, "t"))).scan().count()).toBe(1);
});
