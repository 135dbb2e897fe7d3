import type { RowGroup, SchemaTree } from "hyparquet";
import { readNamedFooter, type ReadBytes } from "../../../parquet/named-footer.js";
import { readStruct } from "../../../parquet/struct-reader.js";
import type { Store } from "../../../storage/store.js";
import { messageOf, VarveError } from "../../../util/errors.js";
import { UnreadableLogError } from "../log/log.js";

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

const TAIL_BYTES = 2 ** 19;

export async function openParquet(store: Store, location: string): Promise<ParquetFile> {
  // On a remote store, read the start of the file while asking for its size. That saves a round trip if it is small.
  const [info, start] = await Promise.all([
    store.stat(location),
    store.isRemote ? store.read(location, { offset: 0, length: TAIL_BYTES }) : undefined,
  ]);
  const size = info?.size;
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
  const tailStart = Math.max(0, size - TAIL_BYTES);
  const tail = start?.length === size ? start : await fetch(tailStart, size - tailStart).catch(fail);
  const slice: ReadBytes = async (offset, length) => {
    if (!(offset >= 0 && length >= 0 && offset + length <= size)) throw new Error("it points outside itself");
    return offset >= tailStart ? tail.subarray(offset - tailStart, offset - tailStart + length) : fetch(offset, length);
  };
  const { metadata, schema } = await readNamedFooter(size, slice).catch(fail);

  return {
    size,
    columns: schema.children,
    groups: metadata.row_groups,
    async read(group, column) {
      const rowsIn = await readStruct({ size, schema, read: slice }, group, column).catch(fail);
      return (start, end) => {
        try {
          return rowsIn(start, end);
        } catch (cause) {
          return fail(cause);
        }
      };
    },
  };
}
