import type { FormatName } from "../formats/format.js";
import { startingEarly } from "../transaction/early-start.js";
import type { RetentionChanges } from "../formats/refs.js";
import { LOAD_RECORD_PREFIX } from "../model/table/change.js";
import type { TableConfiguration } from "../model/table/configuration.js";
import { isPlainObject } from "../util/built-ins.js";
import { nameTable } from "../util/errors.js";
import { checkKeys, isOptions } from "../util/known-keys.js";
import { Queue } from "../util/queue.js";
import type { CheckOptions, CheckResult } from "./read/check.js";
import type { CleanupOptions } from "./maintenance/deleter.js";
import { runCall, withTableName, type TableContext } from "./shared/context.js";
import type { AddFilesOptions } from "./adopt/add-files.js";
import type { CloneOptions, CloneResult } from "./clone.js";
import type { ConvertOptions, ConvertResult } from "./maintenance/convert.js";
import type { DropFeatureOptions, DropFeatureResult } from "./maintenance/drop-feature.js";
import type { ExpireOptions, ExpireResult } from "./maintenance/expire.js";
import { readHistory, type HistoryEntry, type HistoryOptions } from "./read/history.js";
import { COMMIT_KEYS, type CommitOptions, type SignalOptions, type WriteResult } from "./shared/options.js";
import {
  createRef,
  editRef,
  listRefs,
  onBranch,
  setRetention,
  type BranchOptions,
  type Ref,
  type TagOptions,
} from "./maintenance/refs.js";
import type { RestoreOptions, RestoreResult } from "./maintenance/restore.js";
import { Scan, viewOf, type ScanOptions } from "./read/scan.js";
import { Snapshot, type Description } from "./read/snapshot.js";
import { StatementRun } from "./run/statement-run.js";
import { withRejected } from "./statements/bad-rows.js";
import type { Drifting } from "./statements/drift.js";
import { NO_SOURCE, Statements, type Runnable } from "./statements/statements.js";
import { toSelector, type At } from "./shared/time-travel.js";
import type { AnyVersion } from "./shared/version.js";
import { runTransaction, type TableTransaction, type TransactionResult } from "./statements/transaction.js";
import type { VacuumResult } from "./maintenance/vacuum.js";
import { commitWork, withSource } from "./run/commit-work.js";
import { changes, type ChangesOptions, type RowChange } from "./read/feed/changes.js";
import { commits, type CommitsOptions, type TableCommit } from "./read/feed/commits.js";
import type { AnyWriterOptions, IdentifierWriterOptions, KeyedWriterOptions, WriterOptions } from "./writer/options.js";
import { TableWriter, type KeyedWriter } from "./writer/writer.js";
import type { OptimizeOptions, OptimizeResult } from "./maintenance/optimize.js";
import { Maintainers, withMaintenance } from "./maintenance/background/maintainers.js";
import { checkMaintainOption } from "./shared/maintain-option.js";
import { cancellable, checkSignal } from "../storage/cancellation.js";
import type { MaintainOptions, MaintainResult } from "./maintenance/maintain/options.js";
import type { RowStream } from "./run/row-stream.js";

// What a program that only appends and scans does not need is loaded on first use, which shortens its start.

/** A Delta or Iceberg table. Each write is one atomic, durable commit. A handle holds no resource, and needs no closing. */
export class Table<Row = Record<string, unknown>, Input = Row, Long = bigint> extends Statements<
  Input,
  CommitOptions<AnyVersion>,
  WriteResult
