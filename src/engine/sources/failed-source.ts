import { InputError, quoted, StorageError, UnsupportedError, type VarveError } from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import { readRange, reasonOf } from "../../storage/disk.js";
import type { Relation } from "../sql/conform.js";
import type { EngineError } from "../sql/engine-error.js";
import type { Session } from "../duckdb/engine.js";
import { firstFailing, readingAll } from "../duckdb/failed-file.js";
import { decodingFault } from "../sql/failure-text.js";
import { mayConcernFile, raisedError, type Diagnosis } from "../sql/failures.js";
import { sqlNameIn } from "../sql/sql-text.js";
import type { InputFile } from "./file/file-bytes.js";
import { findRow } from "./file/file-groups.js";
import { withFilePlace, FINGERPRINT, type FileReader } from "./file/file-reader.js";

type NamedFile = Pick<InputFile, "name" | "path">;

/** Which of a source's files a session has used so far. It shows which file a failure can be about. */
export interface SourceReading {
  readonly readers: FileReader[];
  /** The reader whose own statements are running now. They read no other file, and contain none of the user's SQL. */
  current: FileReader | undefined;
  /** The relations that have been given to other statements. */
  readonly relations: Map<FileReader, Relation>;
}

/** Says which of the files a failure is about, and in which line or column, if it is about one of them. */
export function failedSource(session: Session, reading: SourceReading): Diagnosis {
  return async (failure) => {
    const { readers, current, relations } = reading;
    const files = readers.flatMap(({ file }): readonly NamedFile[] => file.group ?? [file]);
    for (const { path, name } of files) session.alias(path, name);
    const raised = raisedError(failure);
    if (raised) return located(session, raised, readers);
    const unopened = failure.type === "IO" ? await unopenedFile(files, failure) : undefined;
    if (unopened || !mayConcernFile(failure)) return unopened;
    if (current?.file.group) return unreadableMember(session, current);
    if (current) return unreadable(session, current, undefined, failure);
    for (const [reader, { sql, fields }] of relations) {
      const own = await session.attempt(readingAll(sql));
      if (!own) continue;
      if (!mayConcernFile(own)) return located(session, raisedError(own), readers);
      if (reader.file.group) return unreadableMember(session, reader);
      const select = (some: readonly Field[]): string => some.map((it) => sqlNameIn(fields, it)).join(", ");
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
  const { path, group } = reader.file;
  const { where, name } = await engine
    .withSession(signal, (session) => findRow(session, reader, fingerprint!))
    .catch(() => ({ where: "A row", name: group ? "one of the files" : reader.file.name }));
  const { column, cause } = refusal!;
  return withFilePlace(new InputError(`${where} of ${name}${rest!.slice(path.length)}`, { column, cause }), name);
}

/** Finds the first file of a group that cannot be read alone. */
function unreadableMember({ engine, signal }: Session, reader: FileReader): Promise<VarveError | undefined> {
  // Opening a reader can run statements, whose failures must not lead back here.
  return engine.withSession(signal, async (session) => {
    const found = await firstFailing(reader.file.group!, async (some) => {
      const failure = await session.attempt(readingAll((await reader.forGroup!(some).originals(session)).sql));
      return failure && mayConcernFile(failure) ? failure : undefined;
    });
    if (found) session.alias(found.item.path, found.item.name);
    return found && unreadable(session, reader.forGroup!([found.item]), undefined, found.failure);
  });
}

async function unopenedFile(files: readonly NamedFile[], cause: EngineError): Promise<VarveError | undefined> {
  for (const file of files) {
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
  return withFilePlace(new Failure(message, { column: column?.name, cause }), reader.file.name);
}
