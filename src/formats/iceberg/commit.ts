import type { Change } from "../../model/change.js";
import type { Environment } from "../../model/environment.js";
import type { Attempt, PreparedCommit, TableState } from "../format.js";
import type { Catalog, MetadataVersion } from "./catalog.js";
import { findSnapshot } from "./history.js";
import { readManifestList } from "./manifest-list.js";
import { ManifestWriter } from "./manifest-writer.js";
import { MAIN, type Snapshot, type TableMetadata } from "./metadata.js";
import { APP_VERSION_PREFIX, commitSettingsOf, CREATION_ID } from "./settings.js";
import { SnapshotBuilder } from "./snapshot-builder.js";
import type { IcebergState } from "./state.js";
import { buildSummary, COMMIT_ID } from "./summary.js";
import type { Requirement, Update } from "./updates.js";

interface CommitContext {
  readonly catalog: Catalog;
  readonly environment: Environment;
  readonly stateOf: (version: MetadataVersion) => IcebergState;
}

/** One change on its way to being a snapshot. Its id and its manifests last; each attempt adds a manifest list. */
export class IcebergCommit implements PreparedCommit {
  readonly #base: IcebergState;
  readonly #change: Change;
  readonly #context: CommitContext;
  readonly #snapshotId: bigint;
  readonly #writer: ManifestWriter;
  #builder: SnapshotBuilder | undefined;

  constructor(base: IcebergState, change: Change, context: CommitContext) {
    this.#base = base;
    this.#change = change;
    this.#context = context;
    let id = context.environment.randomId();
    while (findSnapshot(base.parts.source.metadata, id)) id = BigInt.asUintN(63, id + 1n);
    this.#snapshotId = id;
    this.#writer = new ManifestWriter(base.parts.table, id, context.environment);
  }

  async attempt(state: TableState): Promise<Attempt> {
    const head = state as IcebergState;
    const { source, creation } = head.parts;
    const { metadata } = source;
    const { id: commitId, added, appVersions } = this.#change;
    // An earlier attempt has landed after all. Which one is not known here, so nothing is deleted.
    if (findSnapshot(metadata, this.#snapshotId)?.summary?.[COMMIT_ID] === commitId) {
      return { outcome: "committed", state: head };
    }

    const staged = creation && added.length === 0 ? undefined : await this.#stage(head);
    const timestamp = nextTimestamp(metadata, this.#context.environment.now(), !creation);
    const properties = Object.fromEntries([
      ...appVersions.map(({ appId, version }) => [APP_VERSION_PREFIX + appId, String(version)] as const),
      ...(staged ? [] : [[CREATION_ID, commitId] as const]),
    ]);
    const updates: Update[] = [...(creation ?? [])];
    if (Object.keys(properties).length > 0) updates.push({ action: "set-properties", updates: properties });
    if (staged) {
      updates.push(
        { action: "add-snapshot", snapshot: { ...staged.snapshot, "timestamp-ms": timestamp } },
        { action: "set-snapshot-ref", "ref-name": MAIN, type: "branch", "snapshot-id": this.#snapshotId },
      );
    }

    const edit = { commitId, timestamp, updates, requirements: requirementsOf(this.#base, head) };
    const result = await this.#context.catalog.commit(creation ? undefined : source, edit);
    if (result.outcome !== "committed") return result;
    // Only now is it certain that no earlier attempt will land.
    await this.#writer.discard(staged?.paths);
    return { outcome: "committed", state: this.#context.stateOf(result.version) };
  }

  abandon(): Promise<void> {
    return this.#writer.discard();
  }

  /** Writes all that the snapshot refers to, side by side. */
  async #stage(head: IcebergState): Promise<{ snapshot: Snapshot; paths: Set<string> }> {
    const { source, snapshot: parent, table } = head.parts;
    const sequenceNumber = source.metadata["last-sequence-number"] + 1;
    const builder = this.#builder ?? new SnapshotBuilder(this.#base, this.#change, this.#snapshotId, this.#writer);
    // After a failed write, nothing that the builder remembers can be relied on to exist.
    this.#builder = undefined;
    const files = await builder.build(
      await readManifestList(table, parent),
      commitSettingsOf(source.metadata.properties),
    );
    const list = this.#writer.list(files.manifests, sequenceNumber, head.snapshotId);
    await this.#writer.flush();
    this.#builder = builder;
    const snapshot = {
      "sequence-number": sequenceNumber,
      "snapshot-id": this.#snapshotId,
      "parent-snapshot-id": head.snapshotId,
      "timestamp-ms": 0,
      summary: buildSummary(this.#change, files, parent),
      "manifest-list": list,
      "schema-id": table.binding.schemaId,
    };
    return { snapshot, paths: new Set([list, ...files.manifests.map((manifest) => manifest.manifest_path)]) };
  }
}

/** Later than every commit before it, whatever the clock says, so that each version has a time of its own. */
function nextTimestamp(metadata: TableMetadata, now: number, exists: boolean): number {
  const latest = metadata["snapshot-log"].reduce(
    (most, entry) => Math.max(most, entry["timestamp-ms"]),
    metadata["last-updated-ms"],
  );
  return Math.max(Math.floor(now), exists ? latest + 1 : 0);
}

function requirementsOf(base: IcebergState, head: IcebergState): Requirement[] {
  if (base.parts.creation) return [{ type: "assert-create" }];
  const { metadata } = base.parts.source;
  const uuid = metadata["table-uuid"];
  return [
    ...(uuid ? [{ type: "assert-table-uuid", uuid } as const] : []),
    { type: "assert-current-schema-id", "current-schema-id": metadata["current-schema-id"] },
    { type: "assert-default-spec-id", "default-spec-id": metadata["default-spec-id"] },
    { type: "assert-ref-snapshot-id", ref: MAIN, "snapshot-id": head.snapshotId ?? null },
  ];
}
