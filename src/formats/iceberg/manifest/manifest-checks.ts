// Avro has no end marker, so a manifest or manifest list that is cut at the end of a block is still a valid file, and so
// is another one in its place. Only what the file above it records can tell. Some writers record wrong counts, and
// tools that rewrite a table's paths leave wrong lengths, so one difference is enough only if the writer is known.

import { fromUtf8 } from "../../../util/bytes.js";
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

/** A phrase for how a manifest differs from its record, if that shows damage. */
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
  const isStranger = (found.snapshotId ?? recorded.snapshotId) !== (recorded.snapshotId ?? found.snapshotId);
  if (!unit && !isStranger) return undefined;
  const writer = snapshots.find((snapshot) => snapshot["snapshot-id"] === recorded.snapshotId);
  // Once the snapshot that wrote it has expired, the others are the only sign of which engines write this table.
  const isReliable = writer ? countsExactly(writer) : found.bytes !== recorded.bytes && snapshots.every(countsExactly);
  if (!isReliable) return undefined;
  return unit
    ? `it has ${found[unit]} ${unit} where its list says ${recorded[unit]}, so it has been replaced`
    : `it is a manifest of snapshot ${found.snapshotId}, not of ${recorded.snapshotId}, so it has been replaced`;
}

/** A phrase for how a manifest list differs from its snapshot, if that shows damage. */
export function listFault(file: Container, found: ListTotals, snapshot: SnapshotJson): string | undefined {
  const { summary, "snapshot-id": id } = snapshot;
  const header = file.header.get("snapshot-id");
  // A snapshot may share the list of another, but then the list is not named after it.
  if (header && fromUtf8(header) !== String(id) && nameOf(file.location).startsWith(`snap-${id}-`)) {
    return `it is the list of snapshot ${fromUtf8(header)}, not of ${id}, so it has been replaced`;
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

/** Varve takes the totals of a summary from the list itself. Other writers add to the previous totals, which can drift. */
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
