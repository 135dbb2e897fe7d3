// Tells whether a commit is part of the table, after log cleanup has deleted the versions around it.
//
// Invariant: the answer is given only where it is certain. The files that a commit writes have names that no other
// commit uses. If the commit landed, each of them is either live in the newest version, or has a tombstone there until
// the deleted file retention has passed.
//
// Race: a checkpoint drops a tombstone by its writer's clock. So absence counts only where the retention is far longer
// than any commit takes, which is what vacuum relies on too.
//
// Specification: tombstones in "Add File and Remove File", and "Action Reconciliation".

import type { FileAction } from "../log/actions.js";
import { withSegment } from "../log/log-segment.js";
import { DAY, setting, validProperties } from "../metadata/properties.js";
import { vectorFileOf } from "../snapshot/deletion-vectors.js";
import { replayFiles } from "../snapshot/log-replay.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";

/**
 * Whether the commit that was tried after `head`, and wrote the data files and deletion vectors at `written`, is in
 * `latest`. Undefined if that cannot be told.
 */
export async function hasLanded(
  head: DeltaSnapshot,
  latest: DeltaSnapshot,
  written: ReadonlySet<string>,
): Promise<boolean | undefined> {
  const { log, version } = latest;
  if (written.size === 0 || latest.tableId !== head.tableId || version <= head.version) return undefined;
  const isOwn = (action: FileAction): true | undefined =>
    written.has(action.location) || written.has(vectorFileOf(log.root, action) ?? "") || undefined;
  const isFound = await withSegment(log, version, latest.segment, async (segment) => {
    for await (const batch of replayFiles(log, segment, ["add", "remove"], isOwn)) if (batch.length > 0) return true;
    return false;
  });
  const keepsTombstones = ({ configuration }: DeltaSnapshot): boolean =>
    setting(validProperties(configuration.properties), "delta.deletedFileRetentionDuration") >= DAY;
  return isFound || ([head, latest].every(keepsTombstones) ? false : undefined);
}
