// Commits a change to a Delta table, by creating `_delta_log/N.json`. For a table that a catalog manages, see
// catalog-commit.ts.
//
// Invariant: a commit is reported as successful only if its file directly follows the version that it was checked
// against, in the log that readers see.
//
// Race: while this writer is slow, others commit N and later versions, and log cleanup deletes N. Creating N then
// succeeds, but readers start from a later checkpoint and never see it. Cleanup deletes the oldest files first, so N -
// 1 would have gone too. The fingerprint of N - 1 is therefore checked before publishing (a mismatch is a lost attempt)
// and again afterwards. After a mismatch then, outcome.ts looks for the commit's files in the newest version, and
// where that cannot tell, the result is `CommitUnknownError`. If the store keeps failing during the second check, the
// commit is taken to have succeeded.
//
// Specification: "Delta Log Entries", "Creation of New Log Entries" and "Metadata Cleanup".

import { toUtf8 } from "../../../util/bytes.js";
import type { Change } from "../../../model/table/change.js";
import type { FileInfo } from "../../../storage/store.js";
import type { Environment } from "../../../util/environment.js";
import { CommitUnknownError, InputError, UnsupportedError } from "../../../util/errors.js";
import type { Attempt, PreparedCommit } from "../../format.js";
import { confirm, publish } from "../../publish.js";
import { fingerprintOf, checkFingerprint, probeFrom, type LogProbe } from "../log/fingerprint.js";
import { assertStaysManaged, CatalogCommit } from "./catalog-commit.js";
import { deleteChecksum, writeChecksum } from "./checksum-writer.js";
import { commitInfoOf } from "./commit-info.js";
import { commitText, type CommitParts } from "./commit-actions.js";
import { protectedBefore } from "../metadata/checkpoint-protection.js";
import { assertWritable, isActive } from "../metadata/features.js";
import { hasUniForm } from "../metadata/iceberg-compat.js";
import { additionsOf, newFileRecord } from "./file-actions.js";
import { loadVersion } from "../snapshot/load.js";
import { parseActions } from "../log/log-file.js";
import { commitLocation, listLog, versionIn, type Log } from "../log/log.js";
import { parseCommit } from "../snapshot/log-replay.js";
import { lastRecords, renumberedFiles } from "./row-tracking.js";
import { MAX_CACHED_FILES } from "../log/log-segment.js";
import { setting } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { vectorFile, vectorFileOf } from "../snapshot/deletion-vectors.js";
import type { DeltaFile } from "../snapshot/data-file.js";
import { announceRestore } from "../log/announcements.js";
import { hasLanded } from "./outcome.js";
import { warnOf } from "../../../util/events/warnings.js";

/** The handle's cache of the newest version. */
interface Heads {
  newest(): Promise<DeltaSnapshot>;
  recent(): DeltaSnapshot | undefined;
  remember(state: DeltaSnapshot): void;
}