> {
  /** The table's folder. */
  readonly location: string;
  readonly format: FormatName;
  readonly #context: TableContext;
  readonly #opened: TableConfiguration;
  /**
   * The configuration as it was opened, or as the last `alter` through this handle left it. A new writer starts from
   * this.
   */
  #known: TableConfiguration;
  /**
   * Serializes updates and deletes from this handle. Run concurrently, they would mostly conflict and redo their work.
   */
  readonly #rewrites = new Queue();

  /** @internal */
  constructor(context: TableContext, opened: TableConfiguration) {
    super(context.format.root, COMMIT_KEYS);
    this.#opened = opened;
    this.#known = opened;
    this.location = context.format.root;
    this.format = context.format.name;
    this.#context = withMaintenance(context, context.options.maintain);
  }

  /** @internal */
  get context(): TableContext {
    return this.#context;
  }

  /** @internal */
  get opened(): TableConfiguration {
    return this.#opened;
  }

  /** Reads the version that is newest when the scan starts, and stays on it. */
  scan<Column extends keyof Row & string = keyof Row & string>(
    options: ScanOptions<Column> = {},
  ): Scan<Pick<Row, Column>> {
    return new Scan(this.#context, () => this.#whileOpen(() => this.#context.format.load().then(viewOf)), options);
  }

  /** Loads one version, by default the newest. The snapshot stays the same whatever is committed later. */
  snapshot(at: At<AnyVersion> & SignalOptions = {}): Promise<Snapshot<Row>> {
    return this.#call(
      at,
      async () => new Snapshot(this.#context, await this.#context.format.load(toSelector(at, "signal"))),
    );
  }

  /**
   * The commits, newest first.
   *
   * An Iceberg alteration makes no snapshot, so it is listed with the version that the table kept. Varve's last eight
   * are always found, and others only while their metadata files exist.
   */
  history(options: HistoryOptions = {}): Promise<HistoryEntry[]> {
    return this.#call(options, () => readHistory(this.#context.format, options));
  }

  /** The configuration and size of the table, and the maintenance that is due, from its metadata alone. */
  async describe(at: At<AnyVersion> & SignalOptions = {}): Promise<Description> {
    return (await this.snapshot(at)).describe({ signal: at.signal });
  }

  /**
   * Verifies the history and the files of every retained version. Damage is reported in the result, and is not thrown.
   */
  check(options: CheckOptions = {}): Promise<CheckResult> {
    return this.#call(options, async (options) =>
      (await import("./read/check.js")).checkVersions(this.#context, options),
    );
  }

  /**
   * Runs whichever maintenance is due: compaction, expiry and vacuum, by the table's own retention. A step that fails
   * is reported in the result, and is not thrown.
   *
   * If another process is maintaining the table, the call waits for as long as its budget lasts. The main branch is not
   * compacted while another branch could still be fast-forwarded onto it. `optimize` does not wait for branches.
   */
  maintain(options: MaintainOptions = {}): Promise<MaintainResult> {
    return this.#change(options, async (options) =>
      (await import("./maintenance/background/lease.js")).maintainUnderLease(this.#context, options),
    );
  }

  /**
   * Waits until the background maintenance of the `maintain` option has caught up with the commits that this runtime
   * has made to the table so far. If maintenance fails, the wait ends and an event reports the failure. The signal ends
   * only the wait, and not the maintenance.
   */
  whenMaintained(options: SignalOptions = {}): Promise<void> {
    return this.#call(options, () => this.#context.runtime.part(Maintainers).settle(this.#context, options?.signal));
  }

  /** Removes old versions from the history. It deletes no data file: `vacuum` does. */
  expire(options: ExpireOptions = {}): Promise<ExpireResult> {
    return this.#change(options, async (options) =>
      (await import("./maintenance/expire.js")).expire(this.#context, options, this.#context.options.retry),
    );
  }

  /** Deletes the old files that no retained version needs. */
  vacuum(options: CleanupOptions = {}): Promise<VacuumResult> {
    return this.#change(options, async (options) =>
      (await import("./maintenance/vacuum.js")).vacuum(this.#context, options),
    );
  }

  /** The last version that an application committed with `txn`, if any. */
  appVersion(appId: string, options: SignalOptions | undefined): Promise<number | undefined>;
  /** The last version that an application committed with `txn`, if any. */
  appVersion(appId: string): Promise<number | undefined>;
  appVersion(appId: string, options?: SignalOptions): Promise<number | undefined> {
    return this.#call(options, async () => (await this.#context.format.load()).appVersion(appId));
  }

  /**
   * The last offset that a writer's `apply` has stored for each source. The result also has the application versions
   * that `txn` has stored.
   */
  offsets(options: SignalOptions | undefined): Promise<Record<string, bigint>>;
  /** The last offset that `apply` has stored for each source. */
  offsets(): Promise<Record<string, bigint>>;
  offsets(options?: SignalOptions): Promise<Record<string, bigint>> {
    return this.#call(options, async () => {
      const offsets = await (await this.#context.format.load()).appVersions();
      this.#context.seenOffsets.noteRead(offsets);
      return Object.fromEntries([...offsets].filter(([source]) => !source.startsWith(LOAD_RECORD_PREFIX)));
    });
  }

  /**
   * Runs scans and writes as one commit. If the function throws, nothing is committed. After a conflict it runs again
   * on the newest version, so it should have no other effects.
   *
   * A statement that fails has no effect, so the function may catch its error and go on. Calls that the function does
   * not await still count, and the commit waits for them. A generator or stream that was given to a statement is
   * replayed if the same one is given in the next run.
   */
  transaction<T>(
    work: (transaction: TableTransaction<Row, Input>) => T | Promise<T>,
    options: CommitOptions<AnyVersion> = {},
  ): Promise<TransactionResult<T>> {
    return this.#call(options, () => {
      checkKeys(options, COMMIT_KEYS, "transaction");
      return runTransaction(this.#context, work, options);
    });
  }

  /**
   * The rows inserted, deleted and updated between two versions, oldest version first.
   *
   * The rows have the schema of the later version. Within one version they come in no promised order.
   */
  changes<Version extends Long = Long>(
    options: ChangesOptions<keyof Row & string, AnyVersion> = {},
  ): RowStream<RowChange<Row, Date | string, Version>> {
    return changes(this.#context, options);
  }

  /**
   * Streams the commits, oldest first. Each comes with its changed rows, its schema, and a cursor from which to resume
   * after a restart.
   *
   * On Iceberg an `alter` makes no version, so its effect shows in the next commit. If it adds a column with a default,
   * the older rows read as that default, and are not reported again.
   */
  commits<Column extends keyof Row & string = keyof Row & string, Version extends Long = Long>(
    options: CommitsOptions<Column> = {},
  ): AsyncGenerator<TableCommit<RowChange<Pick<Row, Column>, Date | string, Version>>, void> {
    return commits(this.#context, options);
  }

  /**
   * Merges small files, rewrites files without their deleted rows, and orders rows. It changes no row, and can run
   * beside other writers.
   *
   * It commits after about each gigabyte, so stopping it loses little. The old files stay until cleanup deletes them. A
   * partition is rewritten again if other writers change it meanwhile on a copy-on-write table, and they may then have
   * to wait for that rewrite.
   */
  optimize(options: OptimizeOptions = {}): Promise<OptimizeResult> {
    return this.#call(options, async (options) =>
      (await import("./maintenance/optimize.js")).optimize(this.#context, options),
    );
  }

  /**
   * Adds Parquet files, or folders of them, to the table without copying them. They must then stay where they are,
   * unchanged.
   *
   * A file that is in the table is refused. One that a compaction or a delete has since replaced is not recognised, so
   * adding it again doubles its rows.
   */
  addFiles(paths: string | readonly string[], options: AddFilesOptions = {}): Promise<WriteResult> {
    const given = copyOf(paths);
    return this.#call(options, async (options) =>
      (await import("./adopt/add-files.js")).addFiles(this.#context, given, options),
    );
  }

  /**
   * Makes a new table in the folder `target`, with the rows and the definition of one version of this one.
   *
   * The clone has a new id. Its identity columns go on from that version, so the two tables give out the same later
   * values. With Delta's row tracking, its rows get new ids.
   */
  clone(target: string | URL, options: CloneOptions = {}): Promise<CloneResult> {
    return this.#change(options, async (options) => (await import("./clone.js")).clone(this.#context, target, options));
  }

  /**
   * Makes the table readable in the other format too. It writes a mirror: read-only metadata in that format, over the
   * same data files. If the mirror exists, it is brought up to date.
   *
   * The mirror does not get the table's older versions, branches, tags, properties or constraints.
   */
  convert(options: ConvertOptions): Promise<ConvertResult> {
    return this.#change(options, async (options) =>
      (await import("./maintenance/convert.js")).convert(this.#context, options),
    );
  }

  /**
   * Brings back the rows, columns and partitioning of another version, and keeps the history.
   *
   * If another writer commits meanwhile, the restore starts again and undoes that commit too. To have it fail instead,
   * pass `retry: { maxAttempts: 1 }`. On Delta, restoring a version that had a dropped feature usually brings that
   * feature back.
   */
  restore(at: At<AnyVersion>, options: RestoreOptions = {}): Promise<RestoreResult> {
    const given = copyOf(at);
    return this.#call(options, async (options) =>
      (await import("./maintenance/restore.js")).restore(this.#context, given, options),
    );
  }

  /**
   * On Delta, takes a feature out of the protocol, so that engines that lack it can use the table again. It first turns
   * the feature off, and rewrites the files that need it. It changes no row, and can run beside other writers.
   *
   * The steps are separate commits. If a call is stopped, another call does the rest. Dropping `typeWidening` rewrites
   * every file if a column was ever widened. Without `rowTracking` rows lose their ids, and without `inCommitTimestamp`
   * all commits are dated by their files' times again.
   */
  dropFeature(name: string, options: DropFeatureOptions = {}): Promise<DropFeatureResult> {
    return this.#call(options, async (options) =>
      (await import("./maintenance/drop-feature.js")).dropFeature(this.#context, name, options),
    );
  }

  /** Iceberg's branches and tags. */
  refs(options: SignalOptions | undefined): Promise<Ref[]>;
  /** Iceberg's branches and tags. */
  refs(): Promise<Ref[]>;
  refs(options?: SignalOptions): Promise<Ref[]> {
    return this.#call(options, () => listRefs(this.#context));
  }

  /**
   * On Iceberg, returns a handle whose scans, writes, transactions and history are on this branch. The branch must
   * exist by the time that the handle is used.
   *
   * Writers on different branches do not conflict. `alter`, `restore`, `txn`, travel by time, and a `mergeSchema` that
   * adds a column work only on the main branch.
   */
  branch(name: string): Table<Row, Input, Long> {
    try {
      return new Table(onBranch(this.#context, name), this.#known);
    } catch (error) {
      throw nameTable(error, this.location);
    }
  }

  /** On Iceberg, starts a branch, by default at the newest version. */
  createBranch(name: string, options: BranchOptions<AnyVersion> = {}): Promise<void> {
    return this.#change(options, (options) => createRef(this.#context, "branch", name, options));
  }

  /** On Iceberg, names a version, by default the newest, and keeps it from expiring. */
  createTag(name: string, options: TagOptions<AnyVersion> = {}): Promise<void> {
    return this.#change(options, (options) => createRef(this.#context, "tag", name, options));
  }

  /** On Iceberg, changes the retention limits of a branch or tag. The limits that are not given stay as they are. */
  setRetention(name: string, retention: RetentionChanges & SignalOptions): Promise<void> {
    return this.#change(retention, (retention) => setRetention(this.#context, name, retention));
  }

  /** Drops a branch or tag. Its snapshots stay until they expire. */
  dropRef(name: string, options: SignalOptions | undefined): Promise<void>;
  /** Drops a branch or tag. */
  dropRef(name: string): Promise<void>;
  dropRef(name: string, options?: SignalOptions): Promise<void> {
    return this.#change({ signal: options?.signal }, ({ signal }) =>
      editRef(this.#context, { kind: "drop", name }, signal),
    );
  }

  /**
   * Moves `branch` up to `to`, a branch or tag that descends from it. For example, `fastForward("main", "audit")`
   * publishes what was written to the branch `audit`.
   */
  fastForward(branch: string, to: string, options: SignalOptions | undefined): Promise<void>;
  /** Moves `branch` up to `to`, a branch or tag that descends from it. */
  fastForward(branch: string, to: string): Promise<void>;
  fastForward(branch: string, to: string, options?: SignalOptions): Promise<void> {
    return this.#change({ signal: options?.signal }, ({ signal }) =>
      editRef(this.#context, { kind: "fast-forward", name: branch, to }, signal),
    );
  }

  /** A keyed writer with `mergeSchema` or `rescue`, whose rows may have keys and values that the table's type lacks. */
  writer(options: (KeyedWriterOptions | IdentifierWriterOptions) & Drifting): TableWriter<object, object>;
  /**
   * An appending writer with `mergeSchema` or `rescue`, whose rows may have keys and values that the table's type
   * lacks.
   */
  writer(options: WriterOptions & Drifting): TableWriter<object>;
  /** A keyed writer whose key is the table's identifier fields. */
  writer(options: IdentifierWriterOptions<keyof Input & string>): KeyedWriter<Input, never>;
  /**
   * A writer for upserts and deletes that arrive one at a time. Concurrent changes are combined by key, and share one
   * commit.
   */
  writer<Key extends keyof Input & string, Sequence extends keyof Input & string = never>(
    options: KeyedWriterOptions<Key, Sequence>,
  ): KeyedWriter<Input, Key, Sequence>;
  /** A writer for rows that arrive one at a time. Concurrent writes share one file and one commit. */
  writer(options?: WriterOptions): TableWriter<Input>;
  writer(options: AnyWriterOptions = {}): unknown {
    try {
      const { maintain = this.#context.options.maintain ?? (options?.key ? "compact" : false) } = options ?? {};
      checkMaintainOption(maintain);
      return new TableWriter(withMaintenance(this.#context, maintain), this.#known, options);
    } catch (error) {
      throw nameTable(error, this.location);
    }
  }

  /** @internal */
  protected execute(statement: Runnable, options: CommitOptions<AnyVersion>): Promise<WriteResult> {
    const context = this.#context;
    const commit = (mayStartEarly = false): Promise<WriteResult> =>
      withSource(context.runtime.sourceHost(context.options.storage), statement.source, options, async (rows) => {
        const { value: altered, result } = await commitWork(
          context,
          { ...options, mayStartEarly },
          async (transaction) => {
            const run = new StatementRun(context, transaction, statement.operation, options);
            await statement.run(run, rows);
            return statement.operation === "alter" ? run.state.configuration : undefined;
          },
        );
        this.#known = altered ?? this.#known;
        return withRejected(result, rows);
      });
    if (statement.mayStartEarly) return startingEarly(commit);
    // A statement with a source skips the queue: the source is the caller's code, which may be slow or write to this
    // table.
    return statement.source === NO_SOURCE ? this.#rewrites.run(() => commit(), options.signal) : commit();
  }

  #call<Options extends SignalOptions | undefined, T>(
    options: Options,
    work: (options: Options) => Promise<T>,
  ): Promise<T> {
    return runCall(this.location, options, () => this.#whileOpen(() => work(copyOf(options))));
  }

  /**
   * Runs a call that changes the table outside a transaction. The runtime's `close` stops such a call, and waits for
   * it.
   */
  #change<Options extends SignalOptions, T>(options: Options, work: (options: Options) => Promise<T>): Promise<T> {
    return withTableName(this.location, () => {
      checkSignal(options?.signal);
      // Options that are not an object are passed on unchanged, so that the call refuses them.
      const withSignal = (signal: AbortSignal): Options => (isOptions(options) ? { ...options, signal } : options);
      return this.#context.runtime.lifetime.run(options?.signal, (signal) =>
        cancellable(signal, () => work(withSignal(signal))),
      );
    });
  }

  async #whileOpen<T>(work: () => Promise<T>): Promise<T> {
    this.#context.runtime.lifetime.checkOpen();
    return work();
  }
}

/** Copies an argument that is read only after a module has loaded, by when the caller may have changed the original. */
function copyOf<T>(argument: T): T {
  if (Array.isArray(argument)) return [...argument] as T;
  // A copy of a class's instance would lack what its getters give.
  return isPlainObject(argument) ? { ...argument } : argument;
}
