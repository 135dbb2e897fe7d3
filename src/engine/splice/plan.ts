// Decides, from footers and masks alone, which chunks of a rewrite are copied and which are encoded.
import { isDeepStrictEqual } from "node:util";
import type { DataFile } from "../../model/table/data-file.js";
import type { RowMask } from "../../model/table/row-mask.js";
import type { Footer } from "../../parquet/thrift-footer.js";
import { sumBy } from "../../util/collections.js";
import { GROUP_ROWS, ROW_GROUP_BYTES } from "../js-parquet/row-groups.js";
import type { OpenFile } from "../parquet/local-files.js";
import type { ColumnShape } from "./file-shape.js";

/** A file to rewrite, and what becomes of its rows. */
export interface SpliceInput {
  readonly file: DataFile;
  /** The rows that are left out. */
  readonly removed: RowMask;
  /** The rows that stay in their places with new values. */
  readonly updated?: RowMask;
}

export interface OldFile extends SpliceInput {
  readonly open: OpenFile;
  readonly footer: Footer;
  readonly shapes: readonly ColumnShape[];
  /** For each column of the new file, the index of this file's column that is stored in the same way, or -1. */
  readonly alike: readonly number[];
}

/** The rows of an old file from `start` up to but not including `end`. */
export interface OldRange {
  readonly from: OldFile;
  readonly start: number;
  readonly end: number;
}

/** One row group of a new file. */
export interface PlannedGroup {
  readonly ranges: readonly OldRange[];
  readonly rows: number;
  /** Which of its columns are encoded: none, those that the rewrite changes, or all. */
  readonly encodes: "none" | "changed" | "all";
  /** Unless all are encoded, the index of the old row group that has the others. */
  readonly oldGroup?: number;
  /** The stored size of the chunks that are copied, and the size before compression of those that are not. */
  readonly copiedBytes: number;
  readonly encodedBytes: number;
  /** The stored size of its rows in the old files. */
  readonly oldBytes: number;
}

/** No row group that Varve writes is larger before compression, and it must fit in memory to be encoded. */
const MAX_GROUP_BYTES = 8 * ROW_GROUP_BYTES;

export function alikeColumns(wanted: readonly ColumnShape[], found: readonly ColumnShape[]): number[] {
  const nameOf = ({ tree }: ColumnShape): string => String(tree.field_4);
  const indexes = new Map(found.map((shape, index) => [nameOf(shape), index]));
  return wanted.map((shape) => {
    const index = indexes.get(nameOf(shape));
    return index !== undefined && isDeepStrictEqual(found[index]!.tree, shape.tree) ? index : -1;
  });
}

/** The row groups of one file, each kept as a group. `changed` has the indexes of the new file's changed columns. */
export function groupsOf(from: OldFile, changed: ReadonlySet<number>): PlannedGroup[] {
  const { footer, shapes, alike, removed, updated } = from;
  const canCopy = alike.every((index, column) => index >= 0 || changed.has(column));
  const leavesOf = (columns: readonly number[]): Set<number> =>
    new Set(columns.flatMap((index) => shapes[index]?.leaves ?? []));
  const copiedLeaves = {
    none: leavesOf(alike),
    changed: leavesOf(alike.filter((_, column) => !changed.has(column))),
    all: new Set<number>(),
  };
  let end = 0;
  return footer.field_4.flatMap(({ field_1: chunks, field_3: count }, oldGroup): PlannedGroup[] => {
    const start = end;
    end += Number(count);
    const rows = end - start - removed.countIn(start, end);
    if (rows === 0) return [];
    // An update that sets only void columns changes none that a file stores.
    const isChanged = changed.size > 0 && (alike.includes(-1) || (updated?.countIn(start, end) ?? 0) > 0);
    const encodes = rows < end - start || !canCopy ? "all" : isChanged ? "changed" : "none";
    const sizes = { copiedBytes: 0, encodedBytes: 0, oldBytes: 0 };
    chunks.forEach(({ field_3: metadata }, leaf) => {
      const [plain, stored] = [Number(metadata?.field_6 ?? 0), Number(metadata?.field_7 ?? 0)];
      if (copiedLeaves[encodes].has(leaf)) sizes.copiedBytes += stored;
      else sizes.encodedBytes += plain;
      sizes.oldBytes += (stored * rows) / (end - start);
    });
    return [{ ranges: [{ from, start, end }], rows, encodes, oldGroup, ...sizes }];
  });
}

/** For a compaction: row groups that are too small to keep are joined, and encoded together after the others. */
export function withSmallGroupsJoined(groups: readonly PlannedGroup[]): PlannedGroup[] {
  const isLarge = ({ rows, oldBytes }: PlannedGroup): boolean =>
    rows >= GROUP_ROWS / 4 || oldBytes >= ROW_GROUP_BYTES / 4;
  const bins: PlannedGroup[][] = [];
  let [rows, bytes] = [Infinity, Infinity];
  for (const group of groups.filter((it) => !isLarge(it))) {
    if (rows >= GROUP_ROWS || bytes >= ROW_GROUP_BYTES) [bins[bins.length], rows, bytes] = [[], 0, 0];
    bins.at(-1)!.push(group);
    rows += group.rows;
    bytes += group.copiedBytes + group.encodedBytes;
  }
  const joined = bins.map((bin): PlannedGroup => ({
    ranges: bin.flatMap(({ ranges }) => ranges),
    rows: sumOf(bin, "rows"),
    encodes: "all",
    copiedBytes: 0,
    encodedBytes: sumOf(bin, "copiedBytes") + sumOf(bin, "encodedBytes"),
    oldBytes: sumOf(bin, "oldBytes"),
  }));
  return [...groups.filter(isLarge), ...joined];
}

/** Encoding for a splice costs more than in a plain rewrite, so most of the bytes must be copied. */
export function isWorthSplicing(groups: readonly PlannedGroup[]): boolean {
  return (
    groups.length > 0 &&
    2 * sumOf(groups, "copiedBytes") >= sumOf(groups, "oldBytes") &&
    groups.every(({ encodes, encodedBytes }) => encodes === "none" || encodedBytes <= MAX_GROUP_BYTES)
  );
}

/**
 * Splits the groups, in order, into lists of about `capacity` each. A list ends with the group that reaches the
 * capacity.
 */
export function splitByWeight<T>(groups: readonly T[], weigh: (group: T) => number, capacity: number): T[][] {
  const lists: T[][] = [];
  let weight = Infinity;
  for (const group of groups) {
    if (weight >= capacity) [lists[lists.length], weight] = [[], 0];
    lists.at(-1)!.push(group);
    weight += weigh(group);
  }
  return lists;
}

function sumOf(groups: readonly PlannedGroup[], key: "rows" | "copiedBytes" | "encodedBytes" | "oldBytes"): number {
  return sumBy(groups, (group) => group[key]);
}