/** Writes the change's deletion vectors. All else goes into the one commit file, which each attempt builds anew. */
export async function prepareCommit(
  base: DeltaSnapshot,
  change: Change,
  environment: Environment,
  heads: Heads,
): Promise<PreparedCommit<DeltaSnapshot>> {
  const { log, metadata } = base;
  // A new definition that is append-only does not protect the rows of the one that it replaces.
  const mayRemove = change.operation === "optimize" || change.operation === "replace table";
  assertWritable(metadata, !mayRemove && change.removed.length + change.withDeletes.length > 0);
  assertPropertiesFitRowChanges(base, change);
  if (log.ratified) assertStaysManaged(metadata);
  const masks = change.withDeletes
    .map(({ allDeleted }) => allDeleted)
    .concat(change.added.flatMap(({ deletedRows }) => deletedRows ?? []));
  const stored = masks.length > 0 ? vectorFile(log.root, environment.uuid(), masks) : undefined;
  const parts: CommitParts = {
    info: commitInfoOf(change, base),
    adds: additionsOf(
      base,
      change,
      stored?.vectors ?? [],
      await lastRecords(base, change),
      Math.floor(environment.now()),
    ),
    changeFiles: change.changeFiles.map((file) => ({ ...newFileRecord(metadata, file), dataChange: false })),
  };

  const written = new Set([...change.added, ...(stored ? [stored] : [])].map((file) => file.location));
  let triedAt = 0;

  async function abandon(): Promise<void> {
    if (stored) await log.store.delete(stored.location).catch(warnOf(log.emit, "ORPHAN_NOT_DELETED", log.root));
  }

  async function partsOn(head: DeltaSnapshot): Promise<CommitParts> {
    return { ...parts, adds: parts.adds.concat(await renumberedFiles(metadata, head, change)) };
  }

  async function attempt(head: DeltaSnapshot): Promise<Attempt> {
    // If cleanup has deleted the head's file, the next version's name may be free again, so check that file first. The
    // check is skipped for a head that was seen a moment ago, to save a request. That is safe only if the change wrote
    // files, because the check after publishing needs them to tell whether the commit landed.
    const isRecent = head === heads.recent() && written.size > 0;
    if (!isRecent && !(await isFileUnchanged(head))) return { outcome: "lost" };
    const whole = await partsOn(head);

    const now = Math.floor(environment.now());
    const location = commitLocation(log, head.version + 1);
    const bytes = toUtf8(commitText(base, head, change, whole, now));
    // Parse the commit before publishing it, so that Varve never writes a commit that it would refuse to read.
    const parsed = parseCommit(location, parseActions(log, location, bytes), MAX_CACHED_FILES);
    triedAt = now;
    const returning = returningFiles(base, change);
    const withdraw =
      returning.length > 0 ? await announceRestore(log, environment.uuid(), head.version + 1, returning) : undefined;
    const [failure] = await Promise.all([
      publish(log.store, location, bytes).catch(async (error: unknown) => {
        await withdraw?.();
        throw error;
      }),
      head.lookForTotals(),
    ]);
    if (failure?.outcome !== "unknown") await withdraw?.();
    if (failure) return failure;

    // The commit file exists. From here on, a failure of the store must not fail the call.
    const stateWith = (file: FileInfo = { size: bytes.length, modifiedAt: now }): DeltaSnapshot =>
      head.advance(parsed, fingerprintOf(location, bytes, file), { isOwn: true });
    const checksum = writeChecksum(stateWith());
    const probe = head.fingerprint && (await probeFrom(log, head.fingerprint).catch(() => undefined));
    const [visible, file, hasChecksum] = await Promise.all([
      confirm(() => isVisibleToReaders(head, probe), warnOf(log.emit, "COMMIT_NOT_CONFIRMED", log.root)),
      (probe ?? log.store).stat(location).catch(() => undefined),
      checksum,
    ]);
    const state = stateWith(file);
    if (!visible && hasChecksum) await deleteChecksum(state);
    const landed =
      visible ||
      (await heads
        .newest()
        .then((it) => hasLanded(head, it, written))
        .catch(() => undefined));
    if (landed === false) {
      // No reader uses the file, but the history could list it.
      await log.store.delete(location).catch(warnOf(log.emit, "ORPHAN_NOT_DELETED", log.root));
      return { outcome: "lost" };
    }
    if (!landed) {
      throw new CommitUnknownError(
        change.id,
        `the log was cleaned up or replaced while version ${head.version + 1} was written, so readers may never see it`,
      );
    }
    if (!visible) return { outcome: "committed", state };
    heads.remember(state);
    warnOfUniForm(state);
    await checkpointIfDue(state, now);
    return { outcome: "committed", state };
  }

  async function propose(commit: CatalogCommit, head: DeltaSnapshot): Promise<Attempt> {
    const whole = await partsOn(head);
    const now = (triedAt = Math.floor(environment.now()));
    const result = await commit.attempt(head, () => commitText(base, head, change, whole, now));
    if ("outcome" in result) return result;
    heads.remember(result.state);
    warnOfUniForm(result.state);
    await checkpointIfDue(result.state, now);
    return { outcome: "committed", state: result.state };
  }

  async function recover(head: DeltaSnapshot, latest: DeltaSnapshot) {
    const landed = await hasLanded(head.original, latest, written);
    if (landed === undefined) return undefined;
    return landed ? { version: head.version + 1, timestamp: triedAt } : "lost";
  }

  try {
    if (stored) await log.store.put(stored.location, stored.bytes);
  } catch (error) {
    await abandon();
    throw error;
  }
  const managed = log.ratified && new CatalogCommit(log.ratified, environment);
  return { attempt: ({ original }) => (managed ? propose(managed, original) : attempt(original)), recover, abandon };
}

