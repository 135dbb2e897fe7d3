import type { Change } from "../../model/table/change.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { ConfigurationEdit } from "../../model/table/configuration.js";
import { isError } from "../../util/built-ins.js";
import type { Environment } from "../../util/environment.js";
import { CorruptTableError, InputError, isMissingVersion, UnsupportedError } from "../../util/errors.js";
import { ignoreCorruption, versionLost } from "../check.js";
import type { Cleanup } from "../cleanup.js";
import type {
  CloneProperties,
  Commit,
  CommitInfo,
  FormatContext,
  NewTable,
  PreparedCommit,
  TableFormat,
} from "../format.js";
import type { FeatureDrop } from "../feature-drop.js";
import type { Restoration } from "../restoration.js";
import type { Position, VersionSelector } from "../snapshot.js";
import { DeltaCleanup } from "./maintenance/cleanup.js";
import { prepareCommit } from "./commit/commit.js";
import { commitsBetween } from "./snapshot/winning-commits.js";
import { commitsFrom, filesBefore } from "./snapshot/expired-parent.js";
import { draftClone } from "./evolve/clone.js";
import { draftSnapshot } from "./evolve/create.js";
import { readHistory } from "./snapshot/history.js";
import { catchUp, hintedListing, loadNewest, loadVersion } from "./snapshot/load.js";
import type { HintFile } from "./log/hint.js";
import { commitLocation, logOf, UnreadableLogError, type Listing, type Log } from "./log/log.js";
import { alter } from "./evolve/alter.js";
import { replace } from "./evolve/replace.js";
import { planRestore } from "./commit/restore.js";
import type { DeltaSnapshot } from "./snapshot/snapshot.js";
import { Timeline } from "./snapshot/commit-timestamps.js";

/**
 * How long a head may be committed on without first checking its file. If the log is cleaned up or replaced in that
 * time, the check after publishing still notices, but has to read the list of files to tell the outcome.
 */
const RECENT_MS = 2000;

/** How often a load of the newest version starts again while expiry keeps overtaking it. */
const MAX_LISTINGS = 10;

export class DeltaFormat implements TableFormat<DeltaSnapshot> {
  readonly name = "delta";
  /** A slow writer can create a commit file under a name that log cleanup has freed. */
  readonly mayListStrayCommits = true;
  readonly root: string;
  readonly #log: Log;
  readonly #environment: Environment;
  /** The newest version seen. It is only a place to start from: every load checks it against the log. */
  #head: DeltaSnapshot | undefined;
  #seenAt = -Infinity;
  /**
   * `_last_checkpoint` as it was when the table was found. The first load can use it, since a stale hint does no harm.
   */
  #foundHint: HintFile | undefined;

  constructor(root: string, context: FormatContext, foundHint?: HintFile) {
    this.#foundHint = foundHint;
    this.root = root;
    this.#log = logOf(root, context.store, context);
    this.#environment = context.environment;
  }

