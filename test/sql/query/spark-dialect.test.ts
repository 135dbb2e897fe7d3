import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, createTable, InputError, sql, UnsupportedError } from "../../../src/index.js";
import { querySql } from "../../../src/engine/expression/from-spark/statements.js";
import { tokenizeFragment } from "../../../src/model/values/spark-tokens.js";
import { FORMATS, idsOf, range, rowsOf, tempFolder } from "../../support/tables.js";

const SCHEMA = { id: "long", "the-name": "string", n: "int", price: "decimal(6,2)", day: "date", at: { x: "int" } };
const NAMES = ["tmp_a", "tmpxa", "it's"];

/** The table `t`, with one file for each of the ids 0 to 2. */
async function warehouse(format = "delta") {
  const folder = tempFolder();
  const table = await createTable(join(folder, "t"), { format, schema: SCHEMA });
  for (const id of range(0, 3))
    await table.append([
      { id, "the-name": NAMES[id], n: id || null, price: `${id}.50`, day: `2024-01-0${id + 1}`, at: { x: id } },
    ]);
  const lake = await connect({ warehouse: folder, dialect: "spark" });
  const values = async (...args) => (await lake.sql(...args)).map((row) => Object.values(row).join()).join(" ");
  return { folder, table, lake, values };
}

it("reads Spark's strings and comments before it splits a script", async () => {
  const { values } = await warehouse();
  expect(await values(String.raw`SELECT 1; SELECT 'a\'; b' "c"";" r'\' /* ; */`)).toBe(`a'; bc";\\`);
  expect(await values("SELECT 1 -- a comment that goes on \\\n + 1; SELECT 3\n + 4")).toBe("5");
});

it("takes parameters in each spelling, as values", async () => {
  const { lake, values } = await warehouse();
  expect(await values("SELECT id FROM t WHERE `the-name` = ?", ["it's"])).toBe("2");
  expect(await values("SELECT CAST(NULL AS STRUCT<a:int>) IS NULL, :int * :half", { int: 3, half: 0.5 })).toBe(
    "true,1.5",
  );
  expect(await values("SELECT id FROM t WHERE id IN ? AND id NOT IN (?) ORDER BY 1 LIMIT ?", [[0, 1, 2], [], 2])).toBe(
    "0 1",
  );
  expect(await values(sql`SELECT ${sql.column("the-name")}, ${["a", "b"]}[1] FROM t VERSION AS OF ${1}`)).toBe(
    "tmp_a,b",
  );
  expect(await values("SELECT year(?), ?", [new Date("2024-01-01"), "\\' OR \0"])).toBe("2024,\\' OR \0");
  await expect(lake.sql("SELECT :missing")).rejects.toThrow("No value was given for :missing");
});

it("refuses by name, and points at the place", async () => {
  const { lake } = await warehouse();
  for (const [text, kind, message, column] of [
    ["SELECT id, list_value(id) FROM t", UnsupportedError, "list_value", 12],
    ["SELECT * FROM read_csv('x')", UnsupportedError, "read_csv", 15],
    ["SELECT id FROM t SORT BY id", UnsupportedError, "SORT BY", 18],
    ["WITH RECURSIVE r AS (SELECT 1) SELECT 1", UnsupportedError, "WITH RECURSIVE", 1],
    ["SELECT id FROM t GROUP BY map(1, n)", UnsupportedError, "GROUP BY on map", 27],
    ["SELECT rand() AS r, r + 1", UnsupportedError, /random|rand/, undefined],
    ["SELECT 1 + prize FROM t", InputError, 'Unknown column "prize"', 12],
    ["SELECT n, count(*) FROM t GROUP BY id", InputError, "must be in GROUP BY", 8],
  ]) {
    const error = await lake.sql(text).catch((thrown) => thrown);
    expect(error, text).toBeInstanceOf(kind);
    expect(error.message).toMatch(message);
    if (column) expect(error.position, text).toEqual({ line: 1, column });
  }
  await expect(connect({ dialect: "hive" })).rejects.toThrow('dialect must be "duckdb" or "spark"');
});

