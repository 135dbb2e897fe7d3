import type { FilePlan, TableSnapshot } from "../formats/snapshot.js";
import type { Change, FileWithDeletes, Operation, Restored, RowCounts } from "../model/table/change.js";
import type { DataFile, NewFile } from "../model/table/data-file.js";
import type { Isolation, WriteSettings } from "../model/table/configuration.js";
import type { Predicate } from "../model/table/predicate.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { RowSelection } from "../model/table/row-mask.js";

/** What one statement did. Its files are as `Transaction.files` gave them. */
export interface Statement {
  readonly operation: Operation;
  readonly filter?: string;
  readonly added?: readonly NewFile[];
  readonly removed?: readonly DataFile[];
  /** Never a file that this transaction added. */
  readonly withDeletes?: readonly FileWithDeletes[];
  readonly changeFiles?: readonly NewFile[];
  readonly rows?: Partial<RowCounts>;
  /** The base with a changed configuration. */
  readonly altered?: TableSnapshot;
  /** A restore is the only statement of its transaction. */
  readonly restored?: Restored;
}

/** Whether any of these rows satisfies a filter, exactly, where a predicate can only say that it may. */
export type RowTest = (rows: readonly RowSelection[]) => Promise<boolean>;

/** What a transaction's outcome depends on. */
export interface ReadSet {
  readonly filters: readonly Predicate[];
  /** One for each filter, where the reader gave one. */
  readonly tests: readonly (RowTest | undefined)[];
  /** By location. */
  readonly files: ReadonlyMap<string, DataFile>;
  readonly appIds: ReadonlySet<string>;
}

/** What a transaction has read and done to the files of its base, as they are in a later version. */
export interface Rebase {
  readonly base: TableSnapshot;
  readonly read: readonly DataFile[];
  readonly removed: readonly DataFile[];
  readonly withDeletes: readonly FileWithDeletes[];
}

