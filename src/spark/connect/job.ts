import { RecordBatchReader, Table, tableToIPC, type RecordBatch } from "apache-arrow";
import { randomUUID } from "node:crypto";
import { arrowColumns, readArrow } from "../../engine/arrow/arrow-reader.js";
import { isError } from "../../util/built-ins.js";
import { StorageError } from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { SparkAddress } from "./address.js";
import { Channel } from "./channel.js";
import { failureId, failureOf, outcomeUnknown, type Status } from "./failures.js";
import { WHOLE_SESSION, type Replies, type Thrown } from "./messages.js";
import type { Engine } from "../../engine/duckdb/engine.js";
import { warnOf } from "../../util/events/warnings.js";

/** Settings of a Spark session, by name. */
export type Settings = Readonly<Record<string, string>>;

/** The settings that the translation relies on, whatever the server's defaults are. */
const REQUIRED_SETTINGS: Settings = {
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.ansi.enabled": "true",
  "spark.sql.storeAssignmentPolicy": "ANSI",
  "spark.sql.caseSensitive": "false",
  // Spark would expand `${env:HOME}` even inside a name or a string.
  "spark.sql.variable.substitute": "false",
  "spark.sql.parser.escapedStringLiterals": "false",
  "spark.sql.parser.quotedRegexColumnNames": "false",
  "spark.sql.timestampType": "TIMESTAMP_LTZ",
  "spark.sql.orderByOrdinal": "true",
  "spark.sql.groupByOrdinal": "true",
  "spark.sql.decimalOperations.allowPrecisionLoss": "false",
  "spark.sql.sources.partitionOverwriteMode": "static",
  "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
  "spark.sql.files.ignoreCorruptFiles": "false",
  "spark.sql.files.ignoreMissingFiles": "false",
  "spark.sql.csv.parser.columnPruning.enabled": "false",
  "spark.databricks.delta.schema.autoMerge.enabled": "false",
};

/** How long an interrupted statement may take to stop before its connection is cut. */
const STOPPING_MS = 30_000;
/** An interrupt that arrives before its statement has started stops nothing, so it is repeated. */
const INTERRUPT_EVERY_MS = 500;

/**
 * One of Varve's statements on the server. It has a session to itself, so its settings, views and commit tag are no
 * other statement's, and nothing is left on the server between statements.
 */
export class Job {
  /** The local engine, which parses and types what is sent to Spark. */
  readonly engine: Engine;
  readonly signal: AbortSignal;
  readonly #channel: Channel;
  readonly #caller: object;
  /**
   * The server's id for the session. It is sent with each plan, so that a restarted server, which has lost the
   * settings, refuses the plan.
   */
  #serverSession: string | undefined;
  #unsent: Settings | undefined = REQUIRED_SETTINGS;
  readonly #loaded: string[] = [];
  #opening: string | undefined;
  #hasCalled = false;
  #names = 0;
  #released: Promise<void> | undefined;

  constructor(address: SparkAddress, engine: Engine, signal: AbortSignal) {
    this.engine = engine;
    this.signal = signal;
    this.#channel = new Channel(address);
    this.#caller = { session: randomUUID(), user: { id: address.userId }, agent: address.userAgent };
  }

  /** A name for a view or catalog that is not yet in use in this session. */
  newName(): string {
    return `varve_${this.#names++}`;
  }

  /**
   * Records a file or folder that the next statement loads, so that a corrupt input is not reported as a corrupt table.
   */
  loads(location: string): void {
    this.#loaded.push(location);
    this.#opening = location;
  }

  /** Queues settings, which are sent before the next statement or by `prepare`. */
  set(settings: Settings): void {
    this.#unsent = { ...this.#unsent, ...settings };
  }

