import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, createTable } from "../../../src/index.js";
import { Connection } from "../../../src/engine/duckdb/connection.js";
import { filesIn, FORMATS, idsOf, MODES, range, tempFolder } from "../../support/tables.js";

const dayOf = (index) => `2024-01-${String(index + 1).padStart(2, "0")}`;

/** `t` has a file for each of ten days, with ten ids each. `days` has a row for each day. */
async function warehouse(format, properties = {}) {
  const folder = tempFolder();
  const schema = "id long, day date, at_time timestamptz, n int, note string";
  const table = await createTable(join(folder, "t"), { format, properties, schema, partitionBy: ["day"] });
  const row = (id, day) => ({ id, day: dayOf(day), at_time: `${dayOf(day)}T12:00:00Z`, n: id, note: `n${id}` });
  await table.append(range(0, 100).map((id) => row(id, Math.floor(id / 10))));
  const days = await createTable(join(folder, "days"), { format, schema: "day date, name string" });
  await days.append(range(0, 10).map((index) => ({ day: dayOf(index), name: `day ${index}` })));
  const lake = await connect({ warehouse: folder });
  const values = async (text) => (await lake.sql(text)).map((it) => Object.values(it).join()).join(" ");
  /** The files of `t` that are read and counted, and its columns that are read. */
  const reads = async (text) =>
    (await lake.sql(`EXPLAIN ${text}`))
      .filter((read) => read.table === "t")
      .map((read) => `${read.files_read} ${read.files_from_metadata} ${read.columns_read.join()}`.trim())
      .join("; ");
  return { folder, table, lake, values, reads };
}

