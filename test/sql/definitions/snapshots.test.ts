import { join } from "node:path";
import { expect, it } from "vitest";
import { sqlLake } from "../../support/sql-lake.js";

async function iceberg(dialect = "duckdb") {
  const made = await sqlLake({ dialect });
  await made.values(`CREATE TABLE t (id INT, p STRING) USING iceberg PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
    INSERT INTO t VALUES (1, 'a'), (2, 'a'); INSERT INTO t VALUES (3, 'b')`);
  const ids = (name = "t") => made.values(`SELECT id FROM ${name} ORDER BY id`);
  const snapshots = async () =>
    (await made.lake.sql("SELECT snapshot_id FROM t.snapshots ORDER BY committed_at")).map((row) => row.snapshot_id);
  return { ...made, ids, snapshots };
}

it.each(["duckdb", "spark"])("makes, writes, reads, moves and drops branches and tags in %s", async (dialect) => {
  const { lake, values, fails, ids, snapshots } = await iceberg(dialect);
  const [first] = await snapshots();
  await values(`ALTER TABLE t CREATE TAG v1 AS OF VERSION ${first} RETAIN 2 DAYS; ALTER TABLE t CREATE TAG IF NOT EXISTS v1;
    ALTER TABLE t CREATE BRANCH b WITH SNAPSHOT RETENTION 3 SNAPSHOTS 1 HOURS;
    INSERT INTO t.branch_b SELECT id + 10, p FROM t.tag_v1; DELETE FROM t.branch_b WHERE id IN (SELECT id FROM t)`);
  expect([await ids(), await ids("t.branch_b"), await ids(`t.snapshot_id_${first}`)]).toEqual([
    "1 2 3",
    "11 12",
    "1 2",
  ]);
  for (const text of ["INSERT INTO t.tag_v1 VALUES (0, 'a')", "DROP TABLE t.branch_b", "VACUUM t.branch_b"])
    expect(await fails(text)).toMatch(/A tag can only be read/);
  expect(await fails("ALTER TABLE t DROP BRANCH v1")).toMatch(/is a tag/);
  expect(await fails("ALTER TABLE t REPLACE TAG b")).toMatch(/already a branch/);
  expect(await fails("ALTER TABLE t REPLACE TAG none")).toMatch(/no tag "none"/);
  expect(await lake.sql("CALL any.system.fast_forward('t', 'main', 'b')")).toEqual([
    { branch_updated: "main", previous_ref: (await snapshots())[1], updated_ref: (await snapshots())[3] },
  ]);
  await values("ALTER TABLE t CREATE OR REPLACE TAG v1");
  expect([await ids(), await ids("t.tag_v1")]).toEqual(["11 12", "11 12"]);
  expect(
    await values(
      "SELECT name, max_reference_age_in_ms, min_snapshots_to_keep, max_snapshot_age_in_ms FROM t.refs ORDER BY 1",
    ),
  ).toBe("b,,3,3600000 main,,, v1,172800000,,");
  expect(
    await values("ALTER TABLE t DROP BRANCH b; ALTER TABLE t DROP TAG IF EXISTS none; SELECT count(*) FROM t.refs"),
  ).toBe("2");
});

