import type { TableConfiguration } from "../../../model/table/configuration.js";
import type { PrimitiveField } from "../../../model/types/types.js";
import type { RecordOf } from "../log/actions.js";
import type { ColumnMapping, ColumnMetadata } from "./schema.js";

/** What the protocol and the `metaData` action mean together. One object serves until either changes. */
export interface Metadata {
  readonly protocol: RecordOf<"protocol">;
  readonly metaData: RecordOf<"metaData">;
  readonly configuration: TableConfiguration;
  /** The features that the protocol lists or implies, whether active or not. */
  readonly features: ReadonlySet<string>;
  readonly mapping: ColumnMapping;
  readonly columnMetadata: ColumnMetadata;
  readonly partitionColumns: readonly PrimitiveField[];
  /** The configuration of the `delta.clustering` domain. */
  readonly clustering: string | undefined;
  /** The first version that is dated by an in-commit timestamp, if the table uses them. */
  readonly inCommitTimestampsFrom: number | undefined;
  readonly writesV2Checkpoints: boolean;
}
