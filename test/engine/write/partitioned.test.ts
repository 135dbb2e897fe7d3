import { join } from "node:path";
import { expect, test } from "vitest";
import { connect, openTable, writeTable } from "../../../src/index.js";
import { liveFiles } from "../../support/spliced.js";
import { tempFolder } from "../../support/tables.js";

test("scattered rows are written before all have come, to one file for each partition", async () => {
  const folder = tempFolder();
  const [lake, file] = [await connect({ warehouse: folder }), join(folder, "rows.parquet")];
  await lake.sql("SELECT i AS id, hash(i) % 50 AS part, md5(i::VARCHAR) AS pad FROM range(2000000) t(i)").toFile(file);
  await writeTable(join(folder, "t"), { file }, { schema: "id long, part int, pad string", partitionBy: ["part"] });

  const files = await liveFiles(await openTable(join(folder, "t")));
  expect(files.map(({ partition }) => partition[0]).sort((a, b) => a - b)).toEqual([...Array(50).keys()]);
  // Had DuckDB held all the rows, the 40,000 of each partition would be one row group.
  const [{ groups }] = await lake.sql(
    `SELECT num_row_groups AS groups FROM parquet_file_metadata('${files[0].location}')`,
  );
  expect(groups).toBeGreaterThan(1);
  expect(await lake.sql("SELECT count(DISTINCT id) AS n FROM t WHERE part = hash(id) % 50")).toEqual([
    { n: 2_000_000n },
  ]);
});
