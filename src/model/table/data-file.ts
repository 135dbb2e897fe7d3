import type { Partition, PartitionSpec } from "./partitioning.js";
import type { ColumnMetrics, ColumnStatistics } from "./statistics.js";
import type { Field, PrimitiveField } from "../types/types.js";

/** What a table records of a Parquet file. A file that turns out to differ is not the one that was committed. */
export interface FileRecord {
  readonly location: string;
  readonly size?: number;
  /** The size is by a writer that may have recorded it wrongly, so that a difference proves nothing. */
  readonly isSizeLoose?: boolean;
  readonly rows?: number | undefined;
}

/** One live Parquet file of a table. A format may subclass it to carry its own record, and gets that object back. */
export interface DataFile extends FileRecord {
  /** Where to read it: absolute, decoded, and mapped onto the folder opened if the table has moved. It is the file's identity. */
  readonly location: string;
  /** As recorded, which can be wrong. */
  readonly size: number;
  /** The rows stored, deleted ones included. Old Delta tables do not record it. */
  readonly rows: number | undefined;
  readonly spec: PartitionSpec;
  readonly partition: Partition;
  readonly deletes: readonly Deletes[];
  /** With `FileLayout.lineage`: what rows inherit where the file stores null. A row's id is `firstRowId` plus its position. */
  readonly lineage?: { readonly firstRowId: bigint | undefined; readonly version: bigint | undefined };
  /** Safe statistics, in the field's present type, decoded on demand. The field is never inside a list or a map. */
  statistics(field: PrimitiveField): ColumnStatistics;
}

/** Something that hides rows of a data file. */
export type Deletes = DeletionVector | PositionDeletes | EqualityDeletes;

export interface DeletionVector {
  readonly kind: "vector";
  /** The rows that it hides. */
  readonly count: number;
  /** The positions, ascending, checked against the checksum, `count` and the file's rows. */
  load(): Promise<Uint32Array>;
}

/** A Parquet file of `file_path` and `pos`, which may cover other data files too. */
export interface PositionDeletes extends FileRecord {
  readonly kind: "positions";
  /** The `file_path` that means this data file. */
  readonly target: string;
  /** The rows that it hides, where it is known to cover no other data file. */
  readonly count?: number;
}

/** A Parquet file of keys: a row that equals one of them is deleted, and null equals null. */
export interface EqualityDeletes extends FileRecord {
  readonly kind: "equality";
  /** Each key column's path from the top level. It may have been dropped from the schema being read. */
  readonly keys: readonly (readonly Field[])[];
}

/** A file that Varve has written and not yet committed. */
export interface NewFile extends DataFile {
  /** From the table's root, with no URL encoding on top of the name on disk. */
  readonly relativePath: string;
  readonly rows: number;
  /** By field id, for the stored primitive columns outside lists and maps. It can have ids that the schema lacks. */
  readonly metrics: ReadonlyMap<number, ColumnMetrics>;
  /** Its rows are in `WriteSettings.sortOrder`. */
  readonly sorted?: boolean;
}
