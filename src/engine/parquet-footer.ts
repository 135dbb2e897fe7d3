import type { ByteRange } from "../storage/store.js";

/** Parquet's `FileMetaData` as Thrift numbers it. A parsed footer would round the bounds of decimals and times. */
export interface Footer {
  /** The schema, depth first. */
  readonly field_2: readonly SchemaElement[];
  /** The row groups: each one's chunks, and its number of rows. */
  readonly field_4: readonly { readonly field_1: readonly Chunk[]; readonly field_3: bigint }[];
}

export interface SchemaElement {
  /** The physical type. */
  readonly field_1?: number;
  /** The number of children. */
  readonly field_5?: number;
  /** The converted type. */
  readonly field_6?: number;
  /** The logical type, if a timestamp, and its unit: one of milliseconds (1), microseconds (2) and nanoseconds (3). */
  readonly field_10?: { readonly field_8?: { readonly field_2?: Readonly<Record<string, unknown>> } };
}

export interface Chunk {
  readonly field_3?: ChunkMetadata;
  /** The offset and length of the offset index, then of the column index. */
  readonly field_4?: bigint;
  readonly field_5?: number;
  readonly field_6?: bigint;
  readonly field_7?: number;
}

interface ChunkMetadata {
  /** The stored size. */
  readonly field_7: bigint;
  /** The offsets of the first data page, index page and dictionary page. */
  readonly field_9: bigint;
  readonly field_10?: bigint;
  readonly field_11?: bigint;
  readonly field_12?: RecordedStatistics;
  /** The offset and length of the Bloom filter. */
  readonly field_14?: bigint;
  readonly field_15?: number;
}

/** The older pair of bounds is left out, as writers disagreed on its order. */
export interface RecordedStatistics {
  /** The number of nulls. */
  readonly field_3?: bigint;
  /** The upper bound, then the lower. */
  readonly field_5?: Uint8Array;
  readonly field_6?: Uint8Array;
}

/** Some writers give 0 for a page that is not there. */
export function chunkStart(chunk: ChunkMetadata | undefined): number {
  return Math.min(...[chunk?.field_9, chunk?.field_10, chunk?.field_11].map((offset) => Number(offset) || Infinity));
}

/** Where the page indexes and Bloom filters of some chunks lie. */
export function indexRanges(footer: Footer, chunks: readonly Chunk[], fileSize: number): ByteRange[] {
  let ends: ReadonlyMap<number, number> | undefined;
  return chunks.flatMap(indexesOf).map(({ offset, length }) => ({
    offset,
    // Older writers record no length for a Bloom filter. It ends no later than the next thing starts.
    length: length ?? (ends ??= nextOffsets(footer, fileSize)).get(offset)! - offset,
  }));
}

function indexesOf(chunk: Chunk): { offset: number; length: number | undefined }[] {
  const pairs = [
    [chunk.field_4, chunk.field_5],
    [chunk.field_6, chunk.field_7],
    [chunk.field_3?.field_14, chunk.field_3?.field_15],
  ] as const;
  return pairs.flatMap(([offset, length]) => (offset ? { offset: Number(offset), length } : []));
}

function nextOffsets(footer: Footer, fileSize: number): Map<number, number> {
  const offsets = footer.field_4
    .flatMap(({ field_1: chunks }) => chunks)
    .flatMap((chunk) => [chunkStart(chunk.field_3), ...indexesOf(chunk).map(({ offset }) => offset)])
    .sort((a, b) => a - b);
  return new Map(offsets.map((offset, index) => [offset, Math.min(offsets[index + 1] ?? fileSize, fileSize)]));
}
