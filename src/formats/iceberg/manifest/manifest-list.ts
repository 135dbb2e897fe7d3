// Reads a snapshot's manifest list.
//
// Invariant: the manifests are returned only after their totals have been checked against the snapshot's summary, as
// far as manifest-checks.ts can, so that a truncated list is not read as a smaller table.
//
// Specification: "Manifest Lists".

import { fromUtf8 } from "../../../util/bytes.js";
import { mapInParallel } from "../../../util/parallel.js";
import { corrupt } from "../util/errors.js";
import { checkNotEncrypted } from "../metadata/features.js";
import { listFault } from "./manifest-checks.js";
import { MANIFEST_FILE } from "./manifest-schemas.js";
import type { SnapshotJson } from "../metadata/metadata.js";
import type { TableFiles } from "./table-files.js";

export const [DATA, DELETES] = [0, 1];

/** One record of a manifest list. Version 1 may lack the counts. */
export interface ManifestFile {
  readonly manifest_path: string;
  readonly manifest_length: number;
  readonly partition_spec_id: number;
  readonly content: number;
  readonly sequence_number: number;
  readonly min_sequence_number: number;
  readonly added_snapshot_id?: bigint;
  readonly added_files_count?: number;
  readonly existing_files_count?: number;
  readonly deleted_files_count?: number;
  readonly added_rows_count?: number;
  readonly existing_rows_count?: number;
  readonly deleted_rows_count?: number;
  readonly partitions?: readonly FieldSummary[];
  readonly key_metadata?: Uint8Array;
  readonly first_row_id?: bigint;
}

export interface FieldSummary {
  readonly contains_null: boolean;
  readonly contains_nan?: boolean;
  readonly lower_bound?: Uint8Array;
  readonly upper_bound?: Uint8Array;
}

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

/** The manifests of a snapshot, by convention newest first. */
export async function readManifestList(table: TableFiles, snapshot: SnapshotJson | undefined): Promise<ManifestFile[]> {
  if (!snapshot) return [];
  checkNotEncrypted(snapshot["key-id"], `snapshot ${snapshot["snapshot-id"]}`);
  const path = snapshot["manifest-list"];
  if (!path) return mapInParallel(snapshot.manifests!, (inline) => describeInline(table, inline));

  const { avro, resolved } = table;
  const file = await avro.open(resolved.paths.resolve(path));
  const manifests: ManifestFile[] = [];
  await avro.decode(file, MANIFEST_FILE, (manifest: Mutable<ManifestFile>) => {
    manifest.content ??= DATA;
    manifest.sequence_number ??= 0;
    manifest.min_sequence_number ??= 0;
    if (manifest.content !== DATA && manifest.content !== DELETES) throw new Error("a manifest has an unknown content");
    if (manifest.manifest_path === "") throw new Error("a manifest has no path");
    if (liveFiles(manifest) < 0) throw new Error("a manifest has a negative count of files");
    const { fields } = resolved.spec(manifest.partition_spec_id);
    // Summaries of fields that the spec lacks mean nothing, and a compressed list can hold millions of them.
    if (manifest.partitions && manifest.partitions.length > fields.length)
      manifest.partitions = manifest.partitions.slice(0, fields.length);
    manifests.push(manifest);
  });
  const [dataFiles, deleteFiles] = [total(manifests, DATA, liveFiles), total(manifests, DELETES, liveFiles)];
  const totals = { manifests: manifests.length, dataFiles, rows: total(manifests, DATA, liveRows), deleteFiles };
  const fault = listFault(file, totals, snapshot);
  if (fault) {
    avro.forget(file.location);
    throw corrupt(file.location, fault);
  }
  return manifests;
}

/** The number of added and existing files in a manifest. NaN if the list does not record it. */
export function liveFiles(manifest: ManifestFile): number {
  return (manifest.added_files_count ?? NaN) + (manifest.existing_files_count ?? NaN);
}

export function liveRows(manifest: ManifestFile): number {
  return (manifest.added_rows_count ?? NaN) + (manifest.existing_rows_count ?? NaN);
}

export function total(manifests: readonly ManifestFile[], content: number, count: typeof liveFiles): number {
  return manifests.reduce((sum, manifest) => sum + (manifest.content === content ? count(manifest) : 0), 0);
}

/** A version 1 snapshot can name its manifests itself, and then only their headers describe them. */
async function describeInline({ avro, resolved }: TableFiles, path: string): Promise<ManifestFile> {
  const { header, size, location } = await avro.open(resolved.paths.resolve(path));
  try {
    const specId = header.get("partition-spec-id");
    return {
      manifest_path: path,
      manifest_length: size,
      partition_spec_id: resolved.spec(specId ? Number(fromUtf8(specId)) : 0).id,
      content: DATA,
      sequence_number: 0,
      min_sequence_number: 0,
    };
  } catch (error) {
    throw corrupt(location, error);
  }
}
