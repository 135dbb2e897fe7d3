// Tells vacuum which files a Delta table still needs.
//
// Invariant: every file of a retained version is reported: live files, files removed within the retention, their
// deletion vectors, and recent change files. If the table has a feature that Varve does not know, nothing is deleted.
//
// Race: another process can clean up the log while it is being read, so the work then starts again. Files that a
// running writer has not committed yet are in no version, and only their age protects them. For the race with a restore,
// see log/announcements.ts.
//
// Specification: tombstones in "Add File and Remove File", and "VACUUM Protocol Check".

import type { Environment } from "../../../util/environment.js";
import { CorruptTableError, isMissingVersion, quoted, UnsupportedError } from "../../../util/errors.js";
import { checkCollectable, noBacklogIfRefused } from "../../cleanup.js";
import type { Announcement, Backlog, Cleanup, Expiry, ExpiryRequest, LiveFile } from "../../cleanup.js";
import { announceVacuum } from "../log/announcements.js";
import { inBatches } from "../../../util/parallel.js";
import { isFileAction, resolvePath, type FileAction } from "../log/actions.js";
import { chooseOldestKept, planExpiry } from "./expiry.js";
import { assertMayMaintain } from "../metadata/catalog-managed.js";
import { FEATURE_WRITER, FEATURES } from "../metadata/features.js";
import { readActions } from "../log/log-file.js";
import { commitLocation, type Log } from "../log/log.js";
import { replayFiles } from "../snapshot/log-replay.js";
import { requireListing, withSegment } from "../log/log-segment.js";
import { setting } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { Timeline } from "../snapshot/commit-timestamps.js";
import { vectorFileOf } from "../snapshot/deletion-vectors.js";
import { verifyLog } from "./verify.js";

type Loader = (options?: { afresh: boolean }) => Promise<DeltaSnapshot>;

/** A version is retained for as long as it was the newest at some moment within the retention. */
export class DeltaCleanup implements Cleanup {
  readonly sweepsMetadata = false;
  readonly hiddenFolders = ["_change_data"];
  readonly #log: Log;
  readonly #newest: Loader;
  readonly #environment: Environment;

  constructor(log: Log, newest: Loader, environment: Environment) {
    this.#log = log;
    this.#newest = newest;
    this.#environment = environment;
  }

  async vacuumRetention(): Promise<number> {
    const { metadata } = await this.#newest();
    assertUnderstood(metadata);
    return setting(metadata.configuration.properties, "delta.deletedFileRetentionDuration");
  }

