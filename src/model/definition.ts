import type { PartitionSpec } from "./partitioning.js";
import type { Schema } from "./types.js";

/** What a table is at one version, apart from its rows. The object changes only when the definition does. */
export interface Definition {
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
}

export type Isolation = "serializable" | "write-serializable" | "snapshot";

/** How long a writer keeps trying. Whatever is absent takes its default. */
export interface RetryOptions {
  /** Attempts to publish, the first included. By default only time limits them. */
  readonly maxAttempts?: number;
  /** The first pause, in milliseconds. It doubles from there, with jitter. Default 5. */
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
}