  get cleanup(): Cleanup {
    return new DeltaCleanup(this.#log, (options) => this.#newest(options), this.#environment);
  }

  async load(at?: VersionSelector): Promise<DeltaSnapshot> {
    if (!at) return this.#newest();
    if ("version" in at) return retryIfFileExpired(() => this.#atVersion(at.version));
    if ("timestamp" in at) return retryIfFileExpired(() => this.#atTime(at.timestamp));
    const lacks = "ref" in at ? "branches or tags" : "snapshot ids";
    throw new InputError(`A Delta table has no ${lacks}. Choose a version or a timestamp.`);
  }

  recent(): DeltaSnapshot | undefined {
    return this.#log.store.isRemote && this.#environment.elapsed() - this.#seenAt < RECENT_MS ? this.#head : undefined;
  }

  draft(table: NewTable): DeltaSnapshot {
    return draftSnapshot(this.#log, table, this.#environment);
  }

  draftClone(source: DeltaSnapshot, properties: CloneProperties): Promise<DeltaSnapshot> {
    return Promise.resolve(draftClone(this.#log, source, properties, this.#environment));
  }

  alter(state: DeltaSnapshot, edit: ConfigurationEdit): DeltaSnapshot {
    return alter(state, edit, this.#environment);
  }

  replace(state: DeltaSnapshot, table: NewTable): DeltaSnapshot {
    return replace(state, table, this.#environment);
  }

  async planFeatureDrop(head: DeltaSnapshot, name: string): Promise<FeatureDrop<DeltaSnapshot> | undefined> {
    const { planFeatureDrop } = await import("./evolve/drop-feature.js");
    const { writeCheckpoint } = await import("./commit/checkpoint-writer.js");
    return planFeatureDrop(head, name, this.#environment, writeCheckpoint);
  }

  restore(head: DeltaSnapshot, target: DeltaSnapshot): Promise<Restoration> {
    return planRestore(head, target);
  }

  async *history(): AsyncGenerator<CommitInfo> {
    const { listing, timeline } = await this.#timeline();
    yield* readHistory(this.#log, listing, timeline);
  }

  async *commitsAfter(version: number): AsyncGenerator<CommitInfo> {
    for await (const commit of this.history()) {
      if (commit.version <= version) return;
      yield commit;
    }
  }

  async findCommit(id: string, base: DeltaSnapshot): Promise<CommitInfo | undefined> {
    for await (const commit of this.history()) {
      if (commit.commitId === id) return commit;
      if (commit.version <= base.version) break;
    }
    return undefined;
  }

  commitsBetween(base: DeltaSnapshot, head: DeltaSnapshot): Promise<Commit[] | undefined> {
    return commitsBetween(base.original, head.original);
  }

  async commitsSince({ version }: Position, head: DeltaSnapshot): Promise<Commit[] | "expired" | "diverged"> {
    if (version >= head.version) return version === head.version ? [] : "diverged";
    const first = await this.load({ version: version + 1 }).catch((error: unknown) => {
      if (!isMissingVersion(error)) throw error;
    });
    return (first && (await commitsFrom(first, head))) ?? "expired";
  }

  filesBefore(state: DeltaSnapshot): Promise<readonly DataFile[] | undefined> {
    return filesBefore(state);
  }

  prepare(base: DeltaSnapshot, change: Change): Promise<PreparedCommit<DeltaSnapshot>> {
    return prepareCommit(base, change, this.#environment, {
      newest: () => this.#newest(),
      recent: () => this.recent(),
      remember: (state) => this.#remember(state, this.#environment.elapsed()),
    });
  }

  /** With `afresh` it reads the log again, and takes nothing from what the handle has read before. */
  async #newest({ afresh = false } = {}): Promise<DeltaSnapshot> {
    const [known, startedAt] = [this.#head, this.#environment.elapsed()];
    let state = known && !afresh ? await catchUp(known).catch(ignoreCorruption) : undefined;
    if (!state) {
      // A listing made during a commit or a cleanup can miss a file, so corruption is reported only if it is seen
      // twice.
      state = (await this.#reload(known, true).catch(ignoreCorruption)) ?? (await this.#reload(known, false));
      if (this.#head === known) this.#head = undefined;
    }
    this.#remember(state, startedAt);
    return state;
  }

  async #reload(known: DeltaSnapshot | undefined, isFirstTry: boolean): Promise<DeltaSnapshot> {
    const load = () => {
      const hintFile = this.#foundHint;
      this.#foundHint = undefined;
      return loadNewest(this.#log, { tailOnly: isFirstTry, hintFile });
    };
    const state = await retryIfVersionExpired(isFirstTry ? load : () => retryIfFileExpired(load)).catch(
      (error: unknown) => {
        // Forget the cached head, so that each later load lists the log and finds either the corruption or its repair.
        if (!isFirstTry && error instanceof CorruptTableError) this.#head = undefined;
        throw error;
      },
    );
    const wentBack = known?.tableId === state.tableId && state.version < known.version;
    if (wentBack) throw versionLost(commitLocation(this.#log, state.version + 1), `version ${known.version}`);
    return state;
  }

  #remember(state: DeltaSnapshot, seenAt: number): void {
    if (!this.#head || state.version > this.#head.version) this.#head = state;
    if (state === this.#head) this.#seenAt = seenAt;
  }

  async #atVersion(version: number): Promise<DeltaSnapshot> {
    // An old version stays readable when a later one is damaged or needs a feature that Varve lacks.
    const newest = await this.#newest().catch((error: unknown) => {
      if (error instanceof UnsupportedError || error instanceof CorruptTableError) return error;
      throw error;
    });
    const head = isError(newest) ? undefined : newest;
    if (head?.version === version) return head;
    const listing = await hintedListing(this.#log);
    if (newest instanceof CorruptTableError && version > listing.newest) throw newest;
    return loadVersion(this.#log, listing, version, head?.metadata);
  }

  async #atTime(timestamp: number): Promise<DeltaSnapshot> {
    const { head, listing, timeline } = await this.#timeline();
    // With its commit file gone, the newest version is dated only by its checkpoint.
    if (!listing.commits.has(listing.newest) && timestamp >= head.timestamp) return head;
    const version = await timeline.versionAt(timestamp);
    return version === head.version ? head : loadVersion(this.#log, listing, version, head.metadata);
  }

  async #timeline(): Promise<{ head: DeltaSnapshot; listing: Listing; timeline: Timeline }> {
    const head = await this.#newest();
    // Commits made since the head was loaded are left out, so that the two describe one moment.
    const listing = await hintedListing(this.#log, head.version);
    return { head, listing, timeline: new Timeline(this.#log, listing, head.metadata) };
  }
}

/** Expiry can delete a log file after it was listed. So a file counts as lost only if a second listing leads to it too. */
async function retryIfFileExpired(load: () => Promise<DeltaSnapshot>, missed?: string): Promise<DeltaSnapshot> {
  return load().catch((error: unknown) => {
    if (!(error instanceof UnreadableLogError && error.missing) || error.location === missed) throw error;
    return retryIfFileExpired(load, error.location);
  });
}

/** The version that a listing showed as the newest can expire before it is read. The next listing shows a later one. */
async function retryIfVersionExpired(
  load: () => Promise<DeltaSnapshot>,
  triesLeft = MAX_LISTINGS,
): Promise<DeltaSnapshot> {
  return load().catch((error: unknown) => {
    if (!isMissingVersion(error) || triesLeft === 1) throw error;
    return retryIfVersionExpired(load, triesLeft - 1);
  });
}
