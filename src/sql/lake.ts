import type { Dialect } from "../util/sql-dialects.js";
import { handleIn } from "./session/dialect-handle.js";
import { InputError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import type { Sql } from "../util/sql-fragment.js";
import type { Executor } from "../table/executor.js";
import { WORK_KEYS, type CommitOptions, type SignalOptions, type WorkOptions } from "../table/shared/options.js";
import { RowStream } from "../table/run/row-stream.js";
import { openExpecting, type OpenTableOptions } from "../table/open.js";
import type { OpenedTable } from "../table/opened-table.js";
import { runCall, withTableName } from "../table/shared/context.js";
import type { Infers } from "../table/shared/row-checks.js";
import type { AnyVersion } from "../table/shared/version.js";
import { Queue } from "../util/queue.js";
import { Calls, unobservedFailure, type SqlCall } from "./session/calls.js";
import { Cursor, nameIn } from "./tokens/cursor.js";
import { runLakeTransaction, type LakeTransaction, type LakeTransactionResult } from "./session/lake-transaction.js";
import { OpenTransaction } from "./session/open-transaction.js";
import { withPositionAmong, pointAt } from "./tokens/error-positions.js";
import { done, readingOptions, report, type StatementOutcome } from "./session/results.js";
import { Scope } from "./session/scope.js";
import { endsInTransaction, readToEnd, textOf, TRANSACTION_WORDS } from "./session/script.js";
import { SqlResult } from "./session/sql-result.js";
import { runStatement } from "./statements/statements.js";
import { parseStatement } from "./parser/statement.js";
import type { Token } from "./tokens/token.js";
import { tokenize, type Parameters } from "./tokens/tokens.js";
import { cancellable } from "../storage/cancellation.js";
import { untilAborted } from "../util/abort.js";
import type { Warehouse } from "./session/warehouse.js";

/** A connection to a warehouse. Its statements run in the order of their calls, and share any transaction that is open. */
export class Lake<Connection = unknown> {
  /** Whose SQL its statements are in. */
  readonly dialect: Dialect;
  readonly #warehouse: Warehouse;
  readonly #executor: Executor | undefined;
  readonly #queue = new Queue();
  readonly #calls = new Calls();
  #open: OpenTransaction | undefined;
  /**
   * Set when a call that should have left a transaction open failed. It holds that call, then the later calls that were
   * meant for the transaction.
   */
  #failedToBegin: SqlCall[] | undefined;

  /** @internal */
  constructor(warehouse: Warehouse, executor?: Executor, dialect: Dialect = "duckdb") {
    this.dialect = dialect;
    warehouse.state.isSpark = dialect === "spark";
    this.#executor = executor;
    this.#warehouse = warehouse;
  }

  /** True between BEGIN and its COMMIT or ROLLBACK. */
  get inTransaction(): boolean {
    return this.#open !== undefined;
  }

  /**
   * Runs a statement, or a script up to its first failure, and gives the rows of the last statement. A write starts at
   * once. A query is pinned to its tables' versions at once, and its rows are read as they are asked for.
   *
   * A transaction that a failed script began is rolled back. Otherwise a statement that fails has no effect, and the
   * transaction can go on. But a COMMIT that is called before that error was received rolls the transaction back. A
   * ROLLBACK does not undo SET, USE or the creation of a view.
   */
  sql<Row = Record<string, unknown>>(
    text: string | Sql,
    parameters?: Parameters,
    options: WorkOptions = {},
  ): SqlResult<Row> {
    const call = this.#calls.next();
    const earlier = this.#queue.idle();
    const outcome = this.#queue.run(async () => {
      const before = this.#open;
      try {
        let last: StatementOutcome | undefined;
        for await (const each of this.outcomes(text, parameters, options, call)) last = each;
        if (!last) throw new InputError("There is no statement here.");
        return last;
      } catch (error) {
        // Roll back a transaction that this script began, or the connection's later writes would silently join it.
        if (this.#open !== before) await this.#end(false);
        if (!this.#open && endsInTransaction(text, parameters, this.dialect)) this.#failedToBegin = [];
        call.fail(error);
        throw error;
      } finally {
        (this.#open?.calls ?? this.#failedToBegin)?.push(call);
      }
    });
    return new SqlResult(this.#warehouse, options, call, afterTurn(earlier, outcome, call, options?.signal));
  }

  /** The table of this name, or at this path. With `spark`, its heavy writes run there. A `schema` is as in `openTable`. */
  table<Row = Record<string, unknown>, Input = Row, const Spec = unknown, Modes = Connection>(
    name: string,
    options?: Pick<OpenTableOptions, "schema" | "signal"> | Infers<Spec, { schema: Spec }> | number,
  ): Promise<OpenedTable<Row, Input, Spec, Modes>>;
  table(name: string, given?: Pick<OpenTableOptions, "schema" | "signal"> | number): Promise<unknown> {
    // As the callback of `map`, this method gets an index here. An overload for that would lose the type of the rows.
    const options = typeof given === "object" ? { ...given } : {};
    return runCall(undefined, options, async () => {
      checkKeys(options, ["schema", "signal"], "table");
      const { schema } = options;
      const known = await this.#warehouse.open(nameIn(name, 0));
      // The connection keeps its handles, and the columns may have changed since it opened this one.
      const table =
        schema === undefined ? known : await withTableName(known.location, () => openExpecting(known.context, schema));
      const handle = handleIn(this.dialect, table);
      return this.#executor ? this.#executor.handleOn(handle) : handle;
    });
  }

  /**
   * Runs scans and writes on several tables of a catalog as one commit: all the tables change, or none. After a conflict
   * the function runs again, so it should have no other effects. It starts after the statements so far, and is no part
   * of a transaction that BEGIN has opened.
   *
   * The conflict rules also apply to the tables that were only read. A `txn` is recorded in every table that changes,
   * and in the first that the function opens. A REST catalog must check and apply the whole request in one step, and
   * Varve cannot verify that it does.
   */
  transaction<T>(
    work: (transaction: LakeTransaction<Connection>) => T | Promise<T>,
    options: CommitOptions<AnyVersion> = {},
  ): Promise<LakeTransactionResult<T>> {
    const earlier = this.#queue.idle();
    return runCall(undefined, options, async () => {
      this.#warehouse.runtime.lifetime.checkOpen();
      this.#executor?.refuse("A transaction");
      await untilAborted(earlier, options?.signal);
      return runLakeTransaction(this.#warehouse, this.dialect, work, options);
    });
  }

  /**
   * Waits for the statements so far, rolls back a transaction that is still open, and stops what still runs on Spark.
   * It then rejects with the first failure of a statement whose result nobody has asked for. The signal ends only the
   * wait: each statement has a signal of its own.
   */
  close(options: SignalOptions | undefined): Promise<void>;
  /** Waits for the statements so far. */
  close(): Promise<void>;
  close(options?: SignalOptions): Promise<void> {
    const closed = this.#queue.run(async () => {
      await this.#executor?.close();
      const [failed] = this.#calls.unreported;
      this.#calls.unreported.clear();
      await this.#end(false);
      if (failed) throw failed.error;
    });
    return untilAborted(closed, options?.signal);
  }

  /** Calls `close` at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  rowsOf(outcome: StatementOutcome, options: WorkOptions): RowStream<Record<string, unknown>> {
    return new RowStream(this.#warehouse, readingOptions(outcome, options), () => Promise.resolve(outcome));
  }

  /** @internal Without a `call`, the caller reads each outcome and sees each failure before it goes on. */
  async *outcomes(
    source: string | Sql,
    given: Parameters | undefined,
    options: WorkOptions,
    call?: SqlCall,
  ): AsyncGenerator<StatementOutcome> {
    checkKeys(options, WORK_KEYS, "sql");
    const [text, parameters] = textOf(source, given, this.dialect);
    try {
      const statements = tokenize(text, parameters, this.dialect);
      for (const tokens of statements) {
        try {
          const outcome = await cancellable(options.signal, () => this.#run(tokens, text, options, call));
          if (call && !outcome.report && tokens !== statements.at(-1))
            await readToEnd(this.#warehouse.runtime, outcome, options);
          yield outcome;
        } catch (error) {
          throw withPositionAmong(error, tokens);
        }
      }
    } catch (error) {
      throw pointAt(error, text);
    }
  }

  async #run(tokens: readonly Token[], text: string, options: WorkOptions, call?: SqlCall): Promise<StatementOutcome> {
    this.#warehouse.runtime.lifetime.checkOpen();
    const cursor = new Cursor(tokens);
    const [begins, commits] = [cursor.sees("BEGIN|START"), cursor.sees("COMMIT")];
    const [failed] = this.#failedToBegin ?? [];
    if (failed && call && !begins && (await failed.failedUnknownTo(call))) {
      // The statements that were meant for the transaction must not be committed one by one.
      if (!cursor.sees(TRANSACTION_WORDS)) throw unobservedFailure(failed);
      const outcome = await this.#end(false);
      if (commits) throw unobservedFailure(failed);
      return outcome;
    }
    this.#failedToBegin = undefined;
    if (!cursor.accept(TRANSACTION_WORDS))
      return runStatement(parseStatement(tokens, text), this.#scope(text, options));
    this.#executor?.refuse("A transaction");
    cursor.accept("TRANSACTION");
    cursor.end();
    if (begins === this.inTransaction)
      throw new InputError(begins ? "A transaction is open already." : "No transaction is open.");
    if (commits && call) await this.#checkObserved(call);
    if (!begins) return this.#end(commits);
    this.#open = new OpenTransaction();
    return done("Began a transaction.");
  }

  async #checkObserved(commit: SqlCall): Promise<void> {
    for (const call of this.#open!.calls) {
      if (!(await call.failedUnknownTo(commit))) continue;
      await this.#end(false);
      throw unobservedFailure(call);
    }
  }

  #scope(text: string, work: WorkOptions): Scope {
    return new Scope(this.#warehouse, text, work, this.#open, this.#executor);
  }

  async #end(commit: boolean): Promise<StatementOutcome> {
    const open = this.#open;
    this.#open = undefined;
    // The transaction has ended, so `close` need not report the failures of its statements.
    for (const call of open?.calls ?? this.#failedToBegin ?? []) this.#calls.unreported.delete(call);
    this.#failedToBegin = undefined;
    const result = await open?.end(commit);
    return result ? report(result) : done(commit ? "Nothing to commit." : "Rolled back.");
  }
}

/**
 * The outcome of a call, or its signal's reason if that aborts while earlier calls still run. The call keeps its place
 * in the queue and fails there too, so that a transaction knows of the failure.
 */
function afterTurn<T>(earlier: Promise<void>, outcome: Promise<T>, call: SqlCall, signal?: AbortSignal): Promise<T> {
  if (!signal) return outcome;
  const result = cancellable(signal, () => untilAborted(earlier, signal)).then(
    () => outcome,
    (error: unknown) => {
      call.fail(error);
      throw error;
    },
  );
  // The failure is reported when the result is asked for, or else by `close`.
  result.catch(() => undefined);
  return result;
}
