import { openFiles } from "../../engine/parquet/local-files.js";
import { pathList } from "../../engine/sql/sql-text.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import type { RowMask } from "../../model/table/row-mask.js";
import { CorruptTableError } from "../../util/errors.js";
import type { TableContext } from "../shared/context.js";
import { deletedRowsOf } from "./read-rows.js";

/** The files of one version by location, each with its deleted rows. */
export type LiveFiles = ReadonlyMap<string, { readonly file: DataFile; readonly allDeleted: RowMask }>;

/**
 * For a table that is to record these files too. `what` names it, as the start of a sentence. The locations in `except`
 * are left out, and their deletes are not read.
 */
export async function liveFiles(
  context: TableContext,
  state: TableSnapshot | undefined,
  what: string,
  except?: ReadonlyMap<string, unknown>,
): Promise<LiveFiles> {
  if (!state) return new Map();
  state.requireOwnFiles?.(what);
  const files = (await state.files(ALL_ROWS)).files.filter(({ location }) => !except?.has(location));
  const masks = await deletedRowsOf(context, files, state.configuration);
  const live = files.map((file, index) => ({ file, allDeleted: masks[index]! }));
  const kept = live.filter(({ file, allDeleted }) => allDeleted.count !== file.rows);
  const entries = new Map(kept.map((entry) => [entry.file.location, entry]));
  if (entries.size < kept.length) {
    const twice = kept.find((entry) => entries.get(entry.file.location) !== entry)!;
    throw new CorruptTableError(`The table lists the data file ${twice.file.location} twice.`, {
      file: twice.file.location,
    });
  }
  return entries;
}

/** For a file whose table does not record its rows. */
export async function readRowCount({ runtime, store }: TableContext, location: string): Promise<number> {
  const [row] = await runtime.engine.withSession(undefined, async (session) => {
    const [file] = await openFiles(session, store, [{ location }]);
    return session.json(`SELECT num_rows FROM parquet_file_metadata(${pathList([file!.path])})`);
  });
  return Number(row!.num_rows);
}