  /**
   * Sends the queued settings. This is separate from the statement, so that a failure here is known to have changed
   * nothing.
   */
  async prepare(): Promise<void> {
    this.signal.throwIfAborted();
    if (!this.#unsent) return;
    const all = Object.entries(this.#unsent).map(([key, value]) => ({ key, value }));
    this.#unsent = undefined;
    this.#hasCalled = true;
    const request = { ...this.#caller, change: { set: { all } } };
    const reply = await this.#channel.ask("Config", request, this.signal).catch((error: unknown) => {
      this.signal.throwIfAborted();
      throw error;
    });
    this.#serverSession ??= reply.serverSession;
    this.signal.throwIfAborted();
  }

  /** The rows of a statement, as they arrive. */
  async *stream(text: string): AsyncGenerator<Batch> {
    for await (const batch of this.#execute({ relation: { sql: { text } } })) {
      // A command replies with no columns.
      if (batch.numCols > 0) yield* readArrow(batch, arrowColumns(batch));
    }
  }

  /** For small results. */
  async rows(text: string): Promise<Datum[][]> {
    const rows: Datum[][] = [];
    for await (const { length, columns } of this.stream(text))
      for (let row = 0; row < length; row++) rows.push(columns.map((column) => column[row] as Datum));
    return rows;
  }

  /** The columns of a view, with Spark's types as Varve's. */
  async columnsOf(view: string): Promise<Field[]> {
    let columns: Field[] = [];
    for await (const batch of this.#execute({ relation: { sql: { text: `SELECT * FROM ${view} LIMIT 0` } } }))
      if (batch.numCols > 0) columns = arrowColumns(batch);
    return columns;
  }

  /** Sends rows to the server, and gives the name of a view of them. */
  async upload(batches: readonly RecordBatch[]): Promise<string> {
    const view = { name: this.newName(), of: { rows: { stream: tableToIPC(new Table([...batches]), "stream") } } };
    for await (const reply of this.#execute({ command: { view } })) void reply;
    return view.name;
  }

  /**
   * Stops any running statement and frees the session. It never throws: an unreachable server expires the session
   * itself.
   */
  release(): Promise<void> {
    const releaseSession = async (): Promise<unknown> =>
      this.#hasCalled && this.#channel.ask("ReleaseSession", this.#caller);
    return (this.#released ??= releaseSession()
      .catch(warnOf(this.engine.emit, "SPARK_NOT_RELEASED"))
      .then(() => this.#channel.close()));
  }

  /** Fetches a failure's chain of exceptions. Spark's own message may say only that a file could not be read. */
  async #causes(status: Status): Promise<readonly Thrown[] | undefined> {
    const failure = failureId(status);
    if (failure === undefined) return undefined;
    const reply = await this.#channel.ask("FetchErrorDetails", { ...this.#caller, failure }).catch(() => undefined);
    return reply?.chain;
  }

  async *#execute(plan: object): AsyncGenerator<RecordBatch> {
    await this.prepare();
    const inputs = { loaded: this.#loaded, opening: this.#opening };
    this.#opening = undefined;
    const call = this.#channel.execute({ ...this.#caller, serverSession: this.#serverSession, plan });
    // On abort, ask the server to stop but keep the call open, since only its reply shows that a write has stopped.
    let timers: NodeJS.Timeout[] = [];
    const interrupt = (): void =>
      void this.#channel
        .ask("Interrupt", { ...this.#caller, reach: WHOLE_SESSION })
        .catch(warnOf(this.engine.emit, "SPARK_NOT_RELEASED"));
    const stop = (): void => {
      timers = [setInterval(interrupt, INTERRUPT_EVERY_MS), setTimeout(() => call.cancel(), STOPPING_MS)];
      interrupt();
    };
    const clearTimers = (): void => timers.forEach(clearTimeout);
    this.signal.addEventListener("abort", stop);
    call.on("error", clearTimers).on("status", clearTimers);
    try {
      for await (const { arrow } of call as AsyncIterable<Replies["ExecutePlan"]>) {
        if (arrow && !this.signal.aborted) yield* RecordBatchReader.from(new Uint8Array(arrow.stream));
      }
    } catch (error) {
      if (!isStatus(error))
        throw outcomeUnknown(new StorageError("Spark's reply could not be read.", { cause: error }));
      throw failureOf(error, this.#channel.address, await this.#causes(error), inputs);
    } finally {
      this.signal.removeEventListener("abort", stop);
      clearTimers();
      call.cancel();
    }
    this.signal.throwIfAborted();
  }
}

function isStatus(error: unknown): error is Status {
  return isError(error) && "code" in error && "details" in error;
}
