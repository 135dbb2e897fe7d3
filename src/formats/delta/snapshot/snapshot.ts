import type { Operation } from "../../../model/table/change.js";
import type { TableConfiguration, WriteSettings } from "../../../model/table/configuration.js";
import { CorruptTableError, InputError } from "../../../util/errors.js";
import { warnOf } from "../../../util/events/warnings.js";
import type { Predicate } from "../../../model/table/predicate.js";
import { fileMayMatch } from "../../../model/table/pruning.js";
import type { Schema } from "../../../model/types/types.js";
import type { FilePlan, Protocol, TableSnapshot } from "../../snapshot.js";
import type { Action, FileAction } from "../log/actions.js";
import { checkFingerprint, type LogFileFingerprint } from "../log/fingerprint.js";
import { checkStorable } from "../metadata/validation.js";
import { checksumFault, readChecksum, sumOf, totalsIn, type FileTotals, type Totals } from "../log/checksums.js";
import { DeltaFile } from "./data-file.js";
import { assertWritable, describeProtocol, isActive } from "../metadata/features.js";
import { applyActions, headerOf, type NonFileActions } from "../metadata/header.js";
import { UnreadableLogError, type Checkpoint, type Log } from "../log/log.js";
import { metadataOf } from "../metadata/metadata.js";
import { replayFiles, type CachedFiles, type ParsedCommit } from "./log-replay.js";
import { assertMayMaintain, assertReachedByCatalog } from "../metadata/catalog-managed.js";
import { rulesOf } from "../metadata/constraints.js";
import { MAX_CACHED_FILES, withSegment, type LogEntry, type Segment } from "../log/log-segment.js";
import { validProperties, writeSettingsOf } from "../metadata/properties.js";
import { CLUSTERING_DOMAIN, clusteringColumns } from "../metadata/clustering.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { nextTimestamp } from "./commit-timestamps.js";

interface SnapshotParts {
  readonly log: Log;
  readonly version: number;
  readonly timestamp: number;
  readonly header: NonFileActions;
  readonly metadata: Metadata;
  /** Absent for a draft. */
  readonly fingerprint?: LogFileFingerprint;
  /** Absent if the segment has to be found by listing the log. */
  readonly segment?: Segment;
  readonly cache?: CachedFiles;
  /**
   * For an altered snapshot: the snapshots that it was altered from, beginning with the one that was loaded or drafted.
   */
  readonly earlier?: readonly DeltaSnapshot[];
  readonly recentCommits?: readonly CachedCommit[];
  /** The listing showed a `.crc` file of this version. */
  readonly hasChecksum?: boolean;
  readonly totals?: FileTotals;
  /** The `txnId` of this version's commit, if the handle has read or made that. */
  readonly commitId?: string;
}

/** A commit that the handle has recently read, cached because a writer is likely to check it for conflicts next. */
export interface CachedCommit {
  readonly after: LogFileFingerprint;
  readonly version: number;
  readonly timestamp: number;
  readonly metadata: Metadata;
  /** The configuration of the version before, if that is known. */
  readonly previous?: TableConfiguration;
  /** The last action first. */
  readonly actions: readonly Action[];
}

const MAX_CACHED_COMMITS = 64;
const MAX_CACHED_COMMIT_ACTIONS = 256;

/** A handle that has followed this many commits looks for a newer checkpoint when it next needs the files. */
const MAX_ENTRIES = 1000;

/** Decoded statistics are kept for as long as their action is cached. */
const decoded = new WeakMap<FileAction, DeltaFile>();

export class DeltaSnapshot implements TableSnapshot {
  readonly log: Log;
  readonly tableId: string;
  readonly version: number;
  readonly timestamp: number;
  readonly header: NonFileActions;
  readonly metadata: Metadata;
  readonly fingerprint: LogFileFingerprint | undefined;
  readonly configuration: TableConfiguration;
  readonly protocol: Protocol;
  readonly earlier: readonly DeltaSnapshot[];
  /** The last few commits up to this version, with no gaps. */
  readonly recentCommits: readonly CachedCommit[];
  readonly commitId: string | undefined;
  #segment: Segment | undefined;
  #cache: CachedFiles | undefined;
  /** The version has a `.crc` file that did not give its totals, and has not yet been compared with its list of files. */
  #isUnverified: boolean;
  #totals: FileTotals | undefined;
  /** Another writer made this version, and may have written a checksum that has not been looked for. */
  #mayHaveChecksum = false;