describe.each(FORMATS)("on %s", (format) => {
  it("reads one day of ten, however the query asks for it", async () => {
    const { folder, values, reads } = await warehouse(format);
    writeFileSync(join(folder, "keys.csv"), "day\n2024-01-03\n");
    const long = range(0, 300).map((index) => (index < 10 ? 20 + index : 1000 + index));
    for (const [from, columns = "id,day"] of [
      ["t WHERE day = '2024-01-03'"],
      ["(WITH c AS (SELECT * FROM t) SELECT * FROM c) WHERE day = '2024-01-03'"],
      ["(SELECT id, day AS d, note FROM t) WHERE d = DATE '2024-01-10' - 7"],
      ["t WHERE day = CAST(CASE WHEN length('x') = 1 THEN TRY_CAST(trim(' 2024-01-03') AS DATE) END AS DATE)"],
      ["t WHERE CAST(at_time AS DATE) = DATE '2024-01-03'", "id,at_time"],
      ["t WHERE CAST(make_timestamp(epoch_us(at_time)) AS DATE) = DATE '2024-01-03'", "id,at_time"],
      ["(FROM t) WHERE id IN (20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 500)", "id"],
      [`(FROM t) WHERE id IN (${long})`, "id"],
      ["(FROM t QUALIFY row_number() OVER (PARTITION BY day) < 20) WHERE day = '2024-01-03'"],
      ["(SELECT 1) LEFT JOIN t ON day = '2024-01-03'"],
      ["t JOIN days USING (day) WHERE name = 'day 2'"],
      ["days LEFT JOIN t USING (day) WHERE upper(name) LIKE '%Y 2'"],
      ["t WHERE day IN (SELECT day FROM days WHERE name = 'day 2')"],
      ["t WHERE day IN (SELECT DISTINCT day FROM days WHERE name = 'day 2')"],
      ["t WHERE day IN (SELECT day FROM days WHERE name = 'day 2' UNION SELECT DATE '2025-01-01')"],
      ["t WHERE EXISTS (FROM days d WHERE d.day = t.day AND name = 'day 2')"],
      ["t WHERE day = (SELECT max(day) - 7 FROM days)"],
      ["t WHERE day = (SELECT day FROM days WHERE name = 'day 2')"],
      ["t WHERE day = (SELECT min(day) + 2 FROM days) AND id >= 0"],
      ["t JOIN (VALUES (DATE '2024-01-03'), (DATE '2025-01-01')) v(day) USING (day)"],
      [`t JOIN '${join(folder, "keys.csv")}' USING (day)`],
    ]) {
      const text = `SELECT sum(id) FROM ${from}`;
      expect([await values(text), await reads(text)], from).toEqual(["245", `1 0 ${columns}`]);
    }
    const last = "SELECT sum(id) FROM t WHERE day = (SELECT max(day) FROM t)";
    expect([await values(last), await reads(last)]).toEqual(["945", "1 0 id,day; 1 0 day"]);
    const twice = "WITH c AS (FROM t) SELECT a.n + b.n FROM c a, c b WHERE a.id = 1 AND b.id = 95";
    expect([await values(twice), await reads(twice)]).toEqual(["96", "2 0 id,n"]);
  });

  it("prunes the query of a statement that writes", async () => {
    const { table, lake, values } = await warehouse(format);
    for (const file of filesIn(table.location))
      if (file.endsWith(".parquet") && !file.includes(dayOf(2))) writeFileSync(file, "lost");
    const query = "WITH c AS (FROM t) SELECT id, n FROM c JOIN days USING (day) WHERE name = 'day 2'";
    await lake.sql(`CREATE TABLE u AS ${query}; INSERT INTO u SELECT id + 100, n FROM (${query});
      MERGE INTO u USING (${query}) s ON u.id = s.id WHEN MATCHED THEN UPDATE SET n = 0`);
    expect(await values("SELECT count(*), sum(n) FROM u")).toBe("20,245");
  });

  it("stops at the files that fill a LIMIT", async () => {
    const { lake, reads } = await warehouse(format);
    for (const [end, rows, files] of [
      ["LIMIT 10", 10, 1],
      ["LIMIT 5 OFFSET 6", 5, 2],
      ["WHERE day > '2024-01-05' LIMIT 11", 11, 2],
      ["WHERE id % 10 = 3 LIMIT 2", 2, 3],
      ["WHERE id % 10 = 3 LIMIT 20", 10, 10],
      ["WHERE random() < 2 LIMIT 1", 1, 10],
      ["ORDER BY n LIMIT 1", 1, 10],
    ]) {
      const text = `SELECT id FROM t ${end}`;
      expect([(await lake.sql(text)).length, parseInt(await reads(text))], end).toEqual([rows, files]);
    }
  });

  it("gives pruning and the engine the same date, though midnight passes between them", async () => {
    const { table, lake } = await warehouse(format);
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.parse("2024-01-10T23:59:59Z"));
    onTestFinished(() => now.mockRestore());
    const result = lake.sql("SELECT min(id) AS id, today()::VARCHAR AS today FROM t WHERE day = current_date - 7");
    const scan = table.scan({ where: "day = current_date - 7 AND at_time < now()" });
    await result.columns();
    expect(await scan.plan()).toMatchObject({ filesRead: 1, filesSkipped: 9 });
    now.mockReturnValue(Date.parse("2024-01-11T00:00:01Z"));
    expect(await result.toArray()).toEqual([{ id: 20n, today: "2024-01-10" }]);
    expect(await idsOf({ scan: () => scan })).toEqual(range(20, 30));
    now.mockRestore();
    expect(await table.delete({ where: "day < DATE '2024-01-10' - 7" })).toMatchObject({
      rowsDeleted: 20,
      filesAdded: 0,
    });
  });

  it.each([
    "SELECT count(*) FROM t",
    "SELECT id FROM t LIMIT 1",
    "SELECT max(id) FROM t",
    "SELECT sum(id) FROM t WHERE day IN (SELECT day FROM days WHERE name = 'day 2')",
  ])("counts as read what %s left out", async (text) => {
    const { table, lake } = await warehouse(format);
    await lake.sql(`BEGIN; INSERT INTO t (id, day) SELECT *, DATE '2025-01-01' FROM (${text})`);
    await table.delete({ where: "day = '2024-01-06'" });
    await expect(lake.sql("COMMIT").toArray()).rejects.toMatchObject({ code: "CONFLICT" });
  });
});

