import type { ColumnMetaData, Compressors, PageHeader, SchemaTree } from "hyparquet";
import { compressors, decompressZstd } from "hyparquet-compressors";
import { parquetHeader } from "hyparquet/src/column.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import { getMaxDefinitionLevel, getMaxRepetitionLevel } from "hyparquet/src/schema.js";
import { readVarInt } from "hyparquet/src/thrift.js";
import { viewOf } from "../util/bytes.js";
import { gunzip } from "../storage/compression.js";
import { checkThrift } from "./thrift.js";
import { boundedZstd } from "../storage/zstd.js";

// The Parquet library allocates what a page's header asks for, and repeats a value as often as a run says, even past
// the end of its page. So both are checked before it decodes them.

const MAX_PAGE_BYTES = 256 * 2 ** 20;
/** In one column of one row group, once decompressed. */
const MAX_CHUNK_BYTES = 2 ** 31;
/** Writers fill up the last run of a page. DuckDB fills it to 256 values. */
const RUN_PADDING = 1024;

const DECOMPRESSORS: Compressors = {
  ...compressors,
  GZIP: gunzip,
  // The limit has room to spare, since a block that is not full is measured as if it were.
  ZSTD: (bytes, length) => decompressZstd(boundedZstd(bytes, 2 * length + 2 ** 24)),
};

/**
 * Checks a column chunk of at most `values` values, and gives the decompressors to decode it with. Those check each
 * compressed page as it is read, so that no page is decompressed twice.
 */
export function checkPages(bytes: Uint8Array, chunk: ColumnMetaData, path: SchemaTree[], values: number): Compressors {
  const within = (value: unknown, limit: number): boolean => typeof value === "number" && value >= 0 && value <= limit;
  const levelWidths = [getMaxRepetitionLevel(path), getMaxDefinitionLevel(path)].map((max) => 32 - Math.clz32(max));
  const pending = new Map<number, (content: Uint8Array) => void>();
  let unused = MAX_CHUNK_BYTES;
  for (const reader = { view: viewOf(bytes), offset: 0 }; reader.offset < bytes.length - 1;) {
    checkThrift(bytes.subarray(reader.offset));
    const page = parquetHeader(reader);
    const v2 = page.type === "DATA_PAGE_V2" ? page.data_page_header_v2 : undefined;
    const count = (v2 ?? page.data_page_header)?.num_values ?? 0;
    const lengths = v2 ? [v2.repetition_levels_byte_length, v2.definition_levels_byte_length] : [];
    if (
      !within(count, values) ||
      !within(page.compressed_page_size, bytes.length - reader.offset) ||
      !within(page.uncompressed_page_size, Math.min(unused, MAX_PAGE_BYTES)) ||
      !within(page.dictionary_page_header?.num_values ?? 0, Math.min(values, page.uncompressed_page_size)) ||
      !within(v2?.num_nulls ?? 0, count) ||
      !lengths.every((length, kind) => within(length, levelWidths[kind] ? page.compressed_page_size : 0))
    ) {
      throw new Error(`a page of ${chunk.path_in_schema.join(".")} claims a size that is wrong or past the limit`);
    }
    values -= count;
    unused -= page.uncompressed_page_size;

    // Version 2 keeps its levels outside the compression.
    let content = bytes.subarray(reader.offset, (reader.offset += page.compressed_page_size));
    for (const [kind, length] of lengths.entries()) {
      if (levelWidths[kind]) checkRuns(content, levelWidths[kind], count);
      content = content.subarray(length);
    }
    const check = (plain: Uint8Array): void => checkContent(plain, page, chunk, v2 ? [] : levelWidths);
    const isEmpty = v2 && page.uncompressed_page_size === lengths[0]! + lengths[1]!;
    if (chunk.codec === "UNCOMPRESSED" || v2?.is_compressed === false || isEmpty) check(content);
    else pending.set(content.byteOffset, check);
  }
  return {
    [chunk.codec]: (compressed: Uint8Array, length: number) => {
      const plain = decompressPage(compressed, length, chunk.codec, DECOMPRESSORS);
      pending.get(compressed.byteOffset)?.(plain);
      return plain;
    },
  };
}

/** `levelWidths` are the bits of the levels that come first, each kind after its length in four bytes. */
function checkContent(content: Uint8Array, page: PageHeader, { type }: ColumnMetaData, levelWidths: number[]): void {
  const header = page.type === "DATA_PAGE_V2" ? page.data_page_header_v2 : page.data_page_header;
  if (!header) return;
  const { encoding, num_values: count } = header;
  for (const width of levelWidths.filter((bits) => bits > 0)) {
    if (content.length < 4) throw new Error("a page is cut off");
    checkRuns(content.subarray(4), width, count);
    content = content.subarray(4 + viewOf(content).getUint32(0, true));
  }
  if (encoding !== "RLE" && encoding !== "RLE_DICTIONARY" && encoding !== "PLAIN_DICTIONARY") return;
  const isBoolean = page.type === "DATA_PAGE_V2" ? encoding === "RLE" : type === "BOOLEAN";
  if (isBoolean) checkRuns(content.subarray(4), 1, count);
  else checkRuns(content.subarray(1), content[0] ?? 0, count);
}

/** For Parquet's mix of run-length encoding and bit-packing, with `width` bits for each of up to `count` values. */
function checkRuns(bytes: Uint8Array, width: number, count: number): void {
  const reader = { view: viewOf(bytes), offset: 0 };
  while (count > 0 && reader.offset < bytes.length) {
    const header = readVarInt(reader);
    const [isPacked, length] = [header & 1, header >>> 1];
    count -= isPacked ? 8 * length : length;
    if (count < -RUN_PADDING || width > 32) throw new Error("a run of values is longer than its page");
    // The library takes a byte even for a packed run of no bits.
    reader.offset += isPacked ? Math.max(length * width, 1) : Math.ceil(width / 8);
  }
}
