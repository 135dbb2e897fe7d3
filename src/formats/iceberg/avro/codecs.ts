import { viewOf } from "../../../util/bytes.js";
import { inflate, tooLarge } from "../../../storage/compression.js";
import { boundedZstd } from "../../../storage/zstd.js";
import { crc32 } from "../../../util/hashes.js";
import { ByteReader, ByteWriter } from "./binary.js";

type Decompress = (bytes: Uint8Array, limit: number) => Uint8Array | Promise<Uint8Array>;

/** The decompressors, by Avro's codec names. None produces more than `limit` bytes, whatever its input claims. */
export const CODECS: ReadonlyMap<string, Decompress> = new Map<string, Decompress>([
  ["null", (bytes) => bytes],
  ["deflate", inflate],
  ["snappy", unsnappy],
  ["zstandard", unzstd],
  ["bzip2", unbzip2],
  ["xz", unxz],
]);

async function unsnappy(bytes: Uint8Array, limit: number): Promise<Uint8Array> {
  const reader = new ByteReader(bytes);
  const body = reader.fixed(bytes.length - 4);
  const checksum = viewOf(reader.fixed(4)).getUint32(0);
  // Snappy's length is an unsigned varint, but `ByteReader` decodes zigzag ones, so the zigzag step is undone below.
  const zigzag = new ByteReader(body).number();
  const output = new Uint8Array(checkSize(zigzag < 0 ? -2 * zigzag - 1 : 2 * zigzag, limit));
  (await import("hyparquet")).snappyUncompress(body, output);
  if (crc32(output) !== checksum) throw new Error("a block's checksum does not match");
  return output;
}

async function unzstd(bytes: Uint8Array, limit: number): Promise<Uint8Array> {
  return (await import("hyparquet-compressors")).decompressZstd(boundedZstd(bytes, limit));
}

async function unbzip2(bytes: Uint8Array, limit: number): Promise<Uint8Array> {
  const { default: bzip } = await import("seek-bzip");
  const [input, output, one] = [new ByteReader(bytes), new ByteWriter(), new Uint8Array(1)];
  // The input goes through a bounds-checked reader, because seek-bzip would read zeros past the end of a plain array.
  const read = (target: Uint8Array, offset: number, length: number): number => {
    target.set(input.fixed(length), offset);
    return length;
  };
  bzip.decode({ read, readByte: () => input.byte() }, { writeByte: (byte) => append(output, one.fill(byte), limit) });
  return output.finish();
}

async function unxz(bytes: Uint8Array, limit: number): Promise<Uint8Array> {
  const { XzReadableStream } = (await import("xz-decompress")).default;
  const output = new ByteWriter();
  const input = new Blob([bytes.slice()]).stream() as ReadableStream<Uint8Array>;
  for await (const chunk of new XzReadableStream(input)) append(output, chunk, limit);
  return output.finish();
}

function append(output: ByteWriter, chunk: Uint8Array, limit: number): void {
  checkSize(output.length + chunk.length, limit);
  output.fixed(chunk);
}

function checkSize(size: number, limit: number): number {
  if (size > limit) throw tooLarge(limit);
  return size;
}
