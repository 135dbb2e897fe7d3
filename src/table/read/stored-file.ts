import { readFooter } from "../../parquet/thrift-footer.js";
import type { LiveFile } from "../../formats/cleanup.js";
import { VarveError } from "../../util/errors.js";
import type { Store } from "../../storage/store.js";

/** Explains why a stored file of this size cannot be the one that the metadata records. Undefined if it can be. */
export async function sizeFault(store: Store, file: LiveFile, size: number): Promise<string | undefined> {
  const { location, origin, leastSize = 0, rows } = file;
  if (size < leastSize) return `${location} has ${size} bytes, but ${origin} needs the first ${leastSize}.`;
  if (size === (file.size ?? size)) return undefined;
  // Where the recorded size may be wrong in a sound table, the file must still have a footer and the recorded rows.
  const found = file.isSizeLoose ? await rowsInFooter(store, location, size) : undefined;
  if (found !== undefined && found === (rows ?? found)) return undefined;
  return found === undefined
    ? `${location} has ${size} bytes, but ${origin} records ${file.size}.`
    : `${location} has ${size} bytes and ${found} rows, but ${origin} records ${file.size} and ${rows}.`;
}

/** Undefined if the file has no Parquet footer. */
async function rowsInFooter(store: Store, location: string, size: number): Promise<number | undefined> {
  try {
    const footer = await readFooter(size, async (range) => (await store.read(location, range)) ?? new Uint8Array());
    return footer?.field_4.reduce((rows, group) => rows + Number(group.field_3), 0);
  } catch (error) {
    // A failure of the store is a VarveError, and is passed on. Any other error comes from parsing a bad footer.
    if (error instanceof VarveError) throw error;
    return undefined;
  }
}
