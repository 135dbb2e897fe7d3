import type { DataFile } from "../model/table/data-file.js";
import type { TableSnapshot } from "./snapshot.js";

/** The steps that take one feature out of a table's protocol. Each throws if the table does not allow the drop. */
export interface FeatureDrop<Snapshot extends TableSnapshot = TableSnapshot> {
  /** Alters the snapshot, as `TableFormat.alter` does, so that writers stop using the feature. */
  disable(state: Snapshot): Snapshot;
  /** The live files that may need the feature to be read correctly. They must be rewritten before the drop. */
  filesToRewrite(state: Snapshot): Promise<readonly DataFile[]>;
  /**
   * Alters the snapshot to remove the feature from its protocol. The feature must already be disabled, and its files
   * rewritten. This may write metadata that makes no new version, such as a checkpoint.
   */
  downgrade(state: Snapshot): Promise<Snapshot>;
}
