import type { FilePlan, TableSnapshot } from "../formats/snapshot.js";
import type { Change, Cloned, FileWithDeletes, Operation, Restored, RowCounts } from "../model/table/change.js";
import type { DataFile, NewFile } from "../model/table/data-file.js";
import type { Isolation, WriteSettings } from "../model/table/configuration.js";
import { ALL_ROWS, type Predicate } from "../model/table/predicate.js";
import { fileMayMatch } from "../model/table/pruning.js";
import type { RowSelection } from "../model/table/row-mask.js";
import type { EarlyStart } from "./early-start.js";
import { totalRows, type Repair } from "./repair.js";
import type { UserMetadata } from "../model/table/user-metadata.js";
import type { HighWaterMarks } from "../model/table/identity.js";

/** What one statement did. Its files are as `Transaction.files` gave them. */
export interface Statement {
  readonly operation: Operation;
  readonly filter?: string;
  readonly added?: readonly NewFile[];
  readonly removed?: readonly DataFile[];
  /** Files with newly deleted rows. A file that this transaction added is never among them. */
  readonly withDeletes?: readonly FileWithDeletes[];
  readonly changeFiles?: readonly NewFile[];
  readonly rows?: Partial<RowCounts>;
  readonly highWaterMarks?: HighWaterMarks;
  /** If the statement changed the configuration: the base version under the new configuration. */
  readonly altered?: TableSnapshot;
  /** A restore is the only statement of its transaction. */
  readonly restored?: Restored;
  /** A clone is the only statement of its transaction. */
  readonly cloned?: Cloned;
  /** The id of the snapshot that was cherry-picked. A cherry-pick is the only statement of its transaction. */
  readonly cherryPicked?: bigint;
}

/** Whether any of these rows satisfies a filter. It reads the rows; a `Predicate` only says that one may match. */
export type RowTest = (rows: readonly RowSelection[]) => Promise<boolean>;

/** What a transaction's outcome depends on. */
export interface ReadSet {
  readonly filters: readonly Predicate[];
  /** The exact test of each filter, at the same index, where the reader gave one. */
  readonly tests: readonly (RowTest | undefined)[];
  /** The files that were listed, by location. */
  readonly files: ReadonlyMap<string, DataFile>;
  readonly appIds: ReadonlySet<string>;
}

/** A transaction's read files, removed files and deletes, restated against a later version, which becomes its base. */
export interface Rebase {
  readonly base: TableSnapshot;
  readonly read: readonly DataFile[];
  readonly removed: readonly DataFile[];
  readonly withDeletes: readonly FileWithDeletes[];
}

/** One run of some work on one version: it sees its own writes, and records its reads as a side effect of listing files. */
export class Transaction {
  /** Lets work that is independent file by file keep what it did before a conflict. */
  readonly repair: Repair;
  /** Called when a read has been recorded. If it throws, the read fails. */
  afterRead: (() => void) | undefined;
  userMetadata: UserMetadata | undefined;
  /** Present if the base has not been loaded for this run, and so may be out of date. */
  earlyStart: EarlyStart | undefined;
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
  readonly #withDeletes = new Map<string, FileWithDeletes>();
  readonly #appVersions = new Map<string, number>();
  readonly #highWaterMarks = new Map<number, bigint>();
  readonly #statements: Statement[] = [];
  readonly #written = new Set<string>();
  readonly #settings: WriteSettings[] = [];
  readonly #cleanups: (() => Promise<unknown>)[] = [];

  constructor(base: TableSnapshot, repair: Repair) {
    this.repair = repair;
    this.#base = base;
    this.#state = base;
  }

  /** The version that the transaction reads. */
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

  /** The high-water marks of identity columns that the statements so far have moved. */
  get highWaterMarks(): HighWaterMarks {
    return this.#highWaterMarks;
  }

  get reads(): ReadSet {
    return this.#reads;
  }

  get hasRead(): boolean {
    return this.#reads.filters.length + this.#reads.appIds.size > 0;
  }

  get hasChanges(): boolean {
    const effects = this.#added.size + this.#removed.size + this.#withDeletes.size + this.#appVersions.size;
    return effects + this.#highWaterMarks.size > 0 || this.changesConfiguration || this.operations.has("optimize");
  }

  /** Every location to which this run may have written a file, so that uncommitted files can be deleted. */
  get written(): ReadonlySet<string> {
    return this.#written;
  }

  /** The table's settings for each statement so far. */
  get settings(): readonly WriteSettings[] {
    return this.#settings;
  }

