import { describe, expect, test } from "vitest";
import { orders } from "../../bench/orders.js";
import { NO_MORE, ONE_DAY } from "../../bench/pruning.js";
import { connect } from "../../src/index.js";
import { FORMATS, tempFolder } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();

/** Runs a script without counting, and gives a function for the answer and the bytes of a query on an empty cache. */
async function counting(script) {
  const { location, proxy, storage, direct } = await s3();
  await (await connect({ warehouse: location, storage: direct })).sql(script);
  return async (text) => {
    const lake = await connect({ warehouse: location, storage: { ...storage, cache: { folder: tempFolder() } } });
    proxy.requests.splice(0);
    const answer = (await lake.sql(text)).map((row) => Object.values(row).join()).join(" ");
    return { answer, bytes: proxy.requests.reduce((sum, { received }) => sum + received, 0) };
  };
}

describe.each(FORMATS)("a query of a %s table on S3", (format) => {
  test("fetches at most three times the bytes of a plain filter, however it asks for one day of thirty", async () => {
    const ask = await counting(`
      CREATE TABLE orders USING ${format} PARTITIONED BY (day) AS ${orders("FROM range(150000)", 500_000)};
      CREATE TABLE days USING ${format} AS SELECT DISTINCT day, strftime(day, '%d %B') AS name FROM orders`);
    const plain = await ask(ONE_DAY["plain filter"]);
    expect((await ask("SELECT sum(amount) FROM orders")).bytes).toBeGreaterThan(8 * plain.bytes);
    const view = "CREATE TEMPORARY VIEW v AS SELECT * FROM orders; SELECT sum(amount) FROM v WHERE day = '2024-01-15'";
    const answers = { limit: "10", "limit under a filter": "10", count: "150000" };
    for (const [form, text] of Object.entries({ ...ONE_DAY, view, ...NO_MORE })) {
      const { answer, bytes } = await ask(text);
      expect(answer, form).toBe(answers[form] ?? plain.answer);
      expect(bytes, form).toBeLessThanOrEqual(3 * plain.bytes);
    }
  });

  test("fetches only the first row group of a large file for a LIMIT", async () => {
    const ask = await counting(
      `CREATE TABLE t USING ${format} AS SELECT hash(i) >> 40 AS n, i FROM range(1800000) r(i)`,
    );
    const [all, some] = [await ask("SELECT count(n) FROM t"), await ask("SELECT count(n) FROM (FROM t LIMIT 10)")];
    expect([all.answer, some.answer]).toEqual(["1800000", "10"]);
    expect(some.bytes).toBeLessThan(all.bytes / 3);
    expect((await ask("SELECT count(n) FROM (FROM t WHERE i % 100000 = 99999 LIMIT 5)")).answer).toBe("5");
  });
});
