import { join } from "node:path";
import { expect, it } from "vitest";
import { createTable } from "../../src/index.js";
import { jsonLines, varve } from "../support/command.js";
import { tempFolder } from "../support/tables.js";

it("reads statements, filters and assignments in the dialect that --dialect names", async () => {
  const warehouse = tempFolder();
  const table = await createTable(join(warehouse, "t"), { schema: "p string, n int" });
  await table.append([
    { p: "tmp_a", n: 7 },
    { p: "tmpxa", n: 7 },
  ]);
  const spark = ["--dialect", "spark", "--json"];
  await varve("update", table.location, "--set", "n = n / 2", "--where", String.raw`p LIKE 'tmp\_%'`, ...spark);
  const [scan, query] = await Promise.all([
    varve("scan", table.location, "--where", 'p = "tmp_a"', ...spark),
    varve("sql", "--warehouse", warehouse, "SELECT max(n DIV 2) FROM t", ...spark),
  ]);
  expect(jsonLines(scan)).toEqual([{ p: "tmp_a", n: 3 }]);
  expect(jsonLines(query)).toEqual([{ "max((n div 2))": 3 }]);
});
