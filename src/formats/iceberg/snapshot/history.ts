import type { CommitInfo } from "../../format.js";
import { alterationsOf, type Alteration } from "../metadata/metadata-commit-ids.js";
import { ancestorIds, refsOf, requireRef } from "../metadata/snapshot-refs.js";
import { oldestFirst, parentIdOf, versionOf } from "../metadata/snapshots.js";
import { MAIN, type TableMetadata } from "../metadata/metadata.js";
import { describeSummary } from "../manifest/summary.js";

/** The most by which catalogs let a writer's clock differ from theirs. */
const CLOCK_SKEW_MS = 60_000;

/** The commits that lead to a branch's head. For the main branch: every snapshot that is kept, and the restores. */
export function branchHistory(metadata: TableMetadata, branch: string): CommitInfo[] {
  const commits = historyOf(metadata);
  if (branch !== MAIN) {
    const line = ancestorIds(metadata, requireRef(metadata, branch, "branch")["snapshot-id"]);
    return commits.filter(({ snapshotId }) => line.has(snapshotId!));
  }
  const branches = unpublished(metadata);
  const restores = restoresOf(metadata);
  const history: CommitInfo[] = [];
  for (const commit of commits) {
    while (restores[0] && restores[0].timestamp >= commit.timestamp) history.push(restores.shift()!);
    const branch = branches.get(commit.snapshotId!);
    history.push(branch === undefined ? commit : { ...commit, branch });
  }
  return [...history, ...restores];
}

/** A restore makes no snapshot. It is listed under the version that it went back to, so it does not end the search. */
export function* commitsAfter(history: readonly CommitInfo[], version: number): Generator<CommitInfo> {
  for (const commit of history) {
    if (commit.restoredVersion === commit.version) continue;
    if (isAtOrBefore(commit, version)) return;
    yield commit;
  }
}

/** The commit with this id, among the restores and the commits that were made after a version. */
export function findCommit(history: readonly CommitInfo[], id: string, version: number): CommitInfo | undefined {
  for (const commit of history) {
    if (commit.commitId === id) return commit;
    if (isAtOrBefore(commit, version) && commit.operation !== "restore") break;
  }
  return undefined;
}

/** In format version 1 every snapshot has the version 0, so any of them may have come after it. */
function isAtOrBefore(commit: CommitInfo, version: number): boolean {
  return commit.version <= version && version !== 0;
}

/** The branch of each snapshot that was never part of the main one. */
function unpublished(metadata: TableMetadata): Map<bigint, string> {
  const published = new Set(metadata["snapshot-log"].map((entry) => entry["snapshot-id"]));
  const branches = new Map<bigint, string>();
  for (const [name, ref] of refsOf(metadata)) {
    for (const id of ref.type === "branch" ? ancestorIds(metadata, ref["snapshot-id"]) : []) {
      if (name === MAIN) published.add(id);
      if (!published.has(id) && !branches.has(id)) branches.set(id, name);
    }
  }
  return branches;
}

/**
 * The restores, newest first. A restore makes no snapshot, but every engine's shows in the snapshot log as a step back.
 */
function restoresOf(metadata: TableMetadata): CommitInfo[] {
  const versions = new Map(metadata.snapshots.map((snapshot) => [snapshot["snapshot-id"], versionOf(snapshot)]));
  const restores = new Map<number, CommitInfo>();
  const note = (snapshotId: bigint | undefined, timestamp: number, own?: Alteration): void => {
    const version = versions.get(snapshotId!);
    if (version === undefined) return;
    restores.set(timestamp, {
      version,
      snapshotId,
      timestamp,
      operation: "restore",
      restoredVersion: version,
      commitId: own?.id,
      userMetadata: own?.userMetadata,
    });
  };
  const seen = new Set<bigint>();
  let previous = 0;
  for (const { "snapshot-id": id, "timestamp-ms": timestamp } of metadata["snapshot-log"]) {
    const version = versions.get(id) ?? previous;
    if (seen.has(id) || version < previous) note(id, timestamp);
    seen.add(id);
    previous = version;
  }
  for (const alteration of alterationsOf(metadata)) {
    const { operation, snapshotId, timestamp } = alteration;
    if (operation !== "restore") continue;
    // A catalog timestamps the snapshot log with its own clock, so the nearest entry in time is taken as this
    // restore's.
    const distance = (step: CommitInfo): number => Math.abs(step.timestamp - timestamp);
    const [logged] = [...restores.values()]
      .filter((step) => step.snapshotId === snapshotId && !step.commitId && distance(step) < CLOCK_SKEW_MS)
      .sort((a, b) => distance(a) - distance(b));
    note(snapshotId, logged?.timestamp ?? timestamp, alteration);
  }
  return [...restores.values()].sort((a, b) => b.timestamp - a.timestamp);
}

/** Every snapshot that is kept, on any branch. */
export function historyOf(metadata: TableMetadata): CommitInfo[] {
  const times = new Map(metadata["snapshot-log"].toReversed().map((log) => [log["snapshot-id"], log["timestamp-ms"]]));
  return oldestFirst(metadata)
    .reverse()
    .map((snapshot) => ({
      version: versionOf(snapshot),
      snapshotId: snapshot["snapshot-id"],
      parentSnapshotId: parentIdOf(snapshot),
      timestamp: times.get(snapshot["snapshot-id"]) ?? snapshot["timestamp-ms"],
      ...describeSummary(snapshot.summary ?? {}),
    }));
}