  constructor({
    log,
    version,
    timestamp,
    header,
    metadata,
    fingerprint,
    segment,
    cache,
    earlier = [],
    recentCommits = [],
    hasChecksum = false,
    totals = version < 0 ? { files: 0, bytes: 0 } : undefined,
    commitId,
  }: SnapshotParts) {
    assertReachedByCatalog(log, metadata);
    this.log = log;
    this.tableId = metadata.metaData.id;
    this.version = version;
    this.timestamp = timestamp;
    this.header = header;
    this.metadata = metadata;
    this.fingerprint = fingerprint;
    this.configuration = metadata.configuration;
    this.protocol = describeProtocol(metadata.protocol);
    this.earlier = earlier;
    this.recentCommits = recentCommits;
    this.#segment = segment;
    this.#cache = cache;
    this.#isUnverified = hasChecksum && !totals;
    this.#totals = totals;
    this.commitId = commitId;
  }

  /** This version as the log has it, before any uncommitted `alter`. */
  get original(): DeltaSnapshot {
    return this.earlier[0] ?? this;
  }

  get segment(): Segment | undefined {
    return this.#segment;
  }

  /** The totals of the live files, if they are known without listing the files. */
  get totals(): FileTotals | undefined {
    return this.#totals;
  }

  /** If the totals are unknown, reads them from the checksum of another writer's commit. It never throws. */
  async lookForTotals(): Promise<void> {
    if (this.#totals || !this.#mayHaveChecksum) return;
    this.#mayHaveChecksum = false;
    const checksum = await readChecksum(this.log, this.version).catch(
      warnOf(this.log.emit, "METADATA_IGNORED", this.log.root),
    );
    this.#totals ??= totalsIn(checksum, this.commitId);
  }

  /** Records the totals that a replay of the files gave, and throws if they disagree with the version's checksum. */
  async verifyTotals({ files, bytes }: Omit<Totals, "tableId">): Promise<void> {
    const known = this.#totals;
    const differs = known !== undefined && (known.files !== files || known.bytes !== (bytes ?? known.bytes));
    if (this.#isUnverified || differs) {
      const checksum = await readChecksum(this.log, this.version);
      const fault = checksum && checksumFault(checksum, { files, bytes, tableId: this.tableId });
      if (fault) {
        // The next plan reads the commits again, so that it notices a repair.
        this.#segment = this.#cache = undefined;
        throw new CorruptTableError(fault, { file: checksum.location });
      }
    }
    this.#isUnverified = false;
    if (differs || !known) this.#totals = bytes === undefined ? undefined : { files, bytes };
  }

  async files(predicate: Predicate): Promise<FilePlan> {
    const cache = this.#cache;
    try {
      if (cache) return await this.#plan(cache, predicate);
    } catch (error) {
      if (!(error instanceof UnreadableLogError)) throw error;
    }
    return withSegment(this.log, this.version, this.#segment, async (segment) => {
      const plan = await this.#plan(segment, predicate);
      this.#segment = segment;
      return plan;
    });
  }

  clusterBy(): readonly number[] {
    return clusteringColumns(this.metadata);
  }

  appVersion(appId: string): Promise<number | undefined> {
    const txn = this.header.txns.get(appId);
    return Promise.resolve(txn && Number(txn.version));
  }

  appVersions(): Promise<Map<string, bigint>> {
    return Promise.resolve(new Map(Array.from(this.header.txns, ([appId, { version }]) => [appId, BigInt(version)])));
  }

  /** Always false: checkpoints already merge a Delta table's metadata. */
  hasLooseMetadata(): Promise<boolean> {
    return Promise.resolve(false);
  }

  writeSettings(operation: Operation): WriteSettings {
    const { metadata } = this;
    const { properties } = this.configuration;
    // Whether a merge or a transaction removes rows is known only when its commit is prepared, and is checked then.
    assertWritable(metadata, ["overwrite", "update", "delete"].includes(operation));
    if (operation === "optimize") assertMayMaintain(metadata, "compaction");
    // An alter or a restore writes no data file, and is how a table whose void columns prevent writing gets repaired.
    if (operation !== "alter" && operation !== "restore") checkStorable(this.configuration);
    return {
      // An alter ignores invalid properties, because it is how they get corrected.
      ...writeSettingsOf(operation === "alter" ? validProperties(properties) : properties),
      mergeOnRead: isActive(metadata, "deletionVectors"),
      changeFeed: isActive(metadata, "changeDataFeed") ? { folder: "_change_data/" } : undefined,
      rules: rulesOf(metadata),
    };
  }

