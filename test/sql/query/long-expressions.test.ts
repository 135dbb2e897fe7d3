import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { bindFilter } from "../../../src/engine/expression/filter.js";
import { connect, createTable, InputError, sql } from "../../../src/index.js";
import { parseSchema } from "../../../src/model/schema/schema-spec.js";
import { plainDuckDB } from "../../support/plain-duckdb.js";
import { FORMATS, tempFolder } from "../../support/tables.js";

const SCHEMA = "id long, s string, d date, f float, b binary";
const ROWS = [
  { id: 1n, s: "1", d: "2024-01-01", f: 0.1, b: new Uint8Array([0, 92]) },
  { id: 2n, s: 'it\'s "é"\\', d: "2024-01-02", f: NaN, b: new Uint8Array([]) },
  { id: 3n, s: null, d: null, f: null, b: null },
];
const SAME_ROWS = String.raw`CREATE TABLE t (id BIGINT, s TEXT, d DATE, f FLOAT, b BLOB); INSERT INTO t VALUES
  (1, '1', '2024-01-01', 0.1, from_hex('005c')), (2, 'it''s "é"\', '2024-01-02', 'nan', ''), (3, NULL, NULL, NULL, NULL)`;

/** Enough items to be a long list or chain, none of which matches a row. */
const many = (item, separator = ", ", length = 200) => Array.from({ length }, (_, i) => item(i + 1000)).join(separator);
const [NUMBERS, TEXTS, PAIRS] = [many(String), many((i) => `'${i}'`), many((i) => `(${i}, '${i}')`)];
const ANY_PAIR = many((i) => `(id = ${i} AND s = '${i}')`, " OR ", 70);

/** A table with one file a row. */
async function warehouse(format) {
  const folder = tempFolder();
  const table = await createTable(join(folder, "t"), { format, schema: SCHEMA });
  for (const row of ROWS) await table.append([row]);
  return { table, lake: await connect({ warehouse: folder }) };
}

it("gives long lists and chains the meaning that they have in DuckDB", async () => {
  const [{ table, lake }, judge] = [await warehouse("delta"), await plainDuckDB(SAME_ROWS)];
  for (const where of [
    `id IN (${NUMBERS}, -1, 2)`,
    `id NOT IN (${NUMBERS}, 2, 2.5)`,
    `(id IN (${NUMBERS}, NULL, 1)) IS NULL`,
    `s NOT IN (${TEXTS}, 'it''s "é"\\')`,
    `d IN (${many((i) => `DATE '${i}-01-01'`)}, '2024-01-02')`,
    `f IN (${NUMBERS}, 0.1, 'nan')`,
    `b IN (${many((i) => `from_hex('${i}')`)}, from_hex('005c'))`,
    `(id, s) IN (${PAIRS}, (1, '1'), (3, NULL))`,
    `(id, s) NOT IN (${PAIRS}, (1, '1'), (3, 'x'))`,
    `length(s) IN (${NUMBERS}, 1)`,
    `(id + 1 NOT IN (${NUMBERS}, NULL, 2)) IS NULL`,
    `upper(s) COLLATE NOCASE IN (${TEXTS}, 'it''s "é"\\')`,
    `d + 1 IN (${many((i) => `'${i}-01-01'`)}, '2024-01-02')`,
    `list_bool_or([id IN (${NUMBERS}, 3) FOR x IN [1]])`,
    `list_contains([${NUMBERS}, 2], id)`,
    `f IN (${NUMBERS}, 0.1, 'nan') AND id + 1 > 0`,
    `coalesce(b) IN (${many((i) => `from_hex('${i}')`)}, from_hex('005c'))`,
    `${ANY_PAIR} OR (id = 1 AND s = '1')`,
    `id > 0 AND NOT (${ANY_PAIR} OR (id = 3 AND s = '') OR id = 1)`,
    `id = id AND ${many((i) => `s <> '${i}'`, " AND ", 130)}`,
  ]) {
    const expected = await judge(`SELECT id FROM t WHERE ${where} ORDER BY id`);
    const ids = (rows) => rows.map(({ id }) => String(id)).sort();
    expect(expected.length, where).toBeGreaterThan(0);
    expect(ids(await table.scan({ where }).toArray()), where).toEqual(expected);
    expect(ids(await lake.sql(`SELECT id FROM t WHERE ${where}`)), where).toEqual(expected);
  }
});

