import { BLOB, blobValue, LIST, listValue, type DuckDBValue, type Json } from "@duckdb/node-api";
import { sumBy } from "../../util/collections.js";
import { VarveError } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import type { Field, Type } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { ScratchSpace } from "../../storage/scratch.js";
import type { Lease } from "../../storage/store.js";
import { Appender } from "./vectors/appender.js";
import { fromDuckDB } from "./duckdb-types.js";
import { EngineError } from "../sql/engine-error.js";
import { failedExpression } from "./failed-expression.js";
import { unopenedFile } from "./failed-file.js";
import type { FileNames } from "../sql/failure-text.js";
import { translateFailure, type Diagnosis } from "../sql/failures.js";
import { sqlType } from "../sql/sql-text.js";
import { asChunk, type Chunk } from "./chunk-buffer.js";
import type { Connection, StreamOptions } from "./connection.js";
import { exchangeSql, type Exchange, type ExchangeFunction } from "./exchange-function.js";
import { readBatches } from "./vectors/read-vectors.js";
import { pausedSql, type Pause, type PauseFunction } from "./pause-function.js";
import { processThreadPool } from "./thread-pool.js";
import type { QueryMeter } from "./query-meter.js";
import type { RefusalFunction } from "./refusal-function.js";
import type { Emit } from "../../util/events/events.js";

/** Where sessions come from. Each runtime has one. */
export interface Engine {
  /** For the files that the engine spills to, and for those that are written only for it to read. */
  readonly scratch: ScratchSpace;
  readonly emit: Emit;
  /** The caller closes it. */
  openSession(signal?: AbortSignal): Promise<Session>;
  withSession<T>(signal: AbortSignal | undefined, work: (session: Session) => Promise<T>): Promise<T>;
}

/** One connection, which runs one statement at a time. Its temporary tables and variables go when it closes. */
export class Session {
  /** False for a session that is itself looking for the cause of another session's failure. */
  diagnoses = true;
  /**
   * Given SQL that failed, returns SQL to run in its place, if any. Set by a file reader that has a slower fallback.
   */
  rewrite: ((sql: string, cause: EngineError) => Promise<string | undefined>) | undefined;
  engine: Engine;
  readonly refusals: RefusalFunction;
  readonly #connection: Connection;
  readonly signal: AbortSignal | undefined;
  readonly #leases: Lease[] = [];
  readonly #addedDiagnoses: Diagnosis[] = [];
  readonly #aliases = new Map<string, string>();
  readonly #exchanges: ExchangeFunction;
  readonly #pauses: PauseFunction;
  /** Why an exchange or a pause failed the statement that called it. */
  #callbackFailure: { readonly error: unknown } | undefined;
  /** The length of the chain of statements that wait, through exchanges, for this session's rows. */
  #depth = 0;
  #names = 0;

  constructor(
    engine: Engine,
    connection: Connection,
    signal: AbortSignal | undefined,
    refusals: RefusalFunction,
    exchanges: ExchangeFunction,
    pauses: PauseFunction,
  ) {
    this.#pauses = pauses;
    this.#exchanges = exchanges;
    this.engine = engine;
    this.refusals = refusals;
    this.#connection = connection;
    this.signal = signal;
  }

  close(): void {
    void this.release();
  }

