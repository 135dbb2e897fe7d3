import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable, writeTable } from "../../../src/index.js";
import {
  addFile,
  deltaTableOf,
  group,
  leaf,
  listOf,
  parquetFile,
  required,
  tableOf,
  UTF8,
} from "../../support/parquet-files.js";
import { bySpark, DATE, days, int96, LEGACY } from "../../support/parquet-types.js";
import { filesIn, FORMATS, idsOf, MODES, newTable, range, rowsOf, tempFolder } from "../../support/tables.js";

const ID = required(leaf("id", "int32"));
const text = (name) => leaf(name, "bytes", UTF8);
const field = (name, type) => ({ name, type, nullable: true, metadata: {} });
const struct = (...fields) => ({ type: "struct", fields });
const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

describe.each(FORMATS)("a %s table", (format) => {
  it("filters and rewrites a file in Spark's legacy calendar, whose recorded bounds were copied from its footer", async () => {
    const stored = [days("1500-06-25"), days("1500-06-26"), days("1500-06-27")];
    const file = parquetFile(
      [ID, leaf("d", "int32", DATE)],
      stored.map((day, id) => [id, day]),
      { keys: LEGACY },
    );
    const { location } = await newTable(format, { id: "int", d: "date" });
    // Varve vouches for the bounds of the Delta files that it adds, so there the log is written by hand.
    const bounds = { d: [stored[0], stored[2]] };
    const stats = { numRecords: 3, minValues: { d: "1500-06-25" }, maxValues: { d: "1500-06-27" } };
    const table = await (format === "delta"
      ? deltaTableOf([field("id", "integer"), field("d", "date")], file, stats)
      : addFile(location, file, { rows: 3, bounds }));
    expect(await idsOf(table, "d = '1500-06-15'")).toEqual([0]);
    expect(await table.delete({ where: "d >= '1500-06-17'" })).toMatchObject({ rowsDeleted: 1 });
    expect((await rowsOf(table)).map(({ d }) => d)).toEqual(["1500-06-15", "1500-06-16"]);
  });

  it("reads columns that are named like DuckDB's own", async () => {
    const names = ["file_row_number", "file_index", "filename", "s0"];
    const file = parquetFile(
      [ID, ...names.map(text)],
      range(0, 3).map((id) => [id, ...names.map((name) => name + id)]),
    );
    const schema = { id: "int", ...Object.fromEntries(names.map((name) => [name, "string"])) };
    const table = await tableOf(format, schema, file, { rows: 3 });
    await table.append({ file });
    await table.delete({ where: "file_row_number <> 'file_row_number1'" });
    const row = { id: 1, ...Object.fromEntries(names.map((name) => [name, `${name}1`])) };
    expect(await rowsOf(table)).toEqual([row, row]);
  });

  it("refuses a file that has a column twice, and reads its other columns", async () => {
    const file = parquetFile([ID, text("v"), text("v")], [[1, "first", "second"]]);
    const table = await tableOf(format, { id: "int", v: "string" }, file, { rows: 1 });
    await expect(rowsOf(table)).rejects.toMatchObject(failure("CORRUPT_TABLE", /other\.parquet .* is "v"/));
    expect(await idsOf(table)).toEqual([1]);
    await expect(table.append({ file })).rejects.toMatchObject(failure("INVALID_INPUT", /other\.parquet .*"v" twice/));
  });

  it.each([
    ["rows", [{ id: 7, v: "x" }], /has 1 rows, but the table records 2/],
    ["size", [7, 8].map((id) => ({ id, v: "longer" })), /has \d+ bytes, but the table records \d+/],
  ])("stops at a data file that was replaced by one that differs in its %s", async (_, rows, words) => {
    const [table, other] = await Promise.all([0, 1].map(() => newTable(format, { id: "int", v: "string" })));
    await table.append([1, 2].map((id) => ({ id, v: "x" })));
    await other.append(rows);
    const [victim, stranger] = [table, other].map(({ location }) =>
      filesIn(location).find((it) => it.endsWith(".parquet")),
    );
    await table.append([{ id: 3, v: "x" }]);
    copyFileSync(stranger, victim);
    const before = filesIn(table.location);
    for (const work of [
      () => rowsOf(table),
      () => table.update({ set: { v: "y" }, where: "id = 1" }),
      () => table.delete({ where: "id = 1" }),
      () => table.merge([{ id: 1, v: "y" }], { on: ["id"] }),
      () => table.optimize(),
    ])
      await expect(work()).rejects.toMatchObject(failure("CORRUPT_TABLE", words));
    expect(filesIn(table.location)).toEqual(before);
  });
});

