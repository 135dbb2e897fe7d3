// Invariant: a commit that leaves rows out has them on the disk first. So the file is synced before each try to commit,
// and afterwards is emptied only if it is certain that nothing was committed.
import fs from "node:fs";
import { dirname, resolve } from "node:path";
import type { FileOptions } from "../engine/sources/file/file-options.js";
import { reasonOf, sync } from "../storage/disk.js";
import { checkLocalFile } from "../storage/location.js";
import type { BadRowOptions, WorkOptions } from "../table/shared/options.js";
import { ConflictError, InputError, StorageError } from "../util/errors.js";
import { badRowFormatter } from "./bad-rows-text.js";
import { withProgress } from "./terminal.js";

export interface BadRowFlags {
  readonly badRows?: string;
}

export const BAD_ROWS_FLAG = [
  "--bad-rows <file>",
  "put the rows that do not fit in this new .csv or .jsonl file, and commit the rest",
] as const;

/** Rows are buffered, and written to the file once they come to about this many characters. */
const BUFFER_LENGTH = 2 ** 19;

/** As `withProgress`, for a load whose bad rows go to the file at `path`, if one is given. */
export async function withBadRows<T>(
  path: string | undefined,
  source: FileOptions,
  load: (options: WorkOptions & BadRowOptions) => Promise<T>,
): Promise<T> {
  if (path === undefined) return withProgress(load);
  const fail = (cause: unknown): never => {
    throw new StorageError(`Cannot write ${path}: ${reasonOf(cause)}.`, { file: path, cause });
  };
  const onDisk = <Result>(call: () => Result): Result => {
    try {
      return call();
    } catch (cause) {
      return fail(cause);
    }
  };
  const existing = onDisk(() => fs.statSync(path, { throwIfNoEntry: false }));
  checkUnused(path, existing, source);
  const file = onDisk(() => fs.openSync(path, existing ? "a" : "ax"));
  const format = badRowFormatter(path, source.delimiter);
  let [buffer, mayHaveCommitted] = ["", false];
  const flush = (): void => {
    onDisk(() => fs.writeFileSync(file, buffer));
    buffer = "";
  };
  try {
    await sync(dirname(resolve(path))).catch(fail);
    return await withProgress((work) =>
      load({
        ...work,
        onBadRow(row, error) {
          buffer += format(row, error);
          if (buffer.length >= BUFFER_LENGTH) flush();
        },
        onProgress(progress) {
          work.onProgress?.(progress);
          if (progress.phase !== "committing") return;
          flush();
          onDisk(() => fs.fsyncSync(file));
          mayHaveCommitted = true;
        },
      }),
    );
  } catch (error) {
    // Rows that are left in the file would stop the same command from running again.
    if (!mayHaveCommitted || error instanceof ConflictError)
      await (existing ? fs.promises.truncate(path) : fs.promises.rm(path)).catch(() => undefined);
    throw error;
  } finally {
    fs.closeSync(file);
  }
}

/** A file with anything in it may be an input, or the only copy of an earlier load's bad rows. */
function checkUnused(path: string, existing: fs.Stats | undefined, source: FileOptions): void {
  checkLocalFile(path);
  const isInput = [source.file].flat().some((input) => typeof input === "string" && resolve(input) === resolve(path));
  if (!isInput && (!existing || (existing.isFile() && existing.size === 0))) return;
  const reason = isInput ? "is one of the files to load" : "exists, and is not an empty file";
  throw new InputError(`${path} ${reason}. Give --bad-rows a new file.`, { file: path });
}