it("pads what a char column is compared with, and reads a uuid as a string", async () => {
  const { folder, lake, values } = await warehouse();
  const key = "123e4567-e89b-12d3-a456-426614174000";
  await (await createTable(join(folder, "c"), { format: "delta", schema: "c char(3)" })).append([{ c: "a" }]);
  await (
    await createTable(join(folder, "u"), { format: "iceberg", schema: { u: "uuid", t: "time" } })
  ).append([{ u: key }]);
  expect(await values("SELECT c = 'a', c IN ('b', 'a    '), length(c) FROM (SELECT * FROM c)")).toBe("true,true,3");
  expect(await values("SELECT length(u) FROM u WHERE u <> 'other'")).toBe("36");
  await expect(lake.sql("SELECT * FROM u")).rejects.toThrow("a value of type time");
});

describe.each(FORMATS)("%s", (format) => {
  it("gives the library's filters and assignments Spark's meaning", async () => {
    const { table } = await warehouse(format);
    const dialect = "spark";
    expect(await idsOf(table, sql`${sql.column("the-name")} LIKE 'tmp\\_%'`)).toEqual([]);
    await table.update({
      set: { n: sql`${7} / 2`, price: sql`price / 3`, "at.x": sql`id + 0.9` },
      where: '`the-name` = "tmpxa"',
      dialect,
    });
    expect(
      await rowsOf(table, { where: sql`${sql.column("at", "x")} IN (${[1]}) OR id IN (${[]})`, dialect }),
    ).toMatchObject([{ n: 3, price: "0.50" }]);
    await table.merge([{ id: 2, n: 9 }], {
      on: "target.id = source.id AND \"a\" = 'a'",
      whenMatched: [{ where: "source.n DIV 2 = 4", update: { n: sql`source.n / 2` } }],
      dialect,
    });
    await table.overwrite([{ id: 5, "the-name": "tmp_a" }], { where: '`the-name` = "tmp_a"', dialect });
    expect((await rowsOf(table)).map(({ n }) => n)).toEqual([3, 4, null]);
    await table.delete({ where: "`the-name` NOT LIKE 'tmp\\_%'", dialect });
    expect(await idsOf(table)).toEqual([5]);
    await expect(table.update({ set: { n: sql`'1'` }, dialect })).rejects.toThrow('column "n"');
    await expect(table.delete({ where: "true", dialect: "hive" })).rejects.toThrow("dialect must be");
  });

  it("stores values as Spark does", async () => {
    const { lake, values } = await warehouse(format);
    await lake.sql("INSERT INTO t (id, n, price, `the-name`) VALUES (7, 2.9, 1.005, 12), (8, -2.9, 2, 1.5)");
    await lake.sql("UPDATE t SET price = price / 3 WHERE id = 8");
    expect(await values("SELECT n, price, `the-name` FROM t WHERE id > 6 ORDER BY id")).toBe("2,1.01,12.0 -2,0.67,1.5");
    await expect(lake.sql("INSERT INTO t (n) VALUES ('1')")).rejects.toThrow('column "n"');
    await expect(lake.sql("INSERT INTO t (n) VALUES (2147483648)")).rejects.toThrow(InputError);
    await expect(lake.sql("UPDATE t SET price = 9999.995")).rejects.toThrow(InputError);
    expect(await values("SELECT count(*) FROM t")).toBe("5");
  });
});

it("translates the parts of other statements: defaults, views, merges and correlated subqueries", async () => {
  const { lake, values } = await warehouse();
  await lake.sql(`INSERT INTO t (id, n) VALUES (3, DEFAULT), (4, 4.7);
    CREATE TEMPORARY VIEW v AS SELECT id, id / 2 AS n, "x" AS label FROM t WHERE id > 2;
    MERGE INTO t USING v ON t.id = v.id WHEN MATCHED AND label = "x" THEN UPDATE SET n = nvl(t.n, 0) + v.n;
    DELETE FROM t WHERE NOT EXISTS (SELECT 1 FROM v WHERE v.id DIV 1 = t.id)`);
  expect(await values("SELECT id, n FROM t ORDER BY id")).toBe("3,1 4,6");
});

it("hands out tables whose filters are in the connection's dialect", async () => {
  const { lake, values } = await warehouse();
  const table = await lake.table("t");
  expect(await idsOf(table, '`the-name` = "tmpxa"')).toEqual([1]);
  expect(await rowsOf(table, { where: '"id" = 2', dialect: "duckdb" })).toHaveLength(1);
  await table.transaction((tx) => tx.delete({ where: '`the-name` = "tmpxa"' }));
  await lake.sql('BEGIN; DELETE FROM t WHERE `the-name` = "tmp_a"; COMMIT');
  expect(await values("SELECT id FROM t")).toBe("2");
});

