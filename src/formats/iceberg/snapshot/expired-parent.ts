// Tells what a snapshot changed when its parent may have expired. A reader of changes that has seen the parent needs
// only the snapshot's own manifests, which mark the entries that it added and deleted.
//
// Invariant: not every writer marks what it removes, so the marks are believed only if they agree with the summary.
//
// Specification: "Manifest Entry Fields", and "Optional Snapshot Summary Fields".

import type { DataFile } from "../../../model/table/data-file.js";
import { mapInParallel } from "../../../util/parallel.js";
import type { Commit } from "../../format.js";
import type { Position } from "../../snapshot.js";
import { readManifestList } from "../manifest/manifest-list.js";
import { ADDED, isData, readDeletedEntries, readManifest, type LiveEntry } from "../manifest/manifest.js";
import type { TableFiles } from "../manifest/table-files.js";
import type { SnapshotJson } from "../metadata/metadata.js";
import { ancestorsOf } from "../metadata/snapshot-refs.js";
import { findSnapshot, parentIdOf, versionOf } from "../metadata/snapshots.js";
import { MissingFileError } from "../util/errors.js";
import { withDeletes } from "./plan.js";
import type { IcebergSnapshot } from "./snapshot.js";
import { describe, describeAll, hasGapBefore, noFiles, summarize, type ChangedEntries } from "./winning-commits.js";

export async function commitsSince(
  position: Position,
  head: IcebergSnapshot,
): Promise<Commit[] | "expired" | "diverged"> {
  const { table, source } = head.parts;
  const line = ancestorsOf(source.metadata, head.snapshotId).reverse();
  const index = line.findIndex((snapshot) => snapshot["snapshot-id"] === position.snapshotId);
  if (index >= 0) return (await describeAll(head, line.slice(index + 1), line[index])) ?? "expired";

  const [first, ...rest] = line;
  if (position.snapshotId === undefined) {
    const hasGap = (first && parentIdOf(first) !== undefined) || hasGapBefore(first, 0, source.metadata);
    return (hasGap ? undefined : await describeAll(head, line)) ?? "expired";
  }
  try {
    if (!first || !(await isChildOf(table, first, position))) {
      const isLater =
        first &&
        (versionOf(first) > position.version ||
          (versionOf(first) === 0 && !findSnapshot(source.metadata, position.snapshotId)));
      return isLater ? "expired" : "diverged";
    }
    const later = await describeAll(head, rest, first);
    if (!later) return "expired";
    const summary = summarize(first);
    if (!summary.changesRows) return [{ ...noFiles(head), ...summary }, ...later];
    const marked = await markedEntries(table, first);
    return marked ? [describe(table, first, marked), ...later] : "expired";
  } catch (error) {
    // Expiry has deleted a manifest or manifest list since the head was loaded.
    if (error instanceof MissingFileError) return "expired";
    throw error;
  }
}

export async function filesBefore({ parts: { table, snapshot } }: IcebergSnapshot): Promise<DataFile[] | undefined> {
  const marked = snapshot && (await markedEntries(table, snapshot));
  if (!marked) return undefined;
  const manifests = await readManifestList(table, snapshot);
  const kept = await mapInParallel(manifests, (it) => readManifest(table, it, (entry) => !isAddedBy(snapshot, entry)));
  const entries = [...kept.flat(), ...marked.removed];
  const deletes = entries.filter((entry) => !isData(entry));
  return withDeletes(table, entries.filter(isData), deletes);
}

/**
 * Whether the snapshot is the child of `parent`. Some engines erase a snapshot's link to its expired parent. The next
 * sequence number alone does not prove descent, since the table may have been rolled back in between. It is proved if
 * the snapshot has inherited a manifest or a file that the parent added.
 */
async function isChildOf(table: TableFiles, snapshot: SnapshotJson, parent: Position): Promise<boolean> {
  if (parentIdOf(snapshot) !== undefined) return parentIdOf(snapshot) === parent.snapshotId;
  if (versionOf(snapshot) !== parent.version + 1) return false;
  const manifests = await readManifestList(table, snapshot);
  if (manifests.some((manifest) => manifest.added_snapshot_id === parent.snapshotId)) return true;
  const isParents = (entry: LiveEntry): boolean => entry.sequence_number === parent.version;
  for (const manifest of manifests) {
    if ((await readManifest(table, manifest, isParents)).length > 0) return true;
    if ((await readDeletedEntries(table, manifest)).some(isParents)) return true;
  }
  return false;
}

/** Undefined if the summary does not confirm that every change is marked. */
async function markedEntries(table: TableFiles, snapshot: SnapshotJson): Promise<ChangedEntries | undefined> {
  const manifests = await readManifestList(table, snapshot);
  const own = manifests.filter((manifest) => manifest.added_snapshot_id === snapshot["snapshot-id"]);
  const added = (
    await mapInParallel(own, (it) => readManifest(table, it, (entry) => isAddedBy(snapshot, entry)))
  ).flat();
  const removed = (await mapInParallel(own, (it) => readDeletedEntries(table, it))).flat();
  const summary = snapshot.summary ?? {};
  const agrees = (entries: LiveEntry[], dataKey: string, deleteKey: string): boolean => {
    const dataFiles = entries.filter(isData).length;
    return (
      Number(summary[dataKey] ?? 0) === dataFiles && Number(summary[deleteKey] ?? 0) === entries.length - dataFiles
    );
  };
  const isConfirmed =
    "total-data-files" in summary &&
    agrees(added, "added-data-files", "added-delete-files") &&
    agrees(removed, "deleted-data-files", "removed-delete-files");
  return isConfirmed ? { added, removed } : undefined;
}

function isAddedBy(snapshot: SnapshotJson, entry: LiveEntry): boolean {
  return entry.status === ADDED && entry.snapshot_id === snapshot["snapshot-id"];
}
