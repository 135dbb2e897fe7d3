import { deletedRows } from "../../../engine/read/deleted-rows.js";
import { inGroups, storedRows } from "../../../engine/read/file-rows.js";
import { forOutput } from "../../../engine/sql/reshape.js";
import { sqlNames } from "../../../engine/sql/sql-text.js";
import type { TableSnapshot } from "../../../formats/snapshot.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { CorruptTableError, UnsupportedError } from "../../../util/errors.js";
import { readerOf, type TableContext } from "../../shared/context.js";

/** Whether the failure was caused by the contents of some files, so that work on other files can still succeed. */
export function isFaultOfFiles(error: unknown): error is CorruptTableError | UnsupportedError {
  return error instanceof CorruptTableError || error instanceof UnsupportedError;
}

/** Those of the files whose rows or deletes cannot be read. A set that fails is split in half until each is found. */
export function findUnreadable(
  context: TableContext,
  { configuration }: TableSnapshot,
  files: readonly DataFile[],
  signal: AbortSignal | undefined,
): Promise<DataFile[]> {
  const { schema } = configuration;
  // DuckDB can answer a count from the footer, without decoding a page.
  const decoded = sqlNames(schema).map(
    (name, index) => `max(hash(CAST(${forOutput(name, schema[index]!.type)} AS VARCHAR)))`,
  );
  const read = (some: readonly DataFile[]): Promise<void> =>
    context.runtime.engine.withSession(signal, async (session) => {
      const reader = readerOf(context, session, configuration);
      await deletedRows(reader, some);
      await session.run(`SELECT ${decoded.join(", ")} FROM (${await storedRows(reader, some, schema)})`);
    });
  const search = async (sets: readonly DataFile[][]): Promise<DataFile[]> => {
    const found: DataFile[] = [];
    for (const set of sets) {
      await read(set).catch(async (error: unknown) => {
        if (!isFaultOfFiles(error)) throw error;
        found.push(...(set.length === 1 ? set : await search(inGroups(set, Math.ceil(set.length / 2)))));
      });
    }
    return found;
  };
  return search(inGroups(files));
}
