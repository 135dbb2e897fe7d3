// DuckDB's error for a damaged file seldom says which file it was, and is of the same type as its error for a bad
// value. So after a failure, and only then, the files are read again without the user's expressions.
import {
  CorruptFileError,
  missingFile,
  quoted,
  StorageError,
  UnsupportedError,
  VarveError,
} from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import { codeOf, isAbsence, readRange, reasonOf } from "../../storage/disk.js";
import type { LocalFile } from "../../storage/store.js";
import type { EngineError } from "../sql/engine-error.js";
import { decodingFault } from "../sql/failure-text.js";
import { mayConcernFile, translateFailure, type Diagnosis, type FailedSession } from "../sql/failures.js";
import { pathList } from "../sql/sql-text.js";

/** Finds, by bisection, the first item that fails on its own, and its failure. */
export async function firstFailing<T, Failure>(
  items: readonly T[],
  attempt: (some: readonly T[]) => Promise<Failure | undefined>,
): Promise<{ item: T; failure: Failure } | undefined> {
  const failure = items.length === 0 ? undefined : await attempt(items);
  if (failure === undefined) return undefined;
  if (items.length === 1) return { item: items[0]!, failure };
  const half = items.length >> 1;
  return (await firstFailing(items.slice(0, half), attempt)) ?? firstFailing(items.slice(half), attempt);
}

/** Wraps a query so that every value is decoded, which neither statistics nor the optimizer can avoid. */
export function readingAll(query: string): string {
  return `SELECT max(hash(COLUMNS(*))) FROM (${query})`;
}

/** Diagnoses a table's file that cannot be opened, or has no Parquet footer. */
export function unopenedFile(session: FailedSession, files: readonly LocalFile[]): Diagnosis {
  return async (cause) => {
    if (cause.type !== "IO" && !mayConcernFile(cause)) return undefined;
    for (const { location, path, copy } of files) {
      try {
        await readRange(path, { offset: 0, length: 1 });
      } catch (error) {
        if (!copy && (isAbsence(error, path) || codeOf(error) === "EISDIR")) return missingFile(location, { cause });
        const what = copy ? `the cached copy of ${location}` : location;
        return new StorageError(`Cannot read ${what}: ${reasonOf(error)}.`, { file: location, cause });
      }
    }
    if (!mayConcernFile(cause)) return undefined;
    // Skip remote files, whose footers have been decoded already, and paths with a backslash, which DuckDB opens only
    // through a link.
    const local = files.filter(({ path, copy }) => !copy && !path.includes("\\"));
    const found = await firstFailing(local, (some) =>
      session.attempt(`SELECT count(*) FROM parquet_schema(${pathList(some.map(({ path }) => path))})`),
    );
    return found && unreadable(session, found.item.location, undefined, found.failure);
  };
}

export function unreadable(
  session: FailedSession,
  location: string,
  column: Field | undefined,
  cause: EngineError,
): VarveError {
  const isCast = cause.type === "Conversion";
  if (!isCast && !mayConcernFile(cause) && cause.type !== "Binder") return translateFailure(cause, session);
  const what = column ? `Column ${quoted(column.name)} of the data file` : "The data file";
  const message = `${what} ${location} cannot be read: ${decodingFault(cause, session)}`;
  const options = { file: location, column: column?.name, cause };
  return cause.type === "Not implemented"
    ? new UnsupportedError(message, options)
    : new CorruptFileError(location, message, options);
}
