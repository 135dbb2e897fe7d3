import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { isBareFunction } from "../../../src/engine/syntax/column-references.js";
import { connect, createTable, sql } from "../../../src/index.js";
import { plainDuckDB } from "../../support/plain-duckdb.js";
import { FORMATS, tempFolder } from "../../support/tables.js";

async function warehouse(format, tables) {
  const folder = tempFolder();
  for (const [name, [schema, ...rows]] of Object.entries(tables))
    await (await createTable(join(folder, name), { format, schema })).append(rows);
  const lake = await connect({ warehouse: folder });
  const values = async (text) =>
    (await lake.sql(text))
      .map((row) => Object.values(row).join())
      .sort()
      .join(" ");
  return { folder, lake, values };
}

const EVENTS = {
  events: [
    "id int, user string, current_date string",
    { id: 1, user: "ada", current_date: "x" },
    { id: 2, user: "bob", current_date: "y" },
  ],
  allowed: ["name string", { name: "ada" }],
};

it("knows every word that DuckDB calls as a function without parentheses", async () => {
  const run = await plainDuckDB("");
  const words = await run(`SELECT function_name FROM duckdb_functions() WHERE len(parameters) = 0
    UNION SELECT keyword_name FROM duckdb_keywords() WHERE keyword_name SIMILAR TO '.*(current|user|local|session).*'`);
  const called = [];
  for (const word of words)
    await run(`SELECT "${word}"`).then(
      () => called.push(word),
      () => undefined,
    );
  expect(called).toContain("user");
  expect(called.filter((word) => !isBareFunction(word))).toEqual([]);
});

it("takes a name in a subquery for the outer query's column, and not for a function", async () => {
  const { folder, lake, values } = await warehouse("delta", EVENTS);
  writeFileSync(join(folder, "users.csv"), "user,n\nzed,1\n");
  for (const [query, expected] of [
    ["SELECT id FROM events WHERE NOT EXISTS (SELECT 1 FROM allowed a WHERE a.name = user)", "2"],
    [
      'SELECT (SELECT "USER"), (SELECT (SELECT user.upper())), (SELECT Current_Date) FROM events',
      "ada,ADA,x bob,BOB,y",
    ],
    ["SELECT u FROM events, LATERAL (SELECT user AS u)", "ada bob"],
    ["SELECT u FROM events, unnest([user]) list(u)", "ada bob"],
    ["WITH e AS (SELECT * FROM events) SELECT (SELECT user UNION SELECT user) FROM e", "ada bob"],
    [`SELECT (SELECT user) FROM read_csv('${join(folder, "users.csv")}', header = true)`, "zed"],
    ["SELECT (SELECT max(user) FROM events), (SELECT [user FOR user IN [7]]) FROM events", "bob,7 bob,7"],
    ["SELECT (SELECT current_date > DATE '2000-01-01') FROM allowed", "true"],
    [`SELECT "user" FROM (SELECT * EXCLUDE (n) FROM read_csv('${join(folder, "users.csv")}'))`, "zed"],
    ["SELECT name AS user FROM allowed GROUP BY user HAVING user = 'ada' ORDER BY user", "ada"],
    ["SELECT upper(user) AS user FROM events QUALIFY count(*) OVER (PARTITION BY user) = 1", "ADA BOB"],
  ])
    expect(await values(query), query).toBe(expected);
  for (const query of [
    "SELECT (SELECT user) FROM (FROM events)",
    "SELECT (SELECT user) FROM events JOIN events other USING (user)",
    "SELECT name AS user, (SELECT user) FROM allowed",
    "FROM allowed a JOIN allowed b ON a.name = user JOIN events ON true",
    `SELECT (SELECT user) FROM (SELECT * EXCLUDE (n) FROM read_csv('${join(folder, "users.csv")}')) u`,
  ])
    await expect(lake.sql(query), query).rejects.toThrow('"user" could be a column or a function');
  for (const ending of ["GROUP BY name HAVING user = 'ada'", "QUALIFY row_number() OVER (PARTITION BY user) = 1"])
    await expect(lake.sql(`SELECT name AS user FROM allowed ${ending}`)).rejects.toThrow("an alias or a function");
  await lake.sql("DELETE FROM events WHERE user IN (SELECT name AS user FROM allowed ORDER BY user LIMIT 1)");
  expect(await values("SELECT user FROM events")).toBe("bob");
  await expect(lake.sql('SELECT "user" FROM allowed')).rejects.toThrow('Unknown column "user"');
});

