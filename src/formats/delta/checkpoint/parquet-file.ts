import { parquetMetadata, parquetSchema } from "hyparquet";
import type { FileMetaData, RowGroup, SchemaTree } from "hyparquet";
import { assembleColumn } from "hyparquet/src/assemble.js";
import { readColumn } from "hyparquet/src/column.js";
import { DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { getMaxDefinitionLevel } from "hyparquet/src/schema.js";
import { viewOf } from "../../../util/bytes.js";
import { messageOf, VarveError } from "../../../util/errors.js";
import { MAX_FOOTER_BYTES } from "../../../parquet/schema-tree.js";
import type { Store } from "../../../storage/store.js";
import { checkThrift } from "../../../parquet/thrift.js";
import { UnreadableLogError } from "../log/log.js";
import { checkPages } from "../../../parquet/pages.js";
import { leafCursor } from "../../../parquet/leaf-cursor.js";

/** The letters PAR1. */
const MAGIC = 0x50415231;

/** The most values in one column chunk. A few bytes can claim any count, so the limit grows with the file's size. */
const maxChunkValues = (fileBytes: number): number => Math.min(1_000_000 + 100 * fileBytes, 50_000_000);

/** A Parquet file of the log. Any failure to decode it is reported as corruption of the file. */
export interface ParquetFile {
  /** In bytes. */
  readonly size: number;
  readonly columns: readonly SchemaTree[];
  readonly groups: readonly RowGroup[];
  /**
   * Decodes the leaves of a struct, which may be a pruned copy of one of `columns`. The returned function builds the
   * objects for a range of rows, so that a large row group is never held as objects all at once. It must be called with
   * ascending ranges, and its objects may lack the fields that are null.
   */
  read(group: RowGroup, column: SchemaTree): Promise<(start: number, end: number) => unknown[]>;
}

export async function openParquet(store: Store, location: string): Promise<ParquetFile> {
  const size = (await store.stat(location))?.size;
  if (size === undefined) throw new UnreadableLogError(location);
  const fail = (cause: unknown): never => {
    throw cause instanceof VarveError ? cause : new UnreadableLogError(location, messageOf(cause), { cause });
  };
  const fetch = async (offset: number, length: number): Promise<Uint8Array> => {
    const bytes = await store.read(location, { offset, length });
    if (!bytes) throw new UnreadableLogError(location);
    if (bytes.length < length) throw new Error("it is cut off");
    return bytes;
  };
  // One read fetches the footer, and with it the whole of a small checkpoint.
  const tailStart = Math.max(0, size - 2 ** 19);
  const tail = await fetch(tailStart, size - tailStart).catch(fail);
  const slice = async (offset: number, length: number): Promise<Uint8Array> => {
    if (!(offset >= 0 && length >= 0 && offset + length <= size)) throw new Error("it points outside itself");
    return offset >= tailStart ? tail.subarray(offset - tailStart, offset - tailStart + length) : fetch(offset, length);
  };
  const { metadata, schema } = await readFooter(size, slice).catch(fail);

  async function decode(group: RowGroup, column: SchemaTree) {
    const rows = Number(group.num_rows);
    const chunks = new Map(group.columns.map(({ meta_data: chunk }) => [chunk?.path_in_schema.join("\0"), chunk]));
    const leaves = new Map<string, ReturnType<typeof leafCursor>>();
    const decodeLeaf = async (schemaPath: SchemaTree[]) => {
      const { path, element } = schemaPath.at(-1)!;
      const chunk = chunks.get(path.join("\0"));
      if (!chunk) throw new Error(`it lacks the column ${path.join(".")}`);
      const offset = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
      const bytes = await slice(offset, Number(chunk.total_compressed_size));
      const compressors = checkPages(
        bytes,
        chunk,
        schemaPath,
        Math.min(Number(chunk.num_values), maxChunkValues(size!)),
      );
      const leaf = readColumn(
        { view: viewOf(bytes), offset: 0 },
        { groupStart: 0, groupRows: rows, selectStart: 0, selectEnd: rows },
        { ...chunk, pathInSchema: path, element, schemaPath, parsers: PARSERS, compressors, utf8: true },
      );
      if (leaf.numRows !== rows) throw new Error(`the column ${path.join(".")} has the wrong number of rows`);
      leaves.set(path.join("."), leafCursor(leaf, getMaxDefinitionLevel(schemaPath)));
      return leaf;
    };
    // Most fields of an action are null in every row. The definition levels of one leaf show that, so the rest are
    // skipped.
    const parentLevel = Number(column.element.repetition_type !== "REQUIRED");
    const children: SchemaTree[] = [];
    for (const child of column.children) {
      const [first, ...others] = leafPaths([schema, column, child]);
      const { definitionLevels } = await decodeLeaf(first!);
      const isOptional = child.element.repetition_type === "OPTIONAL";
      if (children.length > 0 && isOptional && definitionLevels?.every((level) => level <= parentLevel)) continue;
      for (const other of others) await decodeLeaf(other);
      children.push(child);
    }
    const present = { ...column, children };
    return (start: number, end: number): unknown[] => {
      try {
        const batch = new Map(Array.from(leaves, ([path, cursor]) => [path, cursor(start, end)]));
        return assembleColumn(present, batch, PARSERS, start, end) as unknown[];
      } catch (cause) {
        return fail(cause);
      }
    };
  }

  return {
    size,
    columns: schema.children,
    groups: metadata.row_groups,
    read: (...args) => decode(...args).catch(fail),
  };
}

/** Times come as microseconds and dates as days, since a `Date` would round them. */
const PARSERS = {
  ...DEFAULT_PARSERS,
  timestampFromMilliseconds: (milliseconds: bigint) => milliseconds * 1000n,
  timestampFromMicroseconds: (microseconds: bigint) => microseconds,
  timestampFromNanoseconds: (nanoseconds: bigint) => nanoseconds / 1000n,
  dateFromDays: (days: number) => days,
};

async function readFooter(
  size: number,
  slice: (offset: number, length: number) => Promise<Uint8Array>,
): Promise<{ metadata: FileMetaData; schema: SchemaTree }> {
  if (size < 12) throw new Error("it is cut off");
  const trailer = viewOf(await slice(size - 8, 8));
  if (trailer.getUint32(4) !== MAGIC) throw new Error("it does not end as a Parquet file does");
  const footerBytes = trailer.getUint32(0, true) + 8;
  if (footerBytes > MAX_FOOTER_BYTES) throw new Error(`its footer is past the limit of ${MAX_FOOTER_BYTES} bytes`);
  const footer = new Uint8Array(await slice(size - footerBytes, footerBytes));
  checkThrift(footer);
  const metadata = parquetMetadata(footer.buffer, { geoparquet: false });
  const counts = metadata.row_groups.map((group) => Number(group.num_rows));
  if (counts.some((rows) => !(rows >= 0)) || counts.reduce((a, b) => a + b, 0) !== Number(metadata.num_rows)) {
    throw new Error("its row counts disagree");
  }
  return { metadata, schema: parquetSchema(metadata) };
}

function leafPaths(path: SchemaTree[]): SchemaTree[][] {
  const { children } = path.at(-1)!;
  return children.length === 0 ? [path] : children.flatMap((child) => leafPaths([...path, child]));
}
