// When a compaction commits first, moves a transaction's deletes into the files that the compaction wrote.
//
// Invariant: afterwards the transaction deletes rows of the same values as before, and as many of each.
//
// Race: the compaction may itself have carried over the deletes of a third writer, so its new files can have deleted
// rows from the start. Those are never taken for the transaction's rows, and stay deleted.
//
// Specifications: Delta, "Add File and Remove File" (`dataChange`); Iceberg, "Snapshots" (`replace`).

import type { Commit } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { FileWithDeletes } from "../model/table/change.js";
import { byLocation, type DataFile } from "../model/table/data-file.js";
import { selectedCount, type RowMask, type RowSelection } from "../model/table/row-mask.js";
import type { Rebase } from "./transaction.js";

/** Loads the deleted rows of each file. */
export type DeletedRowsOf = (files: readonly DataFile[], state: TableSnapshot) => Promise<RowMask[]>;

/**
 * Finds rows by value. For each target, it returns the positions of rows that equal the given rows, with as many of
 * each value as were given. The rows in a target's mask are skipped. Undefined if some row is not found.
 */
export type FindRows = (
  rows: readonly RowSelection[],
  targets: readonly Pick<RowSelection, "file" | "mask">[],
  state: TableSnapshot,
) => Promise<RowMask[] | undefined>;

/** The reading of rows that conflict resolution needs from the engine. */
export interface RowAccess {
  readonly deletedRowsOf: DeletedRowsOf;
  /** Without it, work whose rows have moved runs again. */
  readonly findRows?: FindRows | undefined;
}

/** Beyond this many rows, running again is likely to cost less than finding them. */
const MAX_FOLLOWED_ROWS = 2 ** 20;

/** The deletes of `from` as they are after the compactions, which led to `to`. Undefined if they cannot be followed. */
export async function followCompactions(
  from: Rebase,
  to: Pick<Rebase, "base" | "read">,
  compactions: readonly Commit[],
  { deletedRowsOf, findRows }: RowAccess,
): Promise<Rebase | undefined> {
  const now = byLocation(to.read);
  const stays = (file: DataFile): boolean => now.has(file.location);
  const own = from.removed.concat(from.withDeletes.map(({ file }) => file));
  if (own.some((file) => stays(file) && compactions.some((winner) => winner.touches(file)))) return undefined;
  const removed = from.removed.flatMap((file) => now.get(file.location) ?? []);
  const withDeletes = from.withDeletes.flatMap((entry): FileWithDeletes[] =>
    stays(entry.file) ? [{ ...entry, file: now.get(entry.file.location)! }] : [],
  );
  if (own.every(stays)) return { ...to, removed, withDeletes };
  if (!findRows) return undefined;

  const whole = from.removed.filter((file) => !stays(file));
  const moved: RowSelection[] = (await deletedRowsOf(whole, to.base))
    .map((mask, index) => ({ file: whole[index]!, mask, except: true }))
    .concat(
      from.withDeletes.flatMap(({ file, newlyDeleted: mask }) => (stays(file) ? [] : { file, mask, except: false })),
    );
  if (!(selectedCount(moved) <= MAX_FOLLOWED_ROWS)) return undefined;

  // A file can be given deletes only if its row count is known.
  const before = new Set(from.read.map((file) => file.location));
  const arrived = to.read.filter((file) => !before.has(file.location) && file.rows !== undefined);
  const targets = (await deletedRowsOf(arrived, to.base)).map((mask, index) => ({ file: arrived[index]!, mask }));
  const found = await findRows(moved, targets, to.base);
  if (!found) return undefined;
  for (const [index, { file, mask }] of targets.entries()) {
    const newlyDeleted = found[index]!;
    if (newlyDeleted.count === 0) continue;
    const allDeleted = mask.union(newlyDeleted);
    if (allDeleted.count === file.rows) removed.push(file);
    else withDeletes.push({ file, allDeleted, newlyDeleted });
  }
  return { ...to, removed, withDeletes };
}
