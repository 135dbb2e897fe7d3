// Chooses the files that maintenance rewrites. It is a pure function of the live files.
//
// Invariant: small files are merged only with others of about the same weight (their rows, or else their bytes), so
// that each rewrite makes a row's file several times larger. A row is then rewritten a logarithmic number of times, and
// a partition keeps a logarithmic number of small files. Nothing here depends on the time, so a partition that gets no
// more writes is eventually left alone.

import { partitionKeyOf, type DataFile } from "../../model/table/data-file.js";
import { groupBy } from "../../util/collections.js";
import { dueClustering, runsOf } from "./clustering.js";
import { inBoundedGroups, type GroupLimits } from "./file-groups.js";
import { heavilyMasked } from "./masked-files.js";
import { hasPlainLayout, tagOf } from "./run-tag.js";

/** Fewer small files than this in a partition cost a scan too little to be worth a rewrite. */
export const MANY_FILES = 10;
/** A file of at least this share of the target size is never merged. */
const SMALL = 0.25;
/** A file joins a merge only if the result is this many times its weight. */
const GROWTH = 6;
/**
 * Files of steadily rising weights never fill a tier. So if this many files would be left, half the usual growth is
 * enough.
 */
const CROWDED = 30;
const MAX_GROUP_FILES = 1000;

/** Files of one partition that are rewritten together. */
export interface TierGroup {
  readonly files: readonly DataFile[];
  /** How many of them are rewritten for their deletes. The others are small. */
  readonly masked: number;
  /** The group is one file whose rows were ordered or sized on purpose, and must stay so. */
  readonly keepsLayout: boolean;
  /** The files are rewritten to be clustered, and need not be small. */
  readonly isForClustering?: boolean;
}

/** As `planTiers`. On a clustered table, the groups that are due to be clustered follow. */
export function planDue(
  files: readonly DataFile[],
  targetFileSize: number,
  isClustered: boolean,
  limits?: GroupLimits,
): TierGroup[] {
  if (!isClustered) return planTiers(files, targetFileSize, limits);
  const groups = dueClustering(files, targetFileSize, ({ size }) => size < SMALL * targetFileSize, limits);
  const taken = new Set(groups.flat());
  const others = files.filter((file) => !taken.has(file));
  return [
    ...planTiers(others, targetFileSize, limits),
    ...groups.map((files) => ({ files, masked: 0, keepsLayout: false, isForClustering: true })),
  ];
}

/** The groups that are due, those that remove the most files first. `limits` makes them smaller than one target file. */
export function planTiers(files: readonly DataFile[], targetFileSize: number, limits?: GroupLimits): TierGroup[] {
  const masked = heavilyMasked(files);
  const wholeRuns = new Set(runsOf(files).flatMap((run) => (run.length === 1 ? run : [])));
  const keepsLayout = (file: DataFile): boolean =>
    (file.cube !== undefined && !wholeRuns.has(file)) || !hasPlainLayout(file, targetFileSize);
  const full = splitByWriter(files);
  const isMergeable = (file: DataFile): boolean =>
    file.size < SMALL * targetFileSize && !keepsLayout(file) && !full.has(file);
  const groupOf = (members: readonly DataFile[]): TierGroup => ({
    files: members,
    masked: members.filter((file) => masked.has(file)).length,
    keepsLayout: keepsLayout(members[0]!),
  });

  const groups = [...masked].filter((file) => !isMergeable(file)).map((file) => groupOf([file]));
  const partitions = groupBy(files.filter(isMergeable), partitionKeyOf);
  for (const small of partitions.values()) {
    const tier = dueTier(small);
    const due = small.filter((file) => tier.has(file) || masked.has(file));
    const parts = inBoundedGroups(due, boundsFor(due, targetFileSize, limits)).map(groupOf);
    // The newest few files are left to be merged with the next ones.
    const last = parts.at(-1);
    if (last && last.masked === 0 && last.files.length < MANY_FILES && parts.length > 1) parts.pop();
    for (const part of parts) if (part.masked > 0 || part.files.length > 1) groups.push(part);
  }
  return groups.sort((a, b) => b.files.length - a.files.length);
}

/**
 * The files that one compaction wrote to one partition, if there are several, except those that are much smaller than
 * the largest. A writer can end its files well below the target size, for example when it sorts with little memory.
 * Merging those would give the same files again, for ever.
 */
function splitByWriter(files: readonly DataFile[]): Set<DataFile> {
  const runs = groupBy(files.filter(tagOf), (file) => `${tagOf(file)!.run} ${partitionKeyOf(file)}`);
  return new Set(
    [...runs.values()].flatMap((run) => {
      const largest = largestOf(run);
      return run.length > 1 ? run.filter(({ size }) => size >= SMALL * largest) : [];
    }),
  );
}

function largestOf(files: readonly DataFile[]): number {
  return files.reduce((most, { size }) => Math.max(most, size), 0);
}

/**
 * The largest set of files that can be merged, starting from the lightest. A merge includes every lighter file, because
 * an old file that stayed behind would widen the time range of a later merge.
 */
function dueTier(files: readonly DataFile[]): Set<DataFile> {
  if (files.length < MANY_FILES) return new Set();
  // A tiny file is mostly footer, so its size says little about the work of rewriting it.
  const byRows = files.every(({ rows }) => rows !== undefined);
  const weightOf = (file: DataFile): number => (byRows ? file.rows! : file.size);
  const sorted = files.toSorted((a, b) => weightOf(a) - weightOf(b));
  const countFor = (growth: number): number => {
    let [total, count] = [0, 0];
    for (const [index, file] of sorted.entries()) {
      total += weightOf(file);
      if (index + 1 >= MANY_FILES && total >= growth * weightOf(file)) count = index + 1;
    }
    return count;
  };
  const count = countFor(GROWTH);
  return new Set(sorted.slice(0, files.length - count < CROWDED ? count : countFor(GROWTH / 2)));
}

/** However tight the limits, a group has room for enough files to be worth its rewrite. */
function boundsFor(files: readonly DataFile[], targetFileSize: number, limits: GroupLimits | undefined): GroupLimits {
  return {
    bytes: Math.min(targetFileSize, Math.max(limits?.bytes ?? Infinity, GROWTH * largestOf(files))),
    files: Math.min(MAX_GROUP_FILES, Math.max(limits?.files ?? Infinity, MANY_FILES)),
  };
}
