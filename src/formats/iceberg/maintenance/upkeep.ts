import { quoted, UnsupportedError } from "../../../util/errors.js";
import type { FormatUpkeep } from "../../upkeep.js";
import { MAIN } from "../metadata/metadata.js";
import { commitSettingsOf } from "../metadata/properties.js";
import { ancestorIds, refsOf } from "../metadata/snapshot-refs.js";
import { versionOf } from "../metadata/snapshots.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";

export const icebergUpkeep: FormatUpkeep<IcebergSnapshot> = {
  assertMayClean({ isOnSideBranch, parts: { source, operations } }, task) {
    if (isOnSideBranch && task !== "metadata") {
      throw new UnsupportedError("Cleanup concerns the whole table, so a handle on a branch leaves it to the table's.");
    }
    if (task !== "metadata" || !operations.serviceWritesMetadata) return;
    const { deletesOldMetadata, previousVersionsMax } = commitSettingsOf(source.metadata.properties);
    // Until the log is full, no metadata file has dropped out of it.
    if (deletesOldMetadata || source.metadata["metadata-log"].length < previousVersionsMax) return;
    throw new UnsupportedError(
      "The catalog writes this table's metadata files, and only it may delete them. " +
        "Set write.metadata.delete-after-commit.enabled to true to have it do so.",
    );
  },

  assertMayCompact({ isOnSideBranch, snapshotId, parts: { source } }) {
    if (isOnSideBranch || snapshotId === undefined) return;
    for (const [name, ref] of refsOf(source.metadata)) {
      if (name === MAIN || ref.type !== "branch" || !ancestorIds(source.metadata, ref["snapshot-id"]).has(snapshotId))
        continue;
      throw new UnsupportedError(
        `A compaction would keep main from being fast-forwarded to the branch ${quoted(name)}. ` +
          "Drop the branch once it is published, or maintain it through its own handle.",
      );
    }
  },

  historySpan({ parts: { source } }) {
    const { snapshots, "last-updated-ms": changedAt } = source.metadata;
    const first = snapshots.find((snapshot) => versionOf(snapshot) <= 1 && !snapshot["parent-snapshot-id"]);
    return Promise.resolve({ startedAt: snapshots.length === 0 ? changedAt : first?.["timestamp-ms"], changedAt });
  },
};
