import type { SortKey } from "./configuration.js";
import type { Partition, PartitionSpec } from "./partitioning.js";
import type { ColumnMetrics, ColumnStatistics } from "./statistics.js";
import type { Field, PrimitiveField, Schema } from "../types/types.js";
import { tupleKey, type Batch } from "../types/values.js";

/** What a table records of a data or delete file. A file that turns out to differ is not the one that was committed. */
export interface FileRecord {
  readonly location: string;
  readonly size?: number;
  /** Whether the file's writer may have recorded a wrong size, so that a different size does not show corruption. */
  readonly isSizeLoose?: boolean;
  readonly rows?: number | undefined;
  /** Present for a file that is not Parquet: it reads the file's bytes. */
  readonly decode?: ((bytes: Uint8Array) => Promise<DecodedFile>) | undefined;
}

/** A file's rows, in its own columns and with its own field ids. */
export interface DecodedFile {
  readonly schema: Schema;
  readonly batches: AsyncIterable<Batch>;
}

/** One live data file of a table. A format may subclass it to carry its own record, and gets that object back. */
export interface DataFile extends FileRecord {
  /**
   * The file's location, which is also its identity. It is absolute and decoded. If the table has been moved, it points
   * into the folder that was opened.
   */
  readonly location: string;
  /** The size that the metadata records, which can be wrong. */
  readonly size: number;
  /** The rows stored, deleted ones included. Old Delta tables do not record it. */
  readonly rows: number | undefined;
  readonly spec: PartitionSpec;
  readonly partition: Partition;
  readonly deletes: readonly Deletes[];
  /** In a format whose paths are usually relative: this file, or its deletion vector, is recorded by an absolute one. */
  readonly hasFullPath?: boolean;
  /** The `WriteSettings.sortOrder` that the rows are in, if that is known. The table may have another by now. */
  readonly sortedBy?: readonly SortKey[] | undefined;
  /** Present if the file has been clustered. */
  readonly cube?: Cube | undefined;
  /**
   * With `FileLayout.lineage`: the values that rows inherit where the file stores null. An inherited row id is
   * `firstRowId` plus the row's position.
   */
  readonly lineage?: { readonly firstRowId: bigint | undefined; readonly version: bigint | undefined };
  /**
   * Statistics that are safe to prune by, in the field's current type, decoded on demand. The field must not be inside
   * a list or a map.
   */
  statistics(field: PrimitiveField): ColumnStatistics;
}

/** A set of clustered files, which other engines take as one unit. */
export interface Cube {
  readonly id: string;
  /** False if its files were clustered by other columns than the table now has, or by a method that Varve lacks. */
  readonly isCurrent: boolean;
}

/** Something that marks rows of a data file as deleted. */
export type Deletes = DeletionVector | PositionDeletes | EqualityDeletes;

export interface DeletionVector {
  readonly kind: "vector";
  /** The number of rows that the vector deletes. */
  readonly count: number;
  /** The positions, ascending, checked against the checksum, `count` and the file's rows. */
  load(): Promise<Uint32Array>;
}

/** A file of `file_path` and `pos`, which may cover other data files too. */
export interface PositionDeletes extends FileRecord {
  readonly kind: "positions";
  /** The value of `file_path` that refers to this data file. */
  readonly target: string;
  /** The number of rows deleted. Present only if the delete file is known to cover no other data file. */
  readonly count?: number;
}

/** A file of keys: a row that equals one of them is deleted, and null equals null. */
export interface EqualityDeletes extends FileRecord {
  readonly kind: "equality";
  /** Each key column's path from the top level. A key column may have been dropped from the schema being read. */
  readonly keys: readonly (readonly Field[])[];
}

/** A file that Varve has written and not yet committed. */
export interface NewFile extends DataFile {
  /** The path from the table's root, exactly as on disk, with no further URL encoding. Empty for a file outside it. */
  readonly relativePath: string;
  readonly rows: number;
  /**
   * Metrics by field id, for the stored primitive columns outside lists and maps. Some ids may not be in the schema.
   */
  readonly metrics: ReadonlyMap<number, ColumnMetrics>;
  /** For a file that a compaction has clustered: its cube, and the ids of the columns. */
  readonly clustered?: { readonly cubeId: string; readonly columns: readonly number[] };
}

export function sizeOf(files: readonly DataFile[]): number {
  return files.reduce((total, file) => total + file.size, 0);
}

/** The first commit after an upgrade to Iceberg v3 gives row ids to files that it does not touch. */
export function hasSameIds({ lineage: was }: DataFile, { lineage: is }: DataFile): boolean {
  return was?.firstRowId === is?.firstRowId && was?.version === is?.version;
}

/** The file's live rows, or NaN if the metadata cannot tell, as when two delete files may delete the same row. */
export function liveRowCount({ rows = NaN, deletes: [deletes, ...others] }: DataFile): number {
  if (!deletes) return rows;
  return others.length > 0 || deletes.kind === "equality" ? NaN : rows - (deletes.count ?? NaN);
}

export function byLocation<File extends { readonly location: string }>(files: readonly File[]): Map<string, File> {
  return new Map(files.map((file) => [file.location, file]));
}

/** Text that two files share exactly if they are in the same partition of the same partition spec. */
export function partitionKeyOf({ spec, partition }: DataFile): string {
  return tupleKey([spec.id, ...partition]);
}