  /** The kinds of statement that have been recorded. */
  get operations(): ReadonlySet<Operation> {
    return new Set(this.#statements.map((statement) => statement.operation));
  }

  async files(predicate: Predicate, test?: RowTest): Promise<FilePlan> {
    const plan = await this.#state.files(predicate);
    this.#reads.filters.push(predicate);
    this.#reads.tests.push(test);
    for (const file of plan.files) this.#reads.files.set(file.location, file);
    this.afterRead?.();
    const kept = plan.files
      .filter((file) => !this.#removed.has(file.location))
      .map((file) => this.#withOwnDeletes(file));
    const files = kept.concat([...this.#added.values()].filter((file) => fileMayMatch(predicate, file)));
    const live = plan.files.length + plan.skipped - this.#removed.size + this.#added.size;
    return { files, skipped: live - files.length };
  }

  /**
   * Records the whole table as read, in place of the filters so far. The filters of a long series of keyed changes
   * would fill memory.
   */
  widenReads(): void {
    this.#reads.filters = [ALL_ROWS];
    this.#reads.tests = [undefined];
  }

  get added(): Iterable<NewFile> {
    return this.#added.values();
  }

  hasAdded(file: DataFile): boolean {
    return this.#added.has(file.location);
  }

  async appVersion(appId: string): Promise<number | undefined> {
    this.#reads.appIds.add(appId);
    this.afterRead?.();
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

  /** Registers a cleanup to run after the commit succeeds or fails, for resources that a `RowTest` needs. */
  onEnd(cleanup: () => Promise<unknown>): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs the registered cleanups. It never throws. */
  async end(onFailure: (error: unknown) => void): Promise<void> {
    await Promise.all(this.#cleanups.splice(0).map((cleanup) => cleanup().catch(onFailure)));
  }

  /** Applies a finished statement in one step, so that one which fails half way leaves nothing in the commit. */
  record(statement: Statement): void {
    const inBase = (file: DataFile): DataFile => this.#reads.files.get(file.location) ?? file;
    for (const file of statement.removed ?? []) {
      this.#withDeletes.delete(file.location);
      if (!this.#added.delete(file.location)) this.#removed.set(file.location, inBase(file));
    }
    for (const { file, allDeleted, newlyDeleted } of statement.withDeletes ?? []) {
      const earlier = this.#withDeletes.get(file.location)?.newlyDeleted;
      this.#withDeletes.set(file.location, {
        file: inBase(file),
        allDeleted,
        newlyDeleted: earlier?.union(newlyDeleted) ?? newlyDeleted,
      });
    }
    for (const file of statement.added ?? []) this.#added.set(file.location, file);
    for (const [id, mark] of statement.highWaterMarks ?? []) this.#highWaterMarks.set(id, mark);
    this.#state = statement.altered ?? this.#state;
    const { operation, filter, rows, changeFiles, restored, cloned, cherryPicked } = statement;
    this.#statements.push({ operation, filter, rows, changeFiles, restored, cloned, cherryPicked });
  }

  /** Moves the transaction onto a later version in which it would have read the same rows. */
  rebase({ base, read, removed, withDeletes }: Rebase): void {
    this.#base = this.#state = base;
    for (const files of [this.#reads.files, this.#removed, this.#withDeletes]) files.clear();
    for (const file of read) this.#reads.files.set(file.location, file);
    for (const file of removed) this.#removed.set(file.location, file);
    for (const entry of withDeletes) this.#withDeletes.set(entry.file.location, entry);
  }

  /** Undefined when there is nothing to commit. */
  toChange(id: string, isolation: Isolation): Change | undefined {
    if (!this.hasChanges) return undefined;
    const { operations } = this;
    const [only = "append"] = operations;
    return {
      id,
      operation: operations.size > 1 ? "transaction" : only,
      filter: this.#statements.length === 1 ? this.#statements[0]!.filter : undefined,
      userMetadata: this.userMetadata,
      // At a lower level, rows that another writer added under the old definition could stay in a replaced table.
      isolation: operations.has("replace table") ? "serializable" : isolation,
      blind: this.#reads.filters.length === 0 && this.#removed.size === 0,
      added: [...this.#added.values()],
      removed: [...this.#removed.values()],
      withDeletes: [...this.#withDeletes.values()],
      changeFiles: this.#statements.flatMap((statement) => statement.changeFiles ?? []),
      appVersions: Array.from(this.#appVersions, ([appId, version]) => ({ appId, version })),
      ...(this.#highWaterMarks.size > 0 && { highWaterMarks: this.#highWaterMarks }),
      rows: totalRows(this.#statements),
      restored: this.#statements[0]?.restored,
      cloned: this.#statements[0]?.cloned,
      cherryPicked: this.#statements[0]?.cherryPicked,
    };
  }

  /** The file as this transaction sees it, with the transaction's own row deletes applied. */
  #withOwnDeletes(file: DataFile): DataFile {
    const allDeleted = this.#withDeletes.get(file.location)?.allDeleted;
    if (!allDeleted) return file;
    const { location, size, rows, spec, partition, lineage } = file;
    const deletes = [
      { kind: "vector", count: allDeleted.count, load: () => Promise.resolve(allDeleted.positions()) },
    ] as const;
    return { location, size, rows, spec, partition, lineage, deletes, statistics: (field) => file.statistics(field) };
  }
}

/** What the conflict rules are given for a table that a transaction only read. */
export function noChange(id: string, isolation: Isolation): Change {
  const files = { added: [], removed: [], withDeletes: [], changeFiles: [] };
  const rows = { inserted: 0, updated: 0, deleted: 0 };
  return { id, operation: "transaction", isolation, blind: false, ...files, appVersions: [], rows };
}
