import type { Session } from "../engine/engine.js";
import type { Reader } from "../engine/file-rows.js";
import { inGroups } from "../engine/file-rows.js";
import type { Filter } from "../engine/filter.js";
import { findMatches, type FileMatch } from "../engine/live-rows.js";
import { writeQuery } from "../engine/write-files.js";
import type { Destination } from "../engine/written-file.js";
import type { Operation } from "../model/change.js";
import type { DataFile, NewFile } from "../model/data-file.js";
import type { Schema } from "../model/types.js";
import type { Statement, Transaction } from "../transaction/transaction.js";
import { readerOf, type TableContext } from "./context.js";
import type { RowChanges, WorkOptions } from "./options.js";

const PROGRESS_INTERVAL_MS = 200;

/** What every writing statement needs: its transaction, where its files go, and the engine. */
export class StatementRun {
  readonly transaction: Transaction;
  readonly destination: Destination;
  readonly options: WorkOptions;
  readonly #context: TableContext;
  readonly #operation: Operation;

  /** Throws, before any file is written, if the table does not allow the operation. */
  constructor(context: TableContext, transaction: Transaction, operation: Operation, options: WorkOptions) {
    this.transaction = transaction;
    this.options = options;
    this.#context = context;
    this.#operation = operation;
    this.destination = {
      store: context.store,
      environment: context.environment,
      root: context.format.root,
      definition: transaction.base.definition,
      settings: transaction.begin(operation),
      willWrite: (location) => transaction.willWrite(location),
    };
  }

  get schema(): Schema {
    return this.destination.definition.schema;
  }

  reader(session: Session): Reader {
    return readerOf(this.#context, session, this.destination.definition);
  }

  /** The files that hold a matching row, a bounded group at a time. */
  async *matches(session: Session, files: readonly DataFile[], filter: Filter): AsyncGenerator<FileMatch[]> {
    let done = 0;
    for (const group of inGroups(files)) {
      this.options.onProgress?.({ phase: "scanning", fraction: done / files.length });
      const found = await findMatches(this.reader(session), group, this.schema, filter);
      if (found.length > 0) yield found;
      done += group.length;
    }
  }

  /** Writes the rows of a query, which has the table's columns in order. */
  async write(session: Session, query: string): Promise<NewFile[]> {
    const { onProgress } = this.options;
    if (!onProgress) return writeQuery(session, query, this.destination);
    onProgress({ phase: "writing", fraction: 0 });
    await session.run(
      "SET enable_progress_bar = true; SET enable_progress_bar_print = false; SET progress_bar_time = 0",
    );
    let failure: { error: unknown } | undefined;
    const timer = setInterval(() => {
      try {
        onProgress({ phase: "writing", fraction: session.progress });
      } catch (error) {
        // Thrown from a timer, it would end the process.
        failure ??= { error };
      }
    }, PROGRESS_INTERVAL_MS);
    const files = await writeQuery(session, query, this.destination).finally(() => clearInterval(timer));
    if (failure) throw failure.error;
    return files;
  }

  finish(effect: Omit<Statement, "operation">): RowChanges {
    this.transaction.record({ ...effect, operation: this.#operation });
    const { inserted = 0, updated = 0, deleted = 0 } = effect.rows ?? {};
    return { rowsInserted: inserted, rowsUpdated: updated, rowsDeleted: deleted };
  }
}

export function countRows(files: readonly NewFile[]): number {
  return files.reduce((total, file) => total + file.rows, 0);
}
