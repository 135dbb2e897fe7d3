export { createTable } from "./table/create.js";
export { checkTable, openTable } from "./table/open.js";
export { writeTable } from "./table/write-table.js";
export { connect } from "./sql/lake.js";
export { sql } from "./model/sql-fragment.js";
export {
  CommitUnknownError,
  ConflictError,
  CorruptTableError,
  InputError,
  StorageError,
  UnsupportedError,
  VarveError,
} from "./model/errors.js";

export type { ExportOptions } from "./engine/export-rows.js";
export type { FileFormat, FileOptions } from "./engine/sources/file-options.js";
export type { CatalogOptions, OAuthOptions, SigV4Options } from "./formats/catalog-options.js";
export type { FormatName } from "./formats/format.js";
export type { RefType, Retention, RetentionChanges } from "./formats/refs.js";
export type { ColumnPosition } from "./model/alter-schema.js";
export type { AppVersion } from "./model/change.js";
export type { Isolation, RetryOptions } from "./model/definition.js";
export type { ErrorCode } from "./model/errors.js";
export type { SchemaSpec, TypeSpec } from "./model/schema-spec.js";
export type { Sql } from "./model/sql-fragment.js";
export type { TimestampMode } from "./model/to-javascript.js";
export type { SparkOptions } from "./spark/server.js";
export type { ConnectOptions, Lake } from "./sql/lake.js";
export type { SqlResult } from "./sql/sql-result.js";
export type { AzureOptions } from "./storage/azure/options.js";
export type { HdfsOptions } from "./storage/hdfs/options.js";
export type { AwsCredentials, CacheOptions, S3Options, StorageOptions } from "./storage/options.js";
export type { AlterChanges } from "./table/alter-changes.js";
export type { ChangeType } from "./table/change-feed.js";
export type { ChangesOptions, RowChange } from "./table/changes.js";
export type { CheckOptions, CheckResult, Problem } from "./table/check.js";
export type { CleanedFile, CleanupOptions, CleanupResult } from "./table/cleanup.js";
export type { ConvertOptions, ConvertResult } from "./table/convert.js";
export type { CreateTableOptions } from "./table/create.js";
export type { ExpireOptions, ExpireResult } from "./table/expire.js";
export type { HistoryEntry, HistoryOptions } from "./table/history.js";
export type { DeleteClause, InsertClause, MergeOptions, UpdateClause } from "./table/merge/options.js";
export type { MergeSchemaOptions } from "./table/merge-schema.js";
export type { StaleMirror } from "./table/mirror/staleness.js";
export type { TableDefinition } from "./table/new-table.js";
export type { OptimizeOptions, OptimizeResult } from "./table/optimize.js";
export type {
  CommitOptions,
  Progress,
  StatementResult,
  Source,
  TableOptions,
  Where,
  WorkOptions,
  WriteResult,
} from "./table/options.js";
export type { BranchOptions, Ref, TagOptions } from "./table/refs.js";
export type { RestoreOptions, RestoreResult } from "./table/restore.js";
export type { WriteTableOptions } from "./table/load-definition.js";
export type { OverwriteOptions } from "./table/overwrite.js";
export type { RowStream } from "./table/row-stream.js";
export type { InputOf, RowOf } from "./table/row-types.js";
export type { Scan, ScanOptions, ScanPlan } from "./table/scan.js";
export type { Description, Snapshot } from "./table/snapshot.js";
export type { DeleteOptions, UpdateOptions } from "./table/statements.js";
export type { Table } from "./table/table.js";
export type { At } from "./table/time-travel.js";
export type { TableTransaction, TransactionResult } from "./table/transaction.js";
export type { Assignments } from "./table/update.js";
export type { Upkeep } from "./table/upkeep.js";
export type { VacuumResult } from "./table/vacuum.js";
export type { TableWriter, WriterOptions } from "./table/writer.js";