  /** As `close`, and waits until its files are released. */
  release(): Promise<unknown> {
    this.#connection.close();
    return Promise.all(this.#leases.splice(0).map((lease) => lease.end()));
  }

  /**
   * Declares that the session's work is bounded, as a small append is. Its calls then do not wait behind slow queries,
   * even if they take seconds, and may continue while the runtime is closing.
   */
  markShort(): void {
    this.#connection.isShort = true;
  }

  /** Declares that the session may read input that can be read only once, so that no statement is ever started again. */
  markUnrepeatable(): void {
    this.#connection.canRestart = false;
  }

  /** Keeps local copies of files for as long as a query may read them. */
  hold(lease: Lease): void {
    this.#leases.push(lease);
  }

  /** Runs `end` when the session closes, or when `inTurn` moves on from the current item. */
  onRelease(end: () => unknown): void {
    this.hold({ files: [], end: async () => void (await end()) });
  }

  /** How much of the cache it holds, as a number of full leases. */
  get load(): number {
    return sumBy(this.#leases, (lease) => lease.load?.() ?? 0);
  }

  /** Whether it may read an exchange, or give its rows to one. thread-pool.ts has the reasons for the limits. */
  get canExchange(): boolean {
    return this.#depth < 2 && !this.#connection.isShort && processThreadPool().allowsExchanges;
  }

  /** Whether its statements may read an exchange. */
  get isConsumer(): boolean {
    return this.#connection.isConsumer;
  }

  /** A query for the rows of an exchange, in columns `c0`, `c1` and so on. */
  async exchange(exchange: Exchange): Promise<string> {
    const nulls = exchange.types.map((type) => `CAST(NULL AS ${sqlType(type)})`);
    const statement = await this.#guard(() => this.#connection.prepare(`SELECT ${nulls.join(", ") || "1"}`));
    const columnTypes = exchange.types.map((_, index) => statement.columnType(index).toLogicalType().logical_type);
    statement.destroySync();
    const id = this.#exchanges.add({
      ...exchange,
      columnTypes,
      onFailure: (error) => (this.#callbackFailure ??= { error }),
    });
    this.onRelease(() => this.#exchanges.remove(id));
    this.markUnrepeatable();
    this.#connection.isConsumer = true;
    return exchangeSql(id);
  }

  /**
   * Wraps a query so that it sleeps before each chunk of rows, for as long as `pause` says. A statement that uses it is
   * never interrupted and restarted.
   */
  paused(query: string, pause: Pause): string {
    const id = this.#pauses.add(() => {
      try {
        return pause();
      } catch (error) {
        this.#callbackFailure ??= { error };
        throw error;
      }
    });
    this.onRelease(() => this.#pauses.remove(id));
    this.markUnrepeatable();
    return pausedSql(query, id);
  }

  /**
   * Opens a session that produces rows for this one. It is cancelled by this session's signal or by `stop`. Its calls
   * never queue behind this session's calls, which would deadlock.
   */
  async openProducer(stop: AbortSignal): Promise<Session> {
    const { engine } = this;
    const openSession = async (signal?: AbortSignal): Promise<Session> => {
      const session = await engine.openSession(signal);
      session.#connection.isAwaited = true;
      session.#depth = this.#depth + 1;
      // The sessions that diagnose its failures are waited for too.
      session.engine = { scratch: engine.scratch, emit: engine.emit, openSession, withSession };
      return session;
    };
    const withSession: Engine["withSession"] = async (signal, work) => {
      const session = await openSession(signal);
      return work(session).finally(() => session.close());
    };
    return openSession(this.signal ? AbortSignal.any([this.signal, stop]) : stop);
  }

  /** Registers a diagnosis to try if a later statement fails. The most recent one is tried first. */
  addDiagnosis(diagnosis: Diagnosis): void {
    this.#addedDiagnoses.push(diagnosis);
  }

  /** Makes error messages refer to the file at `path` by the name that the user knows. */
  alias(path: string, name: string): void {
    this.#aliases.set(path, name);
  }

  get scratch(): ScratchSpace {
    return this.engine.scratch;
  }

  get fileNames(): FileNames {
    const leased = this.#leases.flatMap(({ files }) => files.map(({ path, location }) => [path, location] as const));
    return new Map([...leased, ...this.#aliases]);
  }

  /**
   * Yields the items one by one. The leases and diagnoses added for an item are released before the next is yielded.
   */
  async *inTurn<T>(items: Iterable<T>): AsyncGenerator<T> {
    const [leases, diagnoses] = [this.#leases.length, this.#addedDiagnoses.length];
    for (const item of items) {
      yield item;
      this.#addedDiagnoses.splice(diagnoses);
      for (const lease of this.#leases.splice(leases)) await lease.end();
    }
  }

  /** How far the running statement is, from 0 to 1, where DuckDB can tell. */
  get progress(): number | undefined {
    const { percentage } = this.#connection.duckdb.progress;
    return percentage < 0 ? undefined : percentage / 100;
  }

  /** A name that is not yet in use on this connection. */
  newName(): string {
    return `varve_${this.#names++}`;
  }

  run(sql: string): Promise<void> {
    return this.#measure((meter) => this.#execute(sql, (text) => this.#connection.run(meter, text)));
  }

  /** Runs a statement only to see how it fails, if it does. */
  async attempt(sql: string): Promise<EngineError | undefined> {
    this.signal?.throwIfAborted();
    try {
      await this.#connection.run(this.#connection.newMeter(), sql);
      return undefined;
    } catch (error) {
      this.#throwIfStopped(error);
      return new EngineError(error);
    }
  }

  /** Whether DuckDB accepts a statement, which is not run. */
  isValid(sql: string): Promise<boolean> {
    return this.#connection.prepare(sql).then(
      (statement) => (statement.destroySync(), true),
      (error: unknown) => (this.#throwIfStopped(error), false),
    );
  }

  /** For small results. 64-bit integers come as text. */
  json(sql: string, ...values: DuckDBValue[]): Promise<Record<string, Json>[]> {
    return this.#measure((meter) => this.#execute(sql, (text) => this.#connection.json(meter, text, values)));
  }

  /** For small results whose columns have exactly these types. */
  async rows(sql: string, types: readonly Type[]): Promise<Datum[][]> {
    const rows: Datum[][] = [];
    for await (const { length, columns } of this.#stream(sql, { types, read: readBatches, firstBytes: Infinity })) {
      for (let row = 0; row < length; row++) rows.push(columns.map((column) => column[row] as Datum));
    }
    return rows;
  }

  /** The rows of a query whose columns have exactly these types. */
  stream(sql: string, types: readonly Type[]): AsyncGenerator<Batch> {
    return this.#stream(sql, { types, read: readBatches });
  }

  /** As `stream`, without decoding the rows. */
  chunks(sql: string, types: readonly Type[]): AsyncGenerator<Chunk> {
    return this.#stream(sql, { types, read: asChunk });
  }

  /**
   * Gives the `chunks` to work that passes them to other sessions, and that must read or close them. If the query has to
   * be rewritten, the work is done again from the start.
   */
  async relay<T>(sql: string, types: readonly Type[], work: (chunks: AsyncGenerator<Chunk>) => Promise<T>): Promise<T> {
    const options = { types, read: asChunk, isAwaited: true };
    this.#depth++;
    return this.#measure((meter) =>
      this.#execute(sql, async (text) => work(await this.#connection.stream(meter, text, options))),
    ).finally(() => this.#depth--);
  }

  /** The columns of a query, without running it. Cast each to its type here before reading it. */
  describe(sql: string, hugeInteger?: Type): Promise<Field[]> {
    return this.#guard(async () => {
      const statement = await this.#connection.prepare(sql);
      try {
        return Array.from({ length: statement.columnCount }, (_, index) =>
          newField(statement.columnName(index), fromDuckDB(statement.columnType(index), hugeInteger)),
        );
      } finally {
        statement.destroySync();
      }
    });
  }

  /**
   * SQL for a list of bit strings. They are passed in a variable, because as literals they are too long for the parser.
   */
  async bitStrings(items: readonly Uint8Array[]): Promise<string> {
    const name = this.newName();
    const list = listValue(items.map((item) => blobValue(item)));
    await this.#guard(() =>
      this.#connection.run(
        this.#connection.newMeter(),
        `SET VARIABLE ${name} = CAST($1 AS BITSTRING[])`,
        [list],
        [LIST(BLOB)],
      ),
    );
    return `getvariable('${name}')`;
  }

  /** Adds rows to a temporary table whose columns have exactly these types. A failure of `batches` is thrown as it is. */
  async insert(table: string, types: readonly Type[], batches: Iterable<Batch> | AsyncIterable<Batch>): Promise<void> {
    const appender = await this.#guard(() => Appender.open(this.#connection.duckdb, table, types));
    try {
      for await (const batch of batches) await this.#guard(() => Promise.resolve(appender.add(batch)));
      await this.#guard(() => Promise.resolve(appender.flush()));
    } finally {
      appender.close();
    }
  }

  async #measure<T>(work: (meter: QueryMeter) => Promise<T>): Promise<T> {
    const meter = this.#connection.newMeter();
    try {
      return await work(meter);
    } catch (error) {
      meter.fail(error, this.signal);
      throw error;
    } finally {
      meter.end();
    }
  }

