// Keeps a compaction's output correct while other writers change its input.
//
// Invariant: the output files have the same live rows as the input files have in `base`. So a commit directly after
// `base` that replaces the inputs with the outputs changes no row.
//
// Race: a writer deletes or updates a row after it was copied, and the copy would bring it back. The copy is therefore
// marked as deleted in the same commit that adds it. If a writer removed an input file, for whatever reason, all its
// rows count as deleted, because any that survive are in that writer's new files.
//
// Specifications: Delta, "Add File and Remove File" (`dataChange`); Iceberg, "Scan Planning", by which position deletes
// apply to data files of their own commit, and an earlier equality delete does not.

import type { TableSnapshot } from "../../formats/snapshot.js";
import type { AddedFile } from "../../model/table/change.js";
import { hasSameIds, type DataFile } from "../../model/table/data-file.js";
import { RowMask, selectedCount, type RowSelection } from "../../model/table/row-mask.js";
import type { RowAccess } from "../moved-rows.js";

/** Files that were rewritten together, and what they became. */
export interface Rewrite {
  readonly base: TableSnapshot;
  /** As `base` lists them. */
  readonly inputs: readonly DataFile[];
  readonly outputs: readonly AddedFile[];
}

/** What became of a rewrite's inputs in a later version. */
export interface InputChanges {
  /** The inputs that are still live, as that version lists them. */
  readonly inputs: readonly DataFile[];
  /** The inputs that were removed, or whose rows changed. */
  readonly changed: readonly DataFile[];
  /** The rows that have left the inputs. Undefined if the inputs changed in a way that no deletes can express. */
  readonly gone: readonly RowSelection[] | undefined;
}

/** If a larger share of the output's rows is deleted, it would need compacting again at once, so it is discarded. */
const MAX_DELETED_SHARE = 0.5;

/** `live` holds the files of a later version with the same definition, by location. */
export async function inputChangesOf(
  { base, inputs }: Rewrite,
  live: ReadonlyMap<string, DataFile>,
  { deletedRowsOf }: RowAccess,
): Promise<InputChanges> {
  const suspects = inputs.filter((file) => !isPlainlySame(file, live.get(file.location)));
  const staying = suspects.flatMap((file) => live.get(file.location) ?? []);
  const [before, after] = [await deletedRowsOf(suspects, base), await deletedRowsOf(staying, base)];
  const deletedNow = new Map(staying.map((file, index) => [file.location, after[index]!]));

  const gone: RowSelection[] = [];
  const otherwiseChanged: DataFile[] = [];
  for (const [index, file] of suspects.entries()) {
    const [was, is] = [before[index]!, deletedNow.get(file.location)];
    if (!is) gone.push({ file, mask: was, except: true });
    // A restore brings deleted rows back.
    else if (is.union(was).count > is.count || !hasSameIds(file, live.get(file.location)!)) otherwiseChanged.push(file);
    else if (is.count > was.count) gone.push({ file, mask: is.difference(was), except: false });
  }
  return {
    inputs: inputs.flatMap((file) => live.get(file.location) ?? []),
    changed: gone.map(({ file }) => file).concat(otherwiseChanged),
    gone: otherwiseChanged.length > 0 ? undefined : gone,
  };
}

/** The rewrite on `head`, with the rows that are gone deleted from its output. Undefined if it must be done again. */
export async function carryOver(
  { outputs }: Rewrite,
  { inputs, gone }: InputChanges,
  head: TableSnapshot,
  { findRows }: RowAccess,
): Promise<Rewrite | undefined> {
  if (!gone || !findRows || inputs.length === 0) return undefined;
  const targets = outputs.map((file) => ({ file, mask: file.deletedRows ?? new RowMask() }));
  const deleted = selectedCount(gone) + targets.reduce((total, { mask }) => total + mask.count, 0);
  if (!(deleted <= MAX_DELETED_SHARE * outputs.reduce((total, file) => total + file.rows, 0))) return undefined;
  const found = await findRows(gone, targets, head);
  if (!found) return undefined;
  const masked = targets.flatMap(({ file, mask }, index): AddedFile[] => {
    const deletedRows = mask.union(found[index]!);
    if (deletedRows.count === file.rows) return [];
    return [deletedRows.count === 0 ? file : { ...file, deletedRows }];
  });
  return { base: head, inputs, outputs: masked };
}

/**
 * Whether the metadata alone shows that a file has the same rows. Delete files never change, so their locations can be
 * compared. A deletion vector has no location to compare.
 */
function isPlainlySame(was: DataFile, is: DataFile | undefined): boolean {
  if (is?.deletes.length !== was.deletes.length || !hasSameIds(was, is)) return false;
  return was.deletes.every((deletes, index) => {
    const other = is.deletes[index]!;
    return deletes.kind !== "vector" && other.kind !== "vector" && deletes.location === other.location;
  });
}
