import type { PartitionField, PartitionSpec } from "./partitioning.js";
import type { Transform } from "./transforms.js";
import type { Field, Identity, Schema } from "../types/types.js";

/** What a table is at one version, apart from its rows. The object changes only when the configuration does. */
export interface TableConfiguration extends Omit<Organization, "clusterBy"> {
  readonly schema: Schema;
  /** The partitioning of new files. */
  readonly spec: PartitionSpec;
  readonly properties: Readonly<Record<string, string>>;
  readonly layout: FileLayout;
  readonly comment?: string;
}

/** How a table orders and identifies its rows, by field ids. A format refuses the parts that it lacks. */
export interface Organization {
  /** The columns by which a compaction clusters rows. Other writes need not. */
  readonly clusterBy?: readonly number[];
  /** The order that the table asks of the rows in each new file. */
  readonly sortOrder?: readonly SortKey[];
  /** The columns that identify a row, in ascending order. Nothing enforces that they are unique. */
  readonly identifierFields?: readonly number[];
}

/** How the columns of the schema are stored in Parquet files. */
export interface FileLayout {
  /** Whether a file's columns are found by field id or by physical name. */
  readonly matchBy: "id" | "name";
  /**
   * The names to look for, by field id, in files that have no ids. When matching by id, such files need this mapping.
   */
  readonly nameMapping?: ReadonlyMap<number, readonly string[]>;
  readonly writesFieldIds: boolean;
  /**
   * Whether new files also store their identity partition columns. Reads take those from the partition values anyway.
   */
  readonly storesPartitionColumns: boolean;
  /** The format records an empty partition value as null, so writing one is refused. */
  readonly emptyPartitionIsNull: boolean;
  /**
   * Row lineage: two optional long columns, outside the schema, for a row's id and the version that last changed it. A
   * row that is copied to another file keeps both values. An updated row keeps only its id.
   */
  readonly lineage?: { readonly rowId: Field; readonly version: Field };
}

/**
 * An isolation level, which decides which concurrent commits make a write run again. `serializable` is the strictest,
 * and `snapshot` the weakest.
 */
export type Isolation = "serializable" | "write-serializable" | "snapshot";

/** Strictest first. */
export const ISOLATION_LEVELS: readonly Isolation[] = ["serializable", "write-serializable", "snapshot"];

/** How a write retries when another writer commits first. Each option that is not given takes its default. */
export interface RetryOptions {
  /** The most attempts to commit, including the first. By default only `totalTimeoutMs` limits them. */
  readonly maxAttempts?: number;
  /** The shortest pause, in milliseconds. Pauses are random, and their upper limit doubles from this. Default 5. */
  readonly minIntervalMs?: number;
  /** The longest pause, in milliseconds. Default 1000. */
  readonly maxIntervalMs?: number;
  /** The time after which no new attempt starts, in milliseconds. Default 30 minutes. */
  readonly totalTimeoutMs?: number;
}

export type Compression = "snappy" | "zstd" | "gzip" | "lz4" | "brotli" | "uncompressed";

/** What a table's properties ask of a writer, in words that both formats share. */
export interface WriteSettings {
  /** The folder for new data files, relative to the table's root: empty, or ending in a slash. */
  readonly dataFolder: string;
  /** A folder outside the table that takes the place of its root for new data files. */
  readonly externalFolder?: string;
  /** A new file's path in `dataFolder`. By default it is the partition's folder and then the name. */
  readonly filePath?: (partitionFolder: string, name: string) => string;
  readonly targetFileSize: number;
  /** Absent when the table's properties set no compression. */
  readonly compression?: Compression;
  readonly defaultCompression: Compression;
  readonly retry: RetryOptions;
  /** Absent when the table's properties set no isolation level for this operation. */
  readonly isolation?: Isolation;
  /**
   * Whether this operation marks rows as deleted instead of rewriting their files. For an operation that removes no
   * rows, this is the setting for deletes.
   */
  readonly mergeOnRead?: boolean;
  /** Changed rows are written a second time, with a `_change_type` column, under this folder. */
  readonly changeFeed?: { readonly folder: string };
  /** What every new or changed row must obey. */
  readonly rules?: readonly RowRule[];
  /** How the rows of each new file are to be ordered. */
  readonly sortOrder?: readonly SortKey[];
}

/** Expressions are as the table stores them, in Spark's SQL. */
export type RowRule =
  /** The expression must be true, not false or null. `name` is a phrase such as `the CHECK constraint "positive"`. */
  | { readonly kind: "check"; readonly name: string; readonly expression: string }
  /** A top-level column that must equal the expression (generated), or takes its value when none is given (default). */
  | { readonly kind: "generated" | "default"; readonly fieldId: number; readonly expression: string }
  | IdentityRule
  /** Some columns have a `limit`. */
  | { readonly kind: "lengths" };

/** A top-level identity column. New rows get the values that follow its high-water mark. */
export interface IdentityRule extends Identity {
  readonly fieldId: number;
  readonly highWaterMark: bigint | undefined;
}

export interface SortKey {
  readonly sourceId: number;
  readonly transform: Transform;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** One change to a table's configuration. Whatever is absent stays as it is. */
export interface ConfigurationEdit {
  /** It uses the current schema's field ids, and cannot be combined with any other member of the edit. */
  readonly organization?: Organization;
  /**
   * The whole new schema. A field that stays keeps its id, under any name, in any place among its siblings, and perhaps
   * with a wider type or no longer required. A new field has id 0, as do its children, and is never required.
   */
  readonly schema?: Schema;
  /** The partitioning of new files, with the current schema's field ids. An edit never has both this and `schema`. */
  readonly partitioning?: readonly PartitionField[];
  /**
   * Null unsets a property. Reserved keys, such as `format-version` and `delta.feature.*`, upgrade the table's format.
   */
  readonly properties?: Readonly<Record<string, string | null>>;
  /** Null removes the table's comment. */
  readonly comment?: string | null;
  /** CHECK constraints by name, in Spark's SQL. Null drops a constraint. The caller checks the existing rows. */
  readonly constraints?: Readonly<Record<string, string | null>>;
}
