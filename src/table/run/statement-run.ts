import type { Session } from "../../engine/duckdb/engine.js";
import type { Reader } from "../../engine/read/file-rows.js";
import { bindRules, noRules, type RowRules } from "../../engine/expression/row-rules.js";
import { hasVariant } from "../../engine/sql/variants.js";
import { keepRows, type ScratchRows } from "../../engine/write/scratch-rows.js";
import { writeQuery } from "../../engine/write/write-files.js";
import type { Destination } from "../../engine/write/written-file.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { Change, FileWithDeletes, Operation, RowCounts } from "../../model/table/change.js";
import type { DataFile, NewFile } from "../../model/table/data-file.js";
import type { ConfigurationEdit, WriteSettings } from "../../model/table/configuration.js";
import { pushAll } from "../../util/collections.js";
import { quoted, UnsupportedError } from "../../util/errors.js";
import { checkNesting } from "../../model/schema/schema-spec.js";
import { fieldsById } from "../../model/types/schema.js";
import { resultType } from "../../model/table/transforms.js";
import { formatType, isPrimitive, type Schema } from "../../model/types/types.js";
import type { Transaction } from "../../transaction/transaction.js";
import { readerOf, type TableContext } from "../shared/context.js";
import type { BadRowOptions, StatementResult, WorkOptions } from "../shared/options.js";

const PROGRESS_INTERVAL_MS = 200;

/** What some work does to the table's files. */
export type Effects = Pick<Change, "added" | "removed" | "withDeletes" | "changeFiles">;

/** One run of a writing statement. It gathers what the statement does, and hands that to its transaction at the end. */
export class StatementRun {
  readonly context: TableContext;
  readonly transaction: Transaction;
  readonly options: WorkOptions & BadRowOptions;
  /** Whether other statements may go into the same commit. */
  readonly sharesCommit: boolean;
  /** Whether it may keep results through a conflict: it is a lone update or delete, with no subquery on its table. */
  readonly mayRepair: boolean;
  readonly added: NewFile[] = [];
  readonly removed: DataFile[] = [];
  readonly withDeletes: FileWithDeletes[] = [];
  readonly changeFiles: NewFile[] = [];
  /** The marks of identity columns that the statement has moved. */
  readonly highWaterMarks = new Map<number, bigint>();
  readonly #operation: Operation;
  #state: TableSnapshot;
  #settings: WriteSettings;
  #rules: Promise<RowRules> | undefined;

  /** Throws, before any file is written, if the table does not allow the operation. */
  constructor(
    context: TableContext,
    transaction: Transaction,
    operation: Operation,
    options: WorkOptions,
    sharesCommit = false,
  ) {
    this.context = context;
    this.transaction = transaction;
    this.options = options;
    this.sharesCommit = sharesCommit;
    this.mayRepair =
      ["update", "delete"].includes(operation) && !sharesCommit && transaction.reads.filters.length === 0;
    this.#operation = operation;
    this.#state = transaction.state;
    this.#settings = transaction.begin(operation);
  }

  /** The table as this statement has altered it so far. */
  get state(): TableSnapshot {
    return this.#state;
  }

  get settings(): WriteSettings {
    return this.#settings;
  }

  get schema(): Schema {
    return this.#state.configuration.schema;
  }

  /** The columns of a row that is copied to another file: the schema's, then the row lineage columns, if any. */
  get schemaWithRowIds(): Schema {
    const { lineage } = this.#state.configuration.layout;
    return lineage ? [...this.schema, lineage.rowId, lineage.version] : this.schema;
  }