it("stops at a position delete file that was replaced", async () => {
  const table = await newTable("iceberg", { id: "int" }, { properties: { "write.delete.mode": "merge-on-read" } });
  await table.append(range(0, 5).map((id) => ({ id })));
  const added = async (where) => {
    const before = filesIn(table.location);
    await table.delete({ where });
    return filesIn(table.location).find((it) => it.endsWith(".parquet") && !before.includes(it));
  };
  copyFileSync(await added("id = 0"), await added("id IN (1, 2)"));
  await expect(rowsOf(table)).rejects.toMatchObject(failure("CORRUPT_TABLE", /has 1 rows, but the table records/));
});

describe.each(MODES)("a value that is not UTF-8, under $name", ({ format, properties }) => {
  it("fails the read by file and column until its row is deleted", async () => {
    const rows = [Buffer.of(0xe9), "why?"].map((value, id) => [id, value, [[[value]]]]);
    const file = parquetFile([ID, text("v"), listOf("l", text(""))], rows);
    const table = await tableOf(format, { id: "int", v: "string", l: "list<string>" }, file, { rows: 2, properties });
    await expect(rowsOf(table)).rejects.toMatchObject(failure("CORRUPT_TABLE", /other\.parquet .* column "v".*UTF-8/));
    await expect(table.delete({ where: "id = 0" })).resolves.toMatchObject({ rowsDeleted: 1 });
    expect(await rowsOf(table)).toEqual([{ id: 1, v: "why?", l: ["why?"] }]);
  });
});

describe("names that differ only in case", () => {
  const twins = [field("ab", "string"), field("AB", "string")];
  const fields = [field("id", "integer"), ...twins, field("s", struct(...twins))];
  const fileWith = (names) => {
    const rows = [1, 2].map((id) => [id, ...names.map((name) => name + id), names.map((name) => name + id)]);
    return parquetFile([ID, ...names.map(text), group("s", names.map(text))], rows);
  };

  it("keep their own values through a rewrite", async () => {
    const table = await deltaTableOf(fields, fileWith(["AB", "ab"]));
    await table.delete({ where: "id = 1" });
    expect(await rowsOf(table)).toEqual([{ id: 2, ab: "ab2", AB: "AB2", s: { ab: "ab2", AB: "AB2" } }]);
  });

  it("do not share the one column that a file has", async () => {
    const [row] = await rowsOf(await deltaTableOf(fields, fileWith(["ab"])));
    expect(row).toEqual({ id: 1, ab: "ab1", AB: null, s: { ab: "ab1", AB: null } });
  });

  it("are refused where a column could be either", async () => {
    const table = await deltaTableOf(fields, fileWith(["Ab"]));
    await expect(rowsOf(table)).rejects.toMatchObject(failure("CORRUPT_TABLE", /other\.parquet .* is "ab"/));
  });

  it.each([
    [
      [text("a"), text("A")],
      ["x", "y"],
    ],
    [[group("s", [text("a"), text("A")])], [["x", "y"]]],
  ])("are refused for a new table", async (columns, row) => {
    const loading = writeTable(join(tempFolder(), "table"), { file: parquetFile(columns, [row]) });
    await expect(loading).rejects.toMatchObject(failure("INVALID_INPUT", /"A" appears twice in .*other\.parquet/));
  });
});