/** The data files and files of deletion vectors that a restore adds again. */
function returningFiles({ log }: DeltaSnapshot, { restored }: Change): string[] {
  const files = (restored?.files ?? []) as readonly DeltaFile[];
  return [...new Set(files.flatMap(({ location, action }) => [location, vectorFileOf(log.root, action) ?? location]))];
}

async function isFileUnchanged({ log, fingerprint }: DeltaSnapshot): Promise<boolean> {
  return fingerprint ? (await checkFingerprint(log, fingerprint)) === "same" : hasNoLog(log);
}

/**
 * Whether the folder has no log yet. It throws if an earlier table's checksums are left, since readers would take them
 * for the new table's. That of version 0 does no harm, because the first commit replaces it.
 */
async function hasNoLog(log: Log): Promise<boolean> {
  // A checksum is written after its commit, so it is a leftover only if a later listing shows no commit.
  const leftover = (await log.store.list(log.folder)).find((name) => name.endsWith(".crc") && versionIn(name) > 0);
  if (await listLog(log)) return false;
  if (leftover === undefined) return true;
  throw new InputError(
    `${log.folder} has no commits, but still has an earlier table's checksums, such as ${leftover}. ` +
      "Put that table's log back, or delete the folder.",
  );
}

/**
 * Whether readers see the commit just made after `head`. Cleanup deletes the oldest files first, so if the head's file
 * is unchanged, the new commit did not reuse a freed name. A table's first commit has no such file, and checks the
 * table id.
 */
async function isVisibleToReaders(head: DeltaSnapshot, probe: LogProbe | undefined): Promise<boolean> {
  const { log, fingerprint, metadata } = head;
  if (fingerprint) return probe ? probe.hasSameFile() : isFileUnchanged(head);
  const listing = await listLog(log);
  if (!listing?.checkpoints.length) return true;
  return (await loadVersion(log, listing, listing.newest)).metadata.metaData.id === metadata.metaData.id;
}

function warnOfUniForm({ log, metadata }: DeltaSnapshot): void {
  if (!hasUniForm(metadata)) return;
  const message =
    "This table has UniForm, and Varve does not write its metadata. Iceberg's and Hudi's readers are now behind, " +
    "until the next commit by an engine that does.";
  log.emit?.({ type: "warning", code: "UNIFORM_BEHIND", table: log.root, message });
}

/** It never throws, because the commit stands without its checkpoint. */
export async function checkpointIfDue(state: DeltaSnapshot, now: number): Promise<void> {
  const { log, version, configuration } = state;
  try {
    // Cleanup can delete the versions before a dropped feature only up to a checkpoint, so one is made there.
    const isDue =
      version % setting(configuration.properties, "delta.checkpointInterval") === 0 ||
      version === protectedBefore(state.metadata);
    if (version === 0 || !isDue) return;
    const { writeCheckpoint } = await import("./checkpoint-writer.js");
    const lacksChecksum = !state.totals;
    state.useCheckpoint(await writeCheckpoint(state, now));
    // The checkpoint has counted the files.
    if (lacksChecksum) await writeChecksum(state);
  } catch (error) {
    warnOf(log.emit, "CHECKPOINT_NOT_WRITTEN", log.root)(error);
  }
}

/**
 * Readers apply a commit's final properties to the whole commit. So this refuses a commit that switches the change data
 * feed or deletion vectors in a way that its row changes were not written for.
 */
function assertPropertiesFitRowChanges(
  base: DeltaSnapshot,
  { operation, removed, withDeletes, changeFiles }: Change,
): void {
  if (base.version < 0 || operation === "restore" || operation === "replace table") return;
  const hasChangeFeed = ({ metadata }: DeltaSnapshot): boolean => isActive(metadata, "changeDataFeed");
  // If a commit has any change files, readers of the change feed use only those, so they must cover all its row
  // changes.
  const needsChangeFeed = changeFiles.length > 0 || (hasChangeFeed(base) && removed.length + withDeletes.length > 0);
  if (needsChangeFeed && ![...base.earlier, base].every(hasChangeFeed)) {
    throw new UnsupportedError("Set delta.enableChangeDataFeed in a commit of its own, apart from changes to rows.");
  }
  if (withDeletes.length > 0 && !isActive(base.metadata, "deletionVectors")) {
    throw new UnsupportedError("Turn delta.enableDeletionVectors off in a commit of its own, after changing rows.");
  }
}
