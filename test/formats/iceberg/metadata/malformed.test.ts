import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { AvroFiles } from "../../../../src/formats/iceberg/avro/files.js";
import { parseMetadata } from "../../../../src/formats/iceberg/metadata/metadata-parser.js";
import { encodeMetadata } from "../../../../src/formats/iceberg/metadata/metadata-text.js";
import { boundedZstd } from "../../../../src/storage/zstd.js";
import { MemoryStore } from "../../../../src/storage/memory-store.js";
import { avroFile } from "../../../fuzz/mutate/avro.js";

const MIB = 2 ** 20;
const METADATA = readFileSync("test/releases/0.1/iceberg-2/metadata/v3.metadata.json", "utf8");
const parse = (text) => parseMetadata(Buffer.from(text), "/t/m.json");

/** Decodes records of 1 MiB and one byte. */
async function decode(blocks) {
  const schema = {
    type: "record",
    fields: [
      { name: "n", type: "int" },
      { name: "rest", type: { type: "fixed", size: MIB } },
    ],
  };
  const store = new MemoryStore(() => 0);
  await store.put("/t/m.avro", avroFile({ "avro.schema": JSON.stringify(schema), "avro.codec": "zstandard" }, blocks));
  const avro = new AvroFiles(store);
  await avro.decode(await avro.open("/t/m.avro"), { kind: "record", name: "r", fields: [] }, () => {});
}

/** One record, as a Zstandard frame of eight blocks of 128 KiB of zeros and one of a single zero. */
const RECORD = { count: 1, bytes: Buffer.from(`28b52ffd0038${"02001000".repeat(8)}0b000000`, "hex") };

test("an Avro file is refused once its blocks together are out of proportion to its size", async () => {
  await decode(Array(10).fill(RECORD));
  await expect(decode(Array(100).fill(RECORD))).rejects.toThrow(/m\.avro is damaged: it would decompress/);
});

test("a small Avro file that claims millions of records is refused before any is decoded", async () => {
  await expect(decode([{ ...RECORD, count: 5e6 }])).rejects.toThrow(/m\.avro is damaged: it claims 5000000 records/);
});

test("a Zstandard window is cut to the content, because it is copied after every block", () => {
  const frame = (window) => Buffer.from(`28b52ffd00${window}${"08000000".repeat(999)}09000000`, "hex");
  expect(Buffer.from(boundedZstd(frame("88"), 128 * MIB))).toEqual(frame("00"));
  const compressedBlocks = Buffer.from(`28b52ffd0088${"0c000000".repeat(999)}0d000000`, "hex");
  expect(() => boundedZstd(compressedBlocks, 128 * MIB)).toThrow("128 MiB");
});

test("metadata that unzips to a thousand times its size is refused", () => {
  expect(() => parseMetadata(gzipSync(Buffer.alloc(12 * MIB, " ")), "/t/m.json")).toThrow(/m\.json.*would decompress/);
});

test("validation stops at the first of many wrong snapshots", () => {
  const wrong = METADATA.replace('"snapshots":[', `"snapshots":[${"{},".repeat(1000)}`);
  expect(() => parse(wrong)).toThrow(
    expect.objectContaining({ cause: expect.objectContaining({ issues: [expect.anything()] }) }),
  );
});

test("another engine's tag named __proto__ is written again", () => {
  const tag = `"__proto__":{"snapshot-id":${parse(METADATA)["current-snapshot-id"]},"type":"tag"}`;
  const metadata = parse(METADATA.replace('"refs":{', `"refs":{${tag},`));
  expect(Buffer.from(encodeMetadata(metadata)).toString()).toContain(tag);
});
