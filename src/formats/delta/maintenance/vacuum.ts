import type { Environment } from "../../../util/environment.js";
import { CorruptTableError, InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { nameOf } from "../../../storage/location.js";
import type { Cleanup, Expiry, ExpiryRequest, LiveFile } from "../../cleanup.js";
import { inBatches } from "../../../util/parallel.js";
import { isFileAction, resolvePath, type FileAction } from "../log/actions.js";
import { planExpiry } from "./log-cleanup.js";
import { FEATURE_WRITER, FEATURES } from "../config/features.js";
import { readActions } from "../log/log-file.js";
import { commitLocation, type Log } from "../log/log.js";
import { replayFiles } from "../snapshot/log-replay.js";
import { requireListing, withSegment } from "../log/log-segment.js";
import { setting } from "../config/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../config/table-configuration.js";
import { Timeline } from "../snapshot/commit-timestamps.js";
import { vectorFileOf } from "../files/deletion-vectors.js";
import { verifyLog } from "./verify.js";

type Loader = (options?: { afresh: boolean }) => Promise<DeltaSnapshot>;

/** A version is retained for as long as it was the newest at some moment within the retention. */
export class DeltaCleanup implements Cleanup {
  readonly metadataFolder: string;
  readonly sweepsMetadata = false;
  readonly hiddenFolders = ["_change_data"];
  readonly #log: Log;
  readonly #newest: Loader;
  readonly #environment: Environment;

  constructor(log: Log, newest: Loader, environment: Environment) {
    this.metadataFolder = nameOf(log.folder);
    this.#log = log;
    this.#newest = newest;
    this.#environment = environment;
  }

  async vacuumRetention(): Promise<number> {
    const { metadata } = await this.#newest();
    assertUnderstood(metadata);
    return setting(metadata.configuration.properties, "delta.deletedFileRetentionDuration");
  }

  async verify(): Promise<LiveFile[]> {
    for (;;) {
      const files = await unlessCut(this.#log, async () => verifyLog(await this.#newest({ afresh: true })));
      if (files) return files;
    }
  }

  async visitReachableFiles(before: number, visit: (location: string) => void): Promise<void> {
    for (;;) if (await unlessCut(this.#log, () => this.#spareNeeded(before, visit).then(() => true))) return;
  }

  async #spareNeeded(before: number, visit: (location: string) => void): Promise<void> {
    const head = await this.#newest();
    const { log, version } = head;
    assertUnderstood(head.metadata);
    const spareFile = (action: FileAction): void => {
      const vector = vectorFileOf(log.root, action);
      visit(action.location);
      if (vector) visit(vector);
    };
    const inForce = (action: FileAction): FileAction | undefined =>
      action.kind === "add" || (action.record.deletionTimestamp ?? 0) > before ? action : undefined;
    await withSegment(log, version, head.segment, async (segment) => {
      for await (const batch of replayFiles(log, segment, ["add", "remove"], inForce)) batch.forEach(spareFile);
    });

    // Checkpoints drop change files, and tombstones that a longer retention than the table's would still want.
    const listing = await requireListing(log, version);
    const timeline = new Timeline(log, listing, head.metadata);
    const readIfRecent = async (commit: number) => {
      const location = commitLocation(log, commit);
      const isRecent = before < Infinity && (await timeline.timestampOf(commit)) > before;
      return isRecent ? await readActions(log, location) : [];
    };
    for await (const actions of inBatches([...listing.commits], 8, readIfRecent)) {
      for (const action of actions) {
        if (isFileAction(action)) spareFile(action);
        if (action.kind === "cdc") visit(resolvePath(log.root, action.record.path, action.origin));
      }
    }
    await head.assertNotReplaced();
  }

  /** The log is history, so only expiry shortens it. */
  obsoleteMetadataFiles(): Promise<string[]> {
    return Promise.resolve([]);
  }

  async planExpiry(request: ExpiryRequest): Promise<Expiry> {
    for (;;) {
      const plan = await unlessCut(this.#log, () => this.#plan(request));
      if (plan) return { ...plan, commit: async () => (await unlessCut(this.#log, () => plan.commit())) ?? false };
    }
  }

  async #plan(request: ExpiryRequest): Promise<Expiry> {
    const head = await this.#newest();
    assertUnderstood(head.metadata);
    return planExpiry(head, request, Math.floor(this.#environment.now()));
  }
}

/** Undefined if the work missed a part of the log while another expiry was shortening it, which is no damage. */
async function unlessCut<T>({ store, folder }: Log, work: () => Promise<T>): Promise<T | undefined> {
  const before = await store.list(folder);
  try {
    return await work();
  } catch (error) {
    const isGone = error instanceof InputError && error.code === "VERSION_NOT_FOUND";
    if (!isGone && !(error instanceof CorruptTableError)) throw error;
    const left = new Set(await store.list(folder));
    if (before.every((name) => left.has(name))) throw error;
    return undefined;
  }
}

/** A feature that only writers must know may keep files of its own. Rules on rows are no obstacle here. */
function assertUnderstood({ protocol, features }: Metadata): void {
  const unknown = [...features].find((name) => !FEATURES.has(name) || FEATURES.get(name)!.unreadable);
  if (unknown === undefined && protocol.minWriterVersion <= FEATURE_WRITER) return;
  const what = unknown === undefined ? `writer version ${protocol.minWriterVersion}` : `the feature ${quoted(unknown)}`;
  throw new UnsupportedError(`Cannot clean up a table with ${what}: Varve cannot tell which files that needs.`);
}
