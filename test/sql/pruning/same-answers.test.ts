import { join } from "node:path";
import { expect, it } from "vitest";
import { connect, createTable } from "../../../src/index.js";
import { plainDuckDB } from "../../support/plain-duckdb.js";
import { runsOf, seedOf } from "../../support/seeds.js";
import { idsOf, MODES, range, tempFolder } from "../../support/tables.js";
import { queryMaker, rowsBetween, SMALL_ROWS } from "./random-queries.js";

const SCHEMA =
  "id long, k int, d date, ts timestamptz, s string, x double, m decimal(20,2), f float, b boolean, st struct<a: int>";
const DELETED = "id IN (6, 7, 8, 9, 10, 11, 20, 46)";

const CASES = [
  ["delta, deletion vectors", ["k"]],
  ["delta, copy-on-write", []],
  ["iceberg, position deletes", ["day(ts)"]],
  ["iceberg, deletion vectors", ["d", "bucket(2, k)"]],
].map((entry, index) => [...entry, seedOf(index + 1)]);

it.each(CASES)("gives the answers of DuckDB alone on %s, partitioned by %j", async (name, partitionBy, seed) => {
  const { format, properties } = MODES.find((mode) => mode.name === name);
  const warehouse = tempFolder();
  const table = await createTable(join(warehouse, "t"), { format, properties, partitionBy, schema: SCHEMA });
  const lake = await connect({ warehouse });
  const step = partitionBy.length > 0 ? 48 : 5;
  for (let id = 0; id < 48; id += step) await lake.sql(`INSERT INTO t ${rowsBetween(id, Math.min(id + step, 48))}`);
  await lake.sql(`DELETE FROM t WHERE ${DELETED}; CREATE TABLE u USING ${format} AS ${SMALL_ROWS}`);
  const judge = await plainDuckDB(`SET enable_optimizer = false;
    CREATE TABLE t AS ${rowsBetween(0, 48)}; DELETE FROM t WHERE ${DELETED}; CREATE TABLE u AS ${SMALL_ROWS}`);

  const { query, condition } = queryMaker(seed);
  let pruned = 0;
  for (const run of range(0, runsOf(40))) {
    const text = `SELECT CAST(answer AS VARCHAR) AS line FROM (${query()}) answer`;
    const lines = await lake.sql(text).catch((error) => expect.fail(`${error.message}\n${text}`));
    expect(lines.map(({ line }) => line).sort(), text).toEqual((await judge(text)).sort());
    if (run % 4 > 0) continue;
    pruned += (await lake.sql(`EXPLAIN ${text}`)).some((read) => read.files_skipped > 0 && read.files_read > 0);
    const where = condition();
    expect(await idsOf(table, where), where).toEqual((await judge(`FROM t WHERE ${where} ORDER BY id`)).map(Number));
  }
  expect(pruned).toBeGreaterThan(0);
});
