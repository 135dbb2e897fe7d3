import { crc32 } from "node:zlib";
import { RoaringBitmap32 } from "roaring-wasm";
import { expect, test } from "vitest";
import { decodeBitmap, decodeDeletionVector } from "../../src/formats/deletion-vector.js";
import { seeded } from "./delta/support.js";

function bitmapOf(positions, key = 0) {
  const bitmap = new RoaringBitmap32(positions);
  bitmap.runOptimize();
  const head = Buffer.from("d1d33964010000000000000000000000", "hex");
  head.writeUInt32LE(key, 12);
  return Buffer.concat([head, bitmap.serialize("portable")]);
}

function frame(bitmap) {
  const framed = Buffer.concat([Buffer.alloc(4), bitmap, Buffer.alloc(4)]);
  framed.writeUInt32BE(bitmap.length);
  framed.writeUInt32BE(crc32(bitmap), bitmap.length + 4);
  return framed;
}

const positions = [3, 4, 7, ...Array.from({ length: 500 }, (_, i) => 70_000 + i)];
const expected = { location: "/t/v.bin", count: positions.length, rows: 80_000 };
const good = frame(bitmapOf(positions));

test("a framed bitmap gives its positions in order", async () => {
  expect([...(await decodeDeletionVector(good, expected))]).toEqual(positions);
});

test.each([
  ["checksum", good.map((byte, i) => (i === 30 ? byte ^ 1 : byte)), {}],
  ["cut off", good.subarray(0, -1), {}],
  ["the metadata says 2", good, { count: 2 }],
  ["position 70499", good, { rows: 70_499 }],
  ["past 2", frame(bitmapOf(positions, 1)), {}],
  ["limit", good, { count: 2 ** 31, rows: undefined }],
])("damage is refused with the file's name: %s", async (cause, bytes, claims) => {
  await expect(decodeDeletionVector(bytes, { ...expected, ...claims })).rejects.toThrow(RegExp(`/t/v.bin.*${cause}`));
});

test("a mutated bitmap gives valid positions or a corruption error", async () => {
  const random = seeded(1);
  for (let round = 0; round < 1000; round++) {
    const bytes = bitmapOf(positions);
    bytes[random(bytes.length)] = random(256);
    const outcome = await decodeBitmap(bytes, expected).then(
      (found) => found.length === expected.count && found.every((position) => position < expected.rows),
      (error) => error.code === "CORRUPT_TABLE",
    );
    expect(outcome).toBe(true);
  }
});