/** One run of some work on one version: it sees its own writes, and records its reads as a side effect of listing files. */
export class Transaction {
  #base: TableSnapshot;
  #state: TableSnapshot;
  readonly #reads = {
    filters: [] as Predicate[],
    tests: [] as (RowTest | undefined)[],
    files: new Map<string, DataFile>(),
    appIds: new Set<string>(),
  };
  readonly #added = new Map<string, NewFile>();
  readonly #removed = new Map<string, DataFile>();
  readonly #masked = new Map<string, FileWithDeletes>();
  readonly #appVersions = new Map<string, number>();
  readonly #statements: Statement[] = [];
  readonly #written = new Set<string>();
  readonly #settings: WriteSettings[] = [];
  readonly #cleanups: (() => Promise<unknown>)[] = [];

  constructor(base: TableSnapshot) {
    this.#base = base;
    this.#state = base;
  }

  /** The version that it reads. */
  get base(): TableSnapshot {
    return this.#base;
  }

  /** The base, with the configuration as this transaction has changed it. */
  get state(): TableSnapshot {
    return this.#state;
  }

  get changesConfiguration(): boolean {
    return this.#base.version < 0 || this.#state !== this.#base;
  }

  get reads(): ReadSet {
    return this.#reads;
  }

  /** Every location that may hold a file of this run. */
  get written(): ReadonlySet<string> {
    return this.#written;
  }

  /** The table's settings for each statement so far. */
  get settings(): readonly WriteSettings[] {
    return this.#settings;
  }

  async files(predicate: Predicate, test?: RowTest): Promise<FilePlan> {
    const plan = await this.#state.files(predicate);
    this.#reads.filters.push(predicate);
    this.#reads.tests.push(test);
    for (const file of plan.files) this.#reads.files.set(file.location, file);
    const kept = plan.files.filter((file) => !this.#removed.has(file.location)).map((file) => this.#asMasked(file));
    const files = kept.concat([...this.#added.values()].filter((file) => fileMayMatch(predicate, file)));
    const live = plan.files.length + plan.skipped - this.#removed.size + this.#added.size;
    return { files, skipped: live - files.length };
  }

  get added(): Iterable<NewFile> {
    return this.#added.values();
  }

  hasAdded(file: DataFile): boolean {
    return this.#added.has(file.location);
  }

  async appVersion(appId: string): Promise<number | undefined> {
    this.#reads.appIds.add(appId);
    return this.#appVersions.get(appId) ?? (await this.#base.appVersion(appId));
  }

  setAppVersion(appId: string, version: number): void {
    this.#reads.appIds.add(appId);
    this.#appVersions.set(appId, version);
  }

  /** Throws unless the table allows the operation. */
  begin(operation: Operation, state = this.#state): WriteSettings {
    const settings = state.writeSettings(operation);
    this.#settings.push(settings);
    return settings;
  }

  willWrite(location: string): void {
    this.#written.add(location);
  }

  /** For what a row test needs until the commit is settled. */
  onEnd(cleanup: () => Promise<unknown>): void {
    this.#cleanups.push(cleanup);
  }

  /** It never throws. */
  async end(): Promise<void> {
    await Promise.allSettled(this.#cleanups.splice(0).map((cleanup) => cleanup()));
  }

  /** A statement takes effect only here, whole, so one that fails half way leaves nothing in the commit. */
  record(statement: Statement): void {
    const inBase = (file: DataFile): DataFile => this.#reads.files.get(file.location) ?? file;
    for (const file of statement.removed ?? []) {
      this.#masked.delete(file.location);
      if (!this.#added.delete(file.location)) this.#removed.set(file.location, inBase(file));
    }
    for (const { file, allDeleted, newlyDeleted } of statement.withDeletes ?? []) {
      const earlier = this.#masked.get(file.location)?.newlyDeleted;
      this.#masked.set(file.location, {
        file: inBase(file),
        allDeleted,
        newlyDeleted: earlier?.union(newlyDeleted) ?? newlyDeleted,
      });
    }
    for (const file of statement.added ?? []) this.#added.set(file.location, file);
    this.#state = statement.altered ?? this.#state;
    const { operation, filter, rows, changeFiles, restored } = statement;
    this.#statements.push({ operation, filter, rows, changeFiles, restored });
  }

  /** Moves it onto a later version in which it would have read the same rows. */
  rebase({ base, read, removed, withDeletes }: Rebase): void {
    this.#base = this.#state = base;
    for (const files of [this.#reads.files, this.#removed, this.#masked]) files.clear();
    for (const file of read) this.#reads.files.set(file.location, file);
    for (const file of removed) this.#removed.set(file.location, file);
    for (const entry of withDeletes) this.#masked.set(entry.file.location, entry);
  }

  /** Undefined when there is nothing to commit. */
  toChange(id: string, isolation: Isolation): Change | undefined {
    const effects = this.#added.size + this.#removed.size + this.#masked.size + this.#appVersions.size;
    const operations = new Set(this.#statements.map((statement) => statement.operation));
    if (effects === 0 && !this.changesConfiguration && !operations.has("optimize")) return undefined;
    const [only = "append"] = operations;
    const total = (kind: keyof RowCounts): number =>
      this.#statements.reduce((sum, { rows }) => sum + (rows?.[kind] ?? 0), 0);
    return {
      id,
      operation: operations.size > 1 ? "transaction" : only,
      filter: this.#statements.length === 1 ? this.#statements[0]!.filter : undefined,
      isolation,
      blind: this.#reads.filters.length === 0 && this.#removed.size === 0,
      added: [...this.#added.values()],
      removed: [...this.#removed.values()],
      withDeletes: [...this.#masked.values()],
      changeFiles: this.#statements.flatMap((statement) => statement.changeFiles ?? []),
      appVersions: Array.from(this.#appVersions, ([appId, version]) => ({ appId, version })),
      rows: { inserted: total("inserted"), updated: total("updated"), deleted: total("deleted") },
      restored: this.#statements[0]?.restored,
    };
  }

  /** The file with the rows hidden that this transaction has deleted. */
  #asMasked(file: DataFile): DataFile {
    const allDeleted = this.#masked.get(file.location)?.allDeleted;
    if (!allDeleted) return file;
    const { location, size, rows, spec, partition, lineage } = file;
    const deletes = [
      { kind: "vector", count: allDeleted.count, load: () => Promise.resolve(allDeleted.positions()) },
    ] as const;
    return { location, size, rows, spec, partition, lineage, deletes, statistics: (field) => file.statistics(field) };
  }
}
