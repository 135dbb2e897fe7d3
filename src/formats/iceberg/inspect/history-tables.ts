// The metadata tables that need only the metadata file.
import type { MetadataTable } from "../../inspection.js";
import type { SnapshotJson, TableMetadata } from "../metadata/metadata.js";
import { ancestorIds, refsOf, type RefJson } from "../metadata/snapshot-refs.js";
import { parentIdOf, snapshotsById, versionOf } from "../metadata/snapshots.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import { column, tableOf } from "./columns.js";

export function history({ parts: { source } }: IcebergSnapshot): MetadataTable {
  const { metadata } = source;
  const [snapshots, current] = [snapshotsById(metadata), ancestorIds(metadata, metadata["current-snapshot-id"])];
  const parentOf = (snapshot?: SnapshotJson): bigint | undefined => snapshot && parentIdOf(snapshot);
  return tableOf<TableMetadata["snapshot-log"][number]>(
    [
      column("made_current_at", "timestamptz", (entry) => entry["timestamp-ms"]),
      column("snapshot_id", "long", (entry) => entry["snapshot-id"]),
      column("parent_id", "long", (entry) => parentOf(snapshots.get(entry["snapshot-id"]))),
      column("is_current_ancestor", "boolean", (entry) => current.has(entry["snapshot-id"])),
    ],
    () => metadata["snapshot-log"],
  );
}

export function snapshots({ parts: { source } }: IcebergSnapshot): MetadataTable {
  return tableOf<SnapshotJson>(
    [
      column("committed_at", "timestamptz", (snapshot) => snapshot["timestamp-ms"]),
      column("snapshot_id", "long", (snapshot) => snapshot["snapshot-id"]),
      column("parent_id", "long", parentIdOf),
      column("operation", "string", ({ summary }) => summary?.operation),
      column("manifest_list", "string", (snapshot) => snapshot["manifest-list"]),
      column(
        "summary",
        "map<string, string>",
        ({ summary }) => summary && Object.entries(summary).filter(([key]) => key !== "operation"),
      ),
    ],
    () => source.metadata.snapshots,
  );
}

export function refs({ parts: { source } }: IcebergSnapshot): MetadataTable {
  const limit =
    (key: string) =>
    ([, ref]: [string, RefJson]) =>
      ref[key] ? Number(ref[key]) : undefined;
  return tableOf<[string, RefJson]>(
    [
      column("name", "string", ([name]) => name),
      column("type", "string", ([, ref]) => ref.type.toUpperCase()),
      column("snapshot_id", "long", ([, ref]) => ref["snapshot-id"]),
      column("max_reference_age_in_ms", "long", limit("max-ref-age-ms")),
      column("min_snapshots_to_keep", "int", limit("min-snapshots-to-keep")),
      column("max_snapshot_age_in_ms", "long", limit("max-snapshot-age-ms")),
    ],
    () => [...refsOf(source.metadata)],
  );
}

export function metadataLogEntries({ parts: { source } }: IcebergSnapshot): MetadataTable {
  const { metadata, location } = source;
  const newest = { "timestamp-ms": metadata["last-updated-ms"], "metadata-file": location };
  const byId = snapshotsById(metadata);
  const entries = [...metadata["metadata-log"], newest].map(({ "timestamp-ms": time, "metadata-file": file }) => {
    const id = metadata["snapshot-log"].findLast((entry) => entry["timestamp-ms"] <= time)?.["snapshot-id"];
    return { time, file, id, snapshot: byId.get(id) };
  });
  return tableOf<(typeof entries)[number]>(
    [
      column("timestamp", "timestamptz", ({ time }) => time),
      column("file", "string", ({ file }) => file),
      column("latest_snapshot_id", "long", ({ id }) => id),
      column("latest_schema_id", "int", ({ snapshot }) => snapshot?.["schema-id"]),
      column("latest_sequence_number", "long", ({ snapshot }) => snapshot && versionOf(snapshot)),
    ],
    () => entries,
  );
}