describe("a user-defined type of Spark's", () => {
  const point = { type: "udt", class: "example.Point", pyClass: null, sqlType: struct(field("x", "double")) };
  const fields = [
    field("id", "integer"),
    field("v", point),
    field("l", { type: "array", elementType: point, containsNull: true }),
  ];
  const stored = group("v", [leaf("x", "double")]);
  const newPoints = () =>
    deltaTableOf(fields, parquetFile([ID, stored, listOf("l", stored)], [[1, [1.5], [[[[2.5]]]]]]));

  it("is read and written as its sqlType, and stays in the schema, also under column mapping", async () => {
    const table = await newPoints();
    await table.alter({ setProperties: { "delta.columnMapping.mode": "name" } });
    await table.alter({ addColumns: { n: "int" } });
    await table.append([{ id: 2, v: { x: 3 }, l: [], n: 4 }]);
    expect(await rowsOf(await openTable(table.location))).toEqual([
      { id: 1, v: { x: 1.5 }, l: [{ x: 2.5 }], n: null },
      { id: 2, v: { x: 3 }, l: [], n: 4 },
    ]);
    const commit = readFileSync(join(table.location, "_delta_log", `${"2".padStart(20, "0")}.json`), "utf8");
    const { metaData } = JSON.parse(commit.split("\n").find((line) => line.startsWith('{"metaData')));
    const types = JSON.parse(metaData.schemaString).fields.map(({ type }) => type);
    expect(types).toEqual([...fields.map(({ type }) => type), "integer"]);
  });

  it("cannot be changed inside", async () => {
    const altering = (await newPoints()).alter({ addColumns: { "v.y": "double" } });
    await expect(altering).rejects.toMatchObject(failure("UNSUPPORTED", /"v" has a user-defined type/));
  });
});

it("does not take Spark's INT96 for exact where the log shows values before 4713 BC", async () => {
  const file = parquetFile([leaf("v", "int96")], [[int96(days("-066000-01-01"), 0n)]], { keys: bySpark("3.5.1") });
  const bound = { v: "-66000-01-01T00:00:00.000Z" };
  const table = await deltaTableOf([field("v", "timestamp")], file, {
    numRecords: 1,
    minValues: bound,
    maxValues: bound,
  });
  expect(await rowsOf(table)).toEqual([{ v: "-066000-01-01T00:00:00Z" }]);
});

it("keeps each decoded value in its row, among nulls and over several chunks", async () => {
  const [old, recent] = ["1500-06-15", "2024-01-01"];
  const dayOf = (id) => [null, old, recent, old, old][id % (id < 3000 ? 5 : 3)];
  const stored = range(0, 7000).map((id) => {
    const day = dayOf(id) && days(dayOf(id)) + (dayOf(id) === old ? 10 : 0);
    return [id, day, day && int96(day, BigInt(id % 60) * 10n ** 9n)];
  });
  const file = parquetFile([ID, leaf("d", "int32", DATE), leaf("t", "int96")], stored, { keys: LEGACY });
  const table = await tableOf("delta", { id: "int", d: "date", t: "timestamptz" }, file, { rows: 7000 });
  const timeOf = (id) => dayOf(id) && `${dayOf(id)}T00:00:${String(id % 60).padStart(2, "0")}Z`;
  expect(await rowsOf(table)).toEqual(range(0, 7000).map((id) => ({ id, d: dayOf(id), t: timeOf(id) })));
});

it("does not convert a table whose old dates the other format's readers would misread", async () => {
  const file = parquetFile([leaf("d", "int32", DATE)], [[days("1500-06-25")]], { keys: LEGACY });
  const table = await deltaTableOf([field("d", "date")], file, { numRecords: 1 });
  await expect(table.convert({ to: "iceberg" })).rejects.toMatchObject(failure("UNSUPPORTED", /"d" in Spark's legacy/));
});

describe("lists inside lists", () => {
  const nest = (depth, inner, wrap) => range(0, depth).reduce(wrap, inner);
  const deepTable = (depth) => {
    const column = nest(depth, leaf("v", "int32", DATE), (element) => listOf("v", element));
    const file = parquetFile([ID, column], [[1, nest(depth, days("1500-06-25"), (item) => [[[item]]])]], {
      keys: LEGACY,
    });
    const type = nest(depth, "date", (elementType) => ({ type: "array", elementType, containsNull: true }));
    return deltaTableOf([field("id", "integer"), field("v", type)], file);
  };

  it("are converted at any depth", async () => {
    expect(await rowsOf(await deepTable(12))).toEqual([{ id: 1, v: nest(12, "1500-06-15", (item) => [item]) }]);
  });

  it("are refused past the limit, which leaves the other columns readable", async () => {
    const table = await deepTable(40);
    await expect(rowsOf(table)).rejects.toMatchObject(
      failure("UNSUPPORTED", /"v" of .*other\.parquet has more than 20/),
    );
    expect(await idsOf(table)).toEqual([1]);
  });
});