it("skips files by a comparison of a column with a constant", async () => {
  const { table } = await warehouse();
  for (const where of [
    "id = 1",
    "id = '1'",
    "1L = n",
    "id IN (1, 7)",
    "id BETWEEN 1 AND 1",
    "n IS NULL",
    "price > 2",
    "NOT (price >= 1.5)",
    "day >= '2024-01-03'",
    "day < DATE '2024-01-02'",
    "at.x = 2 OR at.x = 9",
    "`the-name` LIKE 'it%'",
    'id > 0 AND `the-name` = "tmpxa" AND 1 / id > 0',
  ]) {
    const scan = table.scan({ where, dialect: "spark" });
    expect([(await scan.plan()).filesRead, await scan.count()], where).toEqual([1, 1]);
  }
});

it("draws a random value once, or refuses it", async () => {
  const { lake, values } = await warehouse();
  const missed = "CASE int(rand() * 2) WHEN 0 THEN 0 WHEN 1 THEN 0 ELSE 1 END";
  expect(await values(`SELECT sum(${missed}) FROM range(200)`)).toBe("0");
  await expect(lake.sql("SELECT posexplode(sequence(0, int(rand() * 9)))")).rejects.toThrow("of a random value");
});

it("names an aggregate that it lacks, and not its column", async () => {
  const { lake } = await warehouse();
  await expect(lake.sql("SELECT count(*), percentile_approx(n, 0.5) FROM t")).rejects.toThrow('"percentile_approx"');
});

describe("size", () => {
  const nested = (wrap, depth) => range(0, depth).reduce(wrap, "id");
  const lengthOf = async (text) => {
    const host = { open: async () => [], place: (error) => error };
    return (await querySql(tokenizeFragment(sql.raw(`SELECT ${text} AS x FROM range(3)`)), host)).sql.length;
  };

  it.each([
    (x) => `(${x} + 1) % 7`,
    (x) => `1 / (${x})`,
    (x) => `CAST(CAST(${x} AS STRING) AS INT)`,
    (x) => `substring(upper(${x}), 2)`,
    (x) => `nullif(${x}, 1)`,
    (x) => `CASE ${x} WHEN 1 THEN 2 WHEN 2 THEN 3 END`,
    (x) => `if(${x} BETWEEN 1 AND 2 AND id > 0, 1, 0)`,
    (x) => `(SELECT max(id) FROM range(2) WHERE id IN (SELECT ${x}) GROUP BY id % 2)`,
    (x) => `string(${x} NOT LIKE ANY ('a%', 'b%'))`,
    (x) => `(SELECT explode_outer(array(${x})))`,
  ])("grows in step with nesting: %s", async (wrap) => {
    expect(await lengthOf(nested(wrap, 24))).toBeLessThan(3 * (await lengthOf(nested(wrap, 12))));
  });

  it("is refused where nested generators multiply it", async () => {
    const wrap = (x) => `(SELECT max(col) FROM posexplode(array(${x})))`;
    await expect(lengthOf(nested(wrap, 24))).rejects.toThrow("an expression this complex");
  });

  it("is refused beyond the limit of nesting, and taken in a long chain", async () => {
    const { lake, values } = await warehouse();
    for (const text of [
      "(".repeat(9000),
      "NOT ".repeat(9000),
      "1 + ".repeat(9000),
      "(SELECT ".repeat(9000),
      `1 FROM t${" JOIN t".repeat(9000)}`,
    ])
      await expect(lake.sql(`SELECT ${text} 1`)).rejects.toThrow("more than 200 deep");
    expect(await values(`SELECT ${"1 + ".repeat(190)} 1`)).toBe("191");
    expect(
      await values(
        `SELECT id FROM t WHERE ${range(2, 1500)
          .map((id) => `id = ${id}`)
          .join(" OR ")}`,
      ),
    ).toBe("2");
    expect(await values("SELECT id FROM t WHERE id IN ?", [range(2, 50_000)])).toBe("2");
    expect(
      await values(
        `SELECT count(*) FROM (${range(0, 300)
          .map((id) => `SELECT ${id}`)
          .join(" UNION ALL ")})`,
      ),
    ).toBe("300");
  });
});
