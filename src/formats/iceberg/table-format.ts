import type { Change } from "../../model/change.js";
import type { DefinitionEdit } from "../../model/definition.js";
import { InputError } from "../../model/errors.js";
import type { Commit, CommitInfo, FormatContext, NewTable, PreparedCommit } from "../format.js";
import type { TableFormat, TableState, VersionSelector } from "../format.js";
import { AvroFiles } from "./avro/files.js";
import { Binding, definitionKey } from "./binding.js";
import { Cache } from "./cache.js";
import type { Catalog, MetadataVersion } from "./catalog.js";
import { IcebergCommit } from "./commit.js";
import { commitsBetween } from "./commits.js";
import { creationUpdates } from "./creation.js";
import { currentOf, historyOf, select, type Selection } from "./history.js";
import type { TableFiles } from "./manifest.js";
import { redefinition } from "./redefine.js";
import { IcebergState } from "./state.js";
import { applyUpdates, type Update } from "./updates.js";

/** One Iceberg table, behind the seam. */
export class IcebergFormat implements TableFormat {
  readonly name = "iceberg";
  readonly root: string;
  readonly #catalog: Catalog;
  readonly #context: FormatContext;
  readonly #avro: AvroFiles;
  readonly #bindings = new Cache<Binding>(8);
  readonly #currentStates = new WeakMap<MetadataVersion, IcebergState>();

  constructor(root: string, catalog: Catalog, context: FormatContext) {
    this.root = root;
    this.#catalog = catalog;
    this.#context = context;
    this.#avro = new AvroFiles(context.store);
  }

  async load(at?: VersionSelector): Promise<TableState> {
    const version = await this.#loadMetadata();
    return at ? this.#state(version, select(version.metadata, at)) : this.#currentState(version);
  }

  draft(table: NewTable): TableState {
    const { environment } = this.#context;
    const creation = creationUpdates(table, this.root, environment.uuid());
    const metadata = applyUpdates(undefined, creation, Math.floor(environment.now()));
    const state = this.#state({ location: "The new table's metadata", metadata }, currentOf(metadata), creation);
    // A property that would stop any write stops the table from being made.
    state.writeSettings("transaction");
    return state;
  }

  redefine(state: TableState, edit: DefinitionEdit): TableState {
    const { parts, origin } = state as IcebergState;
    state.writeSettings("alter");
    const step = redefinition(parts.source.metadata, parts.table.binding, edit, this.#context.environment);
    if (step.updates.length === 0) return state;
    const source = { location: parts.source.location, metadata: step.metadata };
    const redefined = { origin, updates: [...(parts.redefined?.updates ?? []), ...step.updates] };
    const table = this.#files(source, step.metadata["current-schema-id"]);
    return new IcebergState({ ...parts, source, table, redefined });
  }

  async *history(): AsyncIterable<CommitInfo> {
    yield* historyOf((await this.#loadMetadata()).metadata);
  }

  commitsBetween(base: TableState, head: TableState): Promise<Commit[] | undefined> {
    return commitsBetween((base as IcebergState).origin, (head as IcebergState).origin);
  }

  prepare(base: TableState, change: Change): Promise<PreparedCommit> {
    const stateOf = (version: MetadataVersion): IcebergState => this.#currentState(version);
    const { environment } = this.#context;
    return IcebergCommit.prepare(base as IcebergState, change, { catalog: this.#catalog, environment, stateOf });
  }

  async #loadMetadata(): Promise<MetadataVersion> {
    const version = await this.#catalog.load();
    if (!version) throw new InputError("There is no Iceberg table here.", { code: "TABLE_NOT_FOUND" });
    return version;
  }

  #currentState(version: MetadataVersion): IcebergState {
    const state = this.#currentStates.get(version) ?? this.#state(version, currentOf(version.metadata));
    this.#currentStates.set(version, state);
    return state;
  }

  #state(source: MetadataVersion, { snapshot, schemaId }: Selection, creation?: readonly Update[]): IcebergState {
    const table = this.#files(source, schemaId);
    return new IcebergState({ source, snapshot, creation, table, catalog: this.#catalog });
  }

  #files(source: MetadataVersion, schemaId: number): TableFiles {
    const key = `${schemaId} ${definitionKey(source.metadata)}`;
    const binding = this.#bindings.get(key) ?? new Binding(source.metadata, schemaId, this.root, source.location);
    this.#bindings.set(key, binding);
    return { store: this.#context.store, avro: this.#avro, binding };
  }
}
