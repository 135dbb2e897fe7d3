import { expect, test } from "vitest";
import { createTable } from "../../src/index.js";
import { addFile, leaf, parquetFile, required, UTF8 } from "../support/parquet-files.js";
import { DATE, days, int96, LEGACY } from "../support/parquet-types.js";
import { FORMATS, range, rowsOf } from "../support/tables.js";
import { useS3 } from "./support/s3.js";

const s3 = useS3();

test.each(FORMATS)("%s finds old dates of Spark's legacy calendar among remote row groups", async (format) => {
  const { location, storage } = await s3();
  const columns = [
    required(leaf("id", "int32")),
    leaf("d", "int32", DATE),
    leaf("t", "int96"),
    leaf("note", "bytes", UTF8),
  ];
  const stored = range(0, 4).map((id) => days("1500-06-25") + id);
  // The notes make the file too large to be fetched whole with its footer.
  const rows = stored.map((day, id) => [id, day, int96(day, 0n), "x".repeat(100_000)]);
  const file = parquetFile(columns, rows, { keys: LEGACY, groupRows: 1 });
  await createTable(location, { format, storage, schema: { id: "int", d: "date", t: "timestamptz", note: "string" } });
  const table = await addFile(location, file, { rows: 4, options: { storage } });
  for (const where of ["id = 1", "d = '1500-06-16'", "t = '1500-06-16T00:00:00Z'"]) {
    const found = await rowsOf(table, { where, columns: ["id", "d", "t"] });
    expect(found, where).toEqual([{ id: 1, d: "1500-06-16", t: "1500-06-16T00:00:00Z" }]);
  }
});
