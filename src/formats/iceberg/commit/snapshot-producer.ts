// Works out the manifests of a new snapshot.
//
// Invariant: the snapshot has its parent's live files, plus those added and less those removed. A file that is carried
// over keeps its sequence numbers and row ids, so the same deletes apply to it.
//
// Race: the parent changes between attempts. A winning commit may have moved a removed file to another manifest,
// removed it too, or deleted rows from a file that this commit also deletes rows from. Each attempt checks all three.
//
// Specification: "Snapshots", "Sequence Number Inheritance" and "First Row ID Inheritance".

import type { Change } from "../../../model/table/change.js";
import { fieldsById } from "../../../model/types/schema.js";
import { groupBy } from "../../../util/collections.js";
import { ConflictError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { toContentFile, type IcebergFile } from "../snapshot/data-file.js";
import { danglingDeletes } from "./dangling-deletes.js";
import { onlyTarget } from "../manifest/delete-index.js";
import { DATA, DELETES, liveFiles, liveRows, type ManifestFile } from "../manifest/manifest-list.js";
import { planMerges } from "../manifest/manifest-merge.js";
import type { ManifestWriter } from "../manifest/manifest-writer.js";
import {
  ADDED,
  DELETED,
  EXISTING,
  fileKey,
  readManifest,
  type LiveEntry,
  type NewEntry,
} from "../manifest/manifest.js";
import type { CommitSettings } from "../metadata/properties.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import type { FileChanges } from "../manifest/summary.js";
import type { TableFiles } from "../manifest/table-files.js";

/** Keeps the manifest of a large load near the usual target size. */
const MAX_ADDED_PER_MANIFEST = 50_000;

/** One new manifest in place of some of the parent's. */
interface Rewrite {
  readonly inputs: readonly ManifestFile[];
  readonly output: ManifestFile | undefined;
  readonly removed: readonly LiveEntry[];
}

/** Builds the manifests of a change on top of any parent, and reuses those written for one attempt in the next. */
export class SnapshotProducer {
  readonly #table: TableFiles;
  readonly #replacesTable: boolean;
  readonly #writer: ManifestWriter;
  readonly #snapshotId: bigint;
  readonly #baseVersion: number;
  readonly #added: FileChanges["added"];
  readonly #addedManifests: ManifestFile[] = [];
  /** By `fileKey`: the removed data files, and the delete files that this commit replaces or makes obsolete. */
  readonly #removed: Map<string, LiveEntry>;
  /** A compaction's base snapshot. It is cleared once it has been searched for delete files that no longer apply. */
  #unsearched: IcebergSnapshot | undefined;
  readonly #pathsWithDeletes: ReadonlySet<string | undefined>;
  /** By `manifestKey`. Undefined for a manifest that was searched and stays as it is. */
  readonly #rewrites = new Map<string, Rewrite | undefined>();
  #merges: readonly Rewrite[] = [];

  /** Starts writing the manifests of the added data files, and of `deletes`, the change's new delete files. */
  constructor(
    base: IcebergSnapshot,
    change: Change,
    deletes: readonly NewEntry[],
    snapshotId: bigint,
    writer: ManifestWriter,
  ) {
    const { table } = base.parts;
    this.#baseVersion = base.version;
    this.#unsearched = change.operation === "optimize" ? base : undefined;
    this.#table = table;
    this.#replacesTable = change.operation === "replace table";
    this.#writer = writer;
    this.#snapshotId = snapshotId;
    const removed = change.removed as readonly IcebergFile[];
    const withDeletes = change.withDeletes.map(({ file }) => file as IcebergFile);
    const superseded = [...removed, ...withDeletes].flatMap((file) => file.deleteEntries.filter(onlyTarget));
    this.#removed = new Map(
      [...removed.map(({ entry }) => entry), ...superseded].map((entry) => [fileKey(entry), entry]),
    );
    this.#pathsWithDeletes = new Set(withDeletes.map(({ entry }) => entry.data_file.file_path));

    const data = change.added.map((file) => {
      return { spec: table.resolved.spec(file.spec.id), data_file: toContentFile(file, table.resolved) };
    });
    this.#added = [...data, ...deletes];
    this.#add(DATA, data);
    this.#add(DELETES, deletes);
  }

  /** `parent` is the manifests of the base's snapshot or of one that follows it. */
  async build(parent: readonly ManifestFile[], settings: CommitSettings): Promise<FileChanges> {
    const dangling = this.#unsearched ? await danglingDeletes(this.#unsearched, this.#removed) : [];
    for (const entry of dangling) this.#removed.set(fileKey(entry), entry);
    this.#unsearched = undefined;
    const live = parent.filter((manifest) => liveFiles(manifest) !== 0);
    const [data, deletes] = [
      live.filter(({ content }) => content === DATA),
      live.filter(({ content }) => content !== DATA),
    ];
    const ofData = await this.#removeFiles(data, DATA);
    this.#checkAllFound(ofData);
    await this.#checkNoNewDeletes(deletes);
    // With no older data file left, no delete file has anything to apply to.
    const removes = ofData.length > 0 || this.#replacesTable;
    const isEmptied = removes && replace(data, ofData).every((manifest) => liveFiles(manifest) === 0);
    const ofDeletes = await (isEmptied
      ? mapInParallel(deletes, (manifest) => this.#rewrite([manifest], () => true))
      : this.#removeFiles(deletes, DELETES));
    const rewrites = [...ofData, ...ofDeletes];
    const rewritten = new Set(rewrites.flatMap(({ inputs }) => inputs.map(manifestKey)));
    const untouched = live.filter((manifest) => !rewritten.has(manifestKey(manifest)));
    rewrites.push(...(await this.#merge(untouched, this.#addedManifests.length + rewrites.length, settings)));
    return {
      added: this.#added,
      removed: rewrites.flatMap((rewrite) => rewrite.removed),
      manifests: [...this.#addedManifests, ...replace(live, rewrites)],
      manifestsCreated: this.#addedManifests.length + rewrites.filter(({ output }) => output).length,
      manifestsReplaced: rewrites.reduce((count, { inputs }) => count + inputs.length, 0),
    };
  }

  #add(content: number, files: readonly NewEntry[]): void {
    for (const [spec, members] of groupBy(files, (file) => file.spec)) {
      const entries = members.map(({ data_file }) => ({ status: ADDED, snapshot_id: this.#snapshotId, data_file }));
      for (let start = 0; start < entries.length; start += MAX_ADDED_PER_MANIFEST) {
        const part = entries.slice(start, start + MAX_ADDED_PER_MANIFEST);
        this.#addedManifests.unshift(this.#writer.manifest(spec, content, part));
      }
    }
  }

  async #removeFiles(manifests: readonly ManifestFile[], content: number): Promise<Rewrite[]> {
    const isRemoved = (entry: LiveEntry): boolean => this.#removed.has(fileKey(entry));
    const origins = new Set<string>();
    for (const { manifest } of this.#removed.values())
      if (manifest.content === content) origins.add(manifest.manifest_path);
    // If another writer has rewritten a manifest that held a removed file, the file is in one that is newer than the base.
    const haveMoved = manifests.filter((manifest) => origins.has(manifest.manifest_path)).length < origins.size;

    const unseen = manifests.filter((manifest) => !this.#rewrites.has(manifestKey(manifest)));
    await mapInParallel(unseen, async (manifest) => {
      const mustRewrite = origins.has(manifest.manifest_path) || lacksCounts(manifest);
      // In format version 1 every number is 0, so any manifest may be newer.
      const mayBeNewer = manifest.sequence_number > this.#baseVersion || this.#baseVersion === 0;
      if (!mustRewrite && !(haveMoved && mayBeNewer)) return;
      const isAffected = mustRewrite || (await readManifest(this.#table, manifest, isRemoved)).length > 0;
      this.#rewrites.set(manifestKey(manifest), isAffected ? await this.#rewrite([manifest], isRemoved) : undefined);
    });
    return manifests.flatMap((manifest) => this.#rewrites.get(manifestKey(manifest)) ?? []);
  }

  #checkAllFound(rewrites: readonly Rewrite[]): void {
    const found = new Set(rewrites.flatMap(({ removed }) => removed.map(fileKey)));
    for (const [key, { data_file: file }] of this.#removed) {
      if (file.content === DATA && !found.has(key)) {
        throw new ConflictError(`Another writer has removed ${file.file_path}, which this commit removes.`);
      }
    }
  }

  /** The conflict rules already prevent this. It is rechecked because a second vector makes a data file unreadable. */
  async #checkNoNewDeletes(deletes: readonly ManifestFile[]): Promise<void> {
    if (this.#pathsWithDeletes.size === 0) return;
    const isRival = (entry: LiveEntry): boolean =>
      entry.sequence_number > this.#baseVersion && this.#pathsWithDeletes.has(onlyTarget(entry));
    const newer = deletes.filter((manifest) => manifest.sequence_number > this.#baseVersion);
    const [rival] = (await mapInParallel(newer, (manifest) => readManifest(this.#table, manifest, isRival))).flat();
    if (rival) throw new ConflictError(`Another writer has deleted rows of ${onlyTarget(rival)}, as this commit does.`);
  }

  async #merge(
    manifests: readonly ManifestFile[],
    others: number,
    settings: CommitSettings,
  ): Promise<readonly Rewrite[]> {
    const present = new Set(manifests.map(manifestKey));
    this.#merges = this.#merges.filter(({ inputs }) => inputs.every((input) => present.has(manifestKey(input))));
    if (this.#merges.length > 0) return this.#merges;
    // Partition values of an unknown type can be read, but not written back.
    const mergeable = manifests.filter(({ partition_spec_id: id }) =>
      this.#table.resolved.spec(id).fields.every(({ transform }) => transform.kind !== "unknown"),
    );
    const merges: Rewrite[] = [];
    for (const group of planMerges(mergeable, others, settings)) merges.push(await this.#rewrite(group, () => false));
    return (this.#merges = merges);
  }

  /** Entries keep their row ids and sequence numbers, so the same deletes apply to them as before. */
  async #rewrite(inputs: readonly ManifestFile[], isRemoved: (entry: LiveEntry) => boolean): Promise<Rewrite> {
    const { partition_spec_id: specId, content } = inputs[0]!;
    const entries = (await mapInParallel(inputs, (manifest) => readManifest(this.#table, manifest))).flat();
    // Drop this manifest, instead of marking its entries as deleted. Other engines cannot plan a scan of a manifest
    // whose partition columns are gone.
    if (this.#replacesTable && !hasSources(this.#table, specId)) return { inputs, output: undefined, removed: entries };
    const written = entries.map((entry) =>
      isRemoved(entry) ? { ...entry, status: DELETED, snapshot_id: this.#snapshotId } : { ...entry, status: EXISTING },
    );
    const output = this.#writer.manifest(this.#table.resolved.spec(specId), content, written);
    return { inputs, output, removed: entries.filter(isRemoved) };
  }
}

/** Whether the schema has every column by which this spec partitions. */
function hasSources({ resolved }: TableFiles, specId: number): boolean {
  return resolved.spec(specId).fields.every(({ sourceId }) => fieldsById(resolved.configuration.schema).has(sourceId));
}

/**
 * Includes `first_row_id`: an upgrade gives a manifest row ids under the same path, which an earlier rewrite would
 * lack.
 */
function manifestKey(manifest: ManifestFile): string {
  return `${manifest.first_row_id} ${manifest.manifest_path}`;
}

/** Whether a version 1 manifest lacks fields that version 2 requires, and so must be rewritten. */
function lacksCounts(manifest: ManifestFile): boolean {
  const { deleted_files_count: files = NaN, deleted_rows_count: rows = NaN, added_snapshot_id: id } = manifest;
  return id === undefined || Number.isNaN(liveFiles(manifest) + liveRows(manifest) + files + rows);
}

/** Each output takes the place of its first input. */
function replace(manifests: readonly ManifestFile[], rewrites: readonly Rewrite[]): ManifestFile[] {
  const outputs = new Map(
    rewrites.flatMap(({ inputs, output }) =>
      inputs.map((input, index) => [manifestKey(input), index === 0 && output ? [output] : []]),
    ),
  );
  return manifests.flatMap((manifest) => outputs.get(manifestKey(manifest)) ?? manifest);
}
