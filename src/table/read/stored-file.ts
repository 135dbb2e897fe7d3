import type { LiveFile } from "../../formats/cleanup.js";
import { CorruptTableError } from "../../util/errors.js";
import type { Store } from "../../storage/store.js";

/** A sentence on why a stored file of this size is not the one that the metadata records, if it is not. */
export async function sizeFault(store: Store, file: LiveFile, size: number): Promise<string | undefined> {
  const { location, origin, leastSize = 0, rows } = file;
  if (size < leastSize) return `${location} has ${size} bytes, but ${origin} needs the first ${leastSize}.`;
  if (size === (file.size ?? size)) return undefined;
  // Where the recorded size may be wrong in a sound table, the file must still have a footer and the recorded rows.
  const found = file.isSizeLoose ? await countRows(store, location) : undefined;
  if (found !== undefined && found === (rows ?? found)) return undefined;
  return found === undefined
    ? `${location} has ${size} bytes, but ${origin} records ${file.size}.`
    : `${location} has ${size} bytes and ${found} rows, but ${origin} records ${file.size} and ${rows}.`;
}

/** Undefined if the file has no Parquet footer. */
async function countRows(store: Store, location: string): Promise<number | undefined> {
  const { openParquet } = await import("../../formats/delta/checkpoint/parquet-file.js");
  try {
    return (await openParquet(store, location)).groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  } catch (error) {
    if (error instanceof CorruptTableError) return undefined;
    throw error;
  }
}
