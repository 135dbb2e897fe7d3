// Plans the expiry of old versions, which deletes the start of the log.
//
// Invariant: every retained version can still be rebuilt. The log is cut only at a checkpoint that has been read
// through, and files are deleted oldest first.
//
// Race: deleting a commit frees its name for a slow writer, and makes it look unwritten to a reader that is behind.
// Both detect this because their own older version has gone first: see log/fingerprint.ts.
//
// Specification: "Metadata Cleanup".

import { isDate } from "../../../util/built-ins.js";
import { InputError, isMissingVersion } from "../../../util/errors.js";
import { joinLocation } from "../../../storage/location.js";
import { cutoffOf, type Expiry, type ExpiryRequest } from "../../cleanup.js";
import { readPart, verifyCheckpoint, sidecarFolder, sidecarsIn } from "../checkpoint/checkpoint-reader.js";
import { assertWritable } from "../metadata/features.js";
import { readHint } from "../log/hint.js";
import { hintedListing, loadVersion } from "../snapshot/load.js";
import { lastCheckpointLocation, type Checkpoint, type Listing, type Log } from "../log/log.js";
import { replayHeader } from "../snapshot/log-replay.js";
import { requireListing } from "../log/log-segment.js";
import { DAY, setting } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { protectedBefore } from "../metadata/checkpoint-protection.js";
import { Timeline } from "../snapshot/commit-timestamps.js";

const LOG_FILE = /^(\d{20})\.(json|crc|checkpoint\..*(?:parquet|json)|\d{20}\.compacted\.json)$/;

/** Plans to delete the log files before a checkpoint. The checkpoint, its commit and all later files are kept. */
export async function planExpiry(head: DeltaSnapshot, request: ExpiryRequest, now: number): Promise<Expiry> {
  const { log, metadata } = head;
  const { listing, cut, checkpoint, writesCheckpoint } = await chooseOldestKept(head, request, now);
  const history = cut > 0 ? await filesBefore(log, cut, protectedBefore(metadata) > 0) : [];
  const state = writesCheckpoint && cut > 0 ? await loadVersion(log, listing, cut, metadata) : undefined;
  // A hint that names a later checkpoint stays, because readers start sooner from that.
  const writesHint = !listing.checkpoints.some(({ version }) => version > cut);
  if (state) assertWritable(state.metadata, false);
  else if (history.length > 0) await assertWhole(log, checkpoint!, request.signal);
  return {
    versions: [...listing.commits].filter((version) => version < cut),
    refs: [],
    files: [
      ...(await staleHint(log, state && writesHint ? 0 : cut)),
      ...history,
      ...(await unreferencedSidecars(log, cut, now)),
    ],
    lateFiles: async () => (history.length > 0 ? lateCheckpoints(log, cut, state !== undefined) : []),
    released: () => Promise.resolve([]),
    isCommit: false,
    async commit() {
      if (state) {
        const { writeCheckpoint } = await import("../commit/checkpoint-writer.js");
        await assertWhole(log, await writeCheckpoint(state, now, { writesHint }), request.signal);
      }
      await head.assertNotReplaced();
      return true;
    },
  };
}

/** Chooses the oldest version to keep, and says whether it has a checkpoint or needs one. */
export async function chooseOldestKept(head: DeltaSnapshot, request: ExpiryRequest, now: number) {
  const { properties } = head.configuration;
  if (!setting(properties, "delta.enableExpiredLogCleanup")) {
    throw new InputError("delta.enableExpiredLogCleanup is false, so the log is kept. Set it to true to expire.");
  }
  const listing = await hintedListing(head.log, head.version);
  const olderThan = request.olderThan ?? setting(properties, "delta.logRetentionDuration");
  // The version that was the newest at this time stays, so a commit made at the very instant is kept.
  const before = isDate(olderThan) ? olderThan.getTime() : cutoffOf(now, olderThan);
  const byAge = Math.min(await versionAt(head, listing, before), head.version + 1 - (request.keepLast ?? 1));
  const wanted = Math.max(byAge, head.version + 1 - (request.maxVersions ?? Infinity));
  const checkpoint = listing.checkpoints.findLast(({ version }) => version <= wanted);
  const writesCheckpoint = request.force && wanted > Math.max(listing.oldest, checkpoint?.version ?? 0);
  const reachable = writesCheckpoint ? wanted : (checkpoint?.version ?? 0);
  // With `checkpointProtection`, the versions before the boundary must be deleted all together or not at all.
  return { listing, cut: reachable < protectedBefore(head.metadata) ? 0 : reachable, checkpoint, writesCheckpoint };
}

