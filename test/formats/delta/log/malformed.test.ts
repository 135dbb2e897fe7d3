import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ByteWriter, parquetWriteBuffer } from "hyparquet-writer";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { expect, test } from "vitest";
import { openParquet } from "../../../../src/formats/delta/checkpoint/parquet-file.js";
import { mentions } from "../../../../src/formats/delta/metadata/mentions.js";
import { checkTable, openTable } from "../../../../src/index.js";
import { parseSchema } from "../../../../src/model/schema/schema-spec.js";
import { MemoryStore } from "../../../../src/storage/memory-store.js";
import { parquetFile } from "../../../fuzz/mutate/parquet.js";
import { newTable, range } from "../../../support/tables.js";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");

const SCHEMA = [
  { name: "root", num_children: 1 },
  { name: "add", repetition_type: "OPTIONAL", num_children: 1 },
  { name: "size", repetition_type: "REQUIRED", type: "INT32" },
];

async function open(bytes) {
  const store = new MemoryStore(() => 0);
  await store.put("/t/c.parquet", bytes);
  const file = await openParquet(store, "/t/c.parquet");
  return file.read(file.groups[0], file.columns[0]);
}

/** A file with one page, whose header is given by the format's field ids. */
function onePage({ header, content, codec = "UNCOMPRESSED", rows = 1 }) {
  const writer = new ByteWriter();
  const stored = codec === "SNAPPY" ? snappyCompress(content) : content;
  serializeTCompactProtocol(writer, { field_1: 0, field_2: content.length, field_3: stored.length, ...header });
  const page = Buffer.concat([writer.getBytes(), stored]);
  const [size, count] = [BigInt(page.length), BigInt(rows)];
  const chunk = { type: "INT32", encodings: [], path_in_schema: ["add", "size"], codec, num_values: count };
  const meta_data = { ...chunk, total_uncompressed_size: size, total_compressed_size: size, data_page_offset: 4n };
  const row_groups = [{ columns: [{ file_offset: 4n, meta_data }], total_byte_size: size, num_rows: count }];
  return parquetFile(Buffer.concat([Buffer.from("PAR1"), page]), {
    ...{ version: 1, schema: SCHEMA, num_rows: count, row_groups },
  });
}

const [PLAIN, DICTIONARY] = [0, 8];
const version1 = (encoding, count = 1) => ({
  field_1: 0,
  field_5: { field_1: count, field_2: encoding, field_3: 3, field_4: 3 },
});
const version2 = (encoding, levelBytes) => ({
  field_1: 3,
  field_8: { field_1: 1, field_2: 0, field_3: 1, field_4: encoding, field_5: levelBytes, field_6: 0 },
});

test("the sound form of the pages below is read", async () => {
  const read = await open(
    onePage({ header: version1(PLAIN), content: hex("02000000 0201 07000000"), codec: "SNAPPY" }),
  );
  expect(read(0, 1)).toEqual([{ size: 7 }]);
});

test.each([
  ["levels", version1(PLAIN), "06000000 feffffff0f01 07000000", "UNCOMPRESSED"],
  ["levels inside the compression", version1(PLAIN), "06000000 feffffff0f01 07000000", "SNAPPY"],
  ["levels in version 2", version2(PLAIN, 6), "feffffff0f01 07000000", "UNCOMPRESSED"],
  ["dictionary indexes", version1(DICTIONARY), "02000000 0201 01 feffffff0f00", "SNAPPY"],
  ["packed indexes of no bits", version2(DICTIONARY, 2), "0201 00 ffffffff0f", "UNCOMPRESSED"],
])("a checkpoint's run of billions of %s is refused", async (_, header, content, codec) => {
  await expect(open(onePage({ header, content: hex(content), codec }))).rejects.toThrow(/c\.parquet.*a run of values/);
});

test.each([
  ["millions of values", { header: version1(PLAIN, 4e7), content: hex("05000000 80e8922600"), rows: 4e7 }],
  ["a size of the wrong type", { header: { ...version1(PLAIN), field_3: 1n }, content: hex("00") }],
])("a small checkpoint that claims %s is refused", async (_, page) => {
  await expect(open(onePage(page))).rejects.toThrow(/c\.parquet.*claims a size/);
});

test("a footer of lists that each claim 30 million lists is refused", async () => {
  const footer = hex(`19 ${"f9 8087a70e".repeat(25)}`);
  const bytes = Buffer.concat([Buffer.from("PAR1"), footer, Buffer.of(footer.length, 0, 0, 0), Buffer.from("PAR1")]);
  await expect(open(bytes)).rejects.toThrow(/c\.parquet.*its Parquet metadata/);
});

test("a row group is read in ranges that cross its pages, and may skip rows", async () => {
  const data = range(0, 500).map((size) => (size % 7 === 0 ? null : { size }));
  const bytes = parquetWriteBuffer({ schema: SCHEMA, columnData: [{ name: "add", data }], pageSize: 100 });
  const read = await open(new Uint8Array(bytes));
  for (const [start, end] of [
    [0, 1],
    [1, 90],
    [200, 201],
    [333, 500],
  ]) {
    expect(read(start, end).map((row) => row ?? null)).toEqual(data.slice(start, end));
  }
});

test.each([
  ['"delta.columnMapping.mode":"name"', '"delta.columnMapping.mode":"[]"', "delta.columnMapping.mode cannot be"],
  ['"partitionColumns":["day"]', '"partitionColumns":["day","day"]', "a partition column twice"],
])("a log in which %s became %s is damaged", async (sound, wrong, reason) => {
  const properties = { "delta.columnMapping.mode": "name" };
  const { location } = await newTable("delta", "id long, day date", { partitionBy: ["day"], properties });
  const commit = join(location, "_delta_log", `${"0".repeat(20)}.json`);
  writeFileSync(commit, readFileSync(commit, "utf8").replaceAll(sound, wrong));
  const scanning = openTable(location).then((table) => table.scan().toArray());
  await expect(scanning).rejects.toMatchObject({ code: "CORRUPT_TABLE", message: expect.stringContaining(reason) });
  expect((await checkTable(location)).ok).toBe(false);
});

test("a constraint with a string of 20 MB is searched for a column", () => {
  expect(mentions(`'${"a".repeat(2e7)}' = s`, parseSchema("s string"))).toBe(true);
});
