import { expect, it } from "vitest";
import { KEYED_ROWS, keyedExport } from "../support/exports.js";
import { byId } from "../support/tables.js";
import { quoteText, spark } from "./spark.js";

it.each([
  ["parquet", {}],
  ["json", { fileFormat: "jsonl", gzip: true }],
])("Spark reads every value from the names of an export's folders of %s", async (source, options) => {
  const columns = "id int, _text string, day date, at timestamp, amount decimal(9,2), ok boolean";
  const path = quoteText(await keyedExport(options));
  const view = `CREATE OR REPLACE TEMPORARY VIEW exported (${columns}) USING ${source} OPTIONS (path ${path})`;
  expect(byId(await spark.sql(view, "SELECT * FROM exported"))).toEqual(KEYED_ROWS);
});
