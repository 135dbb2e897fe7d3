// Commits a change to an Iceberg table, as updates and requirements that `TableOperations` then applies atomically.
//
// Invariant: a change has one snapshot id for all its attempts, and takes its parent, sequence number and first row id
// from the head of the attempt that succeeds. No file is deleted that a committed attempt could refer to.
//
// Race: an attempt whose outcome was unknown can turn out to have been committed. So each attempt first looks for the
// commit in the head, and the manifests of earlier attempts are kept once any outcome has been unknown.
//
// Specification: "Optimistic Concurrency", "Sequence Numbers" and "Commit Conflict Resolution and Retry".

import type { Change } from "../../../model/table/change.js";
import type { Environment } from "../../../util/environment.js";
import { UnsupportedError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import type { Attempt, PreparedCommit } from "../../format.js";
import { alterationsOf, withAlteration } from "../metadata/metadata-commit-ids.js";
import { parentOf } from "../../../storage/location.js";
import { MetadataFolder } from "../operations/metadata-folder.js";
import { successorOf } from "../operations/metadata-log.js";
import { hasCommit, type Edit, type TableOperations, type MetadataVersion } from "../operations/table-operations.js";
import { checkDroppedColumns } from "../evolve/column-uses.js";
import { corrupt } from "../util/errors.js";
import { DeleteWriter } from "./delete-writer.js";
import { hasFeature } from "../metadata/features.js";
import { findSnapshot, versionOf } from "../metadata/snapshots.js";
import { readManifestList, type ManifestFile } from "../manifest/manifest-list.js";
import { ManifestWriter } from "../manifest/manifest-writer.js";
import type { NewEntry } from "../manifest/manifest.js";
import { MAIN, type SnapshotJson, type TableMetadata } from "../metadata/metadata.js";
import { lastPartitionId } from "../metadata/partition-spec.js";
import { checkRestorable } from "./restore.js";
import { ALTERATIONS, APP_VERSION_PREFIX, commitSettingsOf, CREATION_ID } from "../metadata/properties.js";
import { SnapshotProducer } from "./snapshot-producer.js";
import { IcebergSnapshot } from "../snapshot/snapshot.js";
import { buildSummary, COMMIT_ID, SPEC_ID } from "../manifest/summary.js";
import type { Requirement, Update } from "../metadata/updates.js";

export interface CommitContext {
  readonly operations: TableOperations;
  readonly environment: Environment;
  readonly stateOf: (version: MetadataVersion) => IcebergSnapshot;
}

/** An attempt whose files are written. The caller commits its edit, and then calls `landed` or `failed`. */
export interface PlannedAttempt {
  readonly edit: Edit;
  landed(version: MetadataVersion): Promise<IcebergSnapshot>;
  failed(outcome: "lost" | "unknown"): void;
}

/**
 * How long the work of `stage` stays valid. An attempt that is delayed for longer, by a slow upload or by waiting for
 * its turn, is planned again.
 */
const JUST_LOADED_MS = 1000;

/** A snapshot whose files are written. */
interface Staged {
  readonly snapshot: SnapshotJson;
  readonly manifests: readonly ManifestFile[];
  readonly paths: ReadonlySet<string>;
}

/**
 * One change being committed. All attempts share its snapshot id, delete files and manifests; each writes a manifest
 * list.
 */
export class IcebergCommit implements PreparedCommit<IcebergSnapshot> {
  readonly #base: IcebergSnapshot;
  readonly #change: Change;
  readonly #context: CommitContext;
  readonly #snapshotId: bigint;
  readonly #writer: ManifestWriter;
  readonly #deleteWriter: DeleteWriter;
  #deletes: readonly NewEntry[] = [];
  #producer: SnapshotProducer | undefined;
  #hadUnknownOutcome = false;
  /** What `stage` has done for the first attempt, and when it began. */
  #ahead: { readonly head: IcebergSnapshot; readonly plan: PlannedAttempt; readonly at: number } | undefined;

  /** Writes the delete files. The first attempt writes the manifests, in parallel with its manifest list. */
  static async prepare(base: IcebergSnapshot, change: Change, context: CommitContext): Promise<IcebergCommit> {
    const commit = new IcebergCommit(base, change, context);
    try {
      commit.#deletes = await commit.#deleteWriter.write(change);
    } catch (error) {
      await commit.abandon();
      throw error;
    }
    return commit;
  }

  private constructor(base: IcebergSnapshot, change: Change, context: CommitContext) {
    const settings = base.writeSettings(change.operation);
    this.#deleteWriter = new DeleteWriter(base.parts.table, settings, context.environment);
    this.#base = base;
    this.#change = change;
    this.#context = context;
    let id = context.environment.randomId();
    while (findSnapshot(base.parts.source.metadata, id)) id = BigInt.asUintN(63, id + 1n);
    this.#snapshotId = id;
    this.#writer = new ManifestWriter(base.parts.table, id, context.environment);
  }

  async stage({ origin: head }: IcebergSnapshot): Promise<void> {
    const at = this.#context.environment.elapsed();
    this.#ahead = { head, plan: await this.plan(head), at };
  }

  async attempt(state: IcebergSnapshot): Promise<Attempt> {
    const head = state.origin;
    const { source, creation } = head.parts;
    const { metadata } = source;
    const commitId = this.#change.id;
    // An earlier attempt was committed after all. It is not known which one, so no attempt's files are deleted.
    const hasLanded =
      findSnapshot(metadata, this.#snapshotId)?.summary?.[COMMIT_ID] === commitId ||
      (this.#base.parts.altered && alterationsOf(metadata).some(({ id }) => id === commitId));
    if (hasLanded) return { outcome: "committed", state: head };

    const { operations, environment } = this.#context;
    const isAhead = this.#ahead?.head === head && environment.elapsed() - this.#ahead.at < JUST_LOADED_MS;
    const plan = isAhead ? this.#ahead!.plan : await this.plan(head);
    this.#ahead = undefined;
    const result = await operations.commit(creation ? undefined : source, plan.edit, { isJustLoaded: isAhead });
    if (result.outcome === "committed") return { outcome: "committed", state: await plan.landed(result.version) };
    plan.failed(result.outcome);
    return result;
  }

  /**
   * Writes an attempt's files and builds its edit, but does not commit, since the edit may join those of other tables.
   */
  async plan(state: IcebergSnapshot): Promise<PlannedAttempt> {
    const head = state.origin;
    const { source, creation } = head.parts;
    const { metadata } = source;
    const { altered, table } = this.#base.parts;
    const { id: commitId, added, removed, withDeletes, appVersions, restored } = this.#change;
    // A restore to an existing snapshot adds no new one: the base's updates already move the branch.
    const goesBack = restored?.snapshotId !== undefined ? restored : undefined;
    if (goesBack) checkRestorable(metadata, goesBack.snapshotId!, table.resolved.schemaId);
    // A catalog has no requirement on properties. So a commit that sets an application version adds a snapshot, even an
    // empty one, and the requirement on the branch stops that version from being committed twice.
    const guarded = this.#context.operations.checksOnlyRequirements && !creation ? appVersions : [];
    // A replacement adds a snapshot too, because the last one may list manifests that the new schema cannot read.
    const isEmpty =
      added.length + removed.length + withDeletes.length + guarded.length === 0 &&
      this.#change.operation !== "replace table";
    const isMetadataOnly = goesBack ?? ((creation ?? altered) && isEmpty);
    const staged = isMetadataOnly ? undefined : await this.#stage(head);
    const listManifests = async () => staged?.manifests ?? readManifestList(table, head.parts.snapshot);
    if (altered && !goesBack) await checkDroppedColumns(table, head.configuration.schema, listManifests);
    if (altered && hasFeature(table.resolved.formatVersion, "row lineage")) await checkRowCountsKnown(head, removed);

    const timestamp = nextTimestamp(metadata, this.#context.environment.now(), !creation);
    const properties = Object.fromEntries(
      appVersions.map(({ appId, version }) => [APP_VERSION_PREFIX + appId, String(version)]),
    );
    if (isMetadataOnly && creation) properties[CREATION_ID] = commitId;
    else if (isMetadataOnly) {
      const { version, snapshotId } = goesBack ?? head;
      const operation = goesBack && "restore";
      const { userMetadata } = this.#change;
      const alteration = { id: commitId, version, snapshotId, timestamp, operation, userMetadata } as const;
      properties[ALTERATIONS] = withAlteration(metadata, alteration);
    }
    const updates: Update[] = [...(creation ?? []), ...(altered?.updates ?? [])];
    if (Object.keys(properties).length > 0) updates.push({ action: "set-properties", updates: properties });
    if (staged) {
      updates.push(
        { action: "add-snapshot", snapshot: { ...staged.snapshot, "timestamp-ms": timestamp } },
        {
          action: "set-snapshot-ref",
          "ref-name": head.parts.branch ?? MAIN,
          type: "branch",
          "snapshot-id": this.#snapshotId,
        },
      );
    }

    return {
      edit: { commitId, timestamp, updates, requirements: requirementsOf(this.#base, head) },
      failed: (outcome) => void (this.#hadUnknownOutcome ||= outcome === "unknown"),
      landed: async (version) => {
        // Delete the files of earlier attempts, unless one had an unknown outcome. That attempt may be the real commit,
        // and this one may only have reused its version's name after cleanup.
        if (!this.#hadUnknownOutcome) await this.#writer.discard(staged?.paths);
        const landed = this.#context.stateOf(version);
        return goesBack ? new IcebergSnapshot({ ...landed.parts, restoredAt: timestamp }) : landed;
      },
    };
  }

  /** The metadata file that followed the head's still has the snapshot, since the newest snapshot never expires. */
  async recover(head: IcebergSnapshot, latest: IcebergSnapshot): Promise<IcebergSnapshot | "lost" | undefined> {
    const { source, table } = head.origin.parts;
    const { operations, stateOf } = this.#context;
    const folder = new MetadataFolder(table.store, parentOf(source.location));
    const next = await successorOf(folder, source, latest.parts.source);
    if (!next) return undefined;
    if (hasCommit(next.metadata, this.#change.id)) return stateOf(next);
    // A catalog may have applied the request after other commits.
    return operations.checksOnlyRequirements ? undefined : "lost";
  }

  async abandon(): Promise<void> {
    await Promise.all([this.#writer.discard(), this.#deleteWriter.discard()]);
  }

  /** Writes the snapshot's manifests and manifest list, in parallel. */
  async #stage(head: IcebergSnapshot): Promise<Staged> {
    const { source, snapshot: parent } = head.parts;
    const { table, source: defined } = this.#base.parts;
    const firstRowId = hasFeature(table.resolved.formatVersion, "row lineage") ? nextRowId(source) : undefined;
    const sequenceNumber = table.resolved.formatVersion === 1 ? undefined : nextSequenceNumber(source);
    const producer =
      this.#producer ?? new SnapshotProducer(this.#base, this.#change, this.#deletes, this.#snapshotId, this.#writer);
    // Drop the producer until the writes succeed: after a failed write, the manifests that it would reuse may not
    // exist.
    this.#producer = undefined;
    const files = await producer.build(
      await readManifestList(table, parent),
      commitSettingsOf(defined.metadata.properties, this.#change.operation),
    );
    const list = this.#writer.list(files.manifests, { sequenceNumber, parentId: head.snapshotId, firstRowId });
    await this.#writer.flush();
    this.#producer = producer;
    // The keys are in the order that the parser gives, so that every process serialises the snapshot identically.
    const snapshot = {
      "snapshot-id": this.#snapshotId,
      "parent-snapshot-id": head.snapshotId,
      "sequence-number": sequenceNumber,
      "timestamp-ms": 0,
      "manifest-list": list.path,
      summary: {
        ...buildSummary(this.#change, files, parent),
        ...(defined.metadata["partition-specs"].length > 1 && {
          [SPEC_ID]: String(table.resolved.configuration.spec.id),
        }),
      },
      "schema-id": table.resolved.schemaId,
      ...(firstRowId !== undefined && { "first-row-id": firstRowId, "added-rows": list.addedRows }),
    };
    const { manifests } = files;
    return { snapshot, manifests, paths: new Set([list.path, ...manifests.map((manifest) => manifest.manifest_path)]) };
  }
}

/**
 * Refuses a `last-sequence-number` that is too low: under a reused number, existing deletes would apply to the new
 * rows.
 */
function nextSequenceNumber({ metadata, location }: MetadataVersion): number {
  const last = metadata["last-sequence-number"];
  const later = metadata.snapshots.find((snapshot) => versionOf(snapshot) > last);
  if (later) throw corrupt(location, `snapshot ${later["snapshot-id"]} is past last-sequence-number`);
  return last + 1;
}

/**
 * An upgrade to version 3 assigns row ids from each file's row count. Some imported files have none, so ids would
 * overlap.
 */
async function checkRowCountsKnown(head: IcebergSnapshot, removed: Change["removed"]): Promise<void> {
  if (hasFeature(head.parts.source.metadata["format-version"], "row lineage")) return;
  const gone = new Set(removed.map((file) => file.location));
  const uncounted = (await head.files(ALL_ROWS)).files.find(
    (file) => file.rows === undefined && !gone.has(file.location),
  );
  if (!uncounted) return;
  throw new UnsupportedError(
    `Version 3 needs each file's row count, and the table records none for ${uncounted.location}. Rewrite its rows first.`,
  );
}

/** The first row id of the new snapshot. It is zero if this commit upgrades the table to row lineage. */
function nextRowId({ metadata, location }: MetadataVersion): bigint {
  const next = metadata["next-row-id"] ?? (hasFeature(metadata["format-version"], "row lineage") ? undefined : 0n);
  if (next === undefined) throw corrupt(location, "it has no next-row-id");
  return next;
}

/** A time later than every earlier commit's, whatever the clock says, so that no two versions share a timestamp. */
export function nextTimestamp(metadata: TableMetadata, now: number, exists: boolean): number {
  const latest = metadata["snapshot-log"].reduce(
    (most, entry) => Math.max(most, entry["timestamp-ms"]),
    metadata["last-updated-ms"],
  );
  return Math.max(Math.floor(now), exists ? latest + 1 : 0);
}

function requirementsOf(base: IcebergSnapshot, head: IcebergSnapshot): Requirement[] {
  if (base.parts.creation) return [{ type: "assert-create" }];
  const { metadata } = base.origin.parts.source;
  const adds = (action: Update["action"]) => base.parts.altered?.updates.some((update) => update.action === action);
  const ids: Requirement[] = [];
  if (adds("add-schema")) {
    ids.push({ type: "assert-last-assigned-field-id", "last-assigned-field-id": metadata["last-column-id"] ?? 0 });
  }
  if (adds("add-spec")) {
    ids.push({ type: "assert-last-assigned-partition-id", "last-assigned-partition-id": lastPartitionId(metadata) });
  }
  const uuid = metadata["table-uuid"];
  return [
    ...(uuid ? [{ type: "assert-table-uuid", uuid } as const] : []),
    { type: "assert-current-schema-id", "current-schema-id": metadata["current-schema-id"] },
    { type: "assert-default-spec-id", "default-spec-id": metadata["default-spec-id"] },
    ...ids,
    { type: "assert-ref-snapshot-id", ref: head.parts.branch ?? MAIN, "snapshot-id": head.snapshotId ?? null },
  ];
}
