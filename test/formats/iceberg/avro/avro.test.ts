import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteReader, ByteWriter } from "../../../../src/formats/iceberg/avro/binary.js";
import { CODECS } from "../../../../src/formats/iceberg/avro/codecs.js";
import { decoderFor } from "../../../../src/formats/iceberg/avro/decode.js";
import { parseStored } from "../../../../src/formats/iceberg/avro/writer-schema.js";
import { VarveError } from "../../../../src/util/errors.js";
import { ID, namesIn, newFile, newTable } from "../fixture.js";
import { runsOf, seedOf } from "../../../support/seeds.js";

/** The string "abc" 50 times in Avro's encoding, compressed by each codec's reference library. */
const BLOCKS = {
  deflate: "Y0tMSmYbBhgA",
  snappy: "yAEMBmFiY/4EAP4EAP4EAAEEYZJ29Q==",
  zstandard: "KLUv/SDIXQAAIAZhYmMBAMEpRwQ=",
  bzip2: "QlpoOTFBWSZTWeI6kTkAABjBAAEAOAAgACClAM005FiLUXIvF3JFOFCQ4jqROQ==",
  xz: "/Td6WFoAAATm1rRGAgAhARYAAAB0L+Wj4ADHAApdAAMZSjNE2Dh0QAAAAAC4P0+gkzOT+wABJsgBAAAAifZ5c7HEZ/sCAAAAAARZWg==",
};
const decompress = async (codec, bytes) => CODECS.get(codec)(Uint8Array.from(bytes), 128 * 2 ** 20);

test.each(Object.entries(BLOCKS))("reads a %s block, and refuses half of one", async (codec, base64) => {
  const bytes = Buffer.from(base64, "base64");
  await expect(decompress(codec, bytes.subarray(0, bytes.length >> 1))).rejects.toThrow();
  expect(Buffer.from(await decompress(codec, bytes)).toString()).toBe("\x06abc".repeat(50));
});

test.each([
  ["snappy", "ffffffff0f0000000000"],
  ["zstandard", "28b52ffda0ffffff6f010000"],
])("refuses a %s block that claims gigabytes", (codec, hex) =>
  expect(decompress(codec, Buffer.from(hex, "hex"))).rejects.toThrow(/128 MiB/),
);

test("every long keeps its digits", () => {
  expect([...new ByteWriter().integer(-64).integer(64).finish()]).toEqual([0x7f, 0x80, 1]);
  const long = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 16n)).map(([n, shift]) => n >> shift);
  fc.assert(
    fc.property(long, (value) => new ByteReader(new ByteWriter().integer(value).finish()).bigint() === value),
    { seed: seedOf(1), numRuns: runsOf(2000) },
  );
});

test("finds fields by id, and spends no time on a huge count of nothing", () => {
  const fields = [
    { name: "wanted", "field-id": 9, type: { type: "array", items: "null" } },
    { name: "renamed", "field-id": 1, type: ["int", "null"] },
  ];
  const schema = { kind: "record", name: "r", fields: [{ id: 1, name: "wanted", schema: "id", presence: "required" }] };
  const bytes = new ByteWriter()
    .integer(2 ** 50)
    .integer(0)
    .integer(0)
    .integer(7)
    .finish();
  expect(decoderFor(parseStored({ type: "record", fields }), schema, "r")(new ByteReader(bytes))).toEqual({
    wanted: 7n,
  });
});

test("refuses a recursive schema", () => {
  expect(() => parseStored({ type: "record", name: "r", fields: [{ name: "a", type: "r" }] })).toThrow(/unknown type/);
});

test("random damage to any metadata gives a result or one of Varve's errors", async () => {
  const added = [1, 2, 3].map((id) => newFile(`f${id}`, ["x"], { 1: { lower: id, upper: id } }));
  const t = await newTable({ partitionBy: ["name"], added });
  const files = [...(await t.avroFiles()), "v1.metadata.json"].map((name) => `/t/metadata/${name}`);
  const damage = fc.tuple(fc.constantFrom(...files), fc.oneof(fc.nat(300), fc.nat()), fc.nat(255));
  let refused = 0;
  for (const [location, offset, byte] of fc.sample(damage, { seed: seedOf(1), numRuns: runsOf(600) })) {
    const bytes = await t.store.read(location);
    await t.store.put(location, bytes.with(-1 - (offset % bytes.length), byte));
    try {
      await namesIn(await (await t.open()).load(), { op: ">", field: ID, value: 1 });
    } catch (error) {
      expect(error).toBeInstanceOf(VarveError);
      refused++;
    }
    await t.store.put(location, bytes);
  }
  expect(refused).toBeGreaterThan(200);
});