/** The version that was the newest at the time, or -1. */
async function versionAt({ log, metadata }: DeltaSnapshot, listing: Listing, time: number): Promise<number> {
  try {
    return await new Timeline(log, listing, metadata).versionAt(time);
  } catch (error) {
    if (isMissingVersion(error)) return -1;
    throw error;
  }
}

/**
 * The log files to delete, oldest first. Readers and writers rely on that order to tell a deleted commit from a future
 * one.
 */
async function filesBefore(log: Log, cut: number, checkpointsLast: boolean): Promise<string[]> {
  const files = (await log.store.list(log.folder)).flatMap((name) => {
    const [, digits, kind = ""] = LOG_FILE.exec(name) ?? [];
    const version = Number(digits);
    const isObsolete = kind.endsWith(".compacted.json") ? version <= cut : version < cut;
    const rank = kind.startsWith("checkpoint") ? version + (checkpointsLast ? cut : 0.5) : version;
    return isObsolete ? { name, rank } : [];
  });
  return files.sort((a, b) => a.rank - b.rank).map(({ name }) => joinLocation(log.folder, name));
}

/**
 * Reads the whole checkpoint, to verify it. While the commits exist, readers fall back on them, so damage to the
 * checkpoint could have gone unnoticed.
 */
async function assertWhole(log: Log, checkpoint: Checkpoint, signal: AbortSignal | undefined): Promise<void> {
  await replayHeader(log, { checkpoint, entries: [] });
  await verifyCheckpoint(log, checkpoint, signal);
}

/**
 * The checkpoints of expired versions that appeared after the plan was made. Two expiries may choose different
 * versions, and one may write its checkpoint after the other has listed the log. Such a checkpoint must be deleted: if
 * a slow writer then reused the next version's name, the two would form a version that never existed.
 */
async function lateCheckpoints(log: Log, cut: number, wroteCheckpoint: boolean): Promise<string[]> {
  const { checkpoints, commits } = await requireListing(log);
  const wasOvertaken = wroteCheckpoint && !commits.has(cut) && checkpoints.some(({ version }) => version > cut);
  const oldest = wasOvertaken ? cut + 1 : cut;
  const late = checkpoints.flatMap(({ version, parts }) => (version < oldest ? parts : []));
  return late.length > 0 ? [...(await staleHint(log, oldest)), ...late] : [];
}

/** The hint, if its checkpoint is to be deleted. Some readers fail on such a hint, and none needs one. */
async function staleHint(log: Log, cut: number): Promise<string[]> {
  return ((await readHint(log))?.version ?? cut) < cut ? [lastCheckpointLocation(log)] : [];
}

/**
 * The sidecars that no retained checkpoint names. A sidecar is written before its checkpoint, so one is deleted only if
 * it was already a day old at the last midnight UTC.
 */
async function unreferencedSidecars(log: Log, cut: number, now: number): Promise<string[]> {
  const folder = sidecarFolder(log);
  const names = (await log.store.list(folder)).filter((name) => name.endsWith(".parquet"));
  if (names.length === 0) return [];
  const unnamed = new Set(names.map((name) => joinLocation(folder, name)));
  const kept = (await requireListing(log)).checkpoints.filter(({ version }) => version >= cut);
  for (const part of kept.flatMap(({ parts }) => parts)) {
    for await (const actions of readPart(log, part, ["sidecar"])) {
      for (const { location } of sidecarsIn(log, actions)) unnamed.delete(location);
    }
  }
  const loose: string[] = [];
  for (const location of unnamed) {
    if (((await log.store.stat(location))?.modifiedAt ?? now) <= now - (now % DAY) - DAY) loose.push(location);
  }
  return loose;
}
