import { ignoreCorruption, type RetentionStatus } from "../../check.js";
import type { FormatContext } from "../../format.js";
import { inBatches } from "../../../util/parallel.js";
import { isFileAction, type FileAction } from "../log/actions.js";
import { readActions } from "../log/log-file.js";
import { commitLocation, ignoreMissing, type Log } from "../log/log.js";
import { requireListing } from "../log/log-segment.js";
import { setting, validProperties } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { Timeline } from "../snapshot/commit-timestamps.js";
import { vectorFileOf } from "../snapshot/deletion-vectors.js";

/**
 * Walks back through the commits until it finds one that removed a file which has since been deleted from the storage.
 */
export async function retention(head: DeltaSnapshot, { environment }: FormatContext): Promise<RetentionStatus> {
  const { log, metadata, version: newest } = head;
  const listing = await requireListing(log, newest);
  const properties = validProperties(metadata.configuration.properties);
  const now = environment.now();

  // The log can only be cut at a checkpoint.
  const timeline = new Timeline(log, listing, metadata);
  let expiredVersions = 0;
  for (const { version } of listing.checkpoints) {
    if (version <= listing.oldest || !listing.commits.has(version)) continue;
    const time = await timeline.timestampOf(version).catch(ignoreMissing);
    if (time === undefined) continue;
    if (time > now - setting(properties, "delta.logRetentionDuration")) break;
    expiredVersions = version - listing.oldest;
  }

  const cutoff = now - setting(properties, "delta.deletedFileRetentionDuration");
  const versions = [...listing.commits].filter((version) => version > listing.oldest).reverse();
  const read = async (version: number) => ({ version, actions: await fileActionsOf(log, version) });
  const settled = new Set<string>();
  let staleFiles = 0;
  for await (const { version, actions } of inBatches(versions, 16, read)) {
    const locations = (kind: FileAction["kind"]) =>
      actions.filter((action) => action.kind === kind).flatMap((action) => storedFiles(log, action));
    for (const { location } of locations("add")) settled.add(location);
    const removed = locations("remove").filter(({ location }) => settled.size < settled.add(location).size);
    const probe = async (file: (typeof removed)[number]) => (await log.store.stat(file.location)) && file;
    for await (const file of inBatches(removed, 64, probe)) {
      if (!file) return { oldestVersion: version, expiredVersions, staleFiles };
      if (file.removedAt <= cutoff && !file.isVector) staleFiles++;
    }
  }
  return { oldestVersion: listing.oldest, expiredVersions, staleFiles };
}

/** Damage to an old commit is for `check` to report. */
async function fileActionsOf(log: Log, version: number): Promise<FileAction[]> {
  const location = commitLocation(log, version);
  const read = async () => [...(await readActions(log, location))].filter(isFileAction);
  return (await read().catch(ignoreCorruption)) ?? [];
}

/**
 * The files that an action refers to. Data files can share a deletion vector file, so that is never counted as stale.
 */
function storedFiles(log: Log, action: FileAction) {
  const file = { location: action.location, removedAt: action.record.deletionTimestamp ?? 0, isVector: false };
  const vector = vectorFileOf(log.root, action);
  return vector ? [file, { ...file, location: vector, isVector: true }] : [file];
}
