import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { encodeFooter } from "../../../src/parquet/editable-footer.js";
import { readFooter } from "../../../src/parquet/thrift-footer.js";
import { writeTable } from "../../../src/index.js";
import { leaf, parquetFile } from "../../support/parquet-files.js";
import { timestamp } from "../../support/parquet-types.js";
import { tempFolder } from "../../support/tables.js";

const load = (file) => writeTable(join(tempFolder(), "table"), { file });

it("refuses a value of more than 1 GiB from the footer alone", async () => {
  const file = parquetFile([leaf("v", "bytes")], [[Buffer.of(1)]]);
  const bytes = readFileSync(file);
  const footer = await readFooter(bytes.length, ({ offset, length }) =>
    Promise.resolve(bytes.subarray(offset, offset + length)),
  );
  Object.assign(footer.field_4[0].field_1[0].field_3, { field_6: 2n ** 30n + 1n });
  appendFileSync(file, encodeFooter(footer as never));
  await expect(load(file)).rejects.toThrow(/Column "v" of .*other\.parquet .* more than 1 GiB/);
});

it("shows the last nanosecond as a time when it does not fit", async () => {
  const file = parquetFile([leaf("v", "int64", timestamp("ns"))], [[2n ** 63n - 1n]]);
  await expect(load(file)).rejects.toThrow('column "v": "2262-04-11T23:47:16.854775807" does not fit timestamp');
});