it.each(MODES.filter(({ masks }) => masks))("counts from metadata on $name", async ({ format, properties }) => {
  const { table, lake, values, reads } = await warehouse(format, properties);
  await table.delete({ where: "id IN (3, 4, 15)" });
  for (const [text, answer, read] of [
    ["SELECT count(*) FROM t WHERE id >= 25", "75", "1 7 id"],
    ["SELECT count(*) FROM t WHERE id % 2 = 0", "49", "10 0 id"],
    ["SELECT count(note) FROM t", "97", "10 0 note"],
    ["SELECT day, count(*) FROM t WHERE n < 20 GROUP BY 1 ORDER BY 1", "2024-01-01,8 2024-01-02,9", "0 2"],
  ])
    expect([await values(text), await reads(text)], text).toEqual([answer, read]);
  await lake.sql("BEGIN; DELETE FROM t WHERE id IN (5, 50); INSERT INTO t (id) VALUES (100)");
  expect(await values("SELECT count(*) FROM t")).toBe("96");
  await lake.sql("ROLLBACK");
  for (const file of filesIn(table.location).filter((path) => path.includes("2024-01-07"))) writeFileSync(file, "lost");
  expect(await values("SELECT count(*) FROM t")).toBe("97");
  await expect(values("SELECT sum(id) FROM t")).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
});

it("shows each table's files and columns, and refuses anything but a query", async () => {
  const { lake } = await warehouse("delta");
  expect(await lake.sql("EXPLAIN SELECT h.version FROM t o, t.history h WHERE o.id < 15")).toMatchObject([
    {
      ...{ table: "t", alias: "o", files_read: 2, files_from_metadata: 0, files_skipped: 8 },
      ...{ columns_read: ["id"], columns_skipped: ["day", "at_time", "n", "note"] },
    },
    { table: "t.history", alias: "h", files_read: null, files_skipped: null, columns_read: ["version"] },
  ]);
  await expect(lake.sql("EXPLAIN DELETE FROM t").toArray()).rejects.toThrow(/Expected a query/);
});

it("asks little of DuckDB for a small query", async () => {
  const { table, lake } = await warehouse("delta");
  const spies = ["run", "prepare", "json", "stream"].map((method) => vi.spyOn(Connection.prototype, method));
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  const callsOf = async (work) => {
    await work();
    spies.forEach((spy) => spy.mockClear());
    await work();
    return spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0);
  };
  expect({
    constant: await callsOf(() => lake.sql("SELECT 1")),
    lookup: await callsOf(() => lake.sql("SELECT * FROM t WHERE id = 5")),
    join: await callsOf(() => lake.sql("SELECT * FROM t JOIN days USING (day) WHERE id = 5")),
    scan: await callsOf(() => table.scan({ where: "id = 5 AND note LIKE '%5'" }).toArray()),
  }).toEqual({ constant: 3, lookup: 5, join: 6, scan: 3 });
});

it("gives each row once in the pages of a LIMIT, though files with different columns alternate", async () => {
  const lake = await connect({ warehouse: tempFolder() });
  // The deletion vector moves one of the older files behind the newer one.
  await lake.sql(`
    CREATE TABLE t (id INT, p INT) USING delta PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true');
    INSERT INTO t SELECT range, range // 3 FROM range(6);
    ALTER TABLE t ADD COLUMN more INT;
    INSERT INTO t VALUES (6, 2, 0), (7, 2, 0), (8, 2, 0);
    DELETE FROM t WHERE id = 0`);
  const ids = [];
  for (const offset of [0, 2, 4, 6])
    for (const { id } of await lake.sql(`SELECT id FROM t LIMIT 2 OFFSET ${offset}`)) ids.push(id);
  expect(ids.sort()).toEqual(range(1, 9));
});

it("explains a query in the Spark dialect with the aliases that it was written with", async () => {
  const lake = await connect({ warehouse: tempFolder(), dialect: "spark" });
  await lake.sql("CREATE TABLE t (id INT) USING delta; CREATE TEMPORARY VIEW v AS SELECT id FROM t");
  const reads = await lake.sql("EXPLAIN SELECT t.id FROM t, t a, t VERSION AS OF 0 AS `b c`, v");
  expect(reads.map(({ table, alias }) => `${table} ${alias}`).sort()).toEqual(["t a", "t b c", "t t", "t v"]);
});
