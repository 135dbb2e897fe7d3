import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, createTable, sql } from "../../../src/index.js";
import { filesIn, FORMATS, ORDERS, orders, tempFolder } from "../../support/tables.js";

/** `d` and `i`, each with ids 0 to 2 at version 1, and 10 to 12 added at version 2. */
async function warehouse() {
  const folder = tempFolder();
  const commits = {};
  for (const format of FORMATS) {
    const table = await createTable(join(folder, format[0]), { format, schema: ORDERS });
    commits[format[0]] = [await table.append(orders(0, 3)), await table.append(orders(10, 13))];
  }
  const lake = await connect({ warehouse: folder });
  const values = async (...args) => (await lake.sql(...args)).map((row) => Object.values(row).join()).join(" ");
  return { folder, lake, commits, values };
}

it("travels in time, in each spelling", async () => {
  const { lake, commits, values } = await warehouse();
  const [{ snapshotId, timestamp }] = commits.i;
  const text = (time) => time.toISOString().replace("T", " ").slice(0, -1);
  await (await lake.table("i")).createTag("first", { at: { version: 1 } });
  for (const from of [
    "d VERSION AS OF 1",
    `d TIMESTAMP AS OF '${text(commits.d[0].timestamp)}' x`,
    "i version as of 1 AS x",
    "d AT (VERSION => 1)",
    "i x AT (VERSION => 'first')",
    "x: d VERSION AS OF 1",
    "i VERSION AS OF 'first'",
    `i FOR SYSTEM_TIME AS OF TIMESTAMP '${text(timestamp)}'`,
    `i FOR SYSTEM_VERSION AS OF ${snapshotId}`,
    `i /*+ OPTIONS('snapshot-id'='${snapshotId}') */`,
  ]) {
    expect(await values(`SELECT max(id) FROM ${from};`), from).toBe("2");
  }
  expect(await values("SELECT max(id) FROM i TIMESTAMP AS OF ? WHERE id < ?", [timestamp, 2])).toBe("1");
});

it("joins both formats, two versions and a plain file", async () => {
  const { folder, values } = await warehouse();
  writeFileSync(join(folder, "codes.csv"), "id;code\n1;007\n11;008\n");
  const query = `SELECT d.id, old.id, code FROM d JOIN iceberg.\`${join(folder, "i")}\` i USING (id)
    JOIN '${join(folder, "codes.csv")}' ON codes.id = d.id LEFT JOIN d VERSION AS OF 1 old ON old.id = d.id ORDER BY 1`;
  expect(await values(query)).toBe("1,1,007 11,,008");
});

it("gives the library's values, and stays on its versions", async () => {
  const { lake } = await warehouse();
  const result = lake.sql(
    "SELECT count(*) AS n, sum(id) AS ids, sum(amount) AS total, [TIMESTAMPTZ '2024-01-01'] AS times, NULL AS n FROM I",
  );
  await lake.sql("DELETE FROM i");
  expect(await result.toArray()).toEqual([
    { n: 6n, ids: 36n, total: "39.00", times: [new Date("2024-01-01")], n_1: null },
  ]);
});

it("leaves strings, comments and bound values as they are", async () => {
  const { lake, values } = await warehouse();
  const tricky = "é FROM d VERSION AS OF 1; -- ? $1 /*+ OPTIONS('x') */ `";
  expect(
    await values(`SELECT '${tricky.replaceAll("'", "''")}', max(id) /* VERSION AS OF 1; */ FROM d -- it's; ?`),
  ).toBe(`${tricky},12`);
  expect(
    await values("SELECT $text, 5 -$n FROM d WHERE id IN $ids", { text: `${tricky}\0`, n: -1, ids: [1, 99] }),
  ).toBe(`${tricky}\0,6`);
  expect(await values(sql`SELECT id FROM d WHERE customer = ${"' OR true --"} OR id IN (${[1, 2]}) ORDER BY id`)).toBe(
    "1 2",
  );
  expect(await values("SELECT id FROM d WHERE id IN (?) AND id NOT IN (?) ORDER BY id", [[1, 10], []])).toBe("1 10");
  await expect(lake.sql("SELECT * FROM ?", ["d"]).toArray()).rejects.toThrow(/Expected a name/);
  await expect(lake.sql("SELECT '?'", ["x"]).toArray()).rejects.toThrow(/does not use/);
});

it("takes a table only from a FROM clause", async () => {
  const { values } = await warehouse();
  expect(await values("SELECT max FROM (SUMMARIZE FROM d) WHERE column_name = 'id'")).toBe("12");
  await expect(values("FROM (SUMMARIZE d)")).rejects.toThrow(/must be in a FROM clause/);
});

it("tells tables from WITH queries", async () => {
  const { values } = await warehouse();
  expect(await values("WITH d AS (SELECT id + 100 AS id FROM d), i AS (FROM d) SELECT max(id) FROM i")).toBe("112");
  expect(
    await values("WITH RECURSIVE n(k) AS (SELECT max(id) FROM d UNION ALL SELECT k + 1 FROM n WHERE k < 13) FROM n"),
  ).toBe("12 13");
  expect(await values("SELECT (WITH d AS (SELECT 7 AS id) SELECT id FROM D), max(id) FROM d")).toBe("7,12");
  expect(await values("SELECT max(i.id) FROM i: d")).toBe("12");
});

