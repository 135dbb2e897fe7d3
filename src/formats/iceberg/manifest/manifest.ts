// Reads a manifest's entries.
//
// Invariant: every entry that is returned has its sequence number, and its first row id if the manifest has one, either
// stored or inherited. Deletes are matched to data files by sequence number, so an existing entry that lacks one is
// refused, except in a version 1 manifest, where it is 0.
//
// Specification: "Manifests", "Sequence Number Inheritance" and "First Row ID Inheritance".

import type { Partition } from "../../../model/table/partitioning.js";
import type { PackedMap } from "../avro/schema.js";
import { corrupt } from "../util/errors.js";
import { checkNotEncrypted } from "../metadata/features.js";
import { manifestFault } from "./manifest-checks.js";
import { DATA, liveFiles, liveRows, type ManifestFile } from "./manifest-list.js";
import { entrySchema } from "./manifest-schemas.js";
import type { IcebergSpec } from "../metadata/partition-spec.js";
import type { TableFiles } from "./table-files.js";

export const [EXISTING, ADDED, DELETED] = [0, 1, 2] as const;
export const [POSITION_DELETES, EQUALITY_DELETES] = [1, 2];

/** One record of a manifest. What an added entry leaves out, it inherits from the manifest list. */
export interface ManifestEntry {
  status: number;
  snapshot_id?: bigint;
  sequence_number?: number;
  file_sequence_number?: number;
  data_file: ContentFile;
}

/** An entry that is in the table, with what it inherits filled in, and where it was found. */
export interface LiveEntry extends Readonly<ManifestEntry> {
  readonly sequence_number: number;
  readonly spec: IcebergSpec;
  readonly manifest: ManifestFile;
}

/** A file that a commit adds, with the spec of the manifest that it goes into. */
export type NewEntry = Pick<LiveEntry, "spec" | "data_file">;

/** A data file or a delete file. */
export interface ContentFile {
  content: number;
  partition: Partition;
  first_row_id?: bigint;
  readonly file_path: string;
  readonly file_format: string;
  readonly record_count: number;
  readonly file_size_in_bytes: number;
  readonly column_sizes?: PackedMap;
  readonly value_counts?: PackedMap;
  readonly null_value_counts?: PackedMap;
  readonly nan_value_counts?: PackedMap;
  readonly lower_bounds?: PackedMap;
  readonly upper_bounds?: PackedMap;
  readonly key_metadata?: Uint8Array;
  readonly split_offsets?: readonly number[];
  readonly equality_ids?: readonly number[];
  readonly sort_order_id?: number;
  readonly referenced_data_file?: string;
  readonly content_offset?: number;
  readonly content_size_in_bytes?: number;
}

/** The live entries of a manifest that `keep` accepts. The others are discarded as they are decoded, to save memory. */
export async function readManifest(
  { avro, resolved, snapshots }: TableFiles,
  manifest: ManifestFile,
  keep: (entry: LiveEntry) => boolean = () => true,
): Promise<LiveEntry[]> {
  checkNotEncrypted(manifest.key_metadata, manifest.manifest_path);
  const spec = resolved.spec(manifest.partition_spec_id);
  const file = await avro.open(resolved.paths.resolve(manifest.manifest_path));
  const kept: LiveEntry[] = [];
  const found = { bytes: file.size, files: 0, rows: 0, snapshotId: undefined as bigint | undefined };
  let nextRowId = manifest.content === DATA ? manifest.first_row_id : undefined;
  await avro.decode(file, entrySchema(spec.tuple), (stored: ManifestEntry) => {
    if (stored.status === DELETED) return;
    found.files++;
    found.rows += stored.data_file.record_count;
    if (stored.status === ADDED) found.snapshotId ??= stored.snapshot_id;
    const entry = inherit(stored, manifest, spec);
    if (nextRowId !== undefined && entry.data_file.first_row_id === undefined) {
      entry.data_file.first_row_id = nextRowId;
      nextRowId += BigInt(entry.data_file.record_count);
    }
    if (keep(entry)) kept.push(entry);
  });
  const { manifest_length: bytes, added_snapshot_id: snapshotId } = manifest;
  const fault = manifestFault(
    found,
    { bytes, files: liveFiles(manifest), rows: liveRows(manifest), snapshotId },
    snapshots,
  );
  if (fault) {
    avro.forget(file.location);
    throw corrupt(file.location, fault);
  }
  return kept;
}

/** The entries that a manifest marks as deleted, as they were while they were live. */
export async function readDeletedEntries({ avro, resolved }: TableFiles, manifest: ManifestFile): Promise<LiveEntry[]> {
  checkNotEncrypted(manifest.key_metadata, manifest.manifest_path);
  const spec = resolved.spec(manifest.partition_spec_id);
  const file = await avro.open(resolved.paths.resolve(manifest.manifest_path));
  const entries: LiveEntry[] = [];
  await avro.decode(file, entrySchema(spec.tuple), (stored: ManifestEntry) => {
    if (stored.status === DELETED) entries.push(inherit({ ...stored, status: EXISTING }, manifest, spec));
  });
  return entries;
}

function inherit(stored: ManifestEntry, manifest: ManifestFile, spec: IcebergSpec): LiveEntry {
  const { status, data_file: file } = stored;
  file.content ??= DATA;
  file.partition ??= [];
  if (status !== ADDED && status !== EXISTING) throw new Error(`an entry has the unknown status ${status}`);
  if (!(manifest.content === DATA ? file.content === DATA : file.content >= 1 && file.content <= EQUALITY_DELETES)) {
    throw new Error(`an entry's content, ${file.content}, is not that of the manifest`);
  }
  if (file.file_path === "") throw new Error("an entry has no path");
  const inherited = status === ADDED || manifest.sequence_number === 0 ? manifest.sequence_number : undefined;
  const sequenceNumber = stored.sequence_number ?? inherited;
  if (sequenceNumber === undefined) throw new Error("an existing entry has no sequence number");
  return {
    status,
    snapshot_id: stored.snapshot_id ?? manifest.added_snapshot_id,
    sequence_number: sequenceNumber,
    file_sequence_number: stored.file_sequence_number ?? inherited,
    data_file: file,
    spec,
    manifest,
  };
}

export const isData = (entry: LiveEntry): boolean => entry.data_file.content === DATA;

/** A unique key for a file. It includes the offset, because several deletion vectors can share one Puffin file. */
export function fileKey({ data_file: file }: NewEntry): string {
  return `${file.content_offset} ${file.file_path}`;
}

export function corruptEntry({ resolved }: TableFiles, entry: LiveEntry, cause: unknown): Error {
  return corrupt(resolved.paths.resolve(entry.manifest.manifest_path), cause);
}
