import type { Cube, DataFile, Deletes } from "../../../model/table/data-file.js";
import type { Partition, PartitionSpec } from "../../../model/table/partitioning.js";
import type { ColumnStatistics } from "../../../model/table/statistics.js";
import type { PrimitiveField } from "../../../model/types/types.js";
import { isAbsolute } from "../../../storage/location.js";
import type { FileAction } from "../log/actions.js";
import type { Log } from "../log/log.js";
import { parsePartition } from "../files/partition-values.js";
import { cubeOf } from "../metadata/clustering.js";
import { inheritedLineage } from "../metadata/row-id-columns.js";
import { FileStatistics } from "../files/statistics.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { loadVector } from "./deletion-vectors.js";

/** An `add` action, read by one version's metadata. */
export class DeltaFile implements DataFile {
  readonly action: FileAction;
  readonly metadata: Metadata;
  readonly location: string;
  readonly size: number;
  readonly spec: PartitionSpec;
  readonly partition: Partition;
  readonly deletes: readonly Deletes[];
  readonly #statistics: FileStatistics;

  constructor(log: Log, metadata: Metadata, action: FileAction) {
    const { size, deletionVector: vector } = action.record;
    this.action = action;
    this.metadata = metadata;
    this.location = action.location;
    this.size = size!;
    this.spec = metadata.configuration.spec;
    this.partition = parsePartition(metadata.partitionColumns, action);
    this.deletes = vector
      ? [{ kind: "vector", count: vector.cardinality, load: () => loadVector(log, vector, action.origin, this.rows) }]
      : [];
    this.#statistics = new FileStatistics(action.record, metadata);
  }

  get rows(): number | undefined {
    return this.#statistics.rows;
  }

  get hasFullPath(): boolean {
    const { path, deletionVector } = this.action.record;
    return isAbsolute(path) || deletionVector?.storageType === "p";
  }

  get cube(): Cube | undefined {
    return cubeOf(this.action.record, this.metadata);
  }

  get lineage(): DataFile["lineage"] {
    return this.metadata.configuration.layout.lineage && inheritedLineage(this.action);
  }

  statistics(field: PrimitiveField): ColumnStatistics {
    return this.#statistics.column(field);
  }
}
