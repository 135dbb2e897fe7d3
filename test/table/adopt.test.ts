import { readFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { adoptTable, openTable } from "../../src/index.js";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { fillFolder } from "../support/folders.js";
import { leaf, parquetFile, repeated } from "../support/parquet-files.js";
import { filesIn, FORMATS, idsOf, newTable, rowsOf, tempFolder } from "../support/tables.js";

const ids = (from, to, more = "") => `SELECT range AS id ${more} FROM range(${from}, ${to})`;
const made = (...args) => readFileSync(parquetFile(...args));

async function adopted(format, files, options = {}) {
  const result = await adoptTable(await fillFolder(files), { format, ...options });
  return { result, table: await openTable(result.location, { timestamps: "string" }) };
}

/** What the table records of a column of its only file. */
async function recorded({ context }, name) {
  const state = await context.format.load();
  const [file] = (await state.files(ALL_ROWS)).files;
  return file.statistics(state.configuration.schema.find((field) => field.name === name));
}

const int96 = (day, nanos) =>
  Buffer.concat([BigInt64Array.of(nanos), Int32Array.of(2_440_588 + day)].map(({ buffer }) => Buffer.from(buffer)));

describe.each(FORMATS)("adopting as %s", (format) => {
  it("makes a table of Hive folders whose files differ, and goes on as any table", async () => {
    const { result, table } = await adopted(format, {
      "day=2024-01-01/shop=a%2Fb/x.parquet": ids(0, 2, ", {a: 1} AS s"),
      "day=2024-01-02/shop=__HIVE_DEFAULT_PARTITION__/y y.parquet": ids(2, 3, ", {b: 'x'} AS s, 'n' AS \"a note\""),
      "day=2024-01-02/shop=c/none.parquet": ids(0, 0),
      _SUCCESS: "",
    });
    expect(result).toMatchObject({ rowsInserted: 3, filesAdded: 2, partitionBy: ["day", "shop"] });
    expect(result.schema).toEqual({
      id: "long",
      s: "struct<a: int, b: string>",
      "a note": "string",
      day: "date",
      shop: "string",
    });
    expect((await rowsOf(table)).slice(1)).toEqual([
      { id: 1n, s: { a: 1, b: null }, "a note": null, day: "2024-01-01", shop: "a/b" },
      { id: 2n, s: { a: null, b: "x" }, "a note": "n", day: "2024-01-02", shop: null },
    ]);
    await table.alter({ renameColumns: { "a note": "note" } });
    await table.append([{ id: 3, note: "m" }]);
    await table.delete({ where: "id = 0" });
    expect(await idsOf(table, "note IS NOT NULL OR shop = 'a/b'")).toEqual([1, 2, 3]);
    expect((await table.check({ deep: true })).problems).toEqual([]);
  });

  it("keeps adopted files through a vacuum, however old they are", async () => {
    const { table } = await adopted(format, { "k=%25/a.parquet": ids(0, 2), "_notes.txt": "kept" });
    const before = filesIn(table.location);
    for (const file of before) if (file.endsWith("a.parquet")) utimesSync(file, 1, 1);
    await table.vacuum({ olderThan: 0, force: true });
    expect(filesIn(table.location)).toEqual(expect.arrayContaining(before));
  });

  it("takes the types of partition columns that it is given, and a file's own values if they agree", async () => {
    const files = { "n=007/k=1/a.parquet": ids(0, 2, ", 1 AS k") };
    const { table } = await adopted(format, files, { partitionSchema: "n int" });
    expect(await rowsOf(table, { where: "id = 0" })).toEqual([{ id: 0n, k: 1, n: 7 }]);
    await expect(adopted(format, files, { partitionSchema: "m int" })).rejects.toThrow(/"m".*are: n, k/);
    await expect(adopted(format, files, { partitionSchema: "n date" })).rejects.toThrow(/"n=007" does not fit date/);
  });

  it("records only the statistics that can be trusted", async () => {
    const text = (bounds) =>
      Object.fromEntries(
        [["field_3", 0n], ...Object.entries(bounds).map(([key, value]) => [key, Buffer.from(value)])].sort(),
      );
    const statisticsOf = async (column, value, statistics, more = {}) => {
      const edit = (footer) => {
        footer.field_4[0].field_1[0].field_3.field_12 = statistics;
        return { ...footer, ...more };
      };
      const { table } = await adopted(format, { "a.parquet": made([column], [[value]], { edit }) });
      const { lower, upper, mayHaveNull } = await recorded(table, "c");
      return [lower, upper, mayHaveNull !== false];
    };
    const [string, ordered] = [leaf("c", "bytes", { field_6: 0 }), { field_7: [{ field_1: {} }] }];
    const unknown = [undefined, undefined, false];
    const [newer, older] = [text({ field_5: "c", field_6: "a" }), text({ field_1: "c", field_2: "a" })];
    expect(await statisticsOf(string, "b", newer, ordered)).toEqual(["a", "c", false]);
    expect(await statisticsOf(string, "b", newer)).toEqual(unknown);
    expect(await statisticsOf(string, "b", older, ordered)).toEqual(unknown);
    expect(await statisticsOf(string, "é", text({ field_5: [0xc4], field_6: "a" }), ordered)).toEqual(unknown);
    const integers = { field_1: Buffer.of(9, 0, 0, 0), field_2: Buffer.of(255, 255, 255, 255) };
    expect(await statisticsOf(leaf("c", "int32"), 1, integers)).toEqual([-1, 9, true]);
    const one = Float64Array.of(1).buffer;
    expect(await statisticsOf(leaf("c", "double"), NaN, text({ field_5: one, field_6: one }), ordered)).toEqual(
      unknown,
    );
    const decimal = [
      leaf("c", "fixed(1)", { field_6: 5, field_7: 0, field_8: 2 }),
      [5],
      text({ field_5: [6], field_6: [4] }),
    ];
    expect(await statisticsOf(...decimal, ordered)).toEqual([4n, 6n, false]);
    expect(await statisticsOf(...decimal, { ...ordered, field_6: "parquet-cpp-arrow version 3.0.0" })).toEqual(unknown);
  });

  it("takes INT96 as instants, with the bounds of its values", async () => {
    const { table } = await adopted(format, {
      "a.parquet": made([leaf("at", "int96")], [[int96(1, 2_000_000n)], [null]]),
    });
    expect(await table.scan({ where: "\"at\" > '1970-01-02'" }).toArray()).toEqual([
      { at: "1970-01-02T00:00:00.002Z" },
    ]);
    const { lower, upper } = await recorded(table, "at");
    expect([lower, upper - lower <= 1000n]).toEqual([86_400_002_000n, true]);
  });

  const spark2 = { keys: { "org.apache.spark.version": "2.4.8" } };
  it.each([
    ["nanoseconds", () => "SELECT TIMESTAMP_NS '2024-01-01' AS c", /TIMESTAMP_NANOS/],
    ["another type", () => "SELECT 'x' AS c", /string here, and int in .*a\.parquet/],
    ["another spelling", () => 'SELECT 1 AS "C"', /spells it "c"/],
    ["an interval", () => "SELECT INTERVAL 1 DAY AS c", /INTERVAL/],
    ["a list without its wrapper", () => made([repeated(leaf("c", "int32"))], [[[1]]]), /old layout/],
    ["old dates", () => made([leaf("c", "int32", { field_6: 6 })], [[-200_000]], spark2), /legacy calendar/],
    ["INT96 with nanoseconds", () => made([leaf("d", "int96")], [[int96(1, 1n)]]), /"d".*nanoseconds/],
    ["INT96 far away", () => made([leaf("d", "int96")], [[int96(2_000_000, 0n)]]), /outside the years/],
    ["values of other partitions", () => "SELECT range AS k FROM range(2)", /in one partition/],
    ["a value that is not its folder's", () => "SELECT 2 AS k", /not that of the folder "k=1"/],
    ["text", () => Buffer.from("id\n1\n2\n3\n4\n5\n"), /does not end as a Parquet file does.*vacuum/],
  ])("refuses a file with %s, and writes nothing", async (_, content, message) => {
    const folder = await fillFolder({ "k=1/a.parquet": "SELECT 1 AS c", "k=1/b.parquet": content() });
    const before = filesIn(folder);
    const error = await adoptTable(folder, { format }).catch((error) => error);
    expect(error).toMatchObject({ message: expect.stringMatching(message), file: join(folder, "k=1/b.parquet") });
    expect(filesIn(folder)).toEqual(before);
  });

  it("refuses a table, a part of one, and an empty folder", async () => {
    const table = await newTable(format, { id: "long", k: "int" }, { partitionBy: ["k"] });
    await table.append([{ id: 1, k: 1 }]);
    await expect(adoptTable(table.location, { format })).rejects.toMatchObject({ code: "TABLE_EXISTS" });
    const part = join(table.location, format === "delta" ? "k=1" : "data/k=1");
    await expect(adoptTable(part, { format })).rejects.toThrow(/belong to the table/);
    await expect(adoptTable(tempFolder(), { format })).rejects.toThrow(/no file in this folder/);
  });

  it("refuses the output of a Spark stream, whose log leaves out the files of failed tasks", async () => {
    const folder = await fillFolder({ "k=1/a.parquet": ids(0, 2), "_spark_metadata/0": "v1" });
    for (const part of [folder, join(folder, "k=1")])
      await expect(adoptTable(part, { format })).rejects.toThrow(/Spark stream/);
  });

  it("lets one of two rivals adopt a folder", async () => {
    const folder = await fillFolder({ "a.parquet": ids(0, 2) });
    const results = await Promise.allSettled([0, 1].map(() => adoptTable(folder, { format })));
    expect(results.map(({ reason }) => reason?.code).sort()).toEqual(["TABLE_EXISTS", undefined]);
    expect(await idsOf(await openTable(folder))).toEqual([0, 1]);
  });

  it("adds files to a table once, and never deletes those outside it", async () => {
    const table = await newTable(format, { id: "long not null", k: "int" }, { partitionBy: ["k"] });
    const folder = await fillFolder({
      "k=1/a b.parquet": ids(0, 2),
      "b.parquet": ids(2, 3, ", 2 AS k"),
      "c.txt": "no",
    });
    const results = await Promise.allSettled([0, 1].map(() => table.addFiles(folder, { glob: "*.parquet" })));
    expect(results.map(({ value, reason }) => value?.rowsInserted ?? /already/.test(reason.message)).sort()).toEqual([
      3,
      true,
    ]);
    expect([await idsOf(table, "k = 1"), await idsOf(table, "k = 2")]).toEqual([[0, 1], [2]]);
    const link = join(tempFolder(), "link");
    symlinkSync(folder, link);
    await expect(table.addFiles(join(link, "b.parquet"))).rejects.toThrow(/already/);
    symlinkSync(join(folder, "b.parquet"), `${link}.parquet`);
    await expect(table.addFiles(`${link}.parquet`)).rejects.toThrow(/already/);
    await table.delete({ where: "true" });
    await table.expire({ olderThan: 0, force: true });
    await table.vacuum({ olderThan: 0, force: true });
    expect(filesIn(folder)).toHaveLength(3);
  });

  it.each([
    ["SELECT NULL::BIGINT AS id", /"id".*must not be null/],
    ["SELECT 'a' AS note", /"id".*must not be null/],
    ["SELECT 1.5::DOUBLE AS id", /it is double, and the table's column is long/],
    [ids(0, 1, ", 1 AS more"), /"more".*no such column/],
  ])("refuses to add %s", async (query, message) => {
    const table = await newTable(format, { id: "long not null", note: "string" });
    await expect(table.addFiles(await fillFolder({ "a.parquet": query }))).rejects.toThrow(message);
  });
});

it("widens a column only on Iceberg, whose readers all do", async () => {
  const files = { "a.parquet": "SELECT 1 AS id", "b.parquet": ids(2, 3) };
  const { table } = await adopted("iceberg", files);
  expect([await idsOf(table, "id = 1"), await idsOf(table)]).toEqual([[1], [1, 2]]);
  await expect(adopted("delta", files)).rejects.toThrow(/long here, and int in/);
});

it("gives an Iceberg table the field ids of its files, unless they disagree", async () => {
  const numbered = (a, b) => `SELECT 1 AS id, 2 AS n;, FIELD_IDS {id: ${a}, n: ${b}}`;
  const { table } = await adopted("iceberg", { "a.parquet": numbered(7, 1), "b.parquet": "SELECT 3 AS id, 4 AS m" });
  expect(await rowsOf(table)).toEqual([
    { id: 1, n: 2, m: null },
    { id: 3, n: null, m: 4 },
  ]);
  const swapped = { "a.parquet": numbered(1, 2), "b.parquet": numbered(2, 1) };
  await expect(adopted("iceberg", swapped)).rejects.toThrow(/"id" of .*b\.parquet: it has the field id 2/);
});

it("finds a file's Iceberg partition from its bounds", async () => {
  const table = await newTable("iceberg", { id: "long" }, { partitionBy: ["truncate(10, id)"] });
  await table.addFiles(await fillFolder({ "a.parquet": ids(10, 20) }));
  expect(await idsOf(table, "id = 19")).toEqual([19]);
  await expect(table.addFiles(await fillFolder({ "a.parquet": ids(19, 21) }))).rejects.toThrow(/one partition/);
});

it("adds no file to a Delta table whose rules or physical names it would break", async () => {
  const folder = await fillFolder({ "a.parquet": ids(0, 1) });
  const mapped = await newTable("delta", { id: "long" }, { properties: { "delta.columnMapping.mode": "name" } });
  await expect(mapped.addFiles(folder)).rejects.toThrow(/under another name or id/);
  const checked = await newTable("delta", { id: "long" });
  await checked.alter({ addConstraints: { positive: "id > 0" } });
  await expect(checked.addFiles(folder)).rejects.toThrow(/constraints/);
});