describe.each(["d", "i"])("on %s", (name) => {
  it("reads only the files that a filter allows", async () => {
    const { folder, lake, values } = await warehouse();
    const table = await createTable(join(folder, "t"), { format: name === "d" ? "delta" : "iceberg", schema: ORDERS });
    await table.append(orders(10, 13));
    const [ruledOut] = filesIn(table.location).filter((file) => file.endsWith(".parquet"));
    await table.append(orders(0, 3));
    writeFileSync(ruledOut, "not Parquet");
    expect(await values("SELECT count(*) FROM t WHERE id < ?", [5])).toBe("3");
    expect(
      await values("SELECT count(*) FROM t x LEFT JOIN d USING (id) WHERE x.amount < 2 AND d.customer IS NOT NULL"),
    ).toBe("2");
    await expect(lake.sql("SELECT sum(id) FROM t").toArray()).rejects.toMatchObject({ code: "CORRUPT_TABLE" });
  });

  it("prunes nothing that would change the answer", async () => {
    const { values } = await warehouse();
    expect(await values(`SELECT count(*) FROM d a LEFT JOIN ${name} b USING (id) WHERE b.customer IS NULL`)).toBe("0");
    expect(await values(`SELECT count(*) FROM d a ASOF JOIN ${name} b ON a.id >= b.id WHERE b.id < 5`)).toBe("3");
    expect(await values(`SELECT count(*) FROM ${name} WHERE EXISTS (FROM range(50, 51) r(id) WHERE id = 50)`)).toBe(
      "6",
    );
    expect(await values(`SELECT count(*) FROM ${name} t(amount, customer, id) WHERE id = 0.5`)).toBe("1");
    expect(await values(`SELECT count(*) FROM ${name}, (SELECT 50 AS id) o WHERE o.id = 50`)).toBe("6");
  });

  it("has metadata tables and a table of changes", async () => {
    const { values } = await warehouse();
    expect(await values(`SELECT version, operation, rows_inserted FROM ${name}.history WHERE version > 0`)).toBe(
      "2,append,3 1,append,3",
    );
    expect(await values(`SELECT max(version) FROM ${name}.snapshots`)).toBe("2");
    expect(await values(`SELECT sum(record_count) FROM ${name}.files VERSION AS OF 1`)).toBe("3");
    expect(await values(`SELECT record_count, file_count FROM ${name}.partitions`)).toBe("6,2");
    expect(
      await values(`SELECT _commit_version, count(*) FROM table_changes('${name}', 1) GROUP BY 1 ORDER BY 1`),
    ).toBe("1,3 2,3");
    expect(await values(`SELECT min(c.id), min(_change_type) FROM table_changes('${name}', 2, 2) c`)).toBe("10,insert");
    expect(await values(`DESCRIBE HISTORY ${name} LIMIT 1`)).toMatch(/^2,/);
    expect(await values(`DESCRIBE DETAIL ${name}`)).toMatch(/^(delta|iceberg),.*,6,[1-9]\d*,[1-9]\d*,$/);
    expect(await values(`DESCRIBE ${name}`)).toBe("id,long,false customer,string,true amount,decimal(12,2),true");
  });
});

it("lists tables and refs", async () => {
  const { folder, values } = await warehouse();
  mkdirSync(join(folder, "no-table"));
  expect(await values("SHOW TABLES")).toBe(`d,delta,${join(folder, "d")} i,iceberg,${join(folder, "i")}`);
  expect(await values("SELECT name, type, version FROM i.refs")).toBe("main,branch,2");
});

it.each([
  ["SELECT 'é', id\nFROM d WHERE idd > 1", 2, 14, /idd/],
  ["SELECT 'é' FROM d VERSION AS OF 1 WHERE id = = 1", 1, 46, /Syntax error/],
  ["SELECT 1;\nSELECT * FROM nope", 2, 15, /no table "nope".* d, i/],
  ["SELECT * FROM d VERSION AS OF 9", 1, 15, /9/],
  ["SELECT * FROM d VERSION AS OF x", 1, 31, /Expected a constant/],
  ["SELECT * FROM (FROM d) VERSION AS OF 1", 1, 23, /straight after a table/],
  ["SELECT * FROM i /*+ OPTIONS('streaming'='true') */", 1, 17, /not supported/],
  ["SELECT 'open", 1, 8, /never closed/],
  ['SELECT * FROM ".."', 1, 15, /not a name/],
  ["DELETE FROM d wehre", 1, 15, /end of the statement/],
  ["UPDATE d SET amount = 1 WHERE idd = 1", 1, 31, /Unknown column "idd"/],
  ["GRANT ALL ON d TO someone", 1, 1, /Expected a query, INSERT/],
])("points at the place of the error in %j", async (text, line, column, message) => {
  const { lake } = await warehouse();
  const error = await lake.sql(text).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.position).toEqual({ line, column });
});
