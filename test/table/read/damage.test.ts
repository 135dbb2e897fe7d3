import { DuckDBInstance } from "@duckdb/node-api";
import { copyFileSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { RoaringBitmap32 } from "roaring-wasm";
import { describe, expect, it } from "vitest";
import { CorruptTableError, createTable, openTable, sql } from "../../../src/index.js";
import { addFile } from "../../support/parquet-files.js";
import {
  filesIn,
  FORMATS,
  idsOf,
  newTable,
  orders,
  ORDERS,
  range,
  rowsOf,
  tempFolder,
  WRITERS,
} from "../../support/tables.js";

/** Three appends of five rows. */
async function filled(format, properties = {}) {
  const table = await newTable(format, ORDERS, { properties });
  for (const from of [0, 5, 10]) await table.append(orders(from, from + 5));
  return table;
}

const fileOf = (table, pattern) => filesIn(table.location).findLast((path) => pattern.test(path));
const DATA = /part-[^/]*\.parquet$/;
const NEWEST = { delta: /0{19}3\.json$/, iceberg: /v4\.metadata\.json$/ };

const cutOff = (path) => truncateSync(path, statSync(path).size - 20);
const empty = (path) => truncateSync(path, 0);

async function expectFailure({ location }, file) {
  const error = await openTable(location)
    .then((table) => table.scan().toArray())
    .then(
      (rows) => new Error(`${rows.length} rows were read.`),
      (failure) => failure,
    );
  expect(error.message).toContain(basename(file));
  expect(error, error.message).toBeInstanceOf(CorruptTableError);
  return error;
}

/** Commits the rows of a query as a data file of `ORDERS`, as another writer might. Gives its location. */
async function addData({ location }, query, rows) {
  const path = join(tempFolder(), "rows.parquet");
  const connection = await (await DuckDBInstance.create(":memory:")).connect();
  await connection.run(`COPY (${query}) TO '${path}' (FIELD_IDS {id: 1, customer: 2, amount: 3})`);
  connection.closeSync();
  await addFile(location, path, { rows });
  return join(location, "other.parquet");
}

describe.each(FORMATS)("a damaged %s table names the file", (format) => {
  const files = [
    ["data file", DATA],
    ["newest metadata", NEWEST[format]],
    ...(format === "delta" ? [["older commit", /0{19}2\.json$/]] : [["manifest", /\/(?!snap-)[^/]*\.avro$/]]),
  ];

  it.each(files.flatMap((file) => [cutOff, empty].map((damage) => [file[0], damage.name, file[1], damage])))(
    "with its %s %s",
    async (_, __, pattern, damage) => {
      const table = await filled(format);
      const file = fileOf(table, pattern);
      damage(file);
      await expectFailure(table, file);
    },
  );

  it("with a data file missing, and a write that needs it changes nothing", async () => {
    const table = await filled(format);
    const file = fileOf(table, DATA);
    rmSync(file);
    await expectFailure(table, file);
    const before = filesIn(table.location);
    await expect(table.scan().count()).rejects.toThrow(basename(file));
    await expect(table.update({ set: { customer: "x" } })).rejects.toThrow(basename(file));
    expect(filesIn(table.location)).toEqual(before);
  });

  it("with pages spoilt late in a large data file, after rows have been streamed", async () => {
    const table = await filled(format);
    const query = "SELECT range AS id, 'c' AS customer, 1.5::DECIMAL(12,2) AS amount FROM range(400000)";
    const file = await addData(table, query, 400_000);
    const bytes = readFileSync(file);
    writeFileSync(file, bytes.fill(0xff, bytes.length * 0.85, bytes.length * 0.95));
    await expectFailure(table, file);
  });

  it.each([
    ["text for a long", "'7' AS id, 'c' AS customer, 1.5 AS amount", "id"],
    ["a double for a long", "1.5::DOUBLE AS id, 'c' AS customer, 1.5 AS amount", "id"],
    ["a list for a string", "1 AS id, ['c'] AS customer, 1.5 AS amount", "customer"],
    ["a finer decimal", "1 AS id, 'c' AS customer, 1.555 AS amount", "amount"],
    ["a decimal too large", "1 AS id, 'c' AS customer, 12345678901234.5 AS amount", "amount"],
    ["an integer too large", "18446744073709551615::UBIGINT AS id, 'c' AS customer, 1.5 AS amount", "id"],
    ["bytes that are not text", "1 AS id, '\\xFF'::BLOB AS customer, 1.5 AS amount", "customer"],
  ])("with a data file that holds %s", async (_, columns, column) => {
    const table = await filled(format);
    const file = await addData(table, `SELECT ${columns}`, 1);
    expect((await expectFailure(table, file)).message).toContain(`"${column}"`);
  });

  it("with a schema nested thousands deep", async () => {
    const table = await filled(format);
    const file = fileOf(table, format === "delta" ? /0{20}\.json$/ : NEWEST.iceberg);
    const [level, leaf] =
      format === "delta"
        ? ['{\\"type\\":\\"array\\",\\"containsNull\\":true,\\"elementType\\":', '\\"string\\"']
        : ['{"type":"list","element-id":9,"element-required":false,"element":', '"string"'];
    const deep = level.repeat(20_000) + leaf + "}".repeat(20_000);
    writeFileSync(file, readFileSync(file, "utf8").replace(leaf, deep));
    expect((await expectFailure(table, file)).message).toMatch(/deep|nest/);
  });
});

describe("a damaged Delta log", () => {
  it("names the commit that is missing", async () => {
    const table = await filled("delta");
    const file = fileOf(table, /0{19}2\.json$/);
    rmSync(file);
    await expectFailure(table, file);
  });

  it("reads past a cut-off checkpoint while the commits are there, and names it once they are not", async () => {
    const table = await filled("delta", { "delta.checkpointInterval": 2 });
    const file = fileOf(table, /checkpoint\.parquet$/);
    cutOff(file);
    expect(await idsOf(await openTable(table.location))).toEqual(range(0, 15));
    rmSync(fileOf(table, /0{20}\.json$/));
    await expectFailure(table, file);
  });

  it("names a deletion vector whose checksum is wrong", async () => {
    const table = await newTable("delta", ORDERS);
    await table.append(orders(0, 5));
    const bitmap = Buffer.concat([
      Buffer.from("d1d33964010000000000000000000000", "hex"),
      new RoaringBitmap32([1]).serialize("portable"),
    ]);
    const bytes = Buffer.concat([Buffer.from([1, 0, 0, 0, bitmap.length]), bitmap, Buffer.alloc(4)]);
    bytes.writeUInt32BE(crc32(bitmap), bytes.length - 4);
    const file = join(table.location, "vector.bin");
    writeFileSync(file, bytes);
    const commit = fileOf(table, /0{19}1\.json$/);
    const { add } = readFileSync(commit, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .find((action) => action.add);
    const features = ["deletionVectors"];
    const deletionVector = {
      storageType: "p",
      pathOrInlineDv: `file://${file}`,
      offset: 1,
      sizeInBytes: bitmap.length,
      cardinality: 1,
    };
    const actions = [
      { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
      { add: { ...add, deletionVector } },
    ];
    writeFileSync(commit, actions.map((action) => JSON.stringify(action)).join("\n"));
    expect(await idsOf(await openTable(table.location))).toEqual([0, 2, 3, 4]);

    bytes[bytes.length - 6] = 2;
    writeFileSync(file, bytes);
    expect((await expectFailure(table, file)).message).toContain("checksum");
  });
});

describe("a damaged Iceberg manifest list", () => {
  it.each([cutOff, empty, rmSync])("is named: %o", async (damage) => {
    const table = await filled("iceberg");
    const file = fileOf(table, new RegExp(`snap-${(await table.snapshot()).snapshotId}`));
    damage(file);
    await expectFailure(table, file);
  });
});

describe.each(FORMATS)("text from a %s table stays text", (format) => {
  const TEXTS = [
    "it's",
    'say "x"',
    "a*",
    "a?",
    "[ab]",
    "{a,b}",
    "id=9",
    "a\\b",
    "a\\[b]*",
    "'); SELECT 1; --",
    "$1 ?",
    "%27",
  ];

  describe.each(Object.keys(WRITERS))("with the %s writer", (writer) => {
    const properties = WRITERS[writer](format);

    it.each(TEXTS)("in the folder %s", async (folder) => {
      const parent = tempFolder();
      const table = await createTable(join(parent, folder, "table"), { format, schema: ORDERS, properties });
      await table.append(orders(0, 3));
      await table.delete({ where: "id = 1" });
      expect(await idsOf(table)).toEqual([0, 2]);
    });

    it("in partition values", async () => {
      const table = await newTable(format, { id: "int", key: "string" }, { partitionBy: ["key"], properties });
      const rows = TEXTS.map((key, id) => ({ id, key }));
      await table.append(rows);
      await table.update({ set: { id: sql`id + 100` } });
      expect(await rowsOf(table)).toEqual(rows.map((row) => ({ ...row, id: row.id + 100 })));
    });

    it("in names, also those that DuckDB and Varve use themselves", async () => {
      const names = [
        "it's",
        'x"y',
        "a.b",
        "$1",
        "a\\b",
        "filename",
        "file_index",
        "file_row_number",
        "s0",
        "stored",
        "__varve_file",
        "__proto__",
      ];
      const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
      const members = names.map((name) => `"${name.replaceAll('"', '""')}": int`);
      const table = await newTable(
        format,
        { id: "int", ...each("int"), nested: `struct<${members.join(", ")}>` },
        { properties },
      );
      const rows = range(0, 3).map((id) => ({ id, ...each(7 + id), nested: each(id) }));
      await table.append(rows);
      await table.delete({ where: sql`${sql.column('x"y')} = 8` });
      expect(await rowsOf(table)).toEqual([rows[0], rows[2]]);
    });
  });
});

it.each(["x[1].parquet", "x*.parquet", "x?.parquet", "x\\1*.parquet"])(
  "reads the data file %s and no file that it matches as a pattern",
  async (name) => {
    const table = await filled("delta");
    const commit = fileOf(table, NEWEST.delta);
    const [original] = /part-[^"]*\.parquet/.exec(readFileSync(commit, "utf8"));
    renameSync(join(table.location, original), join(table.location, name));
    copyFileSync(fileOf(table, DATA), join(table.location, "x1.parquet"));
    writeFileSync(commit, readFileSync(commit, "utf8").replace(original, encodeURIComponent(name)));
    expect(await idsOf(await openTable(table.location))).toEqual(range(0, 15));
  },
);
