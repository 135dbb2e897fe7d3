// Row-level conflict resolution for merge-on-read tables, tried after a rule about whole files has found a conflict.
//
// Invariant: a transaction is rebased only if no row that the winners added or removed satisfies any of its filters. It
// would then read the same rows on the head, and make the same change.
//
// Race: two writers delete different rows of one file. A new deletion vector replaces the file's previous one, so the
// loser's vector must be merged with the winner's, or the winner's deleted rows would come back.
//
// A compaction moves rows without changing any. So the winners are handled in steps, each of which has only compactions
// or only other commits. moved-rows.ts handles the steps of compactions.
//
// Specifications: "Deletion Vectors" in both.

import type { Commit, TableFormat } from "../formats/format.js";
import { selectorOf, type TableSnapshot } from "../formats/snapshot.js";
import type { Change, FileWithDeletes } from "../model/table/change.js";
import { byLocation, type DataFile } from "../model/table/data-file.js";
import type { Predicate } from "../model/table/predicate.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { RowSelection } from "../model/table/row-mask.js";
import { isMissingVersion } from "../util/errors.js";
import { followCompactions, type RowAccess } from "./moved-rows.js";
import type { ReadSet, Rebase, Transaction } from "./transaction.js";

/**
 * Consecutive winners. With `movesRows`, they are all compactions of rows that the transaction may have read. Without
 * it, none is.
 */
interface Step {
  readonly movesRows: boolean;
  readonly winners: Commit[];
}

/**
 * The transaction's reads and deletes as they would be on `head`, or undefined if the winners changed a row that it
 * read.
 */
export async function rebaseRows(
  { base, reads, settings }: Transaction,
  change: Change,
  { head, winners }: { readonly head: TableSnapshot; readonly winners: readonly Commit[] },
  format: Pick<TableFormat, "load">,
  access: RowAccess,
): Promise<Rebase | undefined> {
  // A compaction resolves its conflicts in compaction/carry-over.ts. A restore depends on files, not only on their
  // rows.
  if (change.operation === "optimize" || change.restored) return undefined;
  // Without change files, a change feed shows a commit as the whole files that it adds and removes.
  const mayMask = settings.every((it) => it.mergeOnRead && (!it.changeFeed || change.changeFiles.length > 0));
  const predicate: Predicate = { op: "or", terms: reads.filters };
  const steps = stepsOf(winners, predicate);
  let from: Rebase | undefined = { ...change, base, read: [...reads.files.values()] };
  for (const step of steps) {
    const state = step === steps.at(-1) ? head : await versionAfter(format, step.winners.at(-1)!);
    if (!state) return undefined;
    const to = { base: state, read: (await state.files(predicate)).files };
    from = step.movesRows
      ? await followCompactions(from, to, step.winners, mayMask ? access : { ...access, findRows: undefined })
      : await rebaseOverChanges(from, to, step.winners, change, reads, access);
    if (!from) return undefined;
  }
  return from;
}

function stepsOf(winners: readonly Commit[], predicate: Predicate): Step[] {
  const steps: Step[] = [];
  for (const winner of winners) {
    const movesRows = !winner.changesRows && winner.added.some((file) => fileMayMatch(predicate, file));
    if (steps.at(-1)?.movesRows !== movesRows) steps.push({ movesRows, winners: [] });
    steps.at(-1)!.winners.push(winner);
  }
  return steps;
}

/** Undefined if cleanup has removed the version. */
function versionAfter(format: Pick<TableFormat, "load">, commit: Commit): Promise<TableSnapshot | undefined> {
  return format.load(selectorOf(commit)).catch((error: unknown) => {
    if (isMissingVersion(error)) return undefined;
    throw error;
  });
}

/** Only the net difference counts: a row that was added and deleted again between the two versions is ignored. */
async function rebaseOverChanges(
  from: Rebase,
  to: Pick<Rebase, "base" | "read">,
  winners: readonly Commit[],
  change: Change,
  reads: ReadSet,
  { deletedRowsOf }: RowAccess,
): Promise<Rebase | undefined> {
  const isTouched = (file: DataFile): boolean => winners.some((winner) => winner.touches(file));
  const now = byLocation(to.read);
  if (from.removed.some((file) => isTouched(file) || !now.has(file.location))) return undefined;
  if (from.withDeletes.some(({ file }) => !now.has(file.location))) return undefined;

  const changed = from.read.filter((file) => !now.has(file.location) || isTouched(file));
  const staying = changed.flatMap((file) => now.get(file.location) ?? []);
  const missed = winners.filter((winner) => mayMissAddedRows(winner, change)).flatMap((winner) => winner.added);
  const known = new Set(from.read.concat(missed).map((file) => file.location));
  const arrived = to.read.filter((file) => !known.has(file.location));
  const before = await deletedRowsOf(changed, to.base);
  const after = await deletedRowsOf([...staying, ...arrived], to.base);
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

  const removed = from.removed.map((file) => now.get(file.location)!);
  const withDeletes: FileWithDeletes[] = [];
  for (const { file, allDeleted, newlyDeleted } of from.withDeletes) {
    const theirs = deletedNow.get(file.location);
    const joined = theirs?.union(newlyDeleted) ?? allDeleted;
    // Both writers deleted the same row. The tests above can miss that when a filter varies, such as one on now().
    if (theirs && joined.count < theirs.count + newlyDeleted.count) return undefined;
    if (joined.count === file.rows) removed.push(now.get(file.location)!);
    else withDeletes.push({ file: now.get(file.location)!, allDeleted: joined, newlyDeleted });
  }
  return { ...to, removed, withDeletes };
}

/**
 * Whether the isolation level allows the loser to miss the rows that this winner added. A compaction never qualifies,
 * because its new files may hold rows that the loser read.
 */
function mayMissAddedRows({ changesRows, blind }: Commit, { isolation }: Change): boolean {
  return changesRows && (isolation === "snapshot" || (isolation === "write-serializable" && blind));
}
