import type { AddedFile, Change } from "../../../model/table/change.js";
import type { DataFile, NewFile } from "../../../model/table/data-file.js";
import { fieldsById, walkFields } from "../../../model/types/schema.js";
import { formatType, isPrimitive } from "../../../model/types/types.js";
import { encodePath, uriOf, type FileActionRecord, type VectorDescriptor } from "../log/actions.js";
import type { DeltaFile } from "../snapshot/data-file.js";
import { formatPartition } from "../files/partition-values.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { loosenStatistics, statisticsWriter } from "../files/statistics-writer.js";
import { withCube } from "../metadata/clustering.js";
import type { Metadata } from "../metadata/table-configuration.js";

/** An `add` action that may still lack its row ids. */
export interface Addition {
  readonly record: FileActionRecord;
  readonly rows: number;
}

/**
 * The commit's `add` actions: files with a new deletion vector, then restored files, then new files. `vectors`
 * are in that order too. `lastRecords` gives the row ids of the restored files.
 */
export function additionsOf(
  base: DeltaSnapshot,
  change: Change,
  vectors: readonly VectorDescriptor[],
  lastRecords: ReadonlyMap<string, FileActionRecord>,
  now: number,
): Addition[] {
  const withDeletes = change.withDeletes.map(({ file }, index) => {
    const record = addedAgain(file, now);
    // A file's row count comes from its statistics, and a file without a count is never given a deletion vector.
    return {
      record: { ...record, stats: loosenStatistics(record.stats!), deletionVector: vectors[index] },
      rows: file.rows!,
    };
  });
  const widened = change.operation === "replace table" ? new Set<number>() : widenedFields(base);
  const statisticsOf = statisticsWriter(base.metadata, widened);
  const dataChange = change.operation !== "optimize";
  let nextVector = withDeletes.length;
  const added = change.added.map((file) => {
    const record = file.original
      ? clonedRecord(file, file.original, now)
      : withCube(
          { ...newFileRecord(base.metadata, file), modificationTime: now, dataChange, ...statisticsOf(file) },
          file,
          base.metadata,
        );
    const masked = file.deletedRows && { stats: loosenStatistics(record.stats), deletionVector: vectors[nextVector++] };
    return { record: { ...record, ...masked }, rows: file.rows };
  });
  const restored = (change.restored?.files ?? []).map((file) => {
    const record = addedAgain(file, now);
    const last = lastRecords.get(file.location);
    const baseRowId = last?.baseRowId ?? record.baseRowId;
    const defaultRowCommitVersion = last?.defaultRowCommitVersion ?? record.defaultRowCommitVersion;
    return { record: { ...record, baseRowId, defaultRowCommitVersion }, rows: file.rows ?? 0 };
  });
  return [...withDeletes, ...restored, ...added];
}

/**
 * The commit's `remove` actions. A file that gets a new deletion vector is removed with its old one. The path and the
 * vector are written exactly as they were read, because together they are the key of the logical file.
 */
export function removalsOf(
  { removed, withDeletes, operation }: Pick<Change, "removed" | "withDeletes" | "operation">,
  now: number,
): object[] {
  const dataChange = operation !== "optimize";
  const removal = { dataChange, deletionTimestamp: now, extendedFileMetadata: true };
  return [...removed, ...withDeletes.map(({ file }) => file)].map((file) => ({
    ...carried(recordOf(file)),
    ...removal,
  }));
}

/** The fields that `add` and `cdc` actions share. */
export function newFileRecord({ partitionColumns }: Metadata, file: NewFile): FileActionRecord {
  // The values are in the types that the columns had when the file was written.
  const columns = partitionColumns.map((column, index) => ({ ...column, type: file.spec.fields[index]!.type }));
  return {
    path: file.relativePath === "" ? uriOf(file.location) : encodePath(file.relativePath),
    partitionValues: formatPartition(columns, file.partition),
    size: file.size,
  };
}

const recordOf = (file: DataFile): FileActionRecord => (file as DeltaFile).action.record;

/** The source's record, without its deletion vector and its row ids, which the clone assigns anew. */
function clonedRecord({ location, relativePath, size, rows }: AddedFile, original: DataFile, now: number) {
  const { partitionValues, tags, stats, clusteringProvider } = addedAgain(original, now);
  return {
    path: location === original.location ? uriOf(location) : encodePath(relativePath),
    ...{ partitionValues, size, modificationTime: now, dataChange: true, tags, clusteringProvider },
    stats: original.rows === undefined || !stats ? JSON.stringify({ numRecords: rows }) : stats,
  };
}

export function addedAgain(file: DataFile, now: number): FileActionRecord {
  const record = recordOf(file);
  return {
    ...carried(record),
    modificationTime: record.modificationTime ?? now,
    stats: record.stats ?? undefined,
    clusteringProvider: record.clusteringProvider ?? undefined,
  };
}

function carried(record: FileActionRecord): FileActionRecord {
  const values = Object.entries(record.partitionValues ?? {});
  return {
    path: record.path,
    partitionValues: Object.fromEntries(values.map(([name, value]) => [name, value ?? null])),
    size: record.size,
    dataChange: true,
    tags: record.tags ?? undefined,
    deletionVector: record.deletionVector ?? undefined,
    baseRowId: record.baseRowId ?? undefined,
    defaultRowCommitVersion: record.defaultRowCommitVersion ?? undefined,
  };
}

/** The fields whose type changed within this commit, so that a new file's bounds could be in either type. */
function widenedFields({ configuration, earlier }: DeltaSnapshot): Set<number> {
  const widened = new Set<number>();
  for (const { field } of earlier.flatMap((state) => [...walkFields(state.configuration.schema)])) {
    const type = fieldsById(configuration.schema).get(field.id)?.field.type;
    if (type && isPrimitive(type) && formatType(type) !== formatType(field.type)) widened.add(field.id);
  }
  return widened;
}
