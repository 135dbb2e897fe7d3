// Row-level conflict resolution for merge-on-read tables, tried after a rule about whole files has found a conflict.
//
// Invariant: a transaction is rebased only if no row that the winners added or removed satisfies any of its filters. It
// would then read the same rows on the head, and make the same change.
//
// Race: two writers delete different rows of one file. A new deletion vector replaces the file's previous one, so the
// loser's vector must be merged with the winner's, or the winner's deleted rows would come back.
//
// Specifications: "Deletion Vectors" in both.

import type { Commit } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { Change, FileWithDeletes } from "../model/table/change.js";
import type { DataFile } from "../model/table/data-file.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { RowMask, RowSelection } from "../model/table/row-mask.js";
import type { ReadSet, Rebase } from "./transaction.js";

/** Loads the deleted rows of each file. */
export type DeletedRowsOf = (files: readonly DataFile[], state: TableSnapshot) => Promise<RowMask[]>;

/**
 * The transaction's reads and deletes as they would be on `head`, or undefined if the winners changed a row that it
 * read. Only the net difference counts: a row that was added and deleted again between the two versions is ignored.
 */
export async function rebaseRows(
  change: Change,
  reads: ReadSet,
  { head, winners }: { readonly head: TableSnapshot; readonly winners: readonly Commit[] },
  deletedRowsOf: DeletedRowsOf,
): Promise<Rebase | undefined> {
  const isTouched = (file: DataFile): boolean => winners.some((winner) => winner.touches(file));
  const { files: read } = await head.files({ op: "or", terms: reads.filters });
  const now = new Map(read.map((file) => [file.location, file]));
  if (change.removed.some((file) => isTouched(file) || !now.has(file.location))) return undefined;
  if (change.withDeletes.some(({ file }) => !now.has(file.location))) return undefined;

  const moves = isolatedCompactions(winners, reads);
  const changed = [...reads.files.values()].filter((file) =>
    now.has(file.location) ? isTouched(file) : !moves.some((move) => move.touches(file)),
  );
  const staying = changed.flatMap((file) => now.get(file.location) ?? []);
  const harmless = [...moves, ...winners.filter((winner) => mayMissAddedRows(winner, change))];
  const ignored = new Set(harmless.flatMap((winner) => winner.added.map((file) => file.location)));
  const arrived = read.filter((file) => !reads.files.has(file.location) && !ignored.has(file.location));
  const [before, after] = [await deletedRowsOf(changed, head), await deletedRowsOf([...staying, ...arrived], head)];
  const deletedNow = new Map([...staying, ...arrived].map((file, index) => [file.location, after[index]!]));

  const differences: RowSelection[] = changed.map((file, index) => {
    const allDeleted = deletedNow.get(file.location);
    return { file, mask: allDeleted?.difference(before[index]!) ?? before[index]!, except: !allDeleted };
  });
  for (const file of arrived) differences.push({ file, mask: deletedNow.get(file.location)!, except: true });
  for (const [index, filter] of reads.filters.entries()) {
    const suspects = differences.filter(
      ({ file, mask, except }) => (except || mask.count > 0) && fileMayMatch(filter, file),
    );
    if (suspects.length > 0 && ((await reads.tests[index]?.(suspects)) ?? true)) return undefined;
  }

  const removed = change.removed.map((file) => now.get(file.location)!);
  const withDeletes: FileWithDeletes[] = [];
  for (const { file, allDeleted, newlyDeleted } of change.withDeletes) {
    const theirs = deletedNow.get(file.location);
    const joined = theirs?.union(newlyDeleted) ?? allDeleted;
    // Both writers deleted the same row. The tests above can miss that when a filter varies, such as one on now().
    if (theirs && joined.count < theirs.count + newlyDeleted.count) return undefined;
    if (joined.count === file.rows) removed.push(now.get(file.location)!);
    else withDeletes.push({ file: now.get(file.location)!, allDeleted: joined, newlyDeleted });
  }
  return { base: head, read, removed, withDeletes };
}

/** The compactions whose input and output files no other winner touched. They moved rows, but changed none. */
function isolatedCompactions(winners: readonly Commit[], reads: ReadSet): Commit[] {
  return winners.filter((move) => {
    if (move.changesRows || move.added.length === 0) return false;
    const files = [...reads.files.values()].filter((file) => move.touches(file)).concat(move.added);
    const overlaps = (other: Commit): boolean =>
      other.added.some((file) => move.touches(file)) || files.some((file) => other.touches(file));
    return !winners.some((other) => other !== move && overlaps(other));
  });
}

/**
 * Whether the isolation level allows the loser to miss the rows that this winner added. A compaction never qualifies,
 * because its new files may hold rows that the loser read.
 */
function mayMissAddedRows({ changesRows, blind }: Commit, { isolation }: Change): boolean {
  return changesRows && (isolation === "snapshot" || (isolation === "write-serializable" && blind));
}
