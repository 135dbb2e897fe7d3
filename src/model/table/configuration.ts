import type { PartitionField, PartitionSpec } from "./partitioning.js";
import type { Transform } from "./transforms.js";
import type { Field, Schema } from "../types/types.js";

/** What a table is at one version, apart from its rows. The object changes only when the configuration does. */
export interface TableConfiguration {
  readonly schema: Schema;
  /** The partitioning of new files. */
  readonly spec: PartitionSpec;
  readonly properties: Readonly<Record<string, string>>;
  readonly layout: FileLayout;
}

/** How the columns of the schema lie in Parquet files. */
export interface FileLayout {
  /** Whether a file's columns are found by field id or by physical name. */
  readonly matchBy: "id" | "name";
  /** When matching by id: the names of each field id in files that have no ids. Without it such a file is refused. */
  readonly nameMapping?: ReadonlyMap<number, readonly string[]>;
  readonly writesFieldIds: boolean;
  /** Whether new files hold their identity partition columns too. Either way they are read from the partition. */
  readonly storesPartitionColumns: boolean;
  /** The format records an empty partition value as null, so writing one is refused. */
  readonly emptyPartitionIsNull: boolean;
  /**
   * Where rows keep their identity: two optional long columns that are no part of the schema. A row that is copied to
   * another file takes both along, and one that is updated only its id.
   */
  readonly lineage?: { readonly rowId: Field; readonly version: Field };
}

/** Which of other writers' commits make a write run again. `serializable` is the strictest. */
export type Isolation = "serializable" | "write-serializable" | "snapshot";

/** Strictest first. */
export const ISOLATION_LEVELS: readonly Isolation[] = ["serializable", "write-serializable", "snapshot"];

/** How long a writer keeps trying. Whatever is absent takes its default. */
export interface RetryOptions {
  /** Attempts to publish, the first included. By default only time limits them. */
  readonly maxAttempts?: number;
  /** The shortest pause, in milliseconds. The longest that may be drawn doubles from there. Default 5. */
  readonly minIntervalMs?: number;
  /** The longest pause, in milliseconds. Default 1000. */
  readonly maxIntervalMs?: number;
  /** The time after which no new attempt starts, in milliseconds. Default 30 minutes. */
  readonly totalTimeoutMs?: number;
}

export type Compression = "snappy" | "zstd" | "gzip" | "lz4" | "brotli" | "uncompressed";

/** What a table's properties ask of a writer, in words that both formats share. */
export interface WriteSettings {
  /** For new data files, from the table's root: empty, or ending in a slash. */
  readonly dataFolder: string;
  readonly targetFileSize: number;
  /** Absent when the table names none. */
  readonly compression?: Compression;
  readonly defaultCompression: Compression;
  readonly retry: RetryOptions;
  /** Absent when the table names none for this operation. */
  readonly isolation?: Isolation;
  /** This operation hides rows instead of rewriting their files. One that removes none says what a delete would do. */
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
  /** It must be true, and not null. `name` is a phrase such as `the CHECK constraint "positive"`. */
  | { readonly kind: "check"; readonly name: string; readonly expression: string }
  /** A top-level column that equals the expression, or that takes its value when a writer gives none. */
  | { readonly kind: "generated" | "default"; readonly fieldId: number; readonly expression: string };

export interface SortKey {
  readonly sourceId: number;
  readonly transform: Transform;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** One step in a table's configuration. What is absent stays as it is. */
export interface ConfigurationEdit {
  /**
   * The whole new schema. A field that stays keeps its id, under any name, in any place among its siblings, and perhaps
   * with a wider type or no longer required. A new field has id 0, as do its children, and is never required.
   */
  readonly schema?: Schema;
  /** For new files, with the ids of the present schema. It never comes together with `schema`. */
  readonly partitioning?: readonly PartitionField[];
  /** Null unsets one. The formats' reserved keys upgrade them: `format-version`, `delta.feature.*` and the like. */
  readonly properties?: Readonly<Record<string, string | null>>;
  /** CHECK constraints by name, in Spark's SQL. Null drops one. The caller checks the rows that are there. */
  readonly constraints?: Readonly<Record<string, string | null>>;
}
