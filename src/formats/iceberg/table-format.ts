import type { Change } from "../../model/table/change.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { ConfigurationEdit } from "../../model/table/configuration.js";
import type { Environment } from "../../util/environment.js";
import { CorruptTableError, InputError, nameTable, quoted, UnsupportedError, VarveError } from "../../util/errors.js";
import { CancelledError } from "../../storage/cancellation.js";
import { MemoryStore } from "../../storage/memory-store.js";
import { gone } from "../catalog-errors.js";
import type { Cleanup } from "../cleanup.js";
import type {
  CloneProperties,
  Commit,
  CommitInfo,
  FormatContext,
  MultiTable,
  NewTable,
  PreparedCommit,
  Refs,
  TableFormat,
} from "../format.js";
import type { Inspection } from "../inspection.js";
import type { Restoration } from "../restoration.js";
import type { Position, VersionSelector } from "../snapshot.js";
import { AvroFiles } from "./avro/files.js";
import { ResolvedMetadata, configurationKey } from "./metadata/resolved-metadata.js";
import { parseMetadata } from "./metadata/metadata-parser.js";
import { TablePaths } from "./metadata/paths.js";
import { withAlterations } from "./snapshot/alterations.js";
import { branchHistory, commitsAfter, findCommit } from "./snapshot/history.js";
import { refsOf, requireRef } from "./metadata/snapshot-refs.js";
import { Lru } from "./util/lru.js";
import type { TableOperations, MetadataVersion } from "./operations/table-operations.js";
import { requireOwnPlanning } from "./operations/scan-planner.js";
import { IcebergCleanup } from "./maintenance/cleanup.js";
import { ExpiredSnapshots } from "./maintenance/expired-snapshots.js";
import { IcebergCommit, type CommitContext } from "./commit/commit.js";
import { attemptTogether } from "./commit/multi-table.js";
import { commitsBetween } from "./snapshot/winning-commits.js";
import { commitsSince, filesBefore } from "./snapshot/expired-parent.js";
import { creationUpdates } from "./evolve/create.js";
import { currentOf, select, versionOf, type Selection } from "./metadata/snapshots.js";
import { MAIN, type SnapshotJson, type TableMetadata } from "./metadata/metadata.js";
import { PathTableOperations } from "./operations/path-table-operations.js";
import { replacementUpdate } from "./evolve/replace.js";
import { configurationUpdate } from "./evolve/alter.js";
import { listRefs, prepareRefEdit } from "./commit/refs.js";
import { cloneUpdates } from "./evolve/clone.js";
import { definitionOf, planRestore } from "./commit/restore.js";
import { IcebergSnapshot } from "./snapshot/snapshot.js";
import type { TableFiles } from "./manifest/table-files.js";
import { applyUpdates, type Update } from "./metadata/updates.js";
import { checkUsualMetadataFolder, METADATA_PATH } from "./metadata/write-paths.js";
import { warnOf } from "../../util/events/warnings.js";

/** One Iceberg table, behind the seam. */
export class IcebergFormat implements TableFormat<IcebergSnapshot> {
  readonly name = "iceberg";
  /** The history comes from the current metadata file, which every reader sees. */
  readonly mayListStrayCommits = false;
  readonly root: string;
  readonly catalogName: readonly string[] | undefined;
  readonly #operations: TableOperations;
  readonly #context: FormatContext;
  readonly #branch: string;
  readonly #avro: AvroFiles;
  readonly #resolvedCache = new Lru<ResolvedMetadata>(8);
  readonly #currentStates = new WeakMap<MetadataVersion, IcebergSnapshot>();
  readonly #expired = new ExpiredSnapshots();

  constructor(root: string, operations: TableOperations, context: FormatContext, branch = MAIN) {
    this.#branch = branch;
    this.root = root;
    this.catalogName = operations.name;
    this.#operations = operations;
    this.#context = context;
    this.#avro = new AvroFiles(context.store);
  }

