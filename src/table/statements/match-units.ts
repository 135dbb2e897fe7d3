// How an update or delete divides its matches into the units that a repair keeps or redoes.
//
// Invariant: every row that a unit wrote came from that unit's inputs. Otherwise discarding one unit would lose or
// double the rows of another.
//
// Smaller units make a conflict cheaper, but each unit needs files of its own. So units are divided only where files
// would be anyway: between partitions, and at the target file size.

import type { FileMatch } from "../../engine/read/live-rows.js";
import type { DataFile, NewFile } from "../../model/table/data-file.js";
import { partitionFolder } from "../../model/table/partitioning.js";
import type { Unit } from "../../transaction/repair.js";
import { groupBy, sumBy } from "../../util/collections.js";
import type { Effects } from "../run/statement-run.js";

/** A file's matches, and how many rows the statement writes for them. */
export interface SizedMatch extends FileMatch {
  /** Copied and updated rows. NaN if the table does not record the file's rows. */
  readonly dataRows: number;
  readonly changeRows: number;
}

/** Matches that are written by one query. */
export interface Batch {
  readonly matches: readonly SizedMatch[];
  readonly targetFileSize: number;
}

/**
 * Roughly the most batches in a statement. Each is a query with a fixed cost, so a small target file size must not make
 * a great many.
 */
const MAX_SHARES = 16;

/** Lets a batch that fills about one file stay in one, and not spill a few rows into a second. */
const HEADROOM = 1.5;

/**
 * Packs each partition's matches into batches of about one file. The remainders of all the partitions form one more
 * batch.
 */
export function inBatches(matches: readonly SizedMatch[], targetFileSize: number): Batch[] {
  const capacity = Math.max(targetFileSize, sumBy(matches, bytesOf) / MAX_SHARES);
  const batches: Batch[] = [];
  const open = new Map<string, { matches: SizedMatch[]; bytes: number }>();
  const close = (partition: string): void => {
    const { matches, bytes } = open.get(partition)!;
    const roomy = Math.ceil(targetFileSize * HEADROOM);
    batches.push({ matches, targetFileSize: bytes < roomy ? roomy : targetFileSize });
    open.delete(partition);
  };
  for (const match of matches) {
    const [partition, bytes] = [partitionOf(match.file), bytesOf(match)];
    const held = open.get(partition)?.bytes ?? 0;
    // A batch under half full takes the next file whatever its size, or it would make a small file.
    if (held >= capacity / 2 && held + bytes > capacity) close(partition);
    const batch = open.get(partition) ?? { matches: [], bytes: 0 };
    batch.matches.push(match);
    batch.bytes += bytes;
    open.set(partition, batch);
    if (batch.bytes >= capacity) close(partition);
  }
  const rest = [...open.values()].flatMap((batch) => batch.matches);
  return rest.length > 0 ? [...batches, { matches: rest, targetFileSize }] : batches;
}

/** The units of one batch. `keepsPartitions` says that the statement moves no row to another partition. */
export function unitsOf(
  matches: readonly SizedMatch[],
  effects: Effects,
  counted: "updated" | "deleted",
  keepsPartitions: boolean,
): Unit[] {
  const keyOf = keepsPartitions && stayedInPartitions(matches, effects) ? partitionOf : (): string => "";
  const byKey = (files: readonly NewFile[]): Map<unknown, NewFile[]> => groupBy(files, keyOf);
  const [added, changeFiles] = [byKey(effects.added), byKey(effects.changeFiles)];
  const removed = new Set(effects.removed);
  const masked = new Map(effects.withDeletes.map((entry) => [entry.file, entry]));
  // A file for which nothing was written, such as one that only got a mask, is a unit by itself.
  const groups = groupBy(matches, (match) => (match.dataRows + match.changeRows === 0 ? match : keyOf(match.file)));
  return Array.from(groups, ([key, group]) => {
    const inputs = group.map(({ file }) => file);
    return {
      inputs,
      added: added.get(key),
      changeFiles: changeFiles.get(key),
      removed: inputs.filter((file) => removed.has(file)),
      withDeletes: inputs.flatMap((file) => masked.get(file) ?? []),
      rows: { [counted]: sumBy(group, ({ matched }) => matched.count) },
    };
  });
}

/** Rows also move when their file has an older partition spec, or when its writer put them in the wrong partition. */
function stayedInPartitions(matches: readonly SizedMatch[], { added, changeFiles }: Effects): boolean {
  const expected = groupBy(matches, ({ file }) => partitionOf(file));
  const agrees = (files: readonly NewFile[], rows: "dataRows" | "changeRows"): boolean => {
    const written = groupBy(files, partitionOf);
    return [...expected.keys(), ...written.keys()].every(
      (key) =>
        sumBy(expected.get(key) ?? [], (match) => match[rows]) === sumBy(written.get(key) ?? [], (file) => file.rows),
    );
  };
  return agrees(added, "dataRows") && agrees(changeFiles, "changeRows");
}

/** Two partitions with long values may share a key. That only puts them in one unit. */
function partitionOf({ spec, partition }: DataFile): string {
  return `${spec.id}/${partitionFolder(spec, partition)}`;
}

/** About how many bytes of data files are written for a match. */
function bytesOf({ file, dataRows }: SizedMatch): number {
  return file.rows === undefined ? file.size : (file.size * dataRows) / file.rows;
}
