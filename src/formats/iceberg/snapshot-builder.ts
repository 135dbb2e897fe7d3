import type { Change } from "../../model/change.js";
import { ConflictError } from "../../model/errors.js";
import { toContentFile, type IcebergFile } from "./data-file.js";
import { DATA, liveFiles, liveRows, type ManifestFile } from "./manifest-list.js";
import { planMerges } from "./manifest-merge.js";
import type { ManifestWriter } from "./manifest-writer.js";
import { ADDED, DELETED, EXISTING, readManifest, type LiveEntry, type TableFiles } from "./manifest.js";
import { mapInParallel } from "./parallel.js";
import type { CommitSettings } from "./settings.js";
import type { IcebergState } from "./state.js";
import type { FileChanges } from "./summary.js";

/** Keeps the manifest of a large load near the usual target size. */
const MAX_ADDED_PER_MANIFEST = 50_000;

/** One new manifest in place of some of the parent's. */
interface Rewrite {
  readonly inputs: readonly ManifestFile[];
  readonly output: ManifestFile;
  readonly removed: readonly LiveEntry[];
}

/** Works out the manifests of a change on top of any parent. What it wrote for one parent, it reuses for the next. */
export class SnapshotBuilder {
  readonly #table: TableFiles;
  readonly #writer: ManifestWriter;
  readonly #snapshotId: bigint;
  readonly #baseVersion: number;
  readonly #added: FileChanges["added"];
  readonly #addedManifests: ManifestFile[] = [];
  readonly #removedPaths: ReadonlySet<string>;
  /** The manifests in which the base had the removed files. */
  readonly #origins: ReadonlySet<string>;
  /** By manifest path. Undefined for a manifest that was searched and stays as it is. */
  readonly #rewrites = new Map<string, Rewrite | undefined>();
  #merges: readonly Rewrite[] = [];

  /** Starts to write the manifests of the added files. */
  constructor(base: IcebergState, change: Change, snapshotId: bigint, writer: ManifestWriter) {
    const { table } = base.parts;
    this.#baseVersion = base.version;
    this.#table = table;
    this.#writer = writer;
    this.#snapshotId = snapshotId;
    const removed = change.removed.map((file) => (file as IcebergFile).entry);
    this.#removedPaths = new Set(removed.map((entry) => entry.data_file.file_path));
    this.#origins = new Set(removed.map((entry) => entry.manifest.manifest_path));

    const { spec } = table.binding.definition;
    const added = change.added.map((file) => {
      return { status: ADDED, snapshot_id: snapshotId, spec, data_file: toContentFile(file, table.binding) };
    });
    this.#added = added;
    for (let start = 0; start < added.length; start += MAX_ADDED_PER_MANIFEST) {
      this.#addedManifests.unshift(writer.manifest(spec, DATA, added.slice(start, start + MAX_ADDED_PER_MANIFEST)));
    }
  }