it("evaluates no cast on the rows that a long list rules out", async () => {
  const folder = tempFolder();
  const table = await createTable(join(folder, "t"), { schema: SCHEMA });
  await table.append(ROWS);
  const lake = await connect({ warehouse: folder });
  const where = `id IN (${NUMBERS}, 1, 3) AND s::int > 0`;
  for (const list of [`id IN (${NUMBERS}, 1)`, `id IN (${NUMBERS}, 1, NULL)`, `(id, s) IN (${PAIRS}, (1, '1'))`])
    expect(await table.scan({ where: `${list} AND s::int > 0` }).count()).toBe(1);
  expect(await lake.sql(`FROM (SELECT s::int AS n FROM t WHERE id IN (${NUMBERS}, 1)) WHERE n > 0`)).toEqual([
    { n: 1 },
  ]);
  expect(await lake.sql(`DELETE FROM t WHERE ${where}`)).toMatchObject([{ rowsDeleted: 1n }]);
});

it("hands DuckDB a long list as one constant, and a long chain inside a CASE", async () => {
  const bound = (where) =>
    withSession(undefined, async (session) => (await bindFilter(session, where, parseSchema(SCHEMA))).sql);
  const days = Array.from({ length: 200 }, (_, day) => new Date(day * 86_400_000));
  for (const where of [
    `id IN (${NUMBERS})`,
    `lower(s) NOT IN (${TEXTS})`,
    `(id, s) IN (${PAIRS})`,
    sql`d IN (${days})`,
  ])
    expect((await bound(where)).match(/'[^']*'/g).length).toBeLessThanOrEqual(4);
  expect(await bound(ANY_PAIR)).toContain("CASE WHEN");
});

describe.each(FORMATS)("%s", (format) => {
  it("prunes files and changes rows by long lists and chains", async () => {
    const { table, lake } = await warehouse(format);
    const ids = Array.from({ length: 300 }, (_, i) => i + 2);
    for (const [where, files] of [
      [sql`id IN (${ids})`, 2],
      [sql`id NOT IN (${ids})`, 1],
      [`(id, s) IN (${PAIRS}, (1, '1'))`, 1],
      [`${ANY_PAIR} OR (id = 1 AND s = '1')`, 1],
    ])
      expect((await table.scan({ where }).plan()).filesRead).toBe(files);
    expect(await lake.sql("UPDATE t SET s = 'new' WHERE t.id IN ?", [ids])).toMatchObject([{ rowsUpdated: 2n }]);
    const merge = `MERGE INTO t USING (VALUES (1), (2)) u(key) ON id = key AND id IN (${NUMBERS}, 1, 3)
      AND ${many((i) => `id <> ${i}`, " AND ", 130)} WHEN MATCHED THEN DELETE`;
    expect(await lake.sql(merge)).toMatchObject([{ rowsDeleted: 1n }]);
    expect(await table.delete({ where: sql`id NOT IN (${ids.slice(1)})` })).toMatchObject({ rowsDeleted: 1 });
    expect(await lake.sql("SELECT id, s FROM t")).toEqual([{ id: 3n, s: "new" }]);
  });
});

it("refuses SQL that is nested beyond the limit", async () => {
  const lake = await connect({ warehouse: tempFolder() });
  const shapes = (depth) => [
    `${"(".repeat(depth)}1${")".repeat(depth)}`,
    `${"NOT ".repeat(depth)}true`,
    `${"CASE WHEN true THEN ".repeat(depth)}1${" END".repeat(depth)}`,
  ];
  const subqueries = `${"SELECT current_date IS NULL AS x FROM (".repeat(880)}SELECT 1${")".repeat(880)}`;
  expect(await lake.sql(subqueries)).toEqual([{ x: false }]);
  const circular = [];
  circular.push(circular);
  expect(() => sql`${circular}`).toThrow(InputError);
  await expect(lake.sql("SELECT ?", [circular])).rejects.toThrow(InputError);
  for (const shape of shapes(890).slice(0, 2)) expect(await lake.sql(`SELECT ${shape} AS x`)).toHaveLength(1);
  for (const shape of [...shapes(901), ...shapes(5000), "- ".repeat(2000), `${"-+".repeat(300)}abs(`.repeat(3)]) {
    const error = await lake.sql(`SELECT ${shape}`).catch((failure) => failure);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain("more than 900 levels deep");
  }
});
