import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, createTable, InputError, writeTable } from "../../src/index.js";
import { previewWrite } from "../../src/table/preview-write.js";
import { folderOf } from "../engine/sources/support.js";
import { FORMATS, tempFolder } from "../support/tables.js";

const column = (name, type, required = false) => ({ name, type, required });
const contentsOf = (folder) => readdirSync(folder, { recursive: true }).toSorted();

describe.each(FORMATS)("a preview of a load into %s", (format) => {
  it("gives a new table's columns, the files and the rows, and makes no folder", async () => {
    const file = folderOf({ "k=1/a.csv": "id,n\n1,2\n2,3\n3,Total\n", "k=2/b.csv": "id\n4\n" });
    const root = join(tempFolder(), "lake", "t");
    expect(await previewWrite(root, { file }, { format })).toEqual({
      creates: true,
      schema: [column("id", "long"), column("n", "string"), column("k", "long")],
      files: [
        { name: join(file, "k=1/a.csv"), bytes: 21 },
        { name: join(file, "k=2/b.csv"), bytes: 5 },
      ],
      rowsInserted: 4,
      rowsRejected: 0,
      notes: [expect.stringMatching(/line 4 of .*a\.csv has "Total"/)],
      error: undefined,
    });
    expect(existsSync(join(root, ".."))).toBe(false);
  });

  it("gives the error that the load would stop at, and leaves the table as it was", async () => {
    const root = join(tempFolder(), "t");
    const table = await createTable(root, { format, schema: "id int not null" });
    await table.append([{ id: 1 }]);
    const before = contentsOf(root);
    const file = folderOf({ "a.csv": "id,note\n2,a\n2.5,b\n" });
    const failing = await previewWrite(root, { file }, { mergeSchema: true, mode: "overwrite" });
    expect(failing).toMatchObject({ creates: false, schema: [column("id", "int", true), column("note", "string")] });
    expect(failing.error).toBeInstanceOf(InputError);
    expect(failing.error).toMatchObject({ file: join(file, "a.csv"), line: 3, column: "id" });
    const options = { mergeSchema: true, mode: "overwrite", onBadRow: () => expect.unreachable() };
    const settingAside = await previewWrite(root, { file }, options);
    expect(settingAside).toMatchObject({ rowsInserted: 1, rowsRejected: 1, error: undefined });
    expect(contentsOf(root)).toEqual(before);
  });
});

it("gives an error that is found before the columns are known", async () => {
  const preview = await previewWrite(join(tempFolder(), "t"), { file: folderOf({ "a.csv": "1,Oslo\n2,Lima\n" }) });
  expect(preview).toMatchObject({ schema: undefined, files: [{ bytes: 14 }] });
  expect(preview.error.message).toMatch(/--no-header/);
});

it("with onlyNew, gives the new files, and does not count them as loaded", async () => {
  const [root, file] = [join(tempFolder(), "t"), folderOf({ "a.csv": "id\n1\n", "b.csv": "id\n2\n" })];
  await writeTable(root, { file, glob: "a.csv", onlyNew: true });
  const before = contentsOf(root);
  const preview = await previewWrite(root, { file, onlyNew: true });
  expect(preview).toMatchObject({ files: [{ name: join(file, "b.csv") }], rowsInserted: 1 });
  expect(await previewWrite(root, { file, glob: "a.csv", onlyNew: true })).toMatchObject({
    files: [],
    error: undefined,
  });
  expect(contentsOf(root)).toEqual(before);
});

it("puts no table in a catalog", async () => {
  const warehouse = tempFolder();
  const catalog = { type: "sql", uri: `sqlite:${join(tempFolder(), "catalog.db")}`, warehouse };
  const lake = await connect({ catalog });
  await lake.sql("CREATE NAMESPACE sales");
  const preview = await previewWrite("sales.t", { file: folderOf({ "a.csv": "id\n1\n" }) }, { catalog });
  expect(preview).toMatchObject({ creates: true, rowsInserted: 1, error: undefined });
  expect([await lake.sql("SHOW TABLES IN sales").toArray(), contentsOf(warehouse)]).toEqual([[], []]);
});