  async *#stream<T>(sql: string, options: StreamOptions<T>): AsyncGenerator<T> {
    const meter = this.#connection.newMeter();
    let isWhole = false;
    try {
      const batches = await this.#execute(sql, (text) => this.#connection.stream(meter, text, options));
      try {
        yield* batches;
        isWhole = true;
      } catch (error) {
        throw await this.#explain(error, sql);
      }
    } catch (error) {
      meter.fail(error, this.signal);
      throw error;
    } finally {
      // A reader that meets the signal between two batches closes the stream, which then throws nothing.
      if (!isWhole && this.signal?.aborted) meter.fail(this.signal.reason, this.signal);
      meter.end();
    }
  }

  #execute<T>(sql: string, work: (sql: string) => Promise<T>): Promise<T> {
    const again = async (error: unknown): Promise<T> => {
      this.#throwIfStopped(error);
      const other = await this.rewrite?.(sql, new EngineError(error));
      if (other === undefined) throw error;
      return work(other);
    };
    return this.#guard(() => work(sql).catch(again), sql);
  }

  async #guard<T>(work: () => Promise<T>, sql = ""): Promise<T> {
    this.signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      throw await this.#explain(error, sql);
    }
  }

  async #explain(error: unknown, sql: string): Promise<VarveError> {
    this.#throwIfStopped(error);
    const failure = new EngineError(error);
    return (this.diagnoses && (await this.#diagnose(failure, sql))) || translateFailure(failure, this);
  }

  /** Throws unless the error is DuckDB's own account of a statement. */
  #throwIfStopped(error: unknown): void {
    this.signal?.throwIfAborted();
    if (this.#callbackFailure) throw this.#callbackFailure.error;
    if (error instanceof VarveError) throw error;
  }

  async #diagnose(failure: EngineError, sql: string): Promise<VarveError | undefined> {
    const leased = this.#leases.flatMap(({ files }) => files);
    for (const diagnosis of [unopenedFile(this, leased), ...this.#addedDiagnoses.toReversed()]) {
      const error = await diagnosis(failure);
      if (error) return error;
    }
    return failedExpression(this, sql, failure);
  }
}
