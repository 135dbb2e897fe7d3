// Decides which delete files apply to which data files.
//
// Invariant: a position delete or deletion vector applies to data files whose sequence number is at most its own, and
// an equality delete only to those with a lower one. Each applies within its own partition, except that an
// unpartitioned equality delete applies everywhere. A deletion vector replaces its data file's position deletes.
//
// Specification: "Scan Planning".

import { compareStrings, tupleKey } from "../../../model/types/values.js";
import { groupBy } from "../../../util/collections.js";
import { EQUALITY_DELETES, POSITION_DELETES, type LiveEntry, type NewEntry } from "./manifest.js";
import { isUnpartitioned } from "../metadata/partition-spec.js";
import { FILE_PATH_ID } from "../metadata/reserved-fields.js";
import { fileBounds } from "./metrics.js";

/** A position delete file for the data files whose paths are in a range. */
interface RangeDelete {
  readonly entry: LiveEntry;
  readonly lower?: string;
  readonly upper?: string;
}

/** Indexes delete files by path and partition, so that a data file is not compared with every delete file. */
export class DeleteIndex {
  readonly #byPath = new Map<string, LiveEntry[]>();
  readonly #ranges = new Map<string, RangeDelete[]>();
  /** Equality deletes are newest first, so those that apply to a file come first. */
  readonly #equalityByPartition = new Map<string, LiveEntry[]>();
  readonly #globalEquality: LiveEntry[] = [];

  constructor(deletes: readonly LiveEntry[]) {
    for (const entry of deletes.toSorted((a, b) => b.sequence_number - a.sequence_number)) {
      const file = entry.data_file;
      if (file.content !== EQUALITY_DELETES) {
        const path = onlyTarget(entry);
        if (path === undefined) addTo(this.#ranges, partitionKey(entry), { entry, ...pathBounds(entry) });
        else addTo(this.#byPath, path, entry);
      } else if (isUnpartitioned(entry.spec)) this.#globalEquality.push(entry);
      else addTo(this.#equalityByPartition, partitionKey(entry), entry);
    }
  }

  /** The delete files that apply to each data file. A data file with none is left out. */
  assign(files: readonly LiveEntry[]): Map<LiveEntry, LiveEntry[]> {
    const assigned = new Map<LiveEntry, LiveEntry[]>();
    for (const [partition, members] of groupBy(files, partitionKey)) {
      const withoutVector: LiveEntry[] = [];
      for (const file of members) {
        const own = (this.#byPath.get(file.data_file.file_path) ?? []).filter(
          (entry) => entry.sequence_number >= file.sequence_number && partitionKey(entry) === partition,
        );
        // A vector holds all the position deletes that came before it.
        const vectors = own.filter(isVector);
        if (vectors.length === 0) withoutVector.push(file);
        for (const entry of vectors.length > 0 ? vectors : own) addTo(assigned, file, entry);
        for (const equality of [this.#equalityByPartition.get(partition) ?? [], this.#globalEquality]) {
          for (const entry of equality) {
            if (entry.sequence_number <= file.sequence_number) break;
            addTo(assigned, file, entry);
          }
        }
      }
      assignRanges(this.#ranges.get(partition), withoutVector, assigned);
    }
    return assigned;
  }
}

function assignRanges(
  ranges: RangeDelete[] | undefined,
  files: LiveEntry[],
  assigned: Map<LiveEntry, LiveEntry[]>,
): void {
  if (!ranges) return;
  files.sort((a, b) => compareStrings(a.data_file.file_path, b.data_file.file_path));
  for (const { entry, lower = "", upper } of ranges) {
    let [first, end] = [0, files.length];
    while (first < end) {
      const middle = (first + end) >>> 1;
      if (compareStrings(files[middle]!.data_file.file_path, lower) < 0) first = middle + 1;
      else end = middle;
    }
    for (let file = files[first]; file; file = files[++first]) {
      if (upper !== undefined && compareStrings(file.data_file.file_path, upper) > 0) break;
      if (file.sequence_number <= entry.sequence_number) addTo(assigned, file, entry);
    }
  }
}

/** The path of the one data file that a position delete or vector applies to. Undefined if it may apply to several. */
export function onlyTarget(entry: NewEntry): string | undefined {
  const { content, referenced_data_file: target } = entry.data_file;
  if (content !== POSITION_DELETES) return undefined;
  if (target !== undefined) return target;
  const { lower, upper } = pathBounds(entry);
  return lower === upper ? lower : undefined;
}

function pathBounds({ data_file: file }: NewEntry): Omit<RangeDelete, "entry"> {
  return fileBounds(file, FILE_PATH_ID, { kind: "string" }) as Omit<RangeDelete, "entry">;
}

export function isVector({ data_file: file }: NewEntry): boolean {
  return file.content !== EQUALITY_DELETES && file.file_format.toUpperCase() === "PUFFIN";
}

export function partitionKey({ spec, data_file: file }: NewEntry): string {
  return `${spec.id}:${tupleKey(file.partition)}`;
}

function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}