  /** `parent` is the manifests of the base's snapshot or of one that follows it. */
  async build(parent: readonly ManifestFile[], settings: CommitSettings): Promise<FileChanges> {
    const live = parent.filter((manifest) => liveFiles(manifest) !== 0);
    const rewrites = await this.#removeFiles(live);
    // With no older data file left, no delete file has anything to apply to.
    const kept = replace(live, rewrites);
    if (rewrites.length > 0 && kept.every((manifest) => manifest.content !== DATA || liveFiles(manifest) === 0)) {
      const deletes = live.filter(
        (manifest) => manifest.content !== DATA && !this.#rewrites.get(manifest.manifest_path),
      );
      rewrites.push(...(await mapInParallel(deletes, (manifest) => this.#rewrite([manifest], () => true))));
    }
    const rewritten = new Set(rewrites.flatMap(({ inputs }) => inputs.map(pathOf)));
    const untouched = live.filter((manifest) => !rewritten.has(pathOf(manifest)));
    rewrites.push(...(await this.#merge(untouched, this.#addedManifests.length + rewrites.length, settings)));
    return {
      added: this.#added,
      removed: rewrites.flatMap((rewrite) => rewrite.removed),
      manifests: [...this.#addedManifests, ...replace(live, rewrites)],
      manifestsCreated: this.#addedManifests.length + rewrites.length,
      manifestsReplaced: rewrites.reduce((count, { inputs }) => count + inputs.length, 0),
    };
  }

  async #removeFiles(manifests: readonly ManifestFile[]): Promise<Rewrite[]> {
    const isRemoved = (entry: LiveEntry): boolean => this.#removedPaths.has(entry.data_file.file_path);
    // If another writer has rewritten a manifest that held a removed file, the file is in one that is newer than the base.
    const haveMoved = manifests.filter((manifest) => this.#origins.has(pathOf(manifest))).length < this.#origins.size;
    const isSuspect = (manifest: ManifestFile): boolean =>
      haveMoved && manifest.content === DATA && manifest.sequence_number > this.#baseVersion;

    const unseen = manifests.filter((manifest) => !this.#rewrites.has(pathOf(manifest)));
    await mapInParallel(unseen, async (manifest) => {
      const mustRewrite = this.#origins.has(pathOf(manifest)) || lacksCounts(manifest);
      if (!mustRewrite && !isSuspect(manifest)) return;
      const isAffected = mustRewrite || (await readManifest(this.#table, manifest, isRemoved)).length > 0;
      this.#rewrites.set(pathOf(manifest), isAffected ? await this.#rewrite([manifest], isRemoved) : undefined);
    });

    const rewrites = manifests.flatMap((manifest) => this.#rewrites.get(pathOf(manifest)) ?? []);
    const found = new Set(rewrites.flatMap(({ removed }) => removed.map((entry) => entry.data_file.file_path)));
    for (const path of this.#removedPaths) {
      if (!found.has(path)) throw new ConflictError(`Another writer has removed ${path}, which this commit removes.`);
    }
    return rewrites;
  }

  async #merge(
    manifests: readonly ManifestFile[],
    others: number,
    settings: CommitSettings,
  ): Promise<readonly Rewrite[]> {
    const present = new Set(manifests.map(pathOf));
    this.#merges = this.#merges.filter(({ inputs }) => inputs.every((input) => present.has(pathOf(input))));
    if (this.#merges.length > 0) return this.#merges;
    // Partition values of an unknown type can be read, but not written back.
    const mergeable = manifests.filter(({ partition_spec_id: id }) =>
      this.#table.binding.spec(id).fields.every(({ transform }) => transform.kind !== "unknown"),
    );
    const merges: Rewrite[] = [];
    for (const group of planMerges(mergeable, others, settings)) merges.push(await this.#rewrite(group, () => false));
    return (this.#merges = merges);
  }

  /** Entries keep their sequence numbers, so the same deletes apply to them as before. */
  async #rewrite(inputs: readonly ManifestFile[], isRemoved: (entry: LiveEntry) => boolean): Promise<Rewrite> {
    const entries = (await mapInParallel(inputs, (manifest) => readManifest(this.#table, manifest))).flat();
    const written = entries.map((entry) =>
      isRemoved(entry) ? { ...entry, status: DELETED, snapshot_id: this.#snapshotId } : { ...entry, status: EXISTING },
    );
    const { partition_spec_id: specId, content } = inputs[0]!;
    const output = this.#writer.manifest(this.#table.binding.spec(specId), content, written);
    return { inputs, output, removed: entries.filter(isRemoved) };
  }
}

function pathOf(manifest: ManifestFile): string {
  return manifest.manifest_path;
}

/** Version 2 requires what version 1 could leave out. */
function lacksCounts(manifest: ManifestFile): boolean {
  const { deleted_files_count: files = NaN, deleted_rows_count: rows = NaN, added_snapshot_id: id } = manifest;
  return id === undefined || Number.isNaN(liveFiles(manifest) + liveRows(manifest) + files + rows);
}

/** Each output takes the place of its first input. */
function replace(manifests: readonly ManifestFile[], rewrites: readonly Rewrite[]): ManifestFile[] {
  const outputs = new Map(
    rewrites.flatMap(({ inputs, output }) =>
      inputs.map((input, index) => [pathOf(input), index === 0 ? [output] : []]),
    ),
  );
  return manifests.flatMap((manifest) => outputs.get(pathOf(manifest)) ?? manifest);
}
