import type { Session } from "../../engine/duckdb/engine.js";
import { selectedRows, unionAll } from "../../engine/read/file-rows.js";
import type { FileMatch } from "../../engine/read/live-rows.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { RowMask } from "../../model/table/row-mask.js";
import { pushAll } from "../../util/collections.js";
import { planSplice } from "../run/splices.js";
import type { StatementRun } from "../run/statement-run.js";

/**
 * Removes the matched rows from their files, and writes the rows of the `newRows` queries, which have the columns of
 * `schemaWithRowIds`. This is the one place where copy-on-write and merge-on-read differ.
 */
export async function replaceRows(
  run: StatementRun,
  session: Session,
  matches: readonly FileMatch[],
  newRows: readonly string[] = [],
  targetFileSize = run.settings.targetFileSize,
): Promise<void> {
  const rewritten: { file: DataFile; mask: RowMask }[] = [];
  for (const { file, matched, deleted } of matches) {
    const allDeleted = deleted.union(matched);
    const keepsRows = allDeleted.count !== file.rows;
    if (keepsRows && isMasked(run, file)) {
      run.withDeletes.push({ file, allDeleted, newlyDeleted: matched });
      continue;
    }
    run.removed.push(file);
    if (keepsRows) rewritten.push({ file, mask: allDeleted });
  }
  const destination = run.destination(run.schemaWithRowIds, { ...run.settings, targetFileSize });
  const splice = await planSplice(
    run,
    session,
    rewritten.map(({ file, mask }) => ({ file, removed: mask })),
  );
  if (splice) pushAll(run.added, await splice.write());
  const encoded = rewritten.filter(({ file }) => !splice?.files.includes(file));
  const queries = encoded.length > 0 ? [await selectRows(run, session, encoded, true), ...newRows] : newRows;
  if (queries.length === 0) return;
  pushAll(run.added, await run.write(session, unionAll(queries), destination));
}

/** Merge-on-read needs the file's row count. A file that this transaction added is not yet visible, so it is rewritten. */
export function isMasked(run: StatementRun, file: DataFile): boolean {
  return run.settings.mergeOnRead === true && file.rows !== undefined && !run.transaction.hasAdded(file);
}

/** A query, in `schemaWithRowIds`, for the rows in each file's mask, or with `except` for all its others. */
export async function selectRows(
  run: StatementRun,
  session: Session,
  selections: readonly { readonly file: DataFile; readonly mask: RowMask }[],
  except = false,
): Promise<string> {
  const schema = run.schemaWithRowIds;
  const rows = await selectedRows(
    run.reader(session),
    selections.map(({ file, mask }) => ({ file, mask, except })),
    schema,
  );
  return `SELECT ${sqlNames(schema).join(", ")} FROM (${rows})`;
}

export function matchedRows(run: StatementRun, session: Session, matches: readonly FileMatch[]): Promise<string> {
  return selectRows(
    run,
    session,
    matches.map(({ file, matched }) => ({ file, mask: matched })),
  );
}

/** The row lineage columns that end `schemaWithRowIds`: null for a new row, or with `rowId` those of an updated row. */
export function lineageColumns(run: StatementRun, rowId?: string): string[] {
  const names = sqlNames(run.schemaWithRowIds).slice(run.schema.length);
  return names.map((name, index) => `CAST(${(index === 0 && rowId) || "NULL"} AS BIGINT) AS ${name}`);
}

/** The name of the column of `schemaWithRowIds` that holds a row's id, if there is one. */
export function rowIdColumn(run: StatementRun): string | undefined {
  return sqlNames(run.schemaWithRowIds)[run.schema.length];
}
