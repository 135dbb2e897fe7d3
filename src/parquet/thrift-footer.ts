import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { viewOf } from "../util/bytes.js";
import { schemaTree, type SchemaTree } from "./schema-tree.js";
import { checkThrift } from "./thrift.js";
import { footerLength, hasEncryptedFooter, MAX_FOOTER_BYTES } from "./trailer.js";
import type { ByteRange } from "../storage/store.js";

/** Parquet's `FileMetaData` as Thrift numbers it. A parsed footer would round the bounds of decimals and times. */
export interface Footer {
  /** The version of the format. */
  readonly field_1?: number;
  /** The schema, depth first. */
  readonly field_2: readonly SchemaElement[];
  /** The row groups: each one's chunks, and its number of rows. */
  readonly field_4: readonly { readonly field_1: readonly Chunk[]; readonly field_3: bigint }[];
  /** The writer's own keys and values. */
  readonly field_5?: readonly { readonly field_1: Uint8Array; readonly field_2?: Uint8Array }[];
  /** The writer's name and version. */
  readonly field_6?: Uint8Array;
  /** For each leaf, the order of its newer bounds. `field_1` is the order that its type defines. */
  readonly field_7?: readonly { readonly field_1?: object }[];
  /** How the file is encrypted. */
  readonly field_8?: object;
}

export interface SchemaElement {
  /** The physical type, and its length if that is fixed. */
  readonly field_1?: number;
  readonly field_2?: number;
  /** Whether it is required, optional or repeated. */
  readonly field_3?: number;
  /** The name. */
  readonly field_4?: Uint8Array;
  /** The number of children. */
  readonly field_5?: number;
  /** The converted type, and a decimal's scale and precision. */
  readonly field_6?: number;
  readonly field_7?: number;
  readonly field_8?: number;
  /** The field id. */
  readonly field_9?: number;
  /** The logical type, which has one member. Only those with parameters that matter here are listed. */
  readonly field_10?: {
    /** A decimal's scale and precision. */
    readonly field_5?: { readonly field_1: number; readonly field_2: number };
    /** A time, then a timestamp. */
    readonly field_7?: TimeAnnotation;
    readonly field_8?: TimeAnnotation;
    /** An integer's width in bits, and whether it has a sign. */
    readonly field_10?: { readonly field_1: number; readonly field_2: boolean };
  };
}

export interface TimeAnnotation {
  /** Whether it is adjusted to UTC. */
  readonly field_1: boolean;
  /** The unit: one of milliseconds (1), microseconds (2) and nanoseconds (3). */
  readonly field_2?: Readonly<Record<string, unknown>>;
}

export interface Chunk {
  /** Another file that holds the pages. */
  readonly field_1?: Uint8Array;
  readonly field_3?: ChunkMetadata;
  /** The offset and length of the offset index, then of the column index. */
  readonly field_4?: bigint;
  readonly field_5?: number;
  readonly field_6?: bigint;
  readonly field_7?: number;
}

interface ChunkMetadata {
  /** The codec. */
  readonly field_4?: number;
  /** The number of values, nulls included. */
  readonly field_5: bigint;
  /** The size before compression, and the stored size. */
  readonly field_6: bigint;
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

export interface RecordedStatistics {
  /** The older upper and lower bounds. Writers agreed on their order only for signed integers. */
  readonly field_1?: Uint8Array;
  readonly field_2?: Uint8Array;
  /** The number of nulls. */
  readonly field_3?: bigint;
  /** The upper bound, then the lower. */
  readonly field_5?: Uint8Array;
  readonly field_6?: Uint8Array;
  /** False if the upper bound, then the lower, was shortened. */
  readonly field_7?: boolean;
  readonly field_8?: boolean;
  /** The number of NaNs. */
  readonly field_9?: bigint;
}

/** A file up to this size is read whole, with its footer. */
const SMALL_FILE_BYTES = 2 ** 15;

/** Undefined for an encrypted file. It throws a plain `Error`, whose message is the reason. */
export async function readFooter(
  size: number,
  read: (range: ByteRange) => Promise<Uint8Array>,
  tailLength = size <= SMALL_FILE_BYTES ? size : Math.min(2 ** 12 + Math.floor(size / 512), 2 ** 18),
): Promise<Footer | undefined> {
  const last = async (length: number): Promise<Uint8Array> => {
    if (length > Math.min(size, MAX_FOOTER_BYTES)) throw new Error("its footer is damaged or too large");
    return read({ offset: size - length, length });
  };
  const tail = await last(tailLength);
  if (hasEncryptedFooter(tail)) return undefined;
  const length = footerLength(tail);
  const bytes = length <= tail.length ? tail.subarray(-length) : await last(length);
  try {
    checkThrift(bytes);
    const footer = deserializeTCompactProtocol({ view: viewOf(bytes), offset: 0 }) as unknown as Footer;
    const leaves = footer.field_2.slice(1).filter(isLeaf).length;
    if (footer.field_4.every(({ field_1: chunks, field_3: rows }) => chunks.length === leaves && rows >= 0n))
      return footer;
  } catch (cause) {
    throw new Error("its footer is damaged", { cause });
  }
  throw new Error("its footer is damaged");
}

/** The footer's schema as a tree. `location` names the file if the schema is damaged. */
export function treeOf(footer: Footer, location: string): SchemaTree<SchemaElement> {
  return schemaTree(footer.field_2, (element) => element.field_5 ?? 0, location);
}

/** Whether the element has a chunk in each row group. */
export function isLeaf({ field_1: physical, field_5: children }: SchemaElement): boolean {
  return physical !== undefined && !children;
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

/**
 * Maps the offset of each column chunk, page index and Bloom filter to the offset of whatever follows it in the file.
 */
export function nextOffsets(footer: Footer, fileSize: number): Map<number, number> {
  const offsets = footer.field_4
    .flatMap(({ field_1: chunks }) => chunks)
    .flatMap((chunk) => [chunkStart(chunk.field_3), ...indexesOf(chunk).map(({ offset }) => offset)])
    .sort((a, b) => a - b);
  return new Map(offsets.map((offset, index) => [offset, Math.min(offsets[index + 1] ?? fileSize, fileSize)]));
}
