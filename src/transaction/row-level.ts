import type { Commit } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { Change, FileWithDeletes } from "../model/table/change.js";
import type { DataFile } from "../model/table/data-file.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { RowMask, RowSelection } from "../model/table/row-mask.js";
import type { ReadSet, Rebase } from "./transaction.js";

/** The rows of each file that its deletes hide. */
export type HiddenRows = (files: readonly DataFile[], state: TableSnapshot) => Promise<RowMask[]>;

/**
 * The rules about files, asked again about rows. If no row that the winners removed or added satisfies any filter of the
 * loser, it would read the same rows on the head and do the same, so its masks are joined with theirs.
 * Only the net difference counts: a row that came and went between the two versions is in neither.
 */
export async function rebaseRows(
  change: Change,
  reads: ReadSet,
  { head, winners }: { readonly head: TableSnapshot; readonly winners: readonly Commit[] },
  deletedRowsOf: HiddenRows,
): Promise<Rebase | undefined> {
  const isTouched = (file: DataFile): boolean => winners.some((winner) => winner.touches(file));
  const { files: read } = await head.files({ op: "or", terms: reads.filters });
  const now = new Map(read.map((file) => [file.location, file]));
  if (change.removed.some((file) => isTouched(file) || !now.has(file.location))) return undefined;
  if (change.withDeletes.some(({ file }) => !now.has(file.location))) return undefined;

  const moves = plainMoves(winners, reads);
  const changed = [...reads.files.values()].filter((file) =>
    now.has(file.location) ? isTouched(file) : !moves.some((move) => move.touches(file)),
  );
  const staying = changed.flatMap((file) => now.get(file.location) ?? []);
  const harmless = [...moves, ...winners.filter((winner) => isExcused(winner, change))];
  const excused = new Set(harmless.flatMap((winner) => winner.added.map((file) => file.location)));
  const arrived = read.filter((file) => !reads.files.has(file.location) && !excused.has(file.location));
  const [before, after] = [await deletedRowsOf(changed, head), await deletedRowsOf([...staying, ...arrived], head)];
  const hiddenNow = new Map([...staying, ...arrived].map((file, index) => [file.location, after[index]!]));

  const differences: RowSelection[] = changed.map((file, index) => {
    const allDeleted = hiddenNow.get(file.location);
    return { file, mask: allDeleted?.difference(before[index]!) ?? before[index]!, except: !allDeleted };
  });
  for (const file of arrived) differences.push({ file, mask: hiddenNow.get(file.location)!, except: true });
  for (const [index, filter] of reads.filters.entries()) {
    const suspects = differences.filter(
      ({ file, mask, except }) => (except || mask.count > 0) && fileMayMatch(filter, file),
    );
    if (suspects.length > 0 && ((await reads.tests[index]?.(suspects)) ?? true)) return undefined;
  }

  const removed = change.removed.map((file) => now.get(file.location)!);
  const withDeletes: FileWithDeletes[] = [];
  for (const { file, allDeleted, newlyDeleted } of change.withDeletes) {
    const theirs = hiddenNow.get(file.location);
    const joined = theirs?.union(newlyDeleted) ?? allDeleted;
    // A filter that varies, such as one on now(), may not find again the rows that it found before.
    if (theirs && joined.count < theirs.count + newlyDeleted.count) return undefined;
    if (joined.count === file.rows) removed.push(now.get(file.location)!);
    else withDeletes.push({ file: now.get(file.location)!, allDeleted: joined, newlyDeleted });
  }
  return { base: head, read, removed, withDeletes };
}

/** The compactions whose files, old and new, no other winner had a hand in: the rows that were read are all still there. */
function plainMoves(winners: readonly Commit[], reads: ReadSet): Commit[] {
  return winners.filter((move) => {
    if (move.changesRows || move.added.length === 0) return false;
    const files = [...reads.files.values()].filter((file) => move.touches(file)).concat(move.added);
    const meddles = (other: Commit): boolean =>
      other.added.some((file) => move.touches(file)) || files.some((file) => other.touches(file));
    return !winners.some((other) => other !== move && meddles(other));
  });
}

/** Whether the isolation level lets this winner add any rows. A compaction adds none, but may move rows that were read. */
function isExcused({ changesRows, blind }: Commit, { isolation }: Change): boolean {
  return changesRows && (isolation === "snapshot" || (isolation === "write-serializable" && blind));
}
