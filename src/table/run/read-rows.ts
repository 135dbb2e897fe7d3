import { deletedRows } from "../../engine/read/deleted-rows.js";
import type { Session } from "../../engine/duckdb/engine.js";
import { fileGroups, selectedRows } from "../../engine/read/file-rows.js";
import { findRows } from "../../engine/read/find-rows.js";
import { NO_FILTER, type Filter } from "../../engine/expression/filter.js";
import { ROW } from "../../engine/expression/subqueries.js";
import { findMatches, type FileMatch } from "../../engine/read/live-rows.js";
import type { FilePlan } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { RowMask } from "../../model/table/row-mask.js";
import type { RowAccess } from "../../transaction/moved-rows.js";
import type { RowTest, Transaction } from "../../transaction/transaction.js";
import { readerOf, type TableContext } from "../shared/context.js";
import type { StatementRun } from "./statement-run.js";

/** Lists the files that may match the filter, and records the read in the transaction. */
export function readFiles(context: TableContext, transaction: Transaction, filter: Filter): Promise<FilePlan> {
  const test = rowTest(
    context,
    transaction.state.configuration,
    (rows) => `SELECT 1 FROM (${rows}) ${ROW} WHERE ${filter.sql}`,
  );
  return transaction.files(filter.predicate, test);
}

/**
 * Builds the test by which a conflict check asks whether another writer's rows matter. `matching` takes a query for
 * some of the table's rows, and returns a query that is empty unless one of them matters.
 */
export function rowTest(
  context: TableContext,
  configuration: TableConfiguration,
  matching: (rows: string) => string,
): RowTest {
  const test = async (session: Session, selections: Parameters<RowTest>[0]): Promise<boolean> => {
    for await (const group of session.inTurn(fileGroups(context.store, selections))) {
      const rows = await selectedRows(readerOf(context, session, configuration), group, configuration.schema);
      if ((await session.json(`${matching(`${rows} OFFSET 0`)} LIMIT 1`)).length > 0) return true;
    }
    return false;
  };
  return (selections) =>
    context.runtime.engine
      .withSession(undefined, (session) => test(session, selections))
      .catch((error: unknown) => {
        // The filter fails on another writer's row. Report a conflict, so that running again raises the error properly.
        if (error instanceof InputError) return true;
        throw error;
      });
}

/** The reading of rows that conflict resolution needs, done by the engine. */
export function rowAccessOf(context: TableContext, signal?: AbortSignal): RowAccess {
  if (context.rowWork) return { deletedRowsOf: context.rowWork.deletedRowsOf, findRows: context.rowWork.findRows };
  return {
    deletedRowsOf: (files, state) => deletedRowsOf(context, files, state.configuration),
    findRows: (rows, targets, { configuration }) =>
      context.runtime.engine
        .withSession(signal, (session) =>
          findRows(readerOf(context, session, configuration), configuration.schema, rows, targets),
        )
        .catch((error: unknown) => {
          // The search reads columns that the write may not need. If it does need them, running again raises the error.
          if (error instanceof InputError || error instanceof UnsupportedError) return undefined;
          throw error;
        }),
  };
}

export function deletedRowsOf(
  context: TableContext,
  files: readonly DataFile[],
  configuration: TableConfiguration,
): Promise<RowMask[]> {
  if (files.every((file) => file.deletes.length === 0)) return Promise.resolve(files.map(() => new RowMask()));
  return context.runtime.engine.withSession(undefined, async (session) => {
    const masks: RowMask[][] = [];
    for await (const group of session.inTurn(fileGroups(context.store, files)))
      masks.push(await deletedRows(readerOf(context, session, configuration), group));
    return masks.flat();
  });
}

/** The live rows of these files. Only a file whose metadata has no count is read. */
export async function countLiveRows(run: StatementRun, files: readonly DataFile[]): Promise<number> {
  const [counted, others] = [true, false].map((has) => files.filter(({ rows }) => (rows !== undefined) === has));
  const masks = await deletedRowsOf(run.context, counted!, run.state.configuration);
  let count = counted!.reduce((total, { rows }, index) => total + rows! - masks[index]!.count, 0);
  if (others!.length === 0) return count;
  return run.withSession(async (session) => {
    for await (const found of matchingRows(run, session, others!, NO_FILTER))
      for (const { matched } of found) count += matched.count;
    return count;
  });
}

/** The files that hold a matching row, a bounded group at a time. */
export async function* matchingRows(
  run: StatementRun,
  session: Session,
  files: readonly DataFile[],
  filter: Filter,
): AsyncGenerator<FileMatch[]> {
  for await (const group of scanGroups(run, session, files)) {
    const found = await findMatches(run.reader(session), group, run.schema, filter);
    if (found.length > 0) yield found;
  }
}

/** Yields the files in groups that one query can read, and reports the statement's progress through them. */
export async function* scanGroups(run: StatementRun, session: Session, files: readonly DataFile[]) {
  let done = 0;
  for await (const group of session.inTurn(fileGroups(run.context.store, files))) {
    run.options.onProgress?.({ phase: "scanning", fraction: done / files.length });
    yield group;
    done += group.length;
  }
}
