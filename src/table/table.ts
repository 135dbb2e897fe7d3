import type { FormatName } from "../formats/format.js";
import type { Operation } from "../model/change.js";
import { InputError } from "../model/errors.js";
import { Queue } from "../transaction/queue.js";
import { append } from "./append.js";
import { naming, type TableContext } from "./context.js";
import { deleteRows } from "./delete.js";
import { readHistory, type HistoryEntry, type HistoryOptions } from "./history.js";
import {
  checkKeys,
  COMMIT_KEYS,
  type CommitOptions,
  type RowChanges,
  type Source,
  type Where,
  type WriteResult,
} from "./options.js";
import { overwrite } from "./overwrite.js";
import { Scan, type ScanOptions } from "./scan.js";
import { Snapshot, type Description } from "./snapshot.js";
import { StatementRun } from "./statement.js";
import { toSelector, type At } from "./time-travel.js";
import { update, type Assignments } from "./update.js";
import { commitWork, withSource } from "./write.js";

export interface OverwriteOptions {
  /** Replaces only the rows that match. Every new row must match too. */
  readonly where?: Where;
}

export interface UpdateOptions<Input> {
  readonly set: Assignments<Input>;
  /** By default every row. */
  readonly where?: Where;
}

export interface DeleteOptions {
  /** To delete every row, say `"true"`. */
  readonly where: Where;
}

/** A Delta or Iceberg table. Each write is one atomic, durable commit. A handle holds no resource, and needs no closing. */
export class Table<Row = Record<string, unknown>, Input = Row> {
  /** The table's folder. */
  readonly location: string;
  readonly format: FormatName;
  readonly #context: TableContext;
  /** Updates and deletes that ran side by side would mostly undo each other's work. */
  readonly #rewrites = new Queue();

  /** @internal */
  constructor(context: TableContext) {
    this.location = context.format.root;
    this.format = context.format.name;
    this.#context = context;
  }

  /** Reads the version that is newest when the scan starts, and stays on it. */
  scan<Column extends keyof Row & string = keyof Row & string>(
    options: ScanOptions<Column> = {},
  ): Scan<Pick<Row, Column>> {
    return new Scan(this.#context, () => this.#context.format.load(), options);
  }

  snapshot(at: At = {}): Promise<Snapshot<Row>> {
    return this.#call(async () => new Snapshot(this.#context, await this.#context.format.load(toSelector(at))));
  }

  /** The commits, newest first. */
  history(options: HistoryOptions = {}): Promise<HistoryEntry[]> {
    return this.#call(() => readHistory(this.#context.format, options));
  }

  async describe(at: At = {}): Promise<Description> {
    return (await this.snapshot(at)).describe();
  }

  /** The last version that an application committed with `txn`, if any. */
  async appVersion(appId: string): Promise<number | undefined> {
    return (await this.snapshot()).appVersion(appId);
  }

  append(source: Source<Input>, options: CommitOptions = {}): Promise<WriteResult> {
    return this.#call(() => {
      checkKeys(options, COMMIT_KEYS, "append");
      return withSource(source, options, (rows) => this.#commit("append", options, (run) => append(run, rows)));
    });
  }

  /** Replaces all rows, or those that match `where`. */
  overwrite(source: Source<Input>, options: OverwriteOptions & CommitOptions = {}): Promise<WriteResult> {
    return this.#call(() => {
      checkKeys(options, ["where", ...COMMIT_KEYS], "overwrite");
      return withSource(source, options, (rows) =>
        this.#commit("overwrite", options, (run) => overwrite(run, rows, options.where)),
      );
    });
  }

  /** Changes the matching rows. Only the files that hold one are rewritten. */
  update(options: UpdateOptions<Input> & CommitOptions): Promise<WriteResult> {
    return this.#call(() => {
      checkKeys(options, ["set", "where", ...COMMIT_KEYS], "update");
      return this.#rewrites.run(() =>
        this.#commit("update", options, (run) => update(run, options.set, options.where)),
      );
    });
  }

  /** Deletes the matching rows. Only the files that hold one are rewritten. */
  delete(options: DeleteOptions & CommitOptions): Promise<WriteResult> {
    return this.#call(() => {
      checkKeys(options, ["where", ...COMMIT_KEYS], "delete");
      if (options.where === undefined)
        throw new InputError('A delete needs a filter. To delete every row, say where: "true".');
      return this.#rewrites.run(() => this.#commit("delete", options, (run) => deleteRows(run, options.where)));
    });
  }

  async #commit(
    operation: Operation,
    options: CommitOptions,
    statement: (run: StatementRun) => Promise<RowChanges>,
  ): Promise<WriteResult> {
    const context = this.#context;
    const { result } = await commitWork(context, options, (transaction) =>
      statement(new StatementRun(context, transaction, operation, options)),
    );
    return result;
  }

  #call<T>(work: () => Promise<T>): Promise<T> {
    return naming(this.location, work);
  }
}
