import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { filesIn, FORMATS, newTable, tempFolder } from "../../support/tables.js";
import { ADDRESS, lakeAt } from "./lakes.js";

it.for(FORMATS)("the class of Spark's failure on a %s table comes from what failed", async (format) => {
  const table = await newTable(format, { id: "int", name: "string" });
  await table.append([{ id: 1, name: "a" }]);
  const data = filesIn(table.location).find((path) => path.endsWith(".parquet"));
  const lake = await lakeAt(dirname(table.location), { spark: ADDRESS });
  const handle = await lake.table("table");
  const load = (name, content?) => {
    const file = join(tempFolder(), name);
    if (content) writeFileSync(file, content);
    return handle.append({ file });
  };
  const fails = (promise, code, words) =>
    expect.soft(promise).rejects.toMatchObject({ code, message: expect.stringContaining(words) });

  await fails(load("rows.csv", "id,name\n1,a,DELTA_CONCURRENT CommitStateUnknown\n"), "INVALID_INPUT", "rows.csv");
  await fails(load("UNSUPPORTED.parquet"), "INVALID_INPUT", "UNSUPPORTED.parquet");

  const damaged = readFileSync(data).fill(0xff, 4, 30);
  await fails(load("bad pagé.parquet", damaged), "INVALID_INPUT", "bad");
  const badFooter = Buffer.concat([Buffer.from("PAR1"), Buffer.alloc(8, 0xff), Buffer.from("\x08\0\0\0PAR1")]);
  await fails(load("thrift.parquet", badFooter), "INVALID_INPUT", "thrift.parquet");
  writeFileSync(data, damaged);
  await fails(lake.sql('FROM "table"').toArray(), "CORRUPT_TABLE", format === "delta" ? data : "deep check");
});
