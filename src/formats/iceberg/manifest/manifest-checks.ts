// Detects a manifest or manifest list that was truncated or replaced. Avro has no end marker, so a file that is cut at
// the end of a block is still valid, and only the counts in its manifest list or snapshot can show the loss.
//
// Some writers record wrong counts, and tools that rewrite a table's paths leave wrong lengths. So a single mismatch
// counts as corruption only if the file's writer is known to count exactly.

import { quoted } from "../../../util/errors.js";
import { nameOf } from "../../../storage/location.js";
import type { Container } from "../avro/container.js";
import type { SnapshotJson } from "../metadata/metadata.js";

/** What a manifest holds, or what its list says that it holds. A count that is not recorded is NaN. */
export interface ManifestTotals {
  readonly bytes: number;
  readonly files: number;
  readonly rows: number;
  /** The snapshot that added its new files. */
  readonly snapshotId: bigint | undefined;
}

/** What a manifest list holds. */
export interface ListTotals {
  readonly manifests: number;
  readonly dataFiles: number;
  readonly rows: number;
  readonly deleteFiles: number;
}

/** Says how a manifest differs from its entry in the manifest list, if the difference shows corruption. */
export function manifestFault(
  found: ManifestTotals,
  recorded: ManifestTotals,
  snapshots: readonly SnapshotJson[],
): string | undefined {
  if (found.bytes < recorded.bytes) {
    if (found.files < recorded.files) {
      return `it holds ${found.files} of its ${recorded.files} files, so it has been cut short or replaced`;
    }
    if (found.files === 0 && Number.isNaN(recorded.files)) return "it holds no file, so it has been cut short";
  }
  const unit = (["files", "rows"] as const).find((key) => differ(found[key], recorded[key]));
  const isOtherSnapshot = (found.snapshotId ?? recorded.snapshotId) !== (recorded.snapshotId ?? found.snapshotId);
  if (!unit && !isOtherSnapshot) return undefined;
  const writer = snapshots.find((snapshot) => snapshot["snapshot-id"] === recorded.snapshotId);
  // If the snapshot that wrote the manifest has expired, the other snapshots are the only evidence of which engine it
  // was.
  const isReliable = writer ? countsExactly(writer) : found.bytes !== recorded.bytes && snapshots.every(countsExactly);
  if (!isReliable && !(isOtherSnapshot && found.bytes !== recorded.bytes)) return undefined;
  return unit
    ? `it has ${found[unit]} ${unit} where its list says ${recorded[unit]}, so it has been replaced`
    : `it is a manifest of snapshot ${found.snapshotId}, not of ${recorded.snapshotId}, so it has been replaced`;
}

/** Says how a manifest list differs from its snapshot's summary, if the difference shows corruption. */
export function listFault(file: Container, found: ListTotals, snapshot: SnapshotJson): string | undefined {
  const { summary, "snapshot-id": id } = snapshot;
  const header = new TextDecoder().decode(file.header.get("snapshot-id"));
  // A snapshot may share another's manifest list, but the file's name then has the other snapshot's id.
  if (header && header !== String(id) && nameOf(file.location).startsWith(`snap-${id}-`)) {
    return `it is the list of snapshot ${quoted(header)}, not of ${id}, so it has been replaced`;
  }
  const claimed = (key: string): number => Number(summary?.[key]);
  const lacksManifests = claimed("manifests-created") + claimed("manifests-kept") > found.manifests;
  const lacksData = claimed("total-data-files") > found.dataFiles;
  const lacksRows = claimed("total-records") > found.rows;
  const lacksDeletes = claimed("total-delete-files") > found.deleteFiles;
  const isCut = isOwn(snapshot)
    ? lacksManifests || lacksData || lacksRows || lacksDeletes
    : (lacksData && lacksRows) || (lacksManifests && (lacksData || lacksDeletes));
  const lacksNewDeletes = claimed("added-delete-files") > found.deleteFiles && lacksDeletes;
  return isCut || lacksNewDeletes ? "it lists fewer files than its snapshot has, so it has been cut short" : undefined;
}

/**
 * Whether Varve wrote the snapshot. Its totals come from the list itself; other writers keep running totals, which
 * drift.
 */
function isOwn({ summary }: SnapshotJson): boolean {
  return summary?.["varve.operation"] !== undefined;
}

/** Whether Varve or the Java library wrote the snapshot. Both count a manifest's entries as they write them. */
function countsExactly(snapshot: SnapshotJson): boolean {
  return isOwn(snapshot) || ["iceberg-version", "spark.app.id"].some((key) => snapshot.summary?.[key] !== undefined);
}

function differ(found: number, recorded: number): boolean {
  return !Number.isNaN(recorded) && found !== recorded;
}
