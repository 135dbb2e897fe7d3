import { BLOB, blobValue, LIST, listValue, type DuckDBConnection, type DuckDBValue, type Json } from "@duckdb/node-api";
import { VarveError } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import type { Field, Type } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { ScratchSpace } from "../../storage/scratch.js";
import type { Lease } from "../../storage/store.js";
import { appendBatches } from "./append-batches.js";
import { fromDuckDB } from "./duckdb-types.js";
import { EngineError } from "../sql/engine-error.js";
import { failedExpression } from "./failed-expression.js";
import { unopenedFile } from "./failed-file.js";
import type { FileNames } from "../sql/failure-text.js";
import { translateFailure, type Diagnosis } from "../sql/failures.js";
import { readBatches } from "./read-vectors.js";

/** Where sessions come from. Each runtime has one. */
export interface Engine {
  /** For the files that the engine spills to, and for those that are written only for it to read. */
  readonly scratch: ScratchSpace;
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
  readonly engine: Engine;
  readonly #connection: DuckDBConnection;
  readonly signal: AbortSignal | undefined;
  readonly #interrupt = (): void => this.#connection.interrupt();
  readonly #leases: Lease[] = [];
  readonly #suspects: Diagnosis[] = [];
  readonly #aliases = new Map<string, string>();
  #names = 0;

  constructor(engine: Engine, connection: DuckDBConnection, signal: AbortSignal | undefined) {
    this.engine = engine;
    this.#connection = connection;
    this.signal = signal;
    signal?.addEventListener("abort", this.#interrupt);
  }

  close(): void {
    this.signal?.removeEventListener("abort", this.#interrupt);
    this.#connection.closeSync();
    for (const lease of this.#leases.splice(0)) void lease.end();
  }

  /** Keeps local copies of files for as long as a query may read them. */
  hold(lease: Lease): void {
    this.#leases.push(lease);
  }

  /** Registers a diagnosis to try if a later statement fails. The most recent one is tried first. */
  suspect(diagnosis: Diagnosis): void {
    this.#suspects.push(diagnosis);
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
    const [leases, suspects] = [this.#leases.length, this.#suspects.length];
    for (const item of items) {
      yield item;
      this.#suspects.splice(suspects);
      for (const lease of this.#leases.splice(leases)) await lease.end();
    }
  }

  /** How far the running statement is, from 0 to 1, where DuckDB can tell. */
  get progress(): number | undefined {
    const { percentage } = this.#connection.progress;
    return percentage < 0 ? undefined : percentage / 100;
  }

  /** A name that is not yet in use on this connection. */
  newName(): string {
    return `varve_${this.#names++}`;
  }

  run(sql: string): Promise<void> {
    return this.#execute(sql, async (text) => (await this.#connection.run(text)).closeSync());
  }

  /** Runs a statement only to see how it fails, if it does. */
  async attempt(sql: string): Promise<EngineError | undefined> {
    this.signal?.throwIfAborted();
    try {
      (await this.#connection.run(sql)).closeSync();
      return undefined;
    } catch (error) {
      this.signal?.throwIfAborted();
      return new EngineError(error);
    }
  }

  /** Whether DuckDB accepts a statement, which is not run. */
  isValid(sql: string): Promise<boolean> {
    return this.#connection.prepare(sql).then(
      (statement) => (statement.destroySync(), true),
      () => false,
    );
  }

  /** For small results. 64-bit integers come as text. */
  json(sql: string, ...values: DuckDBValue[]): Promise<Record<string, Json>[]> {
    return this.#execute(sql, async (text) => (await this.#connection.runAndReadAll(text, values)).getRowObjectsJson());
  }

  /** For small results whose columns have exactly these types. */
  async rows(sql: string, types: readonly Type[]): Promise<Datum[][]> {
    const rows: Datum[][] = [];
    for await (const { length, columns } of this.stream(sql, types)) {
      for (let row = 0; row < length; row++) rows.push(columns.map((column) => column[row] as Datum));
    }
    return rows;
  }

  /** The rows of a query whose columns have exactly these types. */
  async *stream(sql: string, types: readonly Type[]): AsyncGenerator<Batch> {
    const { result, first } = await this.#execute(sql, async (text) => {
      const opened = await this.#connection.stream(text);
      try {
        return { result: opened, first: await opened.fetchChunk() };
      } catch (error) {
        opened.closeSync();
        throw error;
      }
    });
    let next = Promise.resolve(first);
    try {
      for (;;) {
        const chunk = await this.#guard(() => next, sql);
        // An interrupted stream can look like one that has ended.
        this.signal?.throwIfAborted();
        if (!chunk || chunk.rowCount === 0) break;
        next = result.fetchChunk();
        // Avoid an unhandled rejection. The failure is reported when this chunk is awaited.
        next.catch(() => undefined);
        yield* readBatches(chunk.chunk, types);
      }
    } finally {
      await next.catch(() => undefined);
      result.closeSync();
    }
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
      this.#connection.run(`SET VARIABLE ${name} = CAST($1 AS BITSTRING[])`, [list], [LIST(BLOB)]),
    );
    return `getvariable('${name}')`;
  }

  /** Adds rows to a temporary table whose columns have exactly these types. */
  insert(table: string, types: readonly Type[], batches: readonly Batch[]): Promise<void> {
    return this.#guard(() => appendBatches(this.#connection, table, types, batches));
  }

  #execute<T>(sql: string, work: (sql: string) => Promise<T>): Promise<T> {
    const again = async (error: unknown): Promise<T> => {
      const other = this.signal?.aborted ? undefined : await this.rewrite?.(sql, new EngineError(error));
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
      this.signal?.throwIfAborted();
      if (error instanceof VarveError) throw error;
      const failure = new EngineError(error);
      throw (this.diagnoses && (await this.#diagnose(failure, sql))) || translateFailure(failure, this);
    }
  }

  async #diagnose(failure: EngineError, sql: string): Promise<VarveError | undefined> {
    const leased = this.#leases.flatMap(({ files }) => files);
    for (const diagnosis of [unopenedFile(this, leased), ...this.#suspects.toReversed()]) {
      const error = await diagnosis(failure);
      if (error) return error;
    }
    return failedExpression(this, sql, failure);
  }
}
