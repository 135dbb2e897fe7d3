export { createTable } from "./table/create.js";
export { checkTable, openTable } from "./table/open.js";
export { listTables, type ListedTable, type ListTablesOptions } from "./table/list-tables.js";
export { adoptTable } from "./table/adopt/adopt.js";
export { registerTable } from "./table/register.js";
export { writeTable } from "./table/write-table.js";
export { connect } from "./sql/connect.js";
export { createRuntime } from "./runtime/runtime.js";
export { sql } from "./util/sql-fragment.js";
export {
  CommitUnknownError,
  ConflictError,
  CorruptTableError,
  InputError,
  StorageError,
  UnsupportedError,
  VarveError,
} from "./util/errors.js";

export type { ExportOptions, FolderExportOptions } from "./engine/export/options.js";
export type { FileFormat, FileOptions } from "./engine/sources/file/file-options.js";
export type { CatalogOptions, OAuthOptions, SigV4Options } from "./formats/catalog-options.js";
export type { FormatName } from "./formats/format.js";
export type { RefType, Retention, RetentionChanges } from "./formats/refs.js";
export type { ColumnPosition } from "./model/schema/alter-schema.js";
export type { AppVersion } from "./model/table/change.js";
export type { Isolation, RetryOptions } from "./model/table/configuration.js";
export type { ErrorCode } from "./util/errors.js";
export type { ErrorSummary } from "./util/events/error-summary.js";
export type {
  CommitEvent,
  ConflictEvent,
  MaintenanceEvent,
  QueryEvent,
  RequestEvent,
  RuntimeEvent,
  WaitEvent,
  WarningCode,
  WarningEvent,
} from "./util/events/events.js";
export type { SchemaSpec, TypeSpec } from "./model/schema/schema-spec.js";
export type { Sql } from "./util/sql-fragment.js";
export type { LongMode, MapMode, TimestampMode } from "./model/values/to-javascript.js";
export type { Runtime, RuntimeOptions } from "./runtime/options.js";
export type { SparkOptions } from "./spark/executor.js";
export type { ConnectOptions } from "./sql/connect.js";
export type { Lake } from "./sql/lake.js";
export type { LakeTransaction, LakeTransactionResult } from "./sql/session/lake-transaction.js";
export type { SqlResult } from "./sql/session/sql-result.js";
export type { AzureOptions } from "./storage/azure/options.js";
export type { GcsOptions } from "./storage/gcs/options.js";
export type { HttpsOptions } from "./storage/https/options.js";
export type { HdfsOptions } from "./storage/hdfs/options.js";
export type { AwsCredentials, CacheOptions, S3Encryption, S3Options, StorageOptions } from "./storage/options.js";
export type { AppendOptions } from "./table/statements/append.js";
export type { AlterChanges } from "./table/statements/alter/alter-changes.js";
export type { ChangeType } from "./table/run/change-feed.js";
export type { ChangesOptions, RowChange } from "./table/read/feed/changes.js";
export type { CommitsOptions, TableCommit } from "./table/read/feed/commits.js";
export type { CheckOptions, CheckResult, Problem } from "./table/read/check.js";
export type { CleanedFile, CleanupOptions, CleanupResult } from "./table/maintenance/deleter.js";
export type { AdoptOptions, AdoptResult } from "./table/adopt/adopt.js";
export type { AddFilesOptions } from "./table/adopt/add-files.js";
export type { CloneOptions, CloneResult } from "./table/clone.js";
export type { ConvertOptions, ConvertResult } from "./table/maintenance/convert.js";
export type { OpenTableOptions } from "./table/open.js";
export type { AnyVersion } from "./table/shared/version.js";
export type { CreateTableOptions } from "./table/create.js";
export type { ExpireOptions, ExpireResult } from "./table/maintenance/expire.js";
export type { HistoryEntry, HistoryOptions } from "./table/read/history.js";
export type { DeleteClause, InsertClause, MergeOptions, UpdateClause } from "./table/statements/merge/options.js";
export type { MergeSchemaOptions } from "./table/statements/drift.js";
export type { StaleMirror } from "./table/locate/mirror-staleness.js";
export type { TableDefinition } from "./table/locate/new-table.js";
export type { OptimizeOptions, OptimizeResult } from "./table/maintenance/optimize.js";
export type {
  CommitOptions,
  MaintainOption,
  Progress,
  SignalOptions,
  StatementResult,
  Source,
  TableOptions,
  Where,
  WorkOptions,
  WriteResult,
} from "./table/shared/options.js";
export type { BranchOptions, Ref, TagOptions } from "./table/maintenance/refs.js";
export type { RegisterTableOptions } from "./table/register.js";
export type { DropFeatureOptions, DropFeatureResult } from "./table/maintenance/drop-feature.js";
export type { RestoreOptions, RestoreResult } from "./table/maintenance/restore.js";
export type { WriteTableOptions } from "./table/load-definition.js";
export type { OverwriteOptions } from "./table/statements/overwrite.js";
export type { RowStream } from "./table/run/row-stream.js";
export type { InputOf, RowOf } from "./table/shared/row-types.js";
export type { Scan, ScanOptions, ScanPlan } from "./table/read/scan.js";
export type { TableFile } from "./table/read/table-files.js";
export type { Configuration, Description, Snapshot } from "./table/read/snapshot.js";
export type { DeleteOptions, UpdateOptions } from "./table/statements/statements.js";
export type { Dialect } from "./util/sql-dialects.js";
export type { Table } from "./table/table.js";
export type { At } from "./table/shared/time-travel.js";
export type { TableTransaction, TransactionResult } from "./table/statements/transaction.js";
export type { Assignments } from "./table/statements/update.js";
export type { DueTask } from "./table/due/due-task.js";
export type { MaintainOptions, MaintainResult, MaintenanceStep } from "./table/maintenance/maintain/options.js";
export type { Upkeep } from "./table/due/describe-due.js";
export type { VacuumResult } from "./table/maintenance/vacuum.js";
export type { KeyedWriter, TableWriter } from "./table/writer/writer.js";
export type { ApplyOptions, KeyedWriterOptions, Offsets, WriterChange, WriterOptions } from "./table/writer/options.js";
export type { UserMetadata } from "./model/table/user-metadata.js";
