// Chooses the files of a clustered table that are clustered together. It is a pure function of the live files.
//
// The files of one such rewrite are a run. They cover different ranges of the columns, while each run covers them all, so
// a selective scan reads from every run. Invariant: a run is merged only until it is complete, so the work of a
// compaction follows the new rows and not the size of the table.

import { sizeOf, type DataFile } from "../../model/table/data-file.js";
import { groupBy } from "../../util/collections.js";
import type { GroupLimits } from "./file-groups.js";
import { hasPlainLayout, runOf } from "./run-tag.js";

/**
 * The sizes of a complete run and of a full group, as multiples of the target file size. Spark's defaults for its cubes
 * are the same.
 */
const COMPLETE_RUN = 100;
const FULL_GROUP = 150;
/**
 * The least data worth clustering, as a multiple of the target file size. With less, a scan would have no file to skip.
 */
const WORTH_CLUSTERING = 2;
/** Maintenance adds an existing run to a group if the run is at most this many times the size of the group so far. */
const MAX_RUN_RATIO = 2;
/** The size from which Spark no longer merges a cube with others. */
const COMPLETE_CUBE_BYTES = 100 * 2 ** 30;

const isClustered = ({ cube }: DataFile): boolean => cube?.isCurrent === true;

/** The files that are clustered by the table's present columns, run by run. */
export function runsOf(files: readonly DataFile[]): DataFile[][] {
  return [...groupBy(files.filter(isClustered), runOf).values()];
}

export function incompleteRuns(files: readonly DataFile[], targetFileSize: number): DataFile[][] {
  return runsOf(files).filter((run) => sizeOf(run) < COMPLETE_RUN * targetFileSize);
}

/**
 * Gathers runs and single files into groups, keeping each run whole. There is no group of just one run, which would come
 * out as it went in.
 */
export function inClusterGroups(
  units: readonly (readonly DataFile[])[],
  targetFileSize: number,
  limits?: GroupLimits,
): DataFile[][] {
  const full = Math.min(FULL_GROUP * targetFileSize, limits?.bytes ?? Infinity);
  const groups: (readonly DataFile[])[][] = [];
  let bytes = Infinity;
  for (const unit of units) {
    if (bytes >= full || groups.at(-1)!.length >= (limits?.files ?? Infinity)) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(unit);
    bytes += sizeOf(unit);
  }
  return groups.filter((group) => group.length > 1 || !isClustered(group[0]![0]!)).map((group) => group.flat());
}

/**
 * The groups that maintenance should cluster. There are none until enough data is unclustered or in runs of one file.
 * Only runs of a similar size are merged with that data, so a row is rewritten a logarithmic number of times, and there
 * are few runs.
 */
export function dueClustering(
  files: readonly DataFile[],
  targetFileSize: number,
  isSmall: (file: DataFile) => boolean,
  limits?: GroupLimits,
): DataFile[][] {
  const least = WORTH_CLUSTERING * targetFileSize;
  const room = limits?.bytes ?? Infinity;
  const plain = files.filter((file) => hasPlainLayout(file, targetFileSize));
  const runs = incompleteRuns(plain, targetFileSize);
  const loose = [...plain.filter(({ cube }) => !cube), ...runs.filter((run) => run.length === 1).flat()]
    // A group that may have to wait for a longer budget must not keep small files from being merged.
    .filter((file) => room >= least || !isSmall(file));
  let bytes = sizeOf(loose);
  if (bytes < least) return [];

  const units = loose.map((file) => [file]);
  for (const run of runs.filter((run) => run.length > 1).sort((a, b) => sizeOf(a) - sizeOf(b))) {
    if (sizeOf(run) > MAX_RUN_RATIO * bytes || bytes + sizeOf(run) > room) break;
    units.push(run);
    bytes += sizeOf(run);
  }
  return inClusterGroups(
    units,
    targetFileSize,
    limits && { bytes: Math.max(room, least), files: Math.max(limits.files, 2) },
  );
}

/**
 * The id of an incomplete cube, among the files that stay, for new runs to join. Spark merges any two incomplete cubes,
 * which would redo the work. That is why one cube can hold several runs.
 */
export function openCube(staying: readonly DataFile[]): string | undefined {
  const cubes = groupBy(staying.filter(isClustered), ({ cube }) => cube!.id);
  return [...cubes].find(([, files]) => sizeOf(files) < COMPLETE_CUBE_BYTES)?.[0];
}
