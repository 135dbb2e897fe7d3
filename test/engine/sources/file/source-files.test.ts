import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { listSourceFiles } from "../../../../src/engine/sources/file/source-files.js";
import { connect, writeTable } from "../../../../src/index.js";
import { LocalStore } from "../../../../src/storage/local-store.js";
import { withSession } from "../../../support/runtime.js";
import { FORMATS, tempFolder } from "../../../support/tables.js";
import { folderOf, load } from "../support.js";

const list = (paths, glob?) => listSourceFiles([paths].flat(), { glob, openStore: () => new LocalStore() });
const namesIn = async (folder, glob?) => (await list(folder, glob)).map(({ name }) => name.slice(folder.length + 1));
const withNames = (...names) => folderOf(Object.fromEntries(names.map((name) => [name, "x"])));

it("lists a folder in order, without hidden, marker and empty files", async () => {
  const hidden = ["_SUCCESS", ".a.csv.crc", "_temporary/0/a.csv", ".git/a.csv", "a.csv._COPYING_", "b_$folder$"];
  const data = ["_day=1/a.csv", "a.csv", "b/[1].csv", "b/c/a.csv"];
  const names = [...data.toReversed(), ...hidden, "~$a.xlsx", "Thumbs.db", "__MACOSX/a.csv"];
  const folder = folderOf({ ...Object.fromEntries(names.map((name) => [name, "x"])), "empty.csv": "" });
  expect(await namesIn(folder)).toEqual(data);
  expect(await list([join(folder, "_SUCCESS"), join(folder, "empty.csv")])).toHaveLength(2);
  expect(await list([folder, join(folder, "b"), pathToFileURL(join(folder, "a.csv")).href])).toHaveLength(4);
});

it.each([
  ["*.csv", ["2024/01/c.csv", "2024/b.csv", "a.csv"]],
  ["2024/*", ["2024/b.csv"]],
  ["./*.csv", ["a.csv"]],
  ["2024/**", ["2024/01/c.csv", "2024/b.csv"]],
  ["a.{csv,json}", ["a.csv", "a.json"]],
  ["*.parquet", []],
])("chooses files with the glob %s", async (glob, expected) => {
  expect(await namesIn(withNames("a.csv", "a.json", "2024/b.csv", "2024/01/c.csv"), glob)).toEqual(expected);
});

it("never takes a path for a pattern", async () => {
  const folder = withNames("a.csv", "[a]/b.csv");
  expect(await namesIn(join(folder, "[a]"))).toEqual(["b.csv"]);
  await expect(list(join(folder, "*.csv"))).rejects.toThrow(/There is no file .*name the folder.*--glob/);
  await expect(list(join(folder, "a.csv"), "*.csv")).rejects.toThrow(/There is no folder for the option glob/);
});

it("follows links, but lists no file twice", async () => {
  const [folder, other] = [withNames("a/a.csv"), withNames("b.csv", "e.csv")];
  symlinkSync(other, join(folder, "linked"));
  symlinkSync(join(other, "b.csv"), join(folder, "c.csv"));
  symlinkSync("a", join(folder, "0-latest"));
  symlinkSync(folder, join(other, "back"));
  symlinkSync(".", join(folder, "a", "self"));
  expect(await namesIn(folder)).toEqual(["a/a.csv", "c.csv", "linked/e.csv"]);
  symlinkSync("gone", join(folder, "d.csv"));
  await expect(list(folder)).rejects.toThrow(/The link .*d\.csv leads nowhere/);
});

it.each(FORMATS)("refuses a folder that is a %s table, or holds one", async (format) => {
  const lake = tempFolder();
  await writeTable(join(lake, "t"), [{ id: 1 }], { format, schema: { id: "int" } });
  for (const folder of [lake, join(lake, "t")])
    await expect(list(folder, "*.parquet")).rejects.toThrow(`${join(lake, "t")} is a table`);
});

it("refuses the output of a Spark stream, whose log leaves out the files of failed tasks", async () => {
  const folder = folderOf({ "out/a.csv": "id\n1\n", "out/_spark_metadata/0": "v1" });
  for (const given of [folder, join(folder, "out")])
    await expect(list(given)).rejects.toThrow(`${join(folder, "out")} was written by a Spark stream`);
});

it("takes columns from the folders below the one given, and matches the files' columns by name", async () => {
  const folder = folderOf({
    "source=web/year=2024/city=S%C3%A3o Paulo/a.csv": "id,price\n1,2.5\n",
    "source=web/year=2024/city=__HIVE_DEFAULT_PARTITION__/b.jsonl": '{"note":"x","ID":2}\n',
  });
  expect(await load(join(folder, "source=web"))).toEqual([
    { id: 1n, price: 2.5, year: 2024n, city: "São Paulo", note: null },
    { id: 2n, price: null, year: 2024n, city: null, note: "x" },
  ]);
});

it("gives a column that Parquet files declare differently a type that holds them all", async () => {
  const folder = tempFolder();
  const rows = {
    a: "1::INT AS id, 1::BIGINT AS n, 1.5::DECIMAL(3,1) AS d, [{'x': 1}] AS s",
    b: "5000000000 AS id, 2.5::DOUBLE AS n, 0.25::DECIMAL(3,2) AS d, [{'y': 'b'}] AS s",
  };
  for (const [name, row] of Object.entries(rows))
    await withSession(undefined, (session) => session.run(`COPY (SELECT ${row}) TO '${folder}/${name}.parquet'`));
  expect(await load(folder)).toEqual([
    { id: 1n, n: 1, d: "1.50", s: [{ x: 1, y: null }] },
    { id: 5000000000n, n: 2.5, d: "0.25", s: [{ x: null, y: "b" }] },
  ]);
});

it("names a file of no known format, and the way to leave it out", async () => {
  const folder = folderOf({ "a.csv": "id\n1\n", "README.md": "Orders" });
  await expect(load(folder)).rejects.toThrow(/Cannot tell the format of .*README\.md.*--glob/);
  await expect(load(folder, { glob: "*.tsv" })).rejects.toThrow(/no files that match "\*\.tsv" in/);
  expect(await load(folder, { glob: "*.csv" })).toEqual([{ id: 1n }]);
});

it("reads a folder by its name in SQL", async () => {
  const folder = folderOf({ "k=1/a.csv": "id\n1\n", "k=2/a.csv": "id\n2\n", _SUCCESS: "" });
  const lake = await connect({ warehouse: tempFolder() });
  await lake.sql(`CREATE TABLE t (id BIGINT, k BIGINT); INSERT INTO t SELECT * FROM '${folder}' WHERE k > 1`);
  expect(await lake.sql("FROM t").toArray()).toEqual([{ id: 2n, k: 2n }]);
  for (const name of [`'${folder}/k=3'`, `'${tempFolder()}'`, `delta."${folder}"`])
    await expect(lake.sql(`FROM ${name}`).toArray()).rejects.toMatchObject({ code: "TABLE_NOT_FOUND" });
});