it("keeps the metadata tables' own columns, and has Iceberg's by name", async () => {
  const { lake, values, fails } = await iceberg();
  await values("DELETE FROM t WHERE id = 1; CREATE TABLE d (id INT)");
  expect(Object.keys((await lake.sql("FROM t.snapshots"))[0])).toEqual([
    "committed_at",
    "snapshot_id",
    "version",
    "operation",
  ]);
  expect(await values("SELECT version, parent_id IS NULL, summary['total-records'] FROM t.snapshots ORDER BY 1")).toBe(
    "1,true,2 2,false,3 3,false,3",
  );
  expect(await values("SELECT operation FROM t.history WHERE is_current_ancestor ORDER BY made_current_at")).toBe(
    "append append delete",
  );
  expect(await values("SELECT partition['p'], position_delete_record_count FROM t.partitions ORDER BY 1")).toBe(
    "a,1 b,0",
  );
  expect(await values("SELECT has_deletes, readable_metrics.id.upper_bound FROM t.files ORDER BY 2")).toBe(
    "true,2 false,3",
  );
  expect(await values("SELECT id, f.partition.p FROM t JOIN t.data_files f ON _file = file_path ORDER BY 1")).toBe(
    "2,a 3,b",
  );
  expect(await values("SELECT count(*) FROM t.manifests VERSION AS OF 1")).toBe("1");
  // A name that a program has chosen for something else keeps that meaning.
  expect(await values("SELECT id * 10 AS _pos FROM t WHERE _pos > 20")).toBe("30");
  expect(await values("CREATE TABLE t.entries AS SELECT 'mine' AS a; FROM t.entries")).toBe("mine");
  expect(await fails("FROM d.manifests")).toMatch(/is Iceberg's/);
});

it("rolls back and forth, and leaves the columns", async () => {
  const { lake, values, fails, ids, snapshots } = await iceberg("spark");
  const [first, second] = await snapshots();
  const [{ timestamp }] = await lake.sql("ALTER TABLE t ADD COLUMN n INT; CALL system.ancestors_of('t')");
  expect(await lake.sql("CALL system.rollback_to_timestamp('t', ?)", [new Date(Number(timestamp))])).toEqual([
    { previous_snapshot_id: second, current_snapshot_id: first },
  ]);
  expect(await values("SELECT id, n FROM t ORDER BY id")).toBe("1, 2,");
  expect(await fails(`CALL system.rollback_to_snapshot('t', ${second})`)).toMatch(/no ancestor/);
  expect(await fails("CALL system.rollback_to_timestamp('t', '2000-01-01')")).toMatch(/no snapshot from before/);
  expect(await values(`CALL system.set_current_snapshot(table => 't', snapshot_id => ${second})`)).toBe(
    `${first},${second}`,
  );
  await values("INSERT INTO t VALUES (4, 'c', 0)");
  expect(await ids()).toBe("1 2 3 4");
});

it("cherry-picks a snapshot once, and its files outlive the branch", async () => {
  const { folder, lake, values, fails, ids, snapshots } = await iceberg();
  await values(`ALTER TABLE t CREATE BRANCH b; INSERT INTO t.branch_b VALUES (4, 'c'); INSERT INTO t.branch_b VALUES (5, 'c');
    DELETE FROM t.branch_b WHERE id = 1`);
  const [, , four, five, deletion] = await snapshots();
  const pick = (id) => `CALL system.cherrypick_snapshot('t', ${id})`;
  expect(await values(pick(four))).toBe(`${four},${four}`);
  await values("INSERT INTO t VALUES (6, 'c')");
  const rival = await sqlLake({ warehouse: join(folder) });
  const outcomes = await Promise.all([fails(pick(five)), rival.fails(pick(five))]);
  expect(outcomes.sort()).toEqual(["It succeeded.", expect.stringMatching(/has been published/)]);
  expect(await fails(pick(deletion))).toMatch(/no append/);
  await values(
    "ALTER TABLE t DROP BRANCH b; CALL system.expire_snapshots('t', '2100-01-01', 1, force => true); VACUUM t RETAIN 0 HOURS FORCE",
  );
  expect(await ids()).toBe("1 2 3 4 5 6");
  expect(await (await lake.table("t")).check()).toMatchObject({ ok: true });
});

it("rewrites manifests, deletes and data files, and counts them as Iceberg does", async () => {
  const { lake, values, fails, ids } = await iceberg("spark");
  const manifests = "CALL system.rewrite_manifests('t')";
  expect([await values(manifests), await values(manifests), await values("SELECT count(*) FROM t.manifests")]).toEqual([
    "2,1",
    "0,0",
    "1",
  ]);
  await values("DELETE FROM t WHERE id = 1");
  expect(await values("CALL system.rewrite_position_delete_files('t')")).toBe("0,0,0,0");
  const size = await values("SELECT file_size_in_bytes FROM t.delete_files");
  expect(await values("CALL system.rewrite_position_delete_files('t', map('rewrite-all', 'true'))")).toBe(
    `1,0,${size},0`,
  );
  await values("INSERT INTO t VALUES (4, 'a'), (5, 'b')");
  expect(
    await lake.sql(
      `CALL system.rewrite_data_files(table => 't', where => 'p = "a"', options => map('min-input-files', '2'))`,
    ),
  ).toMatchObject([{ rewritten_data_files_count: 2, added_data_files_count: 1, failed_data_files_count: 0 }]);
  expect(await fails("CALL system.rewrite_data_files(table => 't', options => map('output-spec-id', '0'))")).toMatch(
    /"output-spec-id" is not/,
  );
  expect(await ids()).toBe("2 3 4 5");
});
