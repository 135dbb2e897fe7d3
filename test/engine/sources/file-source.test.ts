import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { InputError, openTable } from "../../../src/index.js";
import { allTypeRows, allTypes } from "../../support/all-types.js";
import { filesIn, FORMATS, newTable, ORDERS, rowsOf, tempFolder } from "../../support/tables.js";
import { fileOf, load, loadText } from "./support.js";

async function parquetOf(schema, rows) {
  const table = await newTable("delta", schema);
  await table.append(rows);
  const path = join(tempFolder(), "rows.parquet");
  await table.scan().toFile(path);
  return readFileSync(path);
}

describe.each(FORMATS)("%s", (format) => {
  it.each(["csv", "tsv", "json", "jsonl", "parquet"])(
    "loads back every value that it exports as %s",
    async (extension) => {
      const schema = allTypes(format);
      const rows = allTypeRows(schema);
      rows.push({
        ...rows[2],
        id: 4n,
        score: -0,
        ratio: Math.fround(0.1),
        text: " a\r\nb\\",
        day: "-000001-02-03",
        local: "+010000-01-01T00:00:00",
      });
      const last = "+294247-01-10T04:00:54.775807";
      rows.push({ ...rows[2], id: 5n, day: "+5881580-07-10", local: last });
      const [from, to] = await Promise.all([1, 2].map(() => newTable(format, schema, { timestamps: "string" })));
      const file = join(tempFolder(), `rows.${extension}`);
      await from.append(rows);
      await from.scan().toFile(file);
      await to.append({ file });
      expect(await rowsOf(to)).toEqual(rows);
    },
  );

  it("commits nothing, and names the file, when one of several has a bad row", async () => {
    const root = (await newTable(format, ORDERS)).location;
    const before = filesIn(root);
    const file = [fileOf("a.csv", "id\n1\n"), fileOf("b.csv", "id,amount\n2,1.50\n3,1.5051\n")];
    await expect((await openTable(root)).append({ file })).rejects.toThrow(
      /Line 3 of .*b\.csv, column "amount": "1.5051" does not fit decimal\(12,2\)/,
    );
    expect(filesIn(root)).toEqual(before);
  });
});

it("infers one schema from several files, gzipped or not", async () => {
  const files = [
    fileOf("a.csv.gz", gzipSync("id,v\n1,1\n")),
    fileOf("b.ndjson.gz", gzipSync('{"ID":2,"v":2.5,"w":"x"}\n')),
  ];
  expect(await load(files)).toEqual([
    { id: 1n, v: 1, w: null },
    { id: 2n, v: 2.5, w: "x" },
  ]);
});

it("reads a stream, given its format", async () => {
  const stream = () => Readable.from([gzipSync("id\n1\n")]);
  expect(await load(stream(), { fileFormat: "csv" })).toEqual([{ id: 1n }]);
  await expect(load(stream())).rejects.toThrow(/Cannot tell the format of the stream.*--file-format/);
});

it("takes a path for neither a pattern nor a partition", async () => {
  const contents = { csv: "id\n1\n", json: '{"id":1}', parquet: await parquetOf({ id: "long" }, [{ id: 1 }]) };
  for (const [extension, content] of Object.entries(contents)) {
    expect(await loadText(`id=9/c0=9/json=9/it's x[1].${extension}`, content)).toEqual([{ id: 1n }]);
  }
});

it("reads Parquet columns named like DuckDB's own", async () => {
  const content = await parquetOf({ file_row_number: "int", file_index: "int", filename: "string" }, [
    { file_row_number: 700, file_index: 8, filename: "x" },
  ]);
  expect(await loadText("a.parquet", content)).toEqual([{ file_row_number: 700, file_index: 8, filename: "x" }]);
  await expect(
    loadText("a.parquet", content, { schema: "file_row_number byte, file_index int, filename string" }),
  ).rejects.toThrow(/Row 1 of .*700 does not fit/);
});

it("names a damaged Parquet file", async () => {
  const content = await parquetOf({ id: "long" }, [{ id: 1 }]);
  for (const damaged of [content.subarray(0, -9), Buffer.from(content).fill(255, 4, 30), ""]) {
    const failure = await loadText("a.parquet", damaged).catch((error) => error);
    expect(failure).toBeInstanceOf(InputError);
    expect(failure.message).toMatch(/Cannot read .*a\.parquet/);
  }
});

it.each([
  [() => load(join(tempFolder(), "a.csv")), /There is no file .*a\.csv/],
  [() => load(tempFolder()), /There are no files to load in/],
  [() => load([]), /file must be a path/],
  [() => loadText("a.dat", "x"), /Cannot tell the format of .*a\.dat/],
  [() => loadText("a.csv", "\n"), /a\.csv is empty/],
  [() => loadText("a.json", "[]"), /no columns in .*a\.json/],
  [() => loadText("a.csv.gz", gzipSync("id\n1\n").subarray(0, -9)), /Cannot read .*a\.csv\.gz/],
  [() => loadText("a.csv", "id\n1\n", { separator: ";" }), /Unknown option "separator"/],
  [() => loadText("a.csv", "id\n1\n", { decimal: ";" }), /decimal must be/],
  [() => loadText("a.csv", "id\n1\n", { encoding: "klingon" }), /Unknown encoding "klingon"/],
])("refuses a file or an option that it cannot use (%#)", async (attempt, message) => {
  await expect(attempt()).rejects.toThrow(message);
});