  get cleanup(): Cleanup {
    // A new `IcebergFormat` has no cached manifests, so cleanup sees what the storage holds now.
    const uncached = new IcebergFormat(this.root, this.#operations, this.#context, this.#branch);
    const newest = async (): Promise<IcebergSnapshot> => {
      const head = await uncached.load();
      requireOwnPlanning(this.#operations, "Cleanup");
      return head;
    };
    return new IcebergCleanup(newest, this.#context.environment, this.#expired);
  }

  get refs(): Refs<IcebergSnapshot> {
    return {
      list: async () => listRefs(await this.#loadMetadata()),
      onBranch: (name) => new IcebergFormat(this.root, this.#operations, this.#context, name),
      prepare: (edit, commitId) => {
        const stateOf = (version: MetadataVersion): IcebergSnapshot =>
          this.#state(version, currentOf(version.metadata));
        return prepareRefEdit(edit, commitId, this.#commitContext(stateOf));
      },
    };
  }

  async inspection(): Promise<Inspection<IcebergSnapshot>> {
    return (await import("./inspect/inspection.js")).icebergInspection;
  }

  get multiTable(): MultiTable<IcebergSnapshot> | undefined {
    // A branch and its table could not be two parts of one commit.
    const catalog = this.#branch === MAIN ? this.#operations.multiTable : undefined;
    return (
      catalog && {
        canCommit: () => catalog.canCommit(),
        load: async (tables: readonly IcebergFormat[]) => {
          const versions = await catalog.load(tables.map((table) => table.#operations));
          return tables.map((table, index) => table.#currentSnapshot(table.#existing(versions[index], table.root)));
        },
        attempt: (tables) => attemptTogether(catalog, tables),
      }
    );
  }

  async load(at?: VersionSelector): Promise<IcebergSnapshot> {
    const version = await this.#loadMetadata().catch((error: unknown) => this.#earlierMetadata(error, at));
    if (!at) return this.#currentSnapshot(version);
    // The snapshot log dates only the main branch.
    if ("timestamp" in at) this.#requireMain("Travel by time");
    const state = this.#state(version, select(version.metadata, at));
    const isBranch = "ref" in at && refsOf(version.metadata).get(at.ref)?.type === "branch";
    return isBranch ? new IcebergSnapshot({ ...state.parts, branch: at.ref }) : state;
  }

  recent(): IcebergSnapshot | undefined {
    const version = this.#operations.recent?.();
    return version && this.#currentSnapshot(version);
  }

  draft(table: NewTable): IcebergSnapshot {
    this.#requireMain("Creating a table");
    return this.#draft(creationUpdates(table, this.root, this.#context.environment.uuid(), this.#operations.staged));
  }

  async draftClone(source: IcebergSnapshot, properties: CloneProperties): Promise<IcebergSnapshot> {
    const definition = await definitionOf(source);
    const creation = cloneUpdates(definition, this.root, this.#context.environment.uuid(), properties);
    // The rows keep their ids, so new ones start where the source's would.
    return this.#draft(creation, { "next-row-id": definition["next-row-id"] });
  }

  #draft(creation: readonly Update[], counters?: Pick<TableMetadata, "next-row-id">): IcebergSnapshot {
    const metadata = { ...applyUpdates(undefined, creation, Math.floor(this.#context.environment.now())), ...counters };
    const state = this.#state({ location: "The new table's metadata", metadata }, currentOf(metadata), creation);
    // A property that would stop any write stops the table from being made.
    state.writeSettings("transaction");
    return state;
  }

  alter(state: IcebergSnapshot, edit: ConfigurationEdit): IcebergSnapshot {
    const { parts } = state;
    state.writeSettings("alter");
    const step = configurationUpdate(parts.source.metadata, parts.table.resolved, edit, this.#context.environment);
    if (step.updates.length === 0) return state;
    if (!this.#operations.hasExternalPointer && typeof edit.properties?.[METADATA_PATH] === "string")
      checkUsualMetadataFolder(step.metadata.properties, parts.table.resolved.paths);
    this.#requireMain("Changing the columns, partitioning or properties, which all branches share,");
    return this.#altered(state, step.updates, step.metadata);
  }

  replace(state: IcebergSnapshot, table: NewTable): IcebergSnapshot {
    this.#requireMain("Replacing a table");
    const { source, table: files } = state.parts;
    const { updates, metadata } = replacementUpdate(source.metadata, files.resolved, table, this.#context.environment);
    return this.#altered(state, updates, metadata);
  }

  restore(head: IcebergSnapshot, target: IcebergSnapshot): Promise<Restoration> {
    this.#requireMain("A restore");
    requireOwnPlanning(this.#operations, "A restore");
    return planRestore(head, target, (updates, metadata) => this.#altered(head, updates, metadata));
  }

  async *history(): AsyncIterable<CommitInfo> {
    const { metadata } = await this.#loadMetadata();
    const history = branchHistory(metadata, this.#branch);
    if (this.#branch !== MAIN) return yield* history;
    const paths = new TablePaths(this.root, metadata.location);
    yield* withAlterations(history, metadata, (path) => this.#readEarlier(paths, path));
  }

  async *commitsAfter(version: number): AsyncIterable<CommitInfo> {
    yield* commitsAfter(await this.#history(), version);
  }

  async findCommit(id: string, base: IcebergSnapshot): Promise<CommitInfo | undefined> {
    return findCommit(await this.#history(), id, base.version);
  }

  commitsBetween(
    base: IcebergSnapshot,
    head: IcebergSnapshot,
    options?: { files: boolean; rowsOnly?: boolean; allowsGap?: boolean },
  ): Promise<Commit[] | undefined> {
    return commitsBetween(base.origin, head.origin, { files: true, ...options });
  }

  async commitsSince(position: Position, head: IcebergSnapshot): Promise<Commit[] | "expired" | "diverged"> {
    requireOwnPlanning(this.#operations, "Reading changes");
    return commitsSince(position, head);
  }

  filesBefore(state: IcebergSnapshot): Promise<readonly DataFile[] | undefined> {
    return filesBefore(state);
  }

  prepare(base: IcebergSnapshot, change: Change): Promise<PreparedCommit<IcebergSnapshot>> {
    const context = this.#commitContext((version) => this.#currentSnapshot(version));
    return IcebergCommit.prepare(base, change, context);
  }

  async #history(): Promise<CommitInfo[]> {
    return branchHistory((await this.#loadMetadata()).metadata, this.#branch);
  }

  /** The table needs no earlier metadata file, and a catalog's credentials may not even reach them. */
  async #readEarlier(paths: TablePaths, path: string): Promise<TableMetadata | undefined> {
    const { store, emit } = this.#context;
    try {
      const location = paths.resolve(path);
      const bytes = await store.read(location);
      return bytes && parseMetadata(bytes, location);
    } catch (error) {
      if (error instanceof CancelledError || !(error instanceof VarveError)) throw error;
      return warnOf(emit, "METADATA_IGNORED", this.root)(error);
    }
  }

  #commitContext(stateOf: CommitContext["stateOf"]): CommitContext {
    return { operations: this.#operations, environment: this.#context.environment, stateOf };
  }

  async #loadMetadata(): Promise<MetadataVersion> {
    return this.#existing(await this.#operations.load());
  }

  /**
   * If the newest metadata file is corrupt, an earlier file that has the wanted snapshot will do, as snapshots never
   * change.
   */
  async #earlierMetadata(error: unknown, at: VersionSelector | undefined): Promise<MetadataVersion> {
    const isFixed = at !== undefined && ("version" in at || "snapshotId" in at);
    if (!isFixed || !(error instanceof CorruptTableError)) throw error;
    const earlier = await this.#operations.lastReadable?.();
    const isWanted = (snapshot?: SnapshotJson): boolean =>
      "version" in at ? versionOf(snapshot) === at.version : snapshot?.["snapshot-id"] === at.snapshotId;
    if (!earlier || !(isWanted(undefined) || earlier.metadata.snapshots.some(isWanted))) throw error;
    warnOf(this.#context.emit, "METADATA_IGNORED", this.root)(error);
    return earlier;
  }

  #currentSnapshot(version: MetadataVersion): IcebergSnapshot {
    const state = this.#currentStates.get(version) ?? this.#headOf(version);
    this.#currentStates.set(version, state);
    return state;
  }

  #headOf(version: MetadataVersion): IcebergSnapshot {
    const branch = this.#branch;
    if (branch === MAIN) return this.#state(version, currentOf(version.metadata));
    requireRef(version.metadata, branch, "branch");
    return new IcebergSnapshot({ ...this.#state(version, select(version.metadata, { ref: branch })).parts, branch });
  }

  #altered({ parts, origin }: IcebergSnapshot, updates: readonly Update[], metadata: TableMetadata): IcebergSnapshot {
    const source = { location: parts.source.location, metadata };
    const altered = { origin, updates: [...(parts.altered?.updates ?? []), ...updates] };
    return new IcebergSnapshot({
      ...parts,
      source,
      table: this.#files(source, metadata["current-schema-id"]),
      altered,
    });
  }

  #requireMain(what: string): void {
    if (this.#branch === MAIN) return;
    throw new UnsupportedError(`${what} is supported only on the main branch, not on ${quoted(this.#branch)}.`);
  }

  #state(source: MetadataVersion, { snapshot, schemaId }: Selection, creation?: readonly Update[]): IcebergSnapshot {
    const table = this.#files(source, schemaId);
    return new IcebergSnapshot({ source, snapshot, creation, table, operations: this.#operations });
  }

  #files(source: MetadataVersion, schemaId: number): TableFiles {
    const key = `${schemaId} ${configurationKey(source.metadata)}`;
    const resolved =
      this.#resolvedCache.get(key) ?? new ResolvedMetadata(source.metadata, schemaId, this.root, source.location);
    this.#resolvedCache.set(key, resolved);
    const { store, emit } = this.#context;
    const warn: TableFiles["warn"] = (code, error) => warnOf(emit, code, this.root)(error);
    return { store, warn, avro: this.#avro, resolved, snapshots: source.metadata.snapshots };
  }

  #existing(version: MetadataVersion | undefined, root?: string): MetadataVersion {
    if (version) return version;
    if (this.catalogName) throw nameTable(gone(), root);
    throw nameTable(new InputError("There is no Iceberg table here.", { code: "TABLE_NOT_FOUND" }), root);
  }
}

/** The metadata of a new table whose place is not known yet. It throws as `draft` does. */
export function checkNewTable(table: NewTable, environment: Environment): TableMetadata {
  const store = new MemoryStore(() => environment.now());
  const format = new IcebergFormat("/table", new PathTableOperations(store, "/table"), { store, environment });
  // Whether a folder may be used depends on the table's place, and is checked once that is known.
  const isFolder = ([key]: [string, string]): boolean => /^write\.[a-z-]+\.path$/.test(key);
  const entries = Object.entries(table.properties);
  const { metadata } = format.draft({ ...table, properties: Object.fromEntries(entries.filter((it) => !isFolder(it))) })
    .parts.source;
  return { ...metadata, properties: { ...metadata.properties, ...Object.fromEntries(entries.filter(isFolder)) } };
}
