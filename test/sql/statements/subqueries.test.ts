import { describe, expect, it } from "vitest";
import { connect } from "../../../src/index.js";
import { FORMATS, tempFolder } from "../../support/tables.js";
import { plainDuckDB } from "../../support/plain-duckdb.js";

const TABLES = `
  CREATE TABLE t (id INT, p STRING, n INT) USING FORMAT; CREATE TABLE s (id INT, p STRING, n INT) USING FORMAT;
  INSERT INTO s VALUES (2, 'b', 21), (2, 'c', 22), (4, NULL, 40), (5, 'e', NULL), (NULL, 'a', 7);`;
const ROWS = "(1, 'a', 10), (2, 'b', 20), (3, 'b', 30), (4, 'd', NULL), (NULL, 'a', 50), (5, NULL, 60)";

const STATEMENTS = [
  "DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id = t.id)",
  "DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id IS NOT DISTINCT FROM t.id) AND n BETWEEN 20 AND 50",
  "DELETE FROM t x WHERE NOT EXISTS (SELECT * FROM s WHERE s.p = x.p) OR id = 1 AND n = 10",
  "DELETE FROM t WHERE EXISTS (SELECT 1 FROM t o WHERE o.p = t.p AND o.n > t.n)",
  "DELETE FROM t WHERE id NOT IN (SELECT id FROM s)",
  "DELETE FROM t WHERE id NOT IN (SELECT id FROM s WHERE s.p = t.p)",
  "DELETE FROM t WHERE (id, p) IN (SELECT id, p FROM s)",
  "DELETE FROM t WHERE (id, p) NOT IN (SELECT id, p FROM s)",
  "DELETE FROM t WHERE (id, p) IN (VALUES (1, 'a'), (3, 'x'))",
  "DELETE FROM t WHERE n > ALL (SELECT n FROM s WHERE n < 40) AND id = ANY ((SELECT 3) UNION (SELECT 2))",
  "DELETE FROM t WHERE n < (SELECT max(n) FROM t o WHERE o.p = t.p)",
  "DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id IN (SELECT o.id FROM t o WHERE o.p = t.p))",
  "UPDATE t SET n = (SELECT count(*) FROM s WHERE s.id = t.id), p = (SELECT max(p) FROM s WHERE s.n > t.n)",
  "UPDATE t SET n = (SELECT n FROM s WHERE s.id = t.id) WHERE id IN (SELECT 4 UNION SELECT 5 UNION SELECT 1)",
  "UPDATE t SET n = (SELECT n FROM s WHERE s.id = t.id ORDER BY n DESC LIMIT 1) WHERE n > 10",
  "UPDATE t SET p = ARRAY(SELECT n FROM s WHERE s.id = t.id ORDER BY n DESC)::VARCHAR",
  "UPDATE t SET n = (SELECT sum(n) FROM t o WHERE o.id <= t.id), p = (id IN (SELECT id FROM s WHERE s.p = t.p))::VARCHAR",
  "WITH a AS (SELECT id FROM s), b AS (SELECT max(id) m FROM a) UPDATE t SET n = (FROM b) WHERE id IN (FROM a)",
  "WITH a(k) AS (SELECT id FROM s) DELETE FROM t WHERE EXISTS (WITH b AS (FROM a) SELECT 1 FROM b WHERE k = id)",
  "WITH RECURSIVE a(k) AS (SELECT 7 UNION SELECT k + 1 FROM a WHERE k < 9) INSERT INTO t SELECT k, 'q', k FROM a",
  `MERGE INTO t USING s ON t.id = s.id AND s.n = (SELECT max(n) FROM s o WHERE o.id = s.id)
   WHEN MATCHED THEN UPDATE SET n = s.n`,
];