describe.each(FORMATS)("%s", (format) => {
  it("takes a name in a subquery for a column of the row being changed", async () => {
    const { lake, values } = await warehouse(format, EVENTS);
    await lake.sql("DELETE FROM events WHERE NOT EXISTS (SELECT 1 FROM allowed a WHERE a.name = user)");
    await lake.sql("UPDATE events SET user = (SELECT user || current_date::text)");
    expect(await values("SELECT user FROM events")).toBe("adax");
  });

  it("changes no row by a function that has a column's name", async () => {
    const { lake, values } = await warehouse(format, EVENTS);
    const [events, allowed] = [await lake.table("events"), await lake.table("allowed")];
    for (const [attempt, message] of [
      [
        () =>
          lake.sql("MERGE INTO allowed USING events ON false WHEN NOT MATCHED BY SOURCE AND user <> '' THEN DELETE"),
        "has no row",
      ],
      [
        () => events.merge([{ id: 1 }], { on: ["id"], whenMatched: [{ where: "user <> 'ada'", delete: true }] }),
        "target.user",
      ],
      [() => allowed.delete({ where: sql`${sql.column("user")} <> 'ada'` }), 'Unknown column "user"'],
      [() => events.delete({ where: "unnamed_subquery.id = id" }), "Unknown column"],
      [() => lake.sql("DELETE FROM events WHERE list_bool_or([id = events.id FOR id IN [9]])"), "hides a column"],
      [() => lake.sql("DELETE FROM events WHERE id < 1/*+ hint */2"), "syntax error"],
      [() => lake.sql("UPDATE events SET user = error('stop')"), "stop"],
      [() => lake.sql("SELECT error('stop') FROM events"), "stop"],
    ])
      await expect(attempt(), String(attempt)).rejects.toThrow(message);
    await events.delete({ where: "user.upper() <> 'ADA'" });
    expect(await values("FROM events, allowed")).toBe("1,ada,x,ada");
  });

  it("tells columns from keywords, keys and parameters of the same name", async () => {
    const row = { id: 1, null: 5, end: 6, list: [] };
    const { lake, values } = await warehouse(format, { t: ["id int, null int, end int, list list<int>", row] });
    await lake.sql(`MERGE INTO t USING (SELECT 1 AS key) ON id = key
      WHEN MATCHED THEN UPDATE SET "end" = CASE WHEN true THEN NULL END, list = [id + {id: 1}.id FOR id IN [7]]`);
    await lake.sql("UPDATE t SET id = t.null WHERE id NOT IN ((SELECT 1 WHERE false))");
    expect(await values("FROM t")).toBe("5,5,,8");
  });
});

it("keeps the meaning of text whose constants it rewrites", async () => {
  const { lake, values } = await warehouse("delta", {
    t: ["id int, code string, é int", { id: 1, code: "01", é: 1 }, { id: 2, code: "a\u00a0b", é: 1 }],
  });
  const where = sql`id\u00a0\u00a0=\u200b${2} /* it's */ AND code BETWEEN'a\u00a0b'AND'a\u00a0b'`;
  expect(await (await lake.table("t")).scan({ where }).count()).toBe(1);
  expect(await values("SELECT id FROM t WHERE CASE '01' WHEN id THEN code = '01' WHEN code THEN false END")).toBe("1");
  expect(await values("SELECT code FROM (SELECT 1 AS code) JOIN (FROM t LIMIT 1) USING (code)")).toBe("1");
  expect(await values("SELECT t.code FROM (SELECT 1 AS code) JOIN t USING (code) WHERE code = '1' AND id = 1")).toBe(
    "01",
  );
  expect(await values('SELECT id FROM t, (SELECT 5 AS "É") WHERE "É" = 5')).toBe("1 2");
  expect(await values("WITH varve_view_0 AS (SELECT 9 AS id) SELECT id FROM t")).toBe("1 2");
  expect(await lake.sql("SELECT (SELECT max(id) FROM t), (1, 'a') AS pair")).toEqual([
    { "(SELECT max(id) FROM t)": 2, pair: { _1: 1, _2: "a" } },
  ]);
});

it("tells apart columns that differ only in case", async () => {
  const schema = "a string, A2 string, s struct<x: int, X2: int>";
  const { folder, lake, values } = await warehouse("iceberg", {
    t: [schema, { a: "low", A2: "UP", s: { x: 1, X2: 2 } }],
  });
  // Other engines make such tables. Varve only reads them.
  const metadata = join(folder, "t/metadata/v2.metadata.json");
  writeFileSync(metadata, readFileSync(metadata, "utf8").replace(/"([AX])2"/g, '"$1"'));

  expect(await lake.sql("FROM t")).toEqual([{ a: "low", A: "UP", s: { x: 1, X: 2 } }]);
  expect(await lake.sql(`SELECT "A", s."X", lower(t."A") FROM t WHERE "A" = 'UP'`)).toEqual([
    { A: "UP", X: 2, "lower(t.A)": "up" },
  ]);
  expect(await values("SELECT a, s.x FROM t")).toBe("low,1");
  expect(await (await lake.table("t")).scan({ where: `"A".lower() = 'up'` }).count()).toBe(1);
  for (const query of [
    "SELECT s['X'] FROM t",
    "FROM t UNPIVOT (v FOR k IN (A))",
    "FROM t UNION ALL BY NAME SELECT 'x' AS A",
    'SELECT * EXCLUDE ("A") FROM t',
    "SELECT (SELECT A FROM (SELECT 1 AS a)) FROM t",
  ])
    await expect(lake.sql(query), query).rejects.toThrow("differs only in case");
  for (const query of [
    "SELECT to_json(s) FROM t",
    "SELECT CAST(s AS VARIANT) FROM t",
    "SELECT concat(r) FROM (SELECT t AS r FROM t)",
    "UPDATE t SET a = CAST(s AS VARCHAR)",
  ])
    await expect(lake.sql(query), query).rejects.toThrow("cannot be made text or JSON");
  await expect(lake.sql("UPDATE t SET a = s")).rejects.toThrow("a struct does not fit string");
  await lake.sql("UPDATE t SET s = [s][1]");
  await lake.sql("MERGE INTO t USING t u ON t.a = u.a WHEN MATCHED THEN UPDATE SET *");
  expect(await values("SELECT to_json(s.X), CAST(A AS VARCHAR) FROM t")).toBe("2,UP");
  await expect(lake.sql("SELECT b FROM t")).rejects.toThrow(/^(?!.*varve_)/s);
});
