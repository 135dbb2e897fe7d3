import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connect } from "../../../src/index.js";
import { FORMATS, tempFolder } from "../../support/tables.js";

const SUM = "SELECT sum(v) AS total FROM (VALUES (9223372036854775807), (1)) big(v)";
const REFUSAL = 'Column "total": 9223372036854775808 does not fit long. Cast it to DECIMAL(38,0).';

it("gives a sum as a bigint of any size, and refuses by name what a type cannot hold", async () => {
  const folder = tempFolder();
  const lake = await connect({ warehouse: folder });
  expect(await lake.sql(SUM)).toEqual([{ total: 2n ** 63n }]);
  expect(await lake.sql("SELECT sum(-1) AS a, [sum(1)] AS b, 18446744073709551615::UBIGINT AS c")).toEqual([
    { a: -1n, b: ["1"], c: "18446744073709551615" },
  ]);
  await lake.sql(SUM).toFile(join(folder, "sum.csv"));
  expect(readFileSync(join(folder, "sum.csv"), "utf8")).toBe("total\n9223372036854775808\n");
  await expect(lake.sql(SUM).toFile(join(folder, "sum.parquet"))).rejects.toThrow(REFUSAL);
  await expect(lake.sql(SUM).batches().next()).rejects.toThrow(REFUSAL);
  for (const value of [`${2n ** 127n - 1n}`, `{a: [${2n ** 127n - 1n}]}`, `${2n ** 128n - 1n}::UHUGEINT`])
    await expect(lake.sql(`SELECT ${value} AS wide`)).rejects.toThrow(/Column "wide": .* does not fit/);
  await expect(lake.sql(`SELECT sum(1) AS fine, sum(${2n ** 127n - 1n}) AS wide FROM range(2)`)).rejects.toThrow(
    'Column "wide"',
  );
});

it.each(FORMATS)("stores a wide sum exactly in %s, or not at all", async (format) => {
  const lake = await connect({ warehouse: tempFolder() });
  await expect(lake.sql(`CREATE TABLE t USING ${format} AS ${SUM}`)).rejects.toThrow(REFUSAL);
  await lake.sql(`CREATE TABLE t USING ${format} AS SELECT sum(1) AS small, 0::DECIMAL(20, 0) AS total`);
  await expect(lake.sql(`INSERT INTO t (small) ${SUM}`)).rejects.toThrow(REFUSAL);
  await lake.sql(`INSERT INTO t BY NAME ${SUM}; UPDATE t SET total = (${SUM}) + 1 WHERE small = 1`);
  expect(await lake.sql("FROM t ORDER BY total")).toEqual([
    { small: null, total: "9223372036854775808" },
    { small: 1n, total: "9223372036854775809" },
  ]);
});
