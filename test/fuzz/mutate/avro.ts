import { crc32, deflateRawSync } from "node:zlib";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { ByteReader, ByteWriter } from "../../../src/formats/iceberg/avro/binary.js";
import { parseContainer } from "../../../src/formats/iceberg/avro/container.js";
import { parseStored } from "../../../src/formats/iceberg/avro/writer-schema.js";
import { mutateBytes, spliced } from "./bytes.js";
import { mutateJson } from "./json.js";

const INTEGERS = [0, 1, 2, 3, -1, -2, 1000, 999_999, 2 ** 31 - 1, 2 ** 31, 2 ** 53, 2n ** 63n - 1n, -(2n ** 63n)];
const MARKER = Buffer.alloc(16, 7);

/** Varve has no compressor for bzip2 and xz. `COMPRESSED` has samples of those. */
export const COMPRESSORS = {
  null: (bytes) => bytes,
  deflate: (bytes) => deflateRawSync(bytes),
  snappy: (bytes) => {
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32BE(crc32(bytes));
    return Buffer.concat([snappyCompress(bytes), checksum]);
  },
  // One frame of one stored block.
  zstandard: (bytes) => {
    const header = Buffer.from("28b52ffd0058000000", "hex");
    header.writeUIntLE(((bytes.length << 3) | 1) & 0xffffff, 6, 3);
    return Buffer.concat([header, bytes]);
  },
};

/** Some paths of manifests, compressed by each codec's own command. */
const COMPRESSED = {
  zstandard:
    "KLUv/QRYtQIA1AM2bWV0YWRhdGEvNzkxOS1tYW5pZmVzdC5hdnJvAgA4MTU4MzgEMjM3NTcGMzE2NzYIOTU5NQo0NzUxNAwACgBAKogZkBNwDMgHYgGkgpgJJd9BU3k653su",
  bzip2:
    "QlpoOTFBWSZTWUDwucoAABhZgFVUAAO/4CcjnQAgAGhCn6gmTTQP1T1AAIqo2jRDAExoaRDnwj0ikkk+orIrtGmEa4NY+iOABlSd8g+CpVGiH4GQ7DsN48DAZDyMhyTCI9DMexmMB9j6HwXckU4UJBA8LnKA",
  xz: "/Td6WFoAAATm1rRGAgAhARYAAAB0L+Wj4AC4AE1dABsbSKd3ZAxBW8yeKkPILGhl/TqkyL/U6q46/T/Gg5hELn1Q3QKskeBTdy3CT9/oss5QXe430i7dUYVO+PnWGjMULk68FEieC1xqAAAAAAAAAHyjvAdTY8CMAAFpuQEAAABPh8VJscRn+wIAAAAABFla",
};

/** A file with sound framing around any header and any blocks, which are already compressed. */
export function avroFile(header, blocks) {
  const entries = Object.entries(header);
  const file = new ByteWriter().fixed(Buffer.from("Obj\x01")).integer(entries.length);
  for (const [key, value] of entries) file.string(key).string(value);
  file.integer(0).fixed(MARKER);
  for (const { count, bytes } of blocks) file.integer(count).bytes(bytes).fixed(MARKER);
  return Buffer.from(file.finish());
}

/** Takes a small file of Varve's, which has one uncompressed block. */
export function mutateAvro(random, original) {
  if (random.chance(0.1)) return mutateBytes(random, original);
  const file = parseContainer(original, "the input");
  const header = Object.fromEntries([...file.header].map(([key, value]) => [key, Buffer.from(value).toString()]));
  let { count, bytes } = file.blocks[0];
  let codec = random.pick(["null", "null", ...Object.keys(COMPRESSORS)]);
  let compressed;
  const field = () => (bytes = withOtherValue(random, file.schema, count, bytes));
  random.pick([
    ...Array(6).fill(field),
    () => (bytes = mutateBytes(random, bytes)),
    () => (header["avro.schema"] = mutateJson(random, file.schema)),
    () => (header["avro.schema"] = withOtherType(random, file.schema)),
    () => (count = random.pick(INTEGERS)),
    () => {
      const times = random.pick([2, 200]);
      [count, bytes] = [count * times, Buffer.concat(Array(times).fill(bytes))];
    },
    () => (compressed = mutateBytes(random, COMPRESSORS[codec](bytes))),
    () => {
      codec = random.pick(Object.keys(COMPRESSED));
      compressed = mutateBytes(random, Buffer.from(COMPRESSED[codec], "base64"));
    },
  ])();
  return avroFile({ ...header, "avro.codec": codec }, [{ count, bytes: compressed ?? COMPRESSORS[codec](bytes) }]);
}

/** The names of records make the schema recursive, or repeat a part of it. */
function withOtherType(random, schema) {
  const { index, 0: old } = random.pick([...schema.matchAll(/"(null|boolean|int|long|string|bytes)"/g)]);
  const plain = ["null", "boolean", "int", "long", "float", "double", "string", "bytes"];
  const type = random.pick([
    random.pick(plain),
    random.pick(["manifest_entry", "manifest_file", "r2", "r102", "r508"]),
    { type: "fixed", name: "f", size: random.pick([0, 1, 16, 2 ** 40]) },
    { type: random.pick(["array", "map"]), items: random.pick(plain) },
    { type: "record", name: "empty", fields: [] },
    [],
  ]);
  return schema.slice(0, index) + JSON.stringify(type) + schema.slice(index + old.length);
}

/** Replaces one number, path, bound or optional value, and leaves the encoding of the records valid. */
function withOtherValue(random, schema, count, bytes) {
  const reader = new ByteReader(bytes);
  const spans = [];
  const walk = ({ type, children, skip }) => {
    const start = reader.position;
    if (type === "record") children.forEach(({ stored }) => walk(stored));
    else if (type === "union") walk(children[reader.number()].stored);
    else if (type !== "array") skip?.(reader);
    else for (let items; (items = reader.blockCount()) > 0;) while (items-- > 0) walk(children[0].stored);
    if (type !== "record" && type !== "null") spans.push({ type, start, end: reader.position });
  };
  const stored = parseStored(JSON.parse(schema));
  while (count-- > 0) walk(stored);

  // Each kind of span is as likely as the others, since most of a manifest is the numbers of its statistics.
  const kind = random.pick(["long", "long", "int", "int", "string", "bytes", "union", "array", "boolean"]);
  const ofKind = spans.filter(({ type }) => type === kind);
  const { type, start, end } = random.pick(ofKind.length > 0 ? ofKind : spans);
  const writer = new ByteWriter();
  if (type === "int" || type === "long") writer.integer(random.pick(INTEGERS));
  else if (type === "union" || type === "array") writer.integer(0);
  else if (type !== "string" && type !== "bytes") writer.fixed(Buffer.alloc(end - start, random.pick([0, 1, 0xff])));
  else {
    const donor = random.pick(spans.filter((span) => span.type === type));
    const value = new ByteReader(bytes, random.pick([start, donor.start])).bytes();
    writer.bytes(random.chance(0.3) ? value : mutateBytes(random, value));
  }
  return spliced(bytes, start, end, writer.finish());
}
