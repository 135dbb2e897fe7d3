import { ignoreCorruption } from "../../check.js";
import type { Action } from "../log/actions.js";
import { nonFileActionsIn, readChecksum, sumOf, totalsIn, type FileTotals } from "../log/checksums.js";
import { readActions, readCommitInfo } from "../log/log-file.js";
import { MAX_CACHED_FILES, type Segment } from "../log/log-segment.js";
import { commitLocation, type Listing, type Log } from "../log/log.js";
import { applyActions, type NonFileActions } from "../metadata/header.js";
import { parseCommit, READ_AHEAD, replayHeader } from "./log-replay.js";

interface LoadedHeader {
  readonly header: NonFileActions;
  readonly segment: Segment;
  readonly totals?: FileTotals;
}

/**
 * The non-file actions of a version. If one of its last few commits has a checksum, that stands in for the checkpoint
 * and the earlier commits, which are then read only when the list of files is needed.
 */
export async function loadHeader(log: Log, listing: Listing, version: number, segment: Segment): Promise<LoadedHeader> {
  const first = Math.max(version + 1 - READ_AHEAD, segment.checkpoint?.version ?? 0);
  const versions = Array.from({ length: version + 1 - first }, (_, index) => first + index);
  const start = versions.findLastIndex((it) => listing.checksums.has(it));
  const locations = versions.map((it) => commitLocation(log, it));
  const inSegment = new Set(segment.entries.map(({ location }) => location));
  // A commit that a log compaction stands in for is not in the segment, even if its own file is still there.
  const isInSegment = (it: number, index: number): boolean =>
    it === segment.checkpoint?.version ? listing.commits.has(it) : inSegment.has(locations[index]!);
  if (start < 0 || !versions.every(isInSegment)) return replayHeader(log, segment);

  const [checksum, ...read] = await Promise.all([
    readChecksum(log, versions[start]!),
    // The commit of the checkpoint's own version is needed only for its id, and the table can do without it.
    ...locations.map(async (location, index) =>
      inSegment.has(location) ? readActions(log, location) : index === start ? infoOnly(log, location) : [],
    ),
  ]);
  let room = MAX_CACHED_FILES;
  const commits = read.map((actions, index) => {
    const commit = parseCommit(locations[index]!, actions, room);
    room -= commit.entry.actions?.length ?? 0;
    return commit;
  });
  const entries = segment.entries.map((entry) => commits[locations.indexOf(entry.location)]?.entry ?? entry);
  const cached = { ...segment, entries };
  const recorded = totalsIn(checksum, commits[start]!.id);
  const totals = commits.slice(start + 1).reduce((sum, { growth }) => sumOf(sum, growth), recorded);
  const isAllRead = !segment.checkpoint && first === 0;
  const actions = recorded && !isAllRead ? nonFileActionsIn(log, checksum!) : undefined;
  if (!actions) return { ...(await replayHeader(log, cached)), totals };
  // Commits up to the checksum's are applied too, so that what the log itself says counts wherever it has been read.
  const header = applyActions(undefined, [...actions, ...commits.flatMap((it) => it.actions)], checksum!.location);
  return { header, segment: cached, totals };
}

async function infoOnly(log: Log, location: string): Promise<Action[]> {
  const record = await readCommitInfo(log, location).catch(ignoreCorruption);
  return record ? [{ kind: "commitInfo", record, origin: location }] : [];
}
