// Replays a log segment into the state of one version.
//
// Invariant: the newest action on each logical file (a path and its deletion vector) decides whether that file is live,
// and a path has at most one live `add`. Files are replayed newest first, so the first action seen for a key wins.
//
// Specification: "Action Reconciliation".

import { inBatches } from "../../../util/parallel.js";
import { isFileAction, logicalKey, type Action, type FileAction, type TableAction } from "../log/actions.js";
import { readCheckpoint } from "../checkpoint/checkpoint-reader.js";
import type { DataSkippingFilter } from "../checkpoint/data-skipping.js";
import { applyActions, type NonFileActions } from "../metadata/header.js";
import type { FileTotals } from "../log/checksums.js";
import { CommitGrowth } from "../log/commit-growth.js";
import { readActions } from "../log/log-file.js";
import type { Log } from "../log/log.js";
import { MAX_CACHED_FILES, withSegment, type LogEntry, type Segment } from "../log/log-segment.js";

/** One parsed log file. Its file actions are kept, in `entry`, only if there are few enough to cache. */
export interface ParsedCommit {
  readonly entry: LogEntry;
  /** In the order written. */
  readonly actions: readonly TableAction[];
  /** Its `txnId`. */
  readonly id: string | undefined;
  /** By how much it changes the totals of the live files, if the commit alone tells. */
  readonly growth: FileTotals | undefined;
}

export const READ_AHEAD = 16;

/**
 * Replays the non-file actions. It also returns the segment with the parsed actions cached, so they need not be read
 * again.
 */
export async function replayHeader(log: Log, segment: Segment): Promise<{ header: NonFileActions; segment: Segment }> {
  const { checkpoint } = segment;
  const actions: Action[] = [];
  if (checkpoint) {
    for await (const batch of readCheckpoint(log, checkpoint, ["protocol", "metaData", "txn", "domainMetadata"])) {
      for (const action of batch) actions.push(action);
    }
    applyActions(undefined, actions, `The checkpoint ${checkpoint.parts[0]}`);
  }
  const entries: LogEntry[] = [];
  let room = MAX_CACHED_FILES;
  for await (const { location, parsed } of readEntries(log, segment.entries)) {
    const { entry, actions: found } = parseCommit(location, parsed, room);
    room -= entry.actions?.length ?? 0;
    entries.push(entry);
    for (const action of found) if (action.kind !== "commitInfo") actions.push(action);
  }
  const header = applyActions(undefined, actions, `The log up to ${entries.at(-1)?.location}`);
  return { header, segment: { checkpoint, entries } };
}

/** `parsed` has the last action first. The entry caches the actions if there are at most `room` of them. */
export function parseCommit(location: string, parsed: Iterable<Action>, room: number): ParsedCommit {
  const actions: TableAction[] = [];
  let kept: Action[] | undefined = [];
  const growth = new CommitGrowth();
  for (const action of parsed) {
    if (isFileAction(action)) growth.count(action);
    else actions.push(action);
    if (kept && kept.push(action) > room) kept = undefined;
  }
  const info = actions.find((action) => action.kind === "commitInfo")?.record;
  const id = typeof info?.txnId === "string" ? info.txnId : undefined;
  return { entry: { location, actions: kept }, actions: actions.reverse(), id, growth: growth.of(info) };
}

/** The files of an earlier version, and the commits since. */
export interface CachedFiles {
  readonly files: readonly FileAction[];
  readonly entries: readonly LogEntry[];
}

/**
 * Yields what `select` returns for each reconciled file action, oldest first and in batches. Only the paths named after
 * the checkpoint are remembered, so a checkpoint of any size is streamed.
 */
export async function* replayFiles<T>(
  log: Log,
  source: Segment | CachedFiles,
  kinds: readonly FileAction["kind"][],
  select: (action: FileAction) => T | undefined,
  skipping?: DataSkippingFilter,
): AsyncGenerator<T[]> {
  const named = new Set<string>();
  const added = new Set<string>();
  const settled = new Set<string>();
  const offer = (action: FileAction, results: T[]): void => {
    // Test the size first, because a lookup hashes the path even when the set is empty.
    if (settled.size > 0 && (settled.has(logicalKey(action)) || (action.kind === "add" && added.has(action.location))))
      return;
    const result = kinds.includes(action.kind) ? select(action) : undefined;
    if (result !== undefined) results.push(result);
  };

  const recent: T[] = [];
  for await (const { parsed } of readEntries(log, source.entries.toReversed())) {
    for (const action of parsed) {
      if (!isFileAction(action)) continue;
      offer(action, recent);
      settled.add(logicalKey(action));
      if (action.kind === "add") added.add(action.location);
      if (skipping) named.add(action.location);
    }
  }
  const older =
    "files" in source
      ? [source.files]
      : source.checkpoint && readCheckpoint(log, source.checkpoint, kinds, skipping && { ...skipping, named });
  for await (const batch of older ?? []) {
    const results: T[] = [];
    for (const action of batch) if (isFileAction(action)) offer(action, results);
    yield results;
  }
  yield recent.reverse();
}

function readEntries(log: Log, entries: readonly LogEntry[]) {
  return inBatches(entries, READ_AHEAD, async ({ location, actions }) => ({
    location,
    parsed: actions ?? (await readActions(log, location)),
  }));
}

/** As `replayFiles` for the actions of one kind in a snapshot, with all the results in one list. */
export function collectFiles<T>(
  { log, version, segment }: { readonly log: Log; readonly version: number; readonly segment: Segment | undefined },
  kind: FileAction["kind"],
  select: (action: FileAction) => T | undefined,
): Promise<T[]> {
  return withSegment(log, version, segment, async (source) => {
    const batches: T[][] = [];
    for await (const batch of replayFiles(log, source, [kind], select)) batches.push(batch);
    return batches.flat();
  });
}
