import type { Change } from "../../../model/table/change.js";
import type { Environment } from "../../../util/environment.js";
import { UnsupportedError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import type { Attempt, PreparedCommit } from "../../format.js";
import { alterationsOf, withAlteration } from "../metadata/metadata-commit-ids.js";
import type { TableOperations, MetadataVersion } from "../operations/table-operations.js";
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

/** A snapshot whose files are written. */
interface Staged {
  readonly snapshot: SnapshotJson;
  readonly manifests: readonly ManifestFile[];
  readonly paths: ReadonlySet<string>;
}

/** One change on its way to being a snapshot. Its id, delete files and manifests last; each attempt adds a manifest list. */
export class IcebergCommit implements PreparedCommit<IcebergSnapshot> {
  readonly #base: IcebergSnapshot;
  readonly #change: Change;
  readonly #context: CommitContext;
  readonly #snapshotId: bigint;
  readonly #writer: ManifestWriter;
  readonly #deleteWriter: DeleteWriter;
  #deletes: readonly NewEntry[] = [];
  #builder: SnapshotProducer | undefined;
  #inDoubt = false;

  /** Writes the delete files. Manifests wait for the first attempt, where they go to the store beside their list. */
  static async prepare(base: IcebergSnapshot, change: Change, context: CommitContext): Promise<IcebergCommit> {
    const commit = new IcebergCommit(base, change, context);
    try {
      commit.#deletes = await commit.#deleteWriter.write(change.withDeletes);
    } catch (error) {
      await commit.abandon();
      throw error;
    }
    return commit;
  }

  private constructor(base: IcebergSnapshot, change: Change, context: CommitContext) {
    const { dataFolder } = base.writeSettings(change.operation);
    this.#deleteWriter = new DeleteWriter(base.parts.table, dataFolder, context.environment);
    this.#base = base;
    this.#change = change;
    this.#context = context;
    let id = context.environment.randomId();
    while (findSnapshot(base.parts.source.metadata, id)) id = BigInt.asUintN(63, id + 1n);
    this.#snapshotId = id;
    this.#writer = new ManifestWriter(base.parts.table, id, context.environment);
  }

  async attempt(state: IcebergSnapshot): Promise<Attempt> {
    const head = state.origin;
    const { source, creation } = head.parts;
    const { metadata } = source;
    const { altered, table } = this.#base.parts;
    const { id: commitId, added, removed, withDeletes, appVersions, restored } = this.#change;
    // An earlier attempt has landed after all. Which one is not known here, so nothing is deleted.
    const hasLanded =
      findSnapshot(metadata, this.#snapshotId)?.summary?.[COMMIT_ID] === commitId ||
      (altered && alterationsOf(metadata).some(({ id }) => id === commitId));
    if (hasLanded) return { outcome: "committed", state: head };

    // A restore to a snapshot is all in the base's updates.
    const goesBack = restored?.snapshotId !== undefined ? restored : undefined;
    if (goesBack) checkRestorable(metadata, goesBack.snapshotId!, table.resolved.schemaId);
    // A service cannot be asked to check a property, so only a snapshot keeps an application's version from landing twice.
    const guarded = this.#context.operations.checksOnlyRequirements && !creation ? appVersions : [];
    const isEmpty = added.length + removed.length + withDeletes.length + guarded.length === 0;
    const onlyDefines = goesBack ?? ((creation ?? altered) && isEmpty);
    const staged = onlyDefines ? undefined : await this.#stage(head);
    const listManifests = async () => staged?.manifests ?? readManifestList(table, head.parts.snapshot);
    if (altered && !goesBack) await checkDroppedColumns(table, head.configuration.schema, listManifests);
    if (altered && hasFeature(table.resolved.formatVersion, "row lineage")) await checkNumberable(head, removed);

    const timestamp = nextTimestamp(metadata, this.#context.environment.now(), !creation);
    const properties = Object.fromEntries(
      appVersions.map(({ appId, version }) => [APP_VERSION_PREFIX + appId, String(version)]),
    );
    if (onlyDefines && creation) properties[CREATION_ID] = commitId;
    else if (onlyDefines) {
      const { version, snapshotId } = goesBack ?? head;
      const operation = goesBack && "restore";
      properties[ALTERATIONS] = withAlteration(metadata, { id: commitId, version, snapshotId, timestamp, operation });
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

    const edit = { commitId, timestamp, updates, requirements: requirementsOf(this.#base, head) };
    const result = await this.#context.operations.commit(creation ? undefined : source, edit);
    this.#inDoubt ||= result.outcome === "unknown";
    if (result.outcome !== "committed") return result;
    // An attempt that was in doubt may be the one that landed: after cleanup, this one could take its name again.
    if (!this.#inDoubt) await this.#writer.discard(staged?.paths);
    const landed = this.#context.stateOf(result.version);
    return {
      outcome: "committed",
      state: goesBack ? new IcebergSnapshot({ ...landed.parts, restoredAt: timestamp }) : landed,
    };
  }

  async abandon(): Promise<void> {
    await Promise.all([this.#writer.discard(), this.#deleteWriter.discard()]);
  }

  /** Writes all that the snapshot refers to, side by side. */
  async #stage(head: IcebergSnapshot): Promise<Staged> {
    const { source, snapshot: parent } = head.parts;
    const { table, source: defined } = this.#base.parts;
    const firstRowId = hasFeature(table.resolved.formatVersion, "row lineage") ? nextRowId(source) : undefined;
    const sequenceNumber = nextSequenceNumber(source);
    const builder =
      this.#builder ?? new SnapshotProducer(this.#base, this.#change, this.#deletes, this.#snapshotId, this.#writer);
    // After a failed write, nothing that the builder remembers can be relied on to exist.
    this.#builder = undefined;
    const files = await builder.build(
      await readManifestList(table, parent),
      commitSettingsOf(defined.metadata.properties, this.#change.operation),
    );
    const list = this.#writer.list(files.manifests, { sequenceNumber, parentId: head.snapshotId, firstRowId });
    await this.#writer.flush();
    this.#builder = builder;
    // In the order that parsing gives, so that every process prints it alike.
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

/** Under a number that has been used, new rows would be hidden by older deletes. */
function nextSequenceNumber({ metadata, location }: MetadataVersion): number {
  const last = metadata["last-sequence-number"];
  const later = metadata.snapshots.find((snapshot) => versionOf(snapshot) > last);
  if (later) throw corrupt(location, `snapshot ${later["snapshot-id"]} is past last-sequence-number`);
  return last + 1;
}

/** After an upgrade, rows are numbered by their files' counts, which early imports left out. Ids would then overlap. */
async function checkNumberable(head: IcebergSnapshot, removed: Change["removed"]): Promise<void> {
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

/** A table that this commit upgrades starts at zero. */
function nextRowId({ metadata, location }: MetadataVersion): bigint {
  const next = metadata["next-row-id"] ?? (hasFeature(metadata["format-version"], "row lineage") ? undefined : 0n);
  if (next === undefined) throw corrupt(location, "it has no next-row-id");
  return next;
}

/** Later than every commit before it, whatever the clock says, so that each version has a time of its own. */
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
