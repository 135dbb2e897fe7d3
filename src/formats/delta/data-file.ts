import type { DataFile, Deletes } from "../../model/data-file.js";
import type { Partition, PartitionSpec } from "../../model/partitioning.js";
import type { ColumnStatistics } from "../../model/statistics.js";
import type { PrimitiveField } from "../../model/types.js";
import type { FileAction } from "./actions.js";
import type { Log } from "./log.js";
import { parsePartition } from "./partition-values.js";
import { inheritedLineage } from "./row-id-columns.js";
import { FileStatistics } from "./statistics.js";
import type { Metadata } from "./table-configuration.js";
import { loadVector } from "./vectors.js";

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
    this.spec = metadata.definition.spec;
    this.partition = parsePartition(metadata.partitionColumns, action);
    this.deletes = vector
      ? [{ kind: "vector", count: vector.cardinality, load: () => loadVector(log, vector, action.origin, this.rows) }]
      : [];
    this.#statistics = new FileStatistics(action.record, metadata);
  }

  get rows(): number | undefined {
    return this.#statistics.rows;
  }

  get lineage(): DataFile["lineage"] {
    return this.metadata.definition.layout.lineage && inheritedLineage(this.action);
  }

  statistics(field: PrimitiveField): ColumnStatistics {
    return this.#statistics.column(field);
  }
}
