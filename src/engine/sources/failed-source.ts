import { InputError, quoted, StorageError, UnsupportedError, type VarveError } from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import { readRange, reasonOf } from "../../storage/disk.js";
import type { Relation } from "../sql/conform.js";
import type { EngineError } from "../sql/engine-error.js";
import type { Session } from "../duckdb/engine.js";
import { firstFailing, readingAll } from "../duckdb/failed-file.js";
import { decodingFault } from "../sql/failure-text.js";
import { mayConcernFile, raisedError, type Diagnosis } from "../sql/failures.js";
import { sqlNames } from "../sql/sql-text.js";
import { aboutFile, FINGERPRINT, type FileReader } from "./file/file-reader.js";

/** How far a session has come with the files of a source. */
export interface SourceReading {
  readonly readers: readonly FileReader[];
  /** The reader whose own statements are running now. They read no other file, and contain none of the user's SQL. */
  current: FileReader | undefined;
  /** The rows that have been handed on to other statements. */
  readonly relations: Map<FileReader, Relation>;
}

/** Says which of the files a failure is about, and in which line or column, if it is about one of them. */
export function failedSource(session: Session, reading: SourceReading): Diagnosis {
  return async (failure) => {
    const { readers, current, relations } = reading;
    for (const { file } of readers) session.alias(file.path, file.name);
    const raised = raisedError(failure);
    if (raised) return located(session, raised, readers);
    const unopened = failure.type === "IO" ? await unopenedFile(readers, failure) : undefined;
    if (unopened || !mayConcernFile(failure)) return unopened;
    if (current) return unreadable(session, current, undefined, failure);
    for (const [reader, { sql, fields }] of relations) {
      const own = await session.attempt(readingAll(sql));
      if (!own) continue;
      if (!mayConcernFile(own)) return located(session, raisedError(own), readers);
      const select = (some: readonly Field[]): string =>
        some.map((it) => sqlNames(fields)[fields.indexOf(it)]).join(", ");
      // Only Parquet is read column by column.
      const columns = reader.file.format === "parquet" ? fields : [];
      const column = await firstFailing(columns, (some) =>
        session.attempt(readingAll(`SELECT ${select(some)} FROM (${sql})`)),
      );
      return unreadable(session, reader, column?.item, column?.failure ?? own);
    }
    return undefined;
  };
}

/**
 * An error about a row of a text file starts with `placeByFingerprint`. This replaces that with the line or row number.
 */
async function located(
  { engine, signal }: Session,
  refusal: VarveError | undefined,
  readers: readonly FileReader[],
): Promise<VarveError | undefined> {
  const [, fingerprint, rest] = new RegExp(`^${FINGERPRINT} (\\d+) (.*)$`, "s").exec(refusal?.message ?? "") ?? [];
  const [reader] = readers
    .filter(({ file }) => rest?.startsWith(file.path))
    .sort((a, b) => b.file.path.length - a.file.path.length);
  if (!reader?.locate) return undefined;
  const where = await engine
    .withSession(signal, (session) => reader.locate!(session, fingerprint!))
    .catch(() => "A row");
  const { name, path } = reader.file;
  const { column, cause } = refusal!;
  return aboutFile(new InputError(`${where} of ${name}${rest!.slice(path.length)}`, { column, cause }), name);
}

async function unopenedFile(readers: readonly FileReader[], cause: EngineError): Promise<VarveError | undefined> {
  for (const { file } of readers) {
    try {
      await readRange(file.path, { offset: 0, length: 1 });
    } catch (error) {
      return new StorageError(`Cannot read ${file.name}: ${reasonOf(error)}.`, { file: file.name, cause });
    }
  }
  return undefined;
}

async function unreadable(
  session: Session,
  reader: FileReader,
  column: Field | undefined,
  cause: EngineError,
): Promise<VarveError> {
  const what = column ? `column ${quoted(column.name)} of ${reader.file.name}` : reader.file.name;
  const message = (await reader.reword?.(cause.message)) ?? `Cannot read ${what}: ${decodingFault(cause, session)}`;
  const Failure = cause.type === "Not implemented" ? UnsupportedError : InputError;
  return aboutFile(new Failure(message, { column: column?.name, cause }), reader.file.name);
}
