import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, openTable, writeTable } from "../../../../src/index.js";
import { FORMATS, newTable, rowsOf, tempFolder } from "../../../support/tables.js";
import { load, typesOf } from "../support.js";

/** Writes each text to its path in a new folder. */
function filesOf(texts) {
  const root = tempFolder();
  return Object.entries(texts).map(([name, text]) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
    return join(root, name);
  });
}

/** A file in each folder, whose one row has the folder's index as its `id`. */
const inFolders = (...folders) =>
  filesOf(Object.fromEntries(folders.map((name, id) => [`${name}/a.csv`, `id\n${id}\n`])));

describe.each(FORMATS)("%s", (format) => {
  it("takes columns from the folders of Parquet, CSV and JSON files", async () => {
    const file = filesOf({
      "year=2023/city=a%2Fb%20%C3%A9+100%/a.parquet": "",
      "year=2024/city=__HIVE_DEFAULT_PARTITION__/b.csv": "id\n2\n",
      "year=2024/c.jsonl": '{"id":3}',
    });
    const lake = await connect({ warehouse: tempFolder() });
    await lake.sql("SELECT 1::bigint AS id").toFile(file[0]);
    await lake.close();
    const root = join(tempFolder(), "table");
    await writeTable(root, { file }, { format, partitionBy: ["year"] });
    expect(await rowsOf(await openTable(root))).toEqual([
      { id: 1n, year: 2023n, city: "a/b é+100%" },
      { id: 2n, year: 2024n, city: null },
      { id: 3n, year: 2024n, city: null },
    ]);
  });

  it("fills a column of the table from any folder, in an append, a merge and an overwrite", async () => {
    const table = await newTable(format, { id: "int", month: "int not null" });
    await table.append({ file: inFolders("run=7/MONTH=01") });
    await table.merge({ file: filesOf({ "month=2/a.jsonl": '{"id":0}\n{"id":1}' }) }, { on: ["id"] });
    await table.overwrite({ file: filesOf({ "month=3/a.csv": "id\n2\n" }) }, { where: "month = 3" });
    expect(await rowsOf(table)).toEqual([
      { id: 0, month: 2 },
      { id: 1, month: 2 },
      { id: 2, month: 3 },
    ]);
  });

  it("refuses a column that the table lacks, unless it may add it", async () => {
    const table = await newTable(format, { id: "long" });
    const file = inFolders("k=a", "k=b");
    await expect(table.append({ file })).rejects.toThrow(/"k=a" gives .*a\.csv the column "k".*--merge-schema/);
    await table.append({ file }, { mergeSchema: true });
    expect((await rowsOf(table)).map(({ k }) => k)).toEqual(["a", "b"]);
  });
});

it("infers a type only where it writes the value the same, and only below the common parent", async () => {
  const file = inFolders(
    "all=1/zip=007/v=1.10/n=-5/x=1.5/day=2024-01-31/at=2024-01-31 10%3A00%3A00/ok=true",
    "all=1/zip=12/v=1.1/n=9007199254740993/x=2/day=/at=2024-01-31/ok=false",
  );
  expect(await typesOf(file)).toEqual({
    id: "long",
    zip: "string",
    v: "string",
    n: "long",
    x: "double",
    day: "date",
    at: "timestamp",
    ok: "boolean",
  });
});

it("prefers a value in the file to that of its folder", async () => {
  const file = filesOf({ "k=a/a.csv": "id,k\n1,x\n", "k=b/b.jsonl": '{"id":2,"k":null}\n{"id":3}' });
  expect((await load(file)).map(({ k }) => k)).toEqual(["x", null, "b"]);
});

it.each([
  ["k=1.5", "int", /a\.csv, column "k": the value of the folder "k=1.5" does not fit int/],
  ["k=__HIVE_DEFAULT_PARTITION__", "int not null", /column "k": .* NOT NULL/],
  ["k=1/k=2", "int", /"k=1" and "k=2" give .* two values/],
  ["k=%E9", "string", /"k=%E9" are not UTF-8/],
])("refuses the folder %s for a column of %s", async (folder, type, message) => {
  await expect(load(inFolders(folder), { schema: `id int, k ${type}` })).rejects.toThrow(message);
});
