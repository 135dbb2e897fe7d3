import type { DataFile } from "../model/table/data-file.js";
import type { Schema } from "../model/types/types.js";
import type { Batch } from "../model/types/values.js";
import type { TableSnapshot } from "./snapshot.js";

/** Iceberg's metadata tables. The value is true for a table that describes one version, and not the whole history. */
export const METADATA_TABLES = {
  history: false,
  snapshots: false,
  refs: false,
  metadata_log_entries: false,
  manifests: true,
  entries: true,
  files: true,
  data_files: true,
  delete_files: true,
  partitions: true,
  all_manifests: false,
  all_entries: false,
  all_files: false,
  all_data_files: false,
  all_delete_files: false,
} as const;

export type MetadataTableName = keyof typeof METADATA_TABLES;

/** Some of a table's metadata, as rows. */
export interface MetadataTable {
  readonly columns: Schema;
  /** The rows with only these columns, since some are costly. */
  read(names: readonly string[]): Promise<Batch>;
}

/** A snapshot as the format itself records it. */
export interface SnapshotRecord {
  readonly id: bigint;
  /** When it was made, in milliseconds since 1970. */
  readonly timestamp: number;
  readonly summary: Readonly<Record<string, string>>;
}

/** What a format with snapshots and manifests can tell of them. Nothing here writes. */
export interface Inspection<Snapshot extends TableSnapshot = TableSnapshot> {
  /** With `locates`, data and delete files are shown by their `DataFile.location` instead of their recorded paths. */
  table(name: MetadataTableName, state: Snapshot, locates: boolean): MetadataTable;
  /** The path by which the table records one of its files. */
  recordedPath(file: DataFile): string;
  /** The snapshot of `state` and those of its ancestors that are kept, newest first. */
  ancestors(state: Snapshot): SnapshotRecord[];
  /**
   * How to publish a snapshot on `head`: by moving the branch to it, or by adding its files again. Throws if it has been
   * published, or cannot be.
   */
  planCherryPick(head: Snapshot, snapshotId: bigint): Promise<"fast-forward" | readonly DataFile[]>;
}
