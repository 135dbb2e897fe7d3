import { describe, expect, it } from "vitest";
import { connect } from "../../../src/index.js";
import { FORMATS, racing, tempFolder } from "../../support/tables.js";

describe.each(FORMATS)("writes in SQL on %s", (format) => {
  async function warehouse() {
    const lake = await connect({ warehouse: tempFolder() });
    await lake.sql(`CREATE TABLE t (id INT, p STRING, d DATE) USING ${format} PARTITIONED BY (p, d);
      INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-01'), (3, 'b', '2024-01-02'), (4, NULL, NULL)`);
    const values = async (text) => (await lake.sql(text)).map((row) => Object.values(row).join()).join(" ");
    const ids = (text) => values(`${text}; SELECT id FROM t ORDER BY id`);
    return { lake, values, ids };
  }

  it("fill, overwrite and truncate the partitions that they name", async () => {
    const { values, ids } = await warehouse();
    await values("INSERT INTO t PARTITION (d = DATE '2024-01-03', p = 'it''s') VALUES (5)");
    await values("INSERT INTO t PARTITION (p = 1.50, d) BY NAME SELECT 6 AS id");
    expect(await values("FROM t WHERE id > 4 ORDER BY id")).toBe("5,it's,2024-01-03 6,1.50,");
    expect(await ids("INSERT OVERWRITE t PARTITION (p = 'b', d) SELECT 7, DATE '2024-01-01'")).toBe("1 4 5 6 7");
    expect(await ids("INSERT OVERWRITE t PARTITION (p = NULL) (id) VALUES (8)")).toBe("1 5 6 7 8");
    expect(await ids("TRUNCATE TABLE t PARTITION (d = '2024-01-01')")).toBe("5 6 8");
    for (const [statement, message] of [
      ["INSERT INTO t PARTITION (p = 'a') REPLACE WHERE id > 0 SELECT 1, NULL", /would not limit/],
      ["INSERT INTO t PARTITION (id = 1) SELECT 'a', NULL", /not a partition column/],
      ["INSERT INTO t PARTITION (p = 'a', P = 'b') SELECT 1, NULL", /twice/],
      ["INSERT INTO t PARTITION (p = 'a') (id, p) SELECT 1, 'b'", /from PARTITION/],
      ["INSERT INTO t PARTITION (p = 'a') SELECT * FROM t", /2 columns to fill/],
      ["INSERT OVERWRITE t PARTITION (d = 'soon') SELECT 1, 'a'", /soon/],
      ["TRUNCATE t PARTITION (p)", /value of "p"/],
    ])
      await expect(values(statement), statement).rejects.toThrow(message);
    expect(await ids("TRUNCATE t")).toBe("");
  });

  it("overwrite only the partitions that get rows, once that is set", async () => {
    const { ids } = await warehouse();
    await ids("SET spark.sql.sources.partitionOverwriteMode = dynamic");
    expect(await ids("INSERT OVERWRITE t SELECT * FROM t WHERE false")).toBe("1 2 3 4");
    expect(await ids("INSERT OVERWRITE t VALUES (5, 'a', '2024-01-02'), (6, 'b', '2024-01-01')")).toBe("1 3 4 5 6");
    expect(await ids("INSERT OVERWRITE t PARTITION (p = NULL) SELECT 7, NULL")).toBe("1 3 5 6 7");
    expect(await ids("INSERT OVERWRITE t PARTITION (p = 'a', d = '2024-01-01') SELECT 1 WHERE false")).toBe("3 5 6 7");
  });

  it("run a dynamic overwrite again only for new rows in its own partitions", async () => {
    const { lake, values } = await warehouse();
    const table = await lake.table("t");
    for (const [p, runs] of [
      ["a", 1],
      ["b", 2],
    ]) {
      const overwrite = (tx) => tx.overwrite([{ id: 5, p: "b", d: "2024-01-01" }], { dynamic: true });
      const work = racing(overwrite, () => table.append([{ id: 6, p, d: "2024-01-01" }]));
      await table.transaction(work);
      expect([work.runs, await values("SELECT id FROM t ORDER BY id")]).toEqual([runs, "1 3 4 5 6"]);
    }
  });

  it("take DEFAULT for a value, and set the fields of a struct", async () => {
    const { values } = await warehouse();
    const feature = format === "delta" ? "'delta.feature.allowColumnDefaults' = 'supported'" : "'format-version' = '3'";
    await values(`CREATE TABLE s (id INT, d DATE NOT NULL DEFAULT '2020-02-02', s STRUCT<a: INT, b: INT>)
        USING ${format} TBLPROPERTIES (${feature});
      INSERT INTO s VALUES (1, DEFAULT, DEFAULT), (2, '2024-01-01', {a: 1, b: 2}), (DEFAULT, '2024-01-01', NULL);
      UPDATE s SET d = DEFAULT, s.a = s.b + 1 WHERE id = 2;
      MERGE INTO s x USING (VALUES (1), (3)) v(id) ON x.id = v.id WHEN MATCHED THEN UPDATE SET x.s.b = v.id
        WHEN NOT MATCHED THEN INSERT VALUES (id, DEFAULT, DEFAULT)`);
    expect(await values("SELECT id, d, s.a, s.b FROM s ORDER BY id")).toBe(
      "1,2020-02-02,,1 2,2020-02-02,3,2 3,2020-02-02,, ,2024-01-01,,",
    );
    await expect(values("INSERT INTO s (d) VALUES (DEFAULT), (NULL)")).rejects.toThrow(/NOT NULL/);
    await expect(values("MERGE INTO s USING t ON false WHEN NOT MATCHED THEN INSERT VALUES (1)")).rejects.toThrow(
      /3 columns to fill/,
    );
  });

  it("replace a table with a query of itself", async () => {
    const { values } = await warehouse();
    await values("CREATE OR REPLACE TABLE t AS SELECT id::STRING AS name FROM t WHERE p = 'b'");
    expect(await values("FROM t ORDER BY 1")).toBe("2 3");
    expect(await values("SELECT count(d) FROM t VERSION AS OF 1")).toBe("3");
    await expect(values("REPLACE TABLE u AS SELECT 1 AS id")).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
  });
});
