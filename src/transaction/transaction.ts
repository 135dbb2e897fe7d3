import type { FilePlan, TableState } from "../formats/format.js";
import type { Change, Operation, RowCounts } from "../model/change.js";
import type { DataFile, NewFile } from "../model/data-file.js";
import type { Isolation, WriteSettings } from "../model/definition.js";
import type { Predicate } from "../model/predicate.js";
import { fileMayMatch } from "../model/pruning.js";

/** What one statement did. */
export interface Statement {
  readonly operation: Operation;
  readonly filter?: string;
  readonly added?: readonly NewFile[];
  readonly removed?: readonly DataFile[];
  readonly rows?: Partial<RowCounts>;
}

/** What a transaction's outcome depends on. */
export interface ReadSet {
  readonly filters: readonly Predicate[];
  /** By location. */
  readonly files: ReadonlyMap<string, DataFile>;
  readonly appIds: ReadonlySet<string>;
}

/** One run of some work on one version: it sees its own writes, and records its reads as a side effect of listing files. */
export class Transaction {
  readonly base: TableState;
  readonly #reads = { filters: [] as Predicate[], files: new Map<string, DataFile>(), appIds: new Set<string>() };
  readonly #added = new Map<string, NewFile>();
  readonly #removed = new Map<string, DataFile>();
  readonly #appVersions = new Map<string, number>();
  readonly #statements: Statement[] = [];
  readonly #written = new Set<string>();
  readonly #settings: WriteSettings[] = [];

  constructor(base: TableState) {
    this.base = base;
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

  async files(predicate: Predicate): Promise<FilePlan> {
    const plan = await this.base.files(predicate);
    this.#reads.filters.push(predicate);
    for (const file of plan.files) this.#reads.files.set(file.location, file);
    const kept = plan.files.filter((file) => !this.#removed.has(file.location));
    const files = kept.concat([...this.#added.values()].filter((file) => fileMayMatch(predicate, file)));
    const live = plan.files.length + plan.skipped - this.#removed.size + this.#added.size;
    return { files, skipped: live - files.length };
  }

  async appVersion(appId: string): Promise<number | undefined> {
    this.#reads.appIds.add(appId);
    return this.#appVersions.get(appId) ?? (await this.base.appVersion(appId));
  }

  setAppVersion(appId: string, version: number): void {
    this.#reads.appIds.add(appId);
    this.#appVersions.set(appId, version);
  }

  /** Throws unless the table allows the operation. */
  begin(operation: Operation): WriteSettings {
    const settings = this.base.writeSettings(operation);
    this.#settings.push(settings);
    return settings;
  }

  willWrite(location: string): void {
    this.#written.add(location);
  }

  /** A statement takes effect only here, whole, so one that fails half way leaves nothing in the commit. */
  record(statement: Statement): void {
    for (const file of statement.removed ?? []) {
      if (!this.#added.delete(file.location)) this.#removed.set(file.location, file);
    }
    for (const file of statement.added ?? []) this.#added.set(file.location, file);
    this.#statements.push({ operation: statement.operation, filter: statement.filter, rows: statement.rows });
  }

  get rows(): RowCounts {
    const total = (kind: keyof RowCounts): number =>
      this.#statements.reduce((sum, { rows }) => sum + (rows?.[kind] ?? 0), 0);
    return { inserted: total("inserted"), updated: total("updated"), deleted: total("deleted") };
  }

  /** Undefined when there is nothing to commit. */
  toChange(id: string, isolation: Isolation): Change | undefined {
    const isDraft = this.base.version < 0;
    if (!isDraft && this.#added.size + this.#removed.size + this.#appVersions.size === 0) return undefined;
    const operations = new Set(this.#statements.map((statement) => statement.operation));
    const [only = "append"] = operations;
    return {
      id,
      operation: operations.size > 1 ? "transaction" : only,
      filter: this.#statements.length === 1 ? this.#statements[0]!.filter : undefined,
      isolation,
      blind: this.#reads.filters.length === 0 && this.#removed.size === 0,
      added: [...this.#added.values()],
      removed: [...this.#removed.values()],
      appVersions: Array.from(this.#appVersions, ([appId, version]) => ({ appId, version })),
      rows: this.rows,
    };
  }
}
