import type { Change } from "../../model/table/change.js";
import type { DefinitionEdit } from "../../model/table/configuration.js";
import type { Environment } from "../../util/environment.js";
import { CorruptTableError, InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { MemoryStore } from "../../storage/memory-store.js";
import type { Cleanup } from "../cleanup.js";
import type { Commit, CommitInfo, FormatContext, NewTable, PreparedCommit, Refs, TableFormat } from "../format.js";
import type { Restoration } from "../restoration.js";
import type { TableState, VersionSelector } from "../snapshot.js";
import { AvroFiles } from "./avro/files.js";
import { Binding, definitionKey } from "./metadata/resolved-metadata.js";
import { branchHistory } from "./snapshot/branch-history.js";
import { refsOf, requireRef } from "./metadata/snapshot-refs.js";
import { Cache } from "./util/lru.js";
import type { Catalog, MetadataVersion } from "./operations/table-operations.js";
import { IcebergCleanup } from "./maintenance/cleanup.js";
import { IcebergCommit, type CommitContext } from "./commit/commit.js";
import { commitsBetween } from "./commit/winning-commits.js";
import { creationUpdates } from "./evolve/create.js";
import { currentOf, select, versionOf, type Selection } from "./metadata/snapshots.js";
import { MAIN, type Snapshot, type TableMetadata } from "./metadata/metadata.js";
import { PathCatalog } from "./operations/path-table-operations.js";
import { redefinition } from "./evolve/alter.js";
import { listRefs, prepareRefEdit } from "./commit/refs.js";
import { planRestore } from "./commit/restore.js";
import { IcebergState } from "./snapshot/snapshot.js";
import type { TableFiles } from "./manifest/table-files.js";
import { applyUpdates, type Update } from "./metadata/updates.js";

/** One Iceberg table, behind the seam. */
export class IcebergFormat implements TableFormat {
  readonly name = "iceberg";
  readonly root: string;
  readonly catalogName: readonly string[] | undefined;
  readonly #catalog: Catalog;
  readonly #context: FormatContext;
  readonly #branch: string;
  readonly #avro: AvroFiles;
  readonly #bindings = new Cache<Binding>(8);
  readonly #currentStates = new WeakMap<MetadataVersion, IcebergState>();

  constructor(root: string, catalog: Catalog, context: FormatContext, branch = MAIN) {
    this.#branch = branch;
    this.root = root;
    this.catalogName = catalog.name;
    this.#catalog = catalog;
    this.#context = context;
    this.#avro = new AvroFiles(context.store);
  }

  get cleanup(): Cleanup {
    // A format of its own has no manifests cached, so cleanup goes by what the storage holds now.
    const uncached = new IcebergFormat(this.root, this.#catalog, this.#context, this.#branch);
    return new IcebergCleanup(() => uncached.load() as Promise<IcebergState>, this.#context.environment);
  }

  get refs(): Refs {
    return {
      list: async () => listRefs(await this.#loadMetadata()),
      onBranch: (name) => new IcebergFormat(this.root, this.#catalog, this.#context, name),
      prepare: (edit, commitId) => {
        const stateOf = (version: MetadataVersion): IcebergState => this.#state(version, currentOf(version.metadata));
        return prepareRefEdit(edit, commitId, this.#commitContext(stateOf));
      },
    };
  }

  async load(at?: VersionSelector): Promise<TableState> {
    const version = await this.#loadMetadata().catch((error: unknown) => this.#earlierMetadata(error, at));
    if (!at) return this.#currentState(version);
    // The snapshot log dates only the main branch.
    if ("timestamp" in at) this.#requireMain("Travel by time");
    const state = this.#state(version, select(version.metadata, at));
    const isBranch = "ref" in at && refsOf(version.metadata).get(at.ref)?.type === "branch";
    return isBranch ? new IcebergState({ ...state.parts, branch: at.ref }) : state;
  }

  recent(): TableState | undefined {
    const version = this.#catalog.recent?.();
    return version && this.#currentState(version);
  }

  draft(table: NewTable): TableState {
    this.#requireMain("Creating a table");
    const { environment } = this.#context;
    const creation = creationUpdates(table, this.root, environment.uuid(), this.#catalog.staged);
    const metadata = applyUpdates(undefined, creation, Math.floor(environment.now()));
    const state = this.#state({ location: "The new table's metadata", metadata }, currentOf(metadata), creation);
    // A property that would stop any write stops the table from being made.
    state.writeSettings("transaction");
    return state;
  }

  redefine(state: TableState, edit: DefinitionEdit): TableState {
    const { parts } = state as IcebergState;
    state.writeSettings("alter");
    const step = redefinition(parts.source.metadata, parts.table.binding, edit, this.#context.environment);
    if (step.updates.length === 0) return state;
    this.#requireMain("Changing the columns, partitioning or properties, which all branches share,");
    return this.#redefined(state as IcebergState, step.updates, step.metadata);
  }

  restore(head: TableState, target: TableState): Promise<Restoration> {
    this.#requireMain("A restore");
    const base = head as IcebergState;
    return planRestore(base, target as IcebergState, (updates, metadata) => this.#redefined(base, updates, metadata));
  }

  async *history(): AsyncIterable<CommitInfo> {
    yield* branchHistory((await this.#loadMetadata()).metadata, this.#branch);
  }

  commitsBetween(
    base: TableState,
    head: TableState,
    options?: { files: boolean; rowsOnly?: boolean },
  ): Promise<Commit[] | undefined> {
    const { files = true, rowsOnly } = options ?? {};
    return commitsBetween((base as IcebergState).origin, (head as IcebergState).origin, files, rowsOnly);
  }

  prepare(base: TableState, change: Change): Promise<PreparedCommit> {
    const context = this.#commitContext((version) => this.#currentState(version));
    return IcebergCommit.prepare(base as IcebergState, change, context);
  }

  #commitContext(stateOf: CommitContext["stateOf"]): CommitContext {
    return { catalog: this.#catalog, environment: this.#context.environment, stateOf };
  }

  async #loadMetadata(): Promise<MetadataVersion> {
    const version = await this.#catalog.load();
    if (!version) throw new InputError("There is no Iceberg table here.", { code: "TABLE_NOT_FOUND" });
    return version;
  }

  /** A snapshot never changes, so when the newest metadata file is damaged, an earlier one that has it serves as well. */
  async #earlierMetadata(error: unknown, at: VersionSelector | undefined): Promise<MetadataVersion> {
    const isFixed = at !== undefined && ("version" in at || "snapshotId" in at);
    if (!isFixed || !(error instanceof CorruptTableError && this.#catalog instanceof PathCatalog)) throw error;
    const earlier = await this.#catalog.lastReadable();
    const isWanted = (snapshot?: Snapshot): boolean =>
      "version" in at ? versionOf(snapshot) === at.version : snapshot?.["snapshot-id"] === at.snapshotId;
    if (earlier && (isWanted(undefined) || earlier.metadata.snapshots.some(isWanted))) return earlier;
    throw error;
  }

  #currentState(version: MetadataVersion): IcebergState {
    const state = this.#currentStates.get(version) ?? this.#headOf(version);
    this.#currentStates.set(version, state);
    return state;
  }

  #headOf(version: MetadataVersion): IcebergState {
    const branch = this.#branch;
    if (branch === MAIN) return this.#state(version, currentOf(version.metadata));
    requireRef(version.metadata, branch, "branch");
    return new IcebergState({ ...this.#state(version, select(version.metadata, { ref: branch })).parts, branch });
  }

  #redefined({ parts, origin }: IcebergState, updates: readonly Update[], metadata: TableMetadata): IcebergState {
    const source = { location: parts.source.location, metadata };
    const redefined = { origin, updates: [...(parts.redefined?.updates ?? []), ...updates] };
    return new IcebergState({ ...parts, source, table: this.#files(source, metadata["current-schema-id"]), redefined });
  }

  #requireMain(what: string): void {
    if (this.#branch === MAIN) return;
    throw new UnsupportedError(`${what} is supported only on the main branch, not on ${quoted(this.#branch)}.`);
  }

  #state(source: MetadataVersion, { snapshot, schemaId }: Selection, creation?: readonly Update[]): IcebergState {
    const table = this.#files(source, schemaId);
    return new IcebergState({ source, snapshot, creation, table, catalog: this.#catalog });
  }

  #files(source: MetadataVersion, schemaId: number): TableFiles {
    const key = `${schemaId} ${definitionKey(source.metadata)}`;
    const binding = this.#bindings.get(key) ?? new Binding(source.metadata, schemaId, this.root, source.location);
    this.#bindings.set(key, binding);
    return { store: this.#context.store, avro: this.#avro, binding, snapshots: source.metadata.snapshots };
  }
}

/** The metadata of a new table whose place is not known yet. It throws as `draft` does. */
export function checkNewTable(table: NewTable, environment: Environment): TableMetadata {
  const store = new MemoryStore(() => environment.now());
  const format = new IcebergFormat("/table", new PathCatalog(store, "/table"), { store, environment });
  return (format.draft(table) as IcebergState).parts.source.metadata;
}
