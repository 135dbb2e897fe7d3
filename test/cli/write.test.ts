import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openTable, writeTable } from "../../src/index.js";
import { writeAndExplain } from "../../src/table/write-table.js";
import { fileOf, folderOf } from "../engine/sources/support.js";
import { jsonLines, MAIN, run, varve } from "../support/command.js";
import { newTable, rowsOf, tempFolder } from "../support/tables.js";

const newRoot = () => join(tempFolder(), "table");

it("says on standard error what it chose for a new table", async () => {
  const file = fileOf("a.csv", "Order ID,amount\n1,19.90\n2,5.25\n3,4.85\nTotal,30.00\n");
  const created = await varve("write", newRoot(), file, "--json");
  expect(jsonLines(created)).toMatchObject([{ version: 0, rowsInserted: 4 }]);
  expect(created.stderr.trimEnd().split("\n")).toEqual([
    'Created the table with the columns: "Order ID" string, amount double',
    `Column "Order ID" has mostly numbers, but is text because line 5 of ${file} has "Total".`,
    `Line 5 of ${file} looks like a row of totals, and was loaded as data.`,
    expect.stringMatching(/column mapping.*"Order ID"/),
  ]);
});

it("names the columns of a clean file only on a terminal, and is silent in a script, as 0.1 was", async () => {
  const file = fileOf("a.csv", "id\n1\n");
  const asTerminal = ["--import", "data:text/javascript,process.stderr.isTTY=true", MAIN];
  const { stderr } = await run(process.execPath, [...asTerminal, "write", newRoot(), file]);
  expect(stderr).toContain("Created the table with the columns: id long\n");
  expect(await varve("write", newRoot(), file)).toMatchObject({ status: 0, stderr: "" });
});

it.each([
  [
    { "a.csv": "d;n\n31.01.2024;1,5\n1.2.2024;2,5\nsoon;-\n" },
    [/Line 1 .* taken for the header/, /"d" .* dates.* line 4 .*"soon"/, /"n" .* numbers.* "-"/],
  ],
  [
    { "a.csv": "ok,zip\nyes,12345\nno,01234\n", "b.csv": "ok\nmaybe\n" },
    [/Line 1 of .*b\.csv was taken/, /"ok" .* line 2 of .*b\.csv/, /"zip" .* line 3/],
  ],
  [{ "a.json": '[{"s":{"l":[1,2]}},{"s":{"l":["3"]}}]' }, [/"s.l.element" .* row 2 of .*a\.json has "3"/]],
  [{ "a.csv": "n\n1.5e300\n9007199254740993\n" }, [/"n" has only numbers/]],
  [{ "a.csv": "Sales\nname,code\nAda,A1\n7,B2\nBo,C3\n" }, [/above line 2 .* title/]],
  [{ "a.csv": "Ada,London\nBo,Paris\n" }, [/^Line 1 of .*a\.csv was taken for the header.*--no-header/]],
  [{ "a.csv": "1,Oslo\n2,Lima\nTotal,\n" }, [/Line 1 .*--no-header/, /"1" has mostly numbers/]],
  [{ "a.csv": "city,n\nOslo,1\nLima,2\n,\nTotal:,3\n" }, [/^Line 5 .* row of totals/]],
  [{ "a.csv": "name,city\n" }, []],
])("explains the columns of %j", async (texts, notes) => {
  const file = Object.entries(texts).map(([name, text]) => fileOf(name, text));
  const { choices } = await writeAndExplain(newRoot(), { file }, {});
  expect(choices.notes).toEqual(notes.map((note) => expect.stringMatching(note)));
});

it.each([true, false])("has no doubt about the header of a file of text if header is %s", async (header) => {
  const file = fileOf("a.csv", "Ada,London\nBo,Paris\n");
  expect((await writeAndExplain(newRoot(), { file, header }, {})).choices.notes).toEqual([]);
});

it("with --dry-run, shows the columns, the files and the first error, and writes nothing", async () => {
  const [root, folder] = [newRoot(), folderOf({ "a.csv": "id\n1\n2.5\n", "README.md": "Orders" })];
  const dryRun = (...flags) => varve("write", root, folder, "--glob", "*.csv", "--dry-run", ...flags);
  expect(await dryRun()).toMatchObject({
    status: 0,
    stdout: `Would create the table with the columns: id double\nWould read 1 file:\n  ${folder}/a.csv (9 B)\nWould insert 2 rows. Nothing was written.\n`,
  });
  const failed = await dryRun("--schema", "id int", "--json");
  expect(jsonLines(failed)).toMatchObject([{ schema: [{ type: "int" }], error: { line: 3, column: "id" } }]);
  expect([failed.status, failed.stderr]).toEqual([1, expect.stringMatching(/Line 3 of .*a\.csv/)]);
  expect(existsSync(root)).toBe(false);
});

it("gives column mapping only to a new Delta table whose names need it", async () => {
  const rows = [{ s: [{ "a b": 1 }] }];
  const schema = { s: [{ "a b": "int" }] };
  const modeOf = async (source, options) => {
    const root = newRoot();
    await writeTable(root, source, options);
    return (await (await openTable(root)).describe()).properties["delta.columnMapping.mode"];
  };
  expect(await modeOf(rows, { schema })).toBe("name");
  expect(await modeOf(rows, { schema, format: "iceberg" })).toBeUndefined();
  expect(await modeOf([{ a: 1 }], { schema: "a int" })).toBeUndefined();
  const properties = { "delta.columnmapping.mode": "none" };
  await expect(modeOf(rows, { schema, properties })).rejects.toThrow(/only with column mapping/);
  const { location } = await newTable("delta", { id: "int" });
  await expect(writeTable(location, [{ "a b": 1 }], { mergeSchema: true })).rejects.toThrow(/only with column mapping/);
});

it("adds columns from JSON, and rescues what they cannot take", async () => {
  const table = await newTable("iceberg", { id: "int", _extra: "string" });
  const file = fileOf("a.jsonl", '{"id":1,"n":1}\n{"id":2,"n":"two"}\n');
  expect(await varve("write", table.location, file, "--merge-schema", "--rescue", "_extra")).toMatchObject({
    status: 0,
  });
  expect(await rowsOf(table)).toEqual([
    { id: 1, n: 1, _extra: null },
    { id: 2, n: null, _extra: '{"n":"two"}' },
  ]);
});
