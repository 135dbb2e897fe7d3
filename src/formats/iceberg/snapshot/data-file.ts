import type { AddedFile } from "../../../model/table/change.js";
import type { DataFile, Deletes, FileRecord } from "../../../model/table/data-file.js";
import { parseDataFileName } from "../../../model/table/file-names.js";
import { inEitherCalendar } from "../../../model/table/julian.js";
import type { Partition, PartitionSpec } from "../../../model/table/partitioning.js";
import type { ColumnStatistics } from "../../../model/table/statistics.js";
import { isDated, type PrimitiveField } from "../../../model/types/types.js";
import type { ResolvedMetadata } from "../metadata/resolved-metadata.js";
import { DATA } from "../manifest/manifest-list.js";
import { EQUALITY_DELETES, type ContentFile, type LiveEntry } from "../manifest/manifest.js";
import { metricsModes } from "../metadata/metrics-modes.js";
import { encodeMetrics, fileStatistics } from "../manifest/metrics.js";

/** A data file with its manifest entry. */
export class IcebergFile implements DataFile {
  readonly spec: PartitionSpec;
  readonly partition: Partition;
  readonly size: number;
  readonly rows: number | undefined;
  readonly deletes: readonly Deletes[];
  readonly lineage: DataFile["lineage"];
  readonly entry: LiveEntry;
  /** The entries behind `deletes`. */
  readonly deleteEntries: readonly LiveEntry[];
  readonly #resolved: ResolvedMetadata;
  #location: string | undefined;

  constructor(
    entry: LiveEntry,
    resolved: ResolvedMetadata,
    deletes: readonly Deletes[] = [],
    deleteEntries: readonly LiveEntry[] = [],
  ) {
    const file = entry.data_file;
    this.spec = entry.spec;
    this.partition = file.partition;
    this.size = file.file_size_in_bytes;
    this.rows = rowsOf(file);
    this.deletes = deletes;
    // Until the first commit after an upgrade, rows have neither an id nor a version.
    const { first_row_id: firstRowId } = file;
    const version = firstRowId === undefined ? undefined : BigInt(entry.sequence_number);
    this.lineage = resolved.configuration.layout.lineage && { firstRowId, version };
    this.entry = entry;
    this.deleteEntries = deleteEntries;
    this.#resolved = resolved;
  }

  get location(): string {
    return (this.#location ??= this.#resolved.paths.resolve(this.entry.data_file.file_path));
  }

  get decode(): DataFile["decode"] {
    return decoderOf(this.entry.data_file, this.location);
  }

  get sortedBy(): DataFile["sortedBy"] {
    const { sortOrder } = this.#resolved;
    return sortOrder && this.entry.data_file.sort_order_id === sortOrder.id ? sortOrder.keys : undefined;
  }

  get isSizeLoose(): boolean {
    return !isVarveFile(this.entry.data_file);
  }

  statistics(field: PrimitiveField): ColumnStatistics {
    const path = this.#resolved.findField(field.id)?.path ?? [];
    const underOptional = path.some((parent) => parent.id !== field.id && !parent.required);
    const recorded = fileStatistics(this.entry.data_file, field, underOptional);
    return isDated(field.type) && !isVarveFile(this.entry.data_file)
      ? inEitherCalendar(recorded, field.type)
      : recorded;
  }
}

/** The recorded size and row count of a file. Some writers of valid tables get both wrong for equality deletes. */
export function recordOf(file: ContentFile): Omit<FileRecord, "location"> {
  const rows = file.content === EQUALITY_DELETES ? undefined : rowsOf(file);
  return { size: file.file_size_in_bytes, isSizeLoose: !isVarveFile(file), rows };
}

/** Undefined for a Parquet file. */
export function decoderOf(file: ContentFile, location: string): FileRecord["decode"] {
  if (file.file_format.toUpperCase() !== "AVRO") return undefined;
  const recorded = { size: file.file_size_in_bytes, rows: file.record_count };
  return async (bytes) => (await import("../avro/data-files.js")).decodeDataFile(bytes, location, recorded);
}

/** The row count, if known. Early tools that imported files recorded -1. */
function rowsOf({ record_count: count }: ContentFile): number | undefined {
  return count < 0 ? undefined : count;
}

/** A manifest entry does not say who wrote it, but Varve's files can be told by their names. */
function isVarveFile({ file_path: path }: ContentFile): boolean {
  return parseDataFileName(path) !== undefined;
}

export function toContentFile(file: AddedFile, { paths, configuration, sortOrder }: ResolvedMetadata): ContentFile {
  // A mirror's file lies outside the table, and already has its entry.
  if (file instanceof IcebergFile) return file.entry.data_file;
  // A cloned file keeps its first row id too, because the ids that other files store must stay distinct from its own.
  if (file.original instanceof IcebergFile) {
    const recorded = file.original.entry.data_file.file_path;
    // A cherry-picked file is the table's own, and cleanup knows it by the path that it has in its first snapshot.
    const path =
      paths.relativize(recorded) && paths.resolve(recorded) === file.location ? recorded : paths.recordFile(file);
    return {
      ...file.original.entry.data_file,
      file_path: path,
      file_size_in_bytes: file.size,
      record_count: file.rows,
    };
  }
  return {
    content: DATA,
    file_path: paths.recordFile(file),
    file_format: "PARQUET",
    partition: file.partition,
    record_count: file.rows,
    file_size_in_bytes: file.size,
    sort_order_id:
      file.sortedBy && JSON.stringify(file.sortedBy) === JSON.stringify(sortOrder?.keys) ? sortOrder?.id : undefined,
    ...encodeMetrics(file.metrics, metricsModes(configuration)),
  };
}
