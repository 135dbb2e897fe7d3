import { parquetMetadata, snappyUncompress } from "hyparquet";
import { ByteWriter } from "hyparquet-writer";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { viewOf } from "../../../src/util/bytes.js";
import { mutateBytes, spliced } from "./bytes.js";
import { mutateValue } from "./json.js";

/** Takes a checkpoint of Varve's, which has pages of version 2 that are compressed with Snappy. */
export function mutateParquet(random, bytes) {
  const start = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);
  const body = bytes.subarray(0, start);
  const footer = () => parquetMetadata(Uint8Array.from(bytes).buffer);
  const page = () => withOtherPage(random, body, footer());
  return random.pick([
    () => mutateBytes(random, bytes),
    () => Buffer.concat([mutateBytes(random, body, { keepLength: true }), bytes.subarray(start)]),
    () => Buffer.concat([body, mutateBytes(random, bytes.subarray(start), { keepLength: true })]),
    () => {
      // Most edits leave a value that Thrift can encode. After any other, the file stays as it was.
      const metadata = footer();
      mutateValue(random, random.pick([metadata, metadata.schema]));
      try {
        return parquetFile(body, metadata);
      } catch {
        return bytes;
      }
    },
    page,
    page,
  ])();
}

export function parquetFile(body, metadata) {
  const writer = new ByteWriter();
  writeMetadata(writer, metadata);
  return Buffer.concat([body, writer.getBytes(), Buffer.from("PAR1")]);
}

/** Changes the levels or the values of one page inside its compression, or a number in its header. */
function withOtherPage(random, body, metadata) {
  const chunks = metadata.row_groups.flatMap(({ columns }) => columns.map((column) => column.meta_data));
  const chunk = random.pick(chunks.filter((it) => it.statistics?.null_count !== it.num_values || random.chance(0.1)));
  const offset = Number(chunk.dictionary_page_offset ?? chunk.data_page_offset);
  const pages = body.subarray(offset, offset + Number(chunk.total_compressed_size));
  const reader = { view: viewOf(pages), offset: 0 };
  const readPage = () => {
    const start = reader.offset;
    const header = deserializeTCompactProtocol(reader);
    const content = pages.subarray(reader.offset, (reader.offset += header.field_3));
    return { start, header, content };
  };
  const first = readPage();
  const { start, header, content } = reader.offset < pages.length && random.chance(0.7) ? readPage() : first;

  // By the format's field ids: 2 and 3 are the sizes, and 8 is the header of version 2, with the levels' lengths in 5 and 6.
  const levelBytes = header.field_8 ? header.field_8.field_5 + header.field_8.field_6 : 0;
  let [levels, values] = [content.subarray(0, levelBytes), Buffer.alloc(header.field_2 - levelBytes)];
  snappyUncompress(content.subarray(levelBytes), values);
  const numbers = header.field_8 ?? header.field_7;
  random.pick([
    () => (values = mutateBytes(random, values)),
    () => (values = spliced(values, 0, 6, mutateBytes(random, values.subarray(0, 6)))),
    () => {
      levels = levelBytes > 0 ? mutateBytes(random, levels) : levels;
      if (header.field_8) numbers.field_5 += levels.length - levelBytes;
    },
    () => (numbers[`field_${1 + random.below(6)}`] = random.pick([-1, 2 ** 31 - 1, 10 ** 7, random.below(10)])),
  ])();
  const compressed = Buffer.concat([levels, snappyCompress(values)]);
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, { ...header, field_2: levels.length + values.length, field_3: compressed.length });
  const edited = spliced(pages, start, reader.offset, Buffer.concat([writer.getBytes(), compressed]));

  // The edited chunk goes after the others, so that their offsets stay right.
  chunk.data_page_offset = BigInt(body.length);
  chunk.dictionary_page_offset = undefined;
  chunk.total_compressed_size = BigInt(edited.length);
  return parquetFile(Buffer.concat([body, edited]), metadata);
}
