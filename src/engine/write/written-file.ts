import type { NewFile } from "../../model/table/data-file.js";
import type { TableConfiguration, WriteSettings } from "../../model/table/configuration.js";
import { reasonOf } from "../../storage/disk.js";
import { isUint8Array } from "../../util/built-ins.js";
import type { Environment } from "../../util/environment.js";
import { InputError, quoted, StorageError } from "../../util/errors.js";
import { dataFileName } from "../../model/table/file-names.js";
import { partitionFolder, type Partition } from "../../model/table/partitioning.js";
import { identityIndex } from "../../model/table/pruning.js";
import { fieldsById } from "../../model/types/schema.js";
import { statisticsOfMetrics, type ColumnMetrics } from "../../model/table/statistics.js";
import { formatType, type Field, type Schema } from "../../model/types/types.js";
import { locateNewFile } from "../../storage/data-location.js";
import type { DataStore } from "../../storage/store.js";
import { orderByKeys, type Ordering } from "./ordering.js";

/** Where and how new data files are written. */
export interface Destination {
  readonly store: DataStore;
  readonly environment: Environment;
  readonly root: string;
  readonly configuration: TableConfiguration;
  readonly settings: WriteSettings;
  /**
   * An order across all the files, so that their ranges differ. It replaces the table's sort order, which holds within
   * each file.
   */
  readonly order?: Ordering;
  /** The partition of every row, where that is known. */
  readonly partition?: Partition;
  /** Roughly the bytes that a row takes in memory, where that is known. */
  readonly rowBytes?: number;
  /** How many different partitions occur among neighbouring rows, where that is known. */
  readonly partitionsAtOnce?: number | undefined;
  /** The size of the files that the rows are copied from. It is used to estimate the size of the new files. */
  readonly input?: { readonly bytes: number; readonly rows: number | undefined };
  /** Names a partition's folder, with a slash at the end, where a table's way of naming it will not do. */
  readonly folderOf?: (partition: Partition) => string;
  /** A tag to put in each file's name, before the extension. */
  readonly nameTag?: string;
  /** Told of each location before anything is written there, so that a failed write can be cleaned up. */
  readonly willWrite: (location: string) => void;
  /**
   * If present, it is given the upload of each file that is written from memory, and the writer does not wait for that
   * upload.
   */
  readonly deferUpload?: (upload: Promise<void>) => void;
}

/** The columns that data files hold. */
export function storedColumns({ schema, spec, layout }: TableConfiguration): Schema {
  return schema.filter(
    (field) => field.type.kind !== "void" && (layout.storesPartitionColumns || identityIndex(spec, field.id) < 0),
  );
}

export function tableOrder({ order, settings, configuration }: Destination): Ordering {
  return orderByKeys((order ? undefined : settings.sortOrder) ?? [], storedColumns(configuration), true);
}

/** Whether rows go straight to a file, with no sorting and no sharing out among partitions. */
export function isOneFileAtATime(destination: Destination): boolean {
  const isSorted = tableOrder(destination).terms(() => "").length > 0;
  return !isSorted && (destination.partition !== undefined || destination.configuration.spec.fields.length === 0);
}

/** Chooses the location of a new file in this partition. Throws if the format cannot record the partition's values. */
export function placeFile(destination: Destination, partition: Partition): Pick<NewFile, "relativePath" | "location"> {
  const { configuration, settings, environment, root } = destination;
  const empty = partition.findIndex((value) => value === "" || (isUint8Array(value) && value.length === 0));
  if (empty >= 0 && configuration.layout.emptyPartitionIsNull) {
    throw new InputError(
      `A row has an empty value in the partition column ${quoted(configuration.spec.fields[empty]!.name)}, ` +
        "which this format would read back as null. Write null, or another value.",
      { column: configuration.spec.fields[empty]!.name },
    );
  }
  const overflowing = configuration.spec.fields.find(
    ({ transform }, index) =>
      transform.kind === "hour" && partition[index] !== null && partition[index] !== (Number(partition[index]) | 0),
  );
  if (overflowing)
    throw new InputError(`A timestamp is too far from 1970 for the partition ${quoted(overflowing.name)}.`);
  const name = dataFileName(environment.uuid(), destination.nameTag);
  const { relativePath, location } = locateNewFile(
    root,
    settings,
    destination.folderOf?.(partition) ?? partitionFolder(configuration.spec, partition),
    name,
  );
  destination.willWrite(location);
  return { relativePath, location };
}

export function cannotWrite(location: string, cause: unknown): StorageError {
  return new StorageError(`Cannot write ${location}: ${reasonOf(cause)}.`, { file: location, cause });
}

export function describeFile(
  { configuration }: Pick<Destination, "configuration">,
  file: Pick<NewFile, "relativePath" | "location" | "partition" | "rows" | "size">,
  metrics: ReadonlyMap<number, ColumnMetrics>,
): NewFile {
  const statistics = (field: Field): ReturnType<NewFile["statistics"]> => {
    const found = metrics.get(field.id);
    // The transaction may widen the column later, but the bounds are in the type that was written, so they then do not
    // apply.
    const written = fieldsById(configuration.schema).get(field.id)?.field.type;
    return found && written && formatType(written) === formatType(field.type) ? statisticsOfMetrics(found) : {};
  };
  return { ...file, spec: configuration.spec, deletes: [], metrics, statistics };
}