describe.each(FORMATS)("subqueries in writes on %s", (format) => {
  async function warehouse() {
    const folder = tempFolder();
    const lake = await connect({ warehouse: folder });
    await lake.sql(`${TABLES.replaceAll("FORMAT", format)} INSERT INTO t VALUES ${ROWS}`);
    const values = async (text) => (await lake.sql(text)).map((row) => Object.values(row).join()).join(" ");
    return { folder, lake, values };
  }

  it("change the rows that DuckDB changes in a table of its own", async () => {
    const { lake, values } = await warehouse();
    const duck = await plainDuckDB(TABLES.replaceAll(" USING FORMAT", ""));
    const rows = "SELECT [id::VARCHAR, p, n::VARCHAR]::VARCHAR FROM t ORDER BY ALL";
    for (const statement of STATEMENTS) {
      await duck(`DELETE FROM t; INSERT INTO t VALUES ${ROWS}; ${statement}`);
      const expected = (await duck(rows)).join(" ");
      await lake.sql(`BEGIN; ${statement}`);
      expect([statement, await values(rows)]).toEqual([statement, expected]);
      await lake.sql("ROLLBACK");
    }
  });

  it("stand in every clause of a merge", async () => {
    const { values } = await warehouse();
    await values(`WITH u AS (SELECT * FROM s WHERE n <> 22) MERGE INTO t USING u ON t.id = u.id
   WHEN MATCHED AND EXISTS (SELECT 1 FROM s WHERE s.id = t.id AND s.n > u.n) THEN DELETE
   WHEN MATCHED THEN UPDATE SET n = (SELECT count(*) FROM s WHERE s.n < u.n)
   WHEN NOT MATCHED THEN INSERT VALUES (u.id, u.p, (SELECT min(n) FROM t o WHERE o.p = u.p))
   WHEN NOT MATCHED BY SOURCE AND t.p IN (SELECT p FROM s WHERE s.n < t.n - 10) THEN DELETE`);
    expect(await values("FROM t ORDER BY ALL")).toBe("1,a,10 3,b,30 4,d,3 5,,60 ,a,10");
  });

  it("compare a tuple with the rows that depend on the outer row", async () => {
    const { values } = await warehouse();
    await values("UPDATE t SET p = ((id, p) IN (SELECT id, p FROM s WHERE s.n > t.n OR t.n IS NULL))::VARCHAR");
    expect(await values("SELECT id, p FROM t ORDER BY id")).toBe("1,false 2,true 3,false 4, 5,false ,false");
  });

  it("take any number of values, and skip the files that have none of them", async () => {
    const { lake, values } = await warehouse();
    await lake.sql("INSERT INTO t SELECT range, 'x', 0 FROM range(1000000, 1000010)");
    const many = "SELECT 1000005 + range::INT AS k FROM range(100001)";
    await lake.sql("BEGIN");
    await values(`DELETE FROM t WHERE id IN (${many})`);
    // If the first file had been read, its change would be a conflict.
    await (await lake.table("t")).update({ set: { n: 0 }, where: "id = 1" });
    await lake.sql("COMMIT");
    expect(await values("SELECT count(*), max(id) FROM t")).toBe("11,1000004");
    expect(await values(`DELETE FROM t WHERE id NOT IN (${many} UNION ALL SELECT NULL); SELECT count(*) FROM t`)).toBe(
      "11",
    );
  });

  it("count what they read of the target for conflicts", async () => {
    const { lake, values } = await warehouse();
    await lake.sql("BEGIN; DELETE FROM t WHERE id = 3 AND n = (SELECT max(n) FROM t o WHERE o.p = t.p)");
    await (await lake.table("t")).append([{ id: 9, p: "b", n: 99 }]);
    await expect(values("COMMIT")).rejects.toMatchObject({ code: "CONFLICT" });
    await lake.sql("BEGIN; DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.n = t.n OR s.id = t.id)");
    await (await lake.table("t")).append([{ id: 8, n: 7 }]);
    await expect(values("COMMIT")).rejects.toMatchObject({ code: "CONFLICT" });
  });

  it("see the rows that are merged, even if the source varies", async () => {
    const { values } = await warehouse();
    await values(`MERGE INTO t USING (SELECT (100 + random() * 1e6)::INT AS id FROM range(5)) r ON false
      WHEN NOT MATCHED THEN INSERT (id, n) VALUES (id, (SELECT r.id + count(*) FROM s))`);
    expect(await values("SELECT count(*) FROM t WHERE n = id + 5")).toBe("5");
  });

  it("are recorded as they were written, and fail on a second row", async () => {
    const { lake, values } = await warehouse();
    const filter = "EXISTS (SELECT 1 FROM s WHERE s.id = t.id AND s.n > 30)";
    await values(`DELETE FROM t WHERE ${filter}`);
    expect(await (await lake.table("t")).history({ limit: 1 })).toMatchObject([{ filter }]);
    await expect(values("UPDATE t SET n = (SELECT n FROM s WHERE s.id = t.id)")).rejects.toThrow(/more than one row/i);
    await expect(values("UPDATE t SET n = (SELECT id, n FROM s)")).rejects.toThrow(/one column/);
    await expect(values("DELETE FROM t WHERE EXISTS (FROM s WHERE s.id = t.nope)")).rejects.toThrow(/nope/);
    await expect(
      values("INSERT INTO t REPLACE WHERE EXISTS (FROM s WHERE s.id = t.id) SELECT * FROM s"),
    ).rejects.toThrow(/cannot use the row/);
  });
});
