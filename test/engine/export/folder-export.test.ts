import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { connect } from "../../../src/index.js";
import { newTable, ORDERS, orders, rowsOf, tempFolder } from "../../support/tables.js";

const lake = await connect();
const newFolder = () => join(tempFolder(), "out");
const pathsIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
const partsIn = (folder) => pathsIn(folder).filter((path) => path.includes("/part-"));
const foldersIn = (folder) => partsIn(folder).map((path) => relative(folder, dirname(path)));
const SOME = "SELECT range AS id, range % 2 AS k FROM range(5)";

describe.each(["parquet", "csv", "jsonl"])("a folder of %s files", (fileFormat) => {
  it("keeps users' text as text in its names, and loads back", async () => {
    const keys = ["../up", "a/b=c", "50%2F", "é 😀", "NULL", null, "x\n\\*"];
    const rows = keys.map((key, id) => ({ id: BigInt(id), _k: key, tags: [`t${id}`] }));
    const schema = { id: "long", _k: "string", tags: ["string"] };
    const [table, copy] = await Promise.all([newTable("iceberg", schema), newTable("delta", schema)]);
    await table.append(rows);
    const folder = newFolder();
    expect(await table.scan().toFolder(folder, { partitionBy: ["_k"], fileFormat })).toBe(7);
    const names = ["..%2Fup", "a%2Fb%3Dc", "50%252F", "é%20😀", "NULL", "__HIVE_DEFAULT_PARTITION__", "x%0A%5C%2A"];
    expect(readdirSync(folder).sort()).toEqual(["_SUCCESS", ...names.map((name) => `%5Fk=${name}`)].sort());
    await copy.append({ file: folder });
    expect(await rowsOf(copy)).toEqual(rows);
  });

  it.each([
    ["''", /empty string/],
    ["'__HIVE_DEFAULT_PARTITION__'", /take for null/],
    ["repeat('z', 300)", /longer than 255 bytes/],
  ])("refuses the key %s, and keeps the earlier export", async (key, message) => {
    const folder = newFolder();
    await lake.sql(SOME).toFolder(folder, { partitionBy: ["k"] });
    const before = pathsIn(folder);
    const rows = lake.sql(`FROM (VALUES (1, 'A'), (2, ${key})) t(id, k)`);
    await expect(rows.toFolder(folder, { partitionBy: ["k"], fileFormat, overwrite: true })).rejects.toThrow(message);
    expect(pathsIn(folder)).toEqual(before);
    expect(readdirSync(folder).sort()).toEqual(["_SUCCESS", "k=0", "k=1"]);
  });
});

describe("a folder that exists", () => {
  it("is replaced only when asked", async () => {
    const folder = newFolder();
    await lake.sql(SOME).toFolder(folder, { partitionBy: ["k"] });
    const again = (options) => lake.sql("SELECT 1 AS id, 7 AS k").toFolder(folder, { partitionBy: ["k"], ...options });
    await expect(again({})).rejects.toThrow(/is not empty.*--overwrite/);
    expect(foldersIn(folder)).toEqual(["k=0", "k=1"]);
    await again({ overwrite: true });
    expect(readdirSync(folder).sort()).toEqual(["_SUCCESS", "k=7"]);
  });

  it("is never replaced if it holds a table, or other files", async () => {
    const table = await newTable("delta", ORDERS);
    await table.append(orders(0, 3));
    await expect(table.scan().toFolder(table.location, { overwrite: true })).rejects.toThrow(/"_delta_log", which/);
    expect(await table.scan().count()).toBe(3);
    const folder = newFolder();
    mkdirSync(join(folder, "k=1"), { recursive: true });
    writeFileSync(join(folder, "k=1/mine.csv"), "");
    await expect(table.scan().toFolder(folder, { overwrite: true })).rejects.toThrow(/"k=1\/mine.csv", which/);
  });

  it.each([
    ["delta", "customer=c0"],
    ["iceberg", "data"],
    ["iceberg", "data/customer=c0"],
  ])("is never replaced if a %s table has its files there: %s", async (format, below) => {
    const table = await newTable(format, ORDERS, { partitionBy: ["customer"] });
    await table.append(orders(0, 3));
    const exporting = table.scan().toFolder(join(table.location, below), { overwrite: true });
    await expect(exporting).rejects.toThrow("holds data files of the table");
  });

  it("goes to one of two exports that race for it", async () => {
    const folder = newFolder();
    const outcomes = await Promise.allSettled([0, 1].map(() => lake.sql(SOME).toFolder(folder)));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(partsIn(folder)).toHaveLength(1);
  });
});

it("gzips a file by its extension, and leaves nothing if the rows fail", async () => {
  const folder = tempFolder();
  await lake.sql("SELECT 1 AS a").toFile(join(folder, "a.b.CSV.gz"));
  expect(gunzipSync(readFileSync(join(folder, "a.b.CSV.gz"))).toString()).toBe("a\n1\n");
  const failing = lake.sql("SELECT if(range < 9000, 'x', error('no more')) AS a FROM range(10000)");
  await expect(failing.toFile(join(folder, "b.jsonl.gz"))).rejects.toThrow("no more");
  await expect(lake.sql(SOME).toFile(join(folder, "c.parquet.gz"))).rejects.toThrow("compressed already");
  expect(readdirSync(folder)).toEqual(["a.b.CSV.gz"]);
});

describe("COPY TO", () => {
  it("writes a query to a folder, and a table to a file", async () => {
    const folder = newFolder();
    const options = "(FORMAT csv, COMPRESSION gzip, PARTITION_BY (k), OVERWRITE)";
    expect(await lake.sql(`COPY (${SOME} WHERE id > 2) TO ? ${options}`, [folder])).toEqual([
      { file: folder, rows: 2n },
    ]);
    expect(partsIn(folder).map((path) => gunzipSync(readFileSync(path)).toString())).toEqual(["id\n4\n", "id\n3\n"]);
    const table = await newTable("iceberg", ORDERS);
    await table.append(orders(1, 2));
    const warehouse = await connect({ warehouse: dirname(table.location) });
    await warehouse.sql(`COPY "${basename(table.location)}" TO '${folder}.txt' WITH (FORMAT 'tsv', HEADER)`);
    expect(readFileSync(`${folder}.txt`, "utf8")).toBe("id\tcustomer\tamount\n1\tc1\t1.50\n");
  });

  it.each([
    ["", "(DELIMITER ';')", /Expected one of FORMAT/],
    ["", "(PARTITION_BY (id, k))", /all its columns/],
    ["", "(PARTITION_BY nope)", /"nope"/],
    ["", "(FORMAT orc)", /must be one of parquet/],
    [".csv", "(PARTITION_BY k)", /folder of Parquet files/],
    [".csv", "(COMPRESSION gzip)", /must end in .gz/],
  ])("refuses out%s %s", async (extension, options, message) => {
    const target = newFolder() + extension;
    await expect(lake.sql(`COPY (${SOME}) TO '${target}' ${options}`)).rejects.toThrow(message);
    expect(existsSync(target)).toBe(false);
  });
});

it("loads a folder of workbooks, each in its partition", async () => {
  const folder = newFolder();
  for (const id of [1, 2]) {
    mkdirSync(join(folder, `k=${id}0`), { recursive: true });
    await lake.sql(`SELECT ${id} AS id`).toFile(join(folder, `k=${id}0/book.xlsx`));
  }
  const table = await newTable("delta", "id int, k int");
  await table.append({ file: folder });
  expect(await rowsOf(table)).toEqual([
    { id: 1, k: 10 },
    { id: 2, k: 20 },
  ]);
});