  alter(edit: ConfigurationEdit): void {
    if (edit.schema) checkNesting(edit.schema, this.schema);
    this.#state = this.context.format.alter(this.#state, edit);
    checkPartitionTypes(this.transaction.added, this.#state.configuration.schema);
    this.#settings = this.transaction.begin(this.#operation, this.#state);
    this.#rules = undefined;
  }

  /**
   * Replaces the table's state with another alteration of the transaction's state, or with that state itself. The run
   * must have no files yet.
   */
  resetTo(state: TableSnapshot): void {
    this.#state = state;
    this.#settings = this.transaction.begin(this.#operation, state);
    this.#rules = undefined;
  }

  rules(): Promise<RowRules> {
    const { rules = [] } = this.#settings;
    if (rules.length === 0) return Promise.resolve(noRules(this.schema));
    return (this.#rules ??= this.withSession((session) => {
      session.markShort();
      return bindRules(session, rules, this.schema);
    }));
  }

  /** Does work in a session of the engine, which the statement's signal interrupts. */
  withSession<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return this.context.runtime.engine.withSession(this.options.signal, work);
  }

  reader(session: Session): Reader {
    return readerOf(this.context, session, this.#state.configuration);
  }

  /** Where and how to write files with these columns, which must begin with the table's columns. */
  destination(schema = this.schema, settings = this.#settings): Destination {
    const { store, environment, format } = this.context;
    const configuration = schema === this.schema ? this.#state.configuration : { ...this.#state.configuration, schema };
    return {
      store,
      environment,
      root: format.root,
      configuration,
      settings,
      willWrite: (location) => this.transaction.willWrite(location),
    };
  }

  /** Stores the rows of a query in a scratch file until the transaction ends. `schema` has every column that may be a variant. */
  keep(session: Session, query: string, schema = this.schema): Promise<ScratchRows> {
    const mayHaveVariants = schema.some(({ type }) => hasVariant(type));
    return keepRows(session, query, (cleanup) => this.transaction.onEnd(cleanup), mayHaveVariants);
  }

  /** Writes the rows of a query that has the destination's columns in order. */
  async write(session: Session, query: string, destination = this.destination()): Promise<NewFile[]> {
    const { onProgress } = this.options;
    if (!onProgress) return writeQuery(session, query, destination);
    onProgress({ phase: "writing", fraction: 0 });
    await session.run(
      "SET enable_progress_bar = true; SET enable_progress_bar_print = false; SET progress_bar_time = 0",
    );
    let failure: { error: unknown } | undefined;
    const timer = setInterval(() => {
      try {
        onProgress({ phase: "writing", fraction: session.progress });
      } catch (error) {
        // An error thrown from a timer would crash the process, so it is kept and thrown after the write.
        failure ??= { error };
      }
    }, PROGRESS_INTERVAL_MS);
    const files = await writeQuery(session, query, destination).finally(() => clearInterval(timer));
    if (failure) throw failure.error;
    return files;
  }

  /**
   * Runs the work, and returns its effects on files. They are left out of this run until they are passed to `include`.
   */
  async apart(work: () => Promise<void>): Promise<Effects> {
    const { added, removed, withDeletes, changeFiles } = this;
    const starts = [added.length, removed.length, withDeletes.length, changeFiles.length] as const;
    await work();
    return {
      added: added.splice(starts[0]),
      removed: removed.splice(starts[1]),
      withDeletes: withDeletes.splice(starts[2]),
      changeFiles: changeFiles.splice(starts[3]),
    };
  }

  include(effects: Effects): void {
    pushAll(this.added, effects.added);
    pushAll(this.removed, effects.removed);
    pushAll(this.withDeletes, effects.withDeletes);
    pushAll(this.changeFiles, effects.changeFiles);
  }

  finish(rows: Partial<RowCounts> = {}, filter?: string): StatementResult {
    const { added, removed, withDeletes, changeFiles } = this;
    this.transaction.record({
      operation: this.#operation,
      filter,
      rows,
      added,
      removed,
      withDeletes,
      changeFiles,
      highWaterMarks: this.highWaterMarks,
      altered: this.#state,
    });
    return { rowsInserted: rows.inserted ?? 0, rowsUpdated: rows.updated ?? 0, rowsDeleted: rows.deleted ?? 0 };
  }
}

/** Refuses to change a partition column's type under uncommitted files, whose partition values keep their old type. */
function checkPartitionTypes(files: Iterable<NewFile>, schema: Schema): void {
  for (const spec of new Set(Array.from(files, (file) => file.spec))) {
    for (const { name, sourceId, transform, type } of spec.fields) {
      const source = fieldsById(schema).get(sourceId)?.field.type;
      if (!source || !isPrimitive(source) || formatType(resultType(transform, source)) === formatType(type)) continue;
      throw new UnsupportedError(
        `Widen the partition column ${quoted(name)} before this transaction writes rows, or in another.`,
        { column: name },
      );
    }
  }
}

export function countRows(files: readonly NewFile[]): number {
  return files.reduce((total, file) => total + file.rows, 0);
}
