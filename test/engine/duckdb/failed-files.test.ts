import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { withSession } from "../../support/runtime.js";
import { readParquet } from "../../../src/engine/sql/sql-text.js";
import { connect, createTable, sql, writeTable } from "../../../src/index.js";
import { filesIn, FORMATS, range, tempFolder } from "../../support/tables.js";

const SCHEMA = { id: "int", note: "string" };

/** Overwrites the header of the first page of a column, and leaves the footer sound. */
async function spoil(path, column) {
  const [{ start }] = await withSession(undefined, (session) =>
    session.json(
      `SELECT coalesce(dictionary_page_offset, data_page_offset) AS start FROM parquet_metadata($1) WHERE path_in_schema = $2`,
      path,
      column,
    ),
  );
  writeFileSync(path, readFileSync(path).fill(0xff, Number(start), Number(start) + 8));
}

/** A table of three files, of which the second is given too. */
async function threeFiles(format, name = "t") {
  const table = await createTable(join(tempFolder(), name), { format, schema: SCHEMA });
  const dataFiles = () => filesIn(table.location).filter((path) => path.endsWith(".parquet"));
  const files = [];
  for (const first of [0, 10, 20]) {
    await table.append(range(first, first + 10).map((id) => ({ id, note: `note ${id}` })));
    files.push(dataFiles().find((path) => !files.includes(path)));
  }
  return { table, sound: files[0], file: files[1] };
}

describe.for(FORMATS)("in a %s table", (format) => {
  it("a damaged page is CORRUPT_TABLE on every road, and its file and column are named", async () => {
    const { table, file } = await threeFiles(format);
    await spoil(file, "note");
    const lake = await connect({ warehouse: dirname(table.location) });
    await lake.sql("CREATE TABLE other (id int, note string)");
    const roads = [
      () => table.scan().toArray(),
      () => table.scan().toFile(join(tempFolder(), "out.parquet")),
      () => table.update({ set: { id: sql`id + 1` }, where: "id = 11" }),
      () => table.merge([{ id: 11 }], { on: ["id"] }),
      () => table.optimize(),
      () => lake.sql("INSERT INTO other FROM t"),
    ];
    const message = expect.stringContaining(`Column "note" of the data file ${file} cannot be read`);
    for (const road of roads) await expect(road()).rejects.toMatchObject({ code: "CORRUPT_TABLE", message });
    // The damaged column is not read, so it is not what failed.
    const overflow = table.scan({ columns: ["id"], where: "id * 2147483647 = id + 1" }).toArray();
    await expect(overflow).rejects.toMatchObject({ code: "INVALID_INPUT" });
  });

  it("an old version's damaged file is not taken for a vacuumed one, whatever its path says", async () => {
    const { table, sound, file } = await threeFiles(format, "it is missing.");
    const { version } = await table.describe();
    await table.overwrite([{ id: 1 }]);
    await spoil(file, "id");
    const read = async () => (await table.snapshot({ version })).scan({ where: "id > 9" }).toArray();
    rmSync(sound);
    await expect(read()).rejects.toMatchObject({ code: "CORRUPT_TABLE", message: expect.stringContaining(file) });
    rmSync(file);
    await expect(read()).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  });
});

it("a damaged page of a loaded file is INVALID_INPUT, and its file and column are named", async () => {
  const { table, sound } = await threeFiles("delta");
  const [good, bad] = ["good.parquet", "bad.parquet"].map((name) => join(tempFolder(), name));
  for (const path of [good, bad])
    await withSession(undefined, (session) => session.run(`COPY (FROM ${readParquet([sound])}) TO '${path}'`));
  await spoil(bad, "note");
  const lake = await connect({ warehouse: dirname(table.location) });
  const roads = [
    () => table.append({ file: [good, bad, good] }),
    () => table.merge({ file: bad }, { on: ["id"] }),
    () => writeTable(join(tempFolder(), "new"), { file: bad }),
    () =>
      lake.sql(`SELECT a.note, t.note, b.note FROM '${bad}' a JOIN t USING (id) JOIN '${good}' b USING (id)`).toArray(),
  ];
  const message = expect.stringMatching(/Cannot read column "note" of \S*bad\.parquet: /);
  for (const road of roads) await expect(road()).rejects.toMatchObject({ code: "INVALID_INPUT", message });
});