  /**
   * The same version and files under another configuration. `numbered` is as for `metadataOf`, and `clustering` is a new
   * configuration for that domain.
   */
  altered(
    protocol: Metadata["protocol"],
    metaData: Metadata["metaData"],
    numbered?: Schema,
    clustering?: string,
  ): DeltaSnapshot {
    const { log, version, timestamp, fingerprint } = this;
    const { origin } = this.header.metaData;
    let header = headerOf(protocol, metaData, origin, this.header);
    if (clustering !== undefined) {
      const record = { domain: CLUSTERING_DOMAIN, configuration: clustering, removed: false };
      header = applyActions(header, [{ kind: "domainMetadata", record, origin }], origin);
    }
    const metadata = metadataOf(header, undefined, numbered);
    const [segment, cache, earlier] = [this.#segment, this.#cache, [...this.earlier, this]];
    return new DeltaSnapshot({ log, version, timestamp, header, metadata, fingerprint, segment, cache, earlier });
  }

  /** The snapshot after the next commit. */
  advance(commit: ParsedCommit, fingerprint: LogFileFingerprint, { isOwn = false } = {}): DeltaSnapshot {
    const { entry, actions, id, growth } = commit;
    const header = applyActions(this.header, actions, entry.location);
    const metadata = metadataOf(header, this.metadata);
    const [version, timestamp] = [this.version + 1, nextTimestamp(this, metadata, actions, fingerprint)];
    const kept = entry.actions && entry.actions.length <= MAX_CACHED_COMMIT_ACTIONS ? entry.actions : undefined;
    const step = kept &&
      this.fingerprint && {
        after: this.fingerprint,
        version,
        timestamp,
        metadata,
        previous: this.configuration,
        actions: kept,
      };
    const next = new DeltaSnapshot({
      log: this.log,
      version,
      timestamp,
      recentCommits: step ? [...this.recentCommits.slice(1 - MAX_CACHED_COMMITS), step] : [],
      header,
      metadata,
      fingerprint,
      segment: extend(this.#segment, entry),
      cache: extend(this.#cache, entry),
      totals: sumOf(this.#totals, growth),
      commitId: id,
    });
    next.#mayHaveChecksum = !isOwn && id !== undefined;
    return next;
  }

  /** Makes later reads start from a checkpoint of this same version. */
  useCheckpoint(checkpoint: Checkpoint): void {
    this.#segment = { checkpoint, entries: [] };
  }

  /**
   * Log files are read by name long after loading, so this checks that another table has not been created in the
   * folder.
   */
  async assertNotReplaced(): Promise<void> {
    if (this.fingerprint && (await checkFingerprint(this.log, this.fingerprint)) === "replaced") {
      throw new InputError(`Version ${this.version} is gone: the table was replaced after it was loaded.`, {
        code: "VERSION_NOT_FOUND",
      });
    }
  }

  async #plan(source: Segment | CachedFiles, predicate: Predicate): Promise<FilePlan> {
    // If every action is already in memory, skip the check that the table was not replaced, to save a round trip.
    const isWhole = "files" in source || (this.log.store.isRemote === true && !source.checkpoint);
    const inMemory = isWhole && source.entries.every((entry) => entry.actions);
    let [live, bytes] = [0, 0];
    const candidates: DeltaFile[] = [];
    const matches = new Set<DeltaFile>();
    const select = (action: FileAction): DeltaFile | undefined => {
      let file = decoded.get(action);
      if (file?.metadata !== this.metadata) file = new DeltaFile(this.log, this.metadata, action);
      bytes += file.size;
      if (fileMayMatch(predicate, file)) matches.add(file);
      return ++live <= MAX_CACHED_FILES || matches.has(file) ? file : undefined;
    };
    let unseen = 0;
    const skipping = { metadata: this.metadata, predicate, onSkipped: (count: number) => void (unseen += count) };
    for await (const batch of replayFiles(this.log, source, ["add"], select, skipping)) {
      for (const file of batch) candidates.push(file);
    }
    if (!inMemory) await this.assertNotReplaced();
    await this.original.verifyTotals({ files: live + unseen, bytes: unseen === 0 ? bytes : undefined });
    const fits = unseen === 0 && live <= MAX_CACHED_FILES;
    if (fits) for (const file of candidates) decoded.set(file.action, file);
    this.#cache = fits ? { files: candidates.map((file) => file.action), entries: [] } : undefined;
    return { files: candidates.filter((file) => matches.has(file)), skipped: unseen + live - matches.size };
  }
}

function extend<T extends Segment | CachedFiles>(source: T | undefined, entry: LogEntry): T | undefined {
  if (!source || source.entries.length >= MAX_ENTRIES) return undefined;
  const held = [...source.entries, entry].reduce((count, { actions }) => count + (actions?.length ?? 0), 0);
  return { ...source, entries: [...source.entries, held <= MAX_CACHED_FILES ? entry : { location: entry.location }] };
}