  verify(since?: number): Promise<LiveFile[]> {
    const work = async () => verifyLog(await this.#newest({ afresh: true }), since !== undefined);
    return retryAfterLogCleanup(this.#log, work);
  }

  async visitReachableFiles(before: number, visit: (location: string) => void, everyVersion = false): Promise<void> {
    await retryAfterLogCleanup(this.#log, () => this.#visitReachable(before, visit, everyVersion).then(() => true));
  }

  async #visitReachable(before: number, visit: (location: string) => void, everyVersion: boolean): Promise<void> {
    const head = await this.#newest();
    const { log, version } = head;
    assertUnderstood(head.metadata);
    const visitAction = (action: FileAction): void => {
      const vector = vectorFileOf(log.root, action);
      visit(action.location);
      if (vector) visit(vector);
    };
    const inForce = (action: FileAction): FileAction | undefined =>
      action.kind === "add" || (action.record.deletionTimestamp ?? 0) > before ? action : undefined;
    await withSegment(log, version, head.segment, async (segment) => {
      for await (const batch of replayFiles(log, segment, ["add", "remove"], inForce)) batch.forEach(visitAction);
    });

    // Also read the recent commits. Checkpoints omit change files, and tombstones older than the table's own retention.
    const listing = await requireListing(log, version);
    const timeline = new Timeline(log, listing, head.metadata);
    const readIfRecent = async (commit: number) => {
      const location = commitLocation(log, commit);
      // Each file of an earlier version is either live, or named by the later commit that removed it.
      const followsRetained = everyVersion && commit > listing.oldest;
      const isRecent = followsRetained || (before < Infinity && (await timeline.timestampOf(commit)) > before);
      return isRecent ? await readActions(log, location) : [];
    };
    for await (const actions of inBatches([...listing.commits], 8, readIfRecent)) {
      for (const action of actions) {
        if (isFileAction(action)) visitAction(action);
        if (action.kind === "cdc") visit(resolvePath(log.root, action.record.path, action.origin));
      }
    }
    await head.assertNotReplaced();
  }

  /** Vacuum deletes nothing from the log. Only expiry does. */
  obsoleteMetadataFiles(): Promise<string[]> {
    return Promise.resolve([]);
  }

  supersededMetadataFiles(): Promise<string[]> {
    return Promise.resolve([]);
  }

  releasedMetadataFiles(): Promise<string[]> {
    return Promise.resolve([]);
  }

  announce(locations: readonly string[]): Promise<Announcement> {
    return announceVacuum(this.#log, this.#environment.uuid(), locations, this.#newest);
  }

  backlog(maxVersions?: number): Promise<Backlog> {
    return retryAfterLogCleanup(this.#log, () => this.#backlog(maxVersions)).catch(noBacklogIfRefused);
  }

  async #backlog(maxVersions: number | undefined): Promise<Backlog> {
    const head = await this.#newest();
    checkCollectable(head);
    assertUnderstood(head.metadata);
    const { listing, cut } = await chooseOldestKept(head, { maxVersions, force: true }, this.#environment.now());
    const expirable = [...listing.commits].filter((version) => version < cut).length;
    return { expirable, retained: listing.commits.size - expirable, oldMetadataFiles: 0 };
  }

  async planExpiry(request: ExpiryRequest): Promise<Expiry> {
    const plan = await retryAfterLogCleanup(this.#log, () => this.#plan(request));
    return { ...plan, commit: async () => (await unlessLogCleanedUp(this.#log, () => plan.commit())) ?? false };
  }

  async #plan(request: ExpiryRequest): Promise<Expiry> {
    const head = await this.#newest();
    assertUnderstood(head.metadata);
    return planExpiry(head, request, Math.floor(this.#environment.now()));
  }
}

/** Runs `work` again each time that a concurrent log cleanup makes it fail. */
async function retryAfterLogCleanup<T extends object | true>(log: Log, work: () => Promise<T>): Promise<T> {
  for (;;) {
    const result = await unlessLogCleanedUp(log, work);
    if (result) return result;
  }
}

/**
 * Runs `work`. Undefined if it failed while a concurrent log cleanup was deleting files, so that the caller can retry.
 */
async function unlessLogCleanedUp<T>({ store, folder }: Log, work: () => Promise<T>): Promise<T | undefined> {
  const before = await store.list(folder);
  try {
    return await work();
  } catch (error) {
    const isGone = isMissingVersion(error);
    if (!isGone && !(error instanceof CorruptTableError)) throw error;
    const left = new Set(await store.list(folder));
    if (before.every((name) => left.has(name))) throw error;
    return undefined;
  }
}

/**
 * Refuses unknown features, even writer-only ones, which may have files of their own. Rules on rows do not matter here.
 */
function assertUnderstood(metadata: Metadata): void {
  assertMayMaintain(metadata, "cleanup");
  const { protocol, features } = metadata;
  const unknown = [...features].find((name) => !FEATURES.has(name) || FEATURES.get(name)!.unreadable);
  if (unknown === undefined && protocol.minWriterVersion <= FEATURE_WRITER) return;
  const what = unknown === undefined ? `writer version ${protocol.minWriterVersion}` : `the feature ${quoted(unknown)}`;
  throw new UnsupportedError(`Cannot clean up a table with ${what}: Varve cannot tell which files that needs.`);
}
