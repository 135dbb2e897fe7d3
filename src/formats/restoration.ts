import type { DataFile } from "../model/table/data-file.js";
import type { TableSnapshot } from "./snapshot.js";

/** How a table gets back to an earlier version. */
export interface Restoration {
  /**
   * The head under the target's configuration, on which to prepare the commit. The head itself if there is nothing to
   * do.
   */
  readonly state: TableSnapshot;
  /** The target's files that the head lacks, or has with other deletes. */
  readonly returning: readonly DataFile[];
  /** The head's files that the target lacks, or has with other deletes. */
  readonly removed: readonly DataFile[];
  /** The location of every data file, deletion vector and delete file of the target. */
  readonly needs: ReadonlySet<string>;
}

/** `keyOf` must include a file's deletes, because the same path with other rows deleted counts as another file. */
export function compareFiles<File extends DataFile>(
  present: readonly File[],
  wanted: readonly File[],
  keyOf: (file: File) => string,
): Pick<Restoration, "returning" | "removed"> {
  return { returning: without(wanted, present, keyOf), removed: without(present, wanted, keyOf) };
}

export function without<T>(items: readonly T[], others: readonly T[], keyOf: (item: T) => string): T[] {
  const keys = new Set(others.map(keyOf));
  return items.filter((item) => !keys.has(keyOf(item)));
}
