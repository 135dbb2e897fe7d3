// The class of an error comes from what failed, never from words in a message, since messages contain users' data. The
// evidence is DuckDB's exception type, the system's error number, a marker that only Varve's own SQL has, and the
// result of retrying each of the statement's files and expressions alone (`failed-file.ts` and `failed-expression.ts`).
import { randomBytes } from "node:crypto";
import { constants } from "node:os";
import { CorruptTableError, InputError, StorageError, UnsupportedError, type VarveError } from "../../util/errors.js";
import { describeErrno } from "../../storage/disk.js";
import type { EngineError } from "./engine-error.js";
import { memoryFailure, withoutInternalNames, writeFailure, type KnownPaths } from "./failure-text.js";
import { untag } from "./places.js";

/**
 * Marks the errors that Varve's own SQL raises. It is random, so no user's value, name or `error()` call contains it.
 */
export const MARK = randomBytes(8).toString("hex");

const RAISED = { I: InputError, D: CorruptTableError };

function raise(kind: keyof typeof RAISED, pieces: readonly string[]): string {
  return `error(concat('${MARK}${kind}', ${pieces.join(", ")}))`;
}

/** SQL that fails the query with an `InputError`. The pieces are SQL too, joined into the message. */
export function refuse(...pieces: string[]): string {
  return raise("I", pieces);
}

/** As `refuse`, with a `CorruptTableError`. */
export function reportCorruption(...pieces: string[]): string {
  return raise("D", pieces);
}

const REFUSAL = `error(concat('${MARK}I', `;

/** Rewrites each `refuse` in the SQL so that its message starts with `place`, which is SQL too. */
export function refusingAt(sql: string, place: string): string {
  return sql.replaceAll(REFUSAL, () => `${REFUSAL}${place}, ': ', `);
}

/** A macro that fails as a cast does. It exists while a session reports its refusals. */
export const CATCHABLE_ERROR = "varve_fail";

/** Rewrites each `refuse` in the SQL as a failure that TRY can catch. TRY does not accept a call of `error`. */
export function catchable(sql: string): string {
  return sql.replaceAll(REFUSAL, `${CATCHABLE_ERROR}(concat(`);
}

/** The words and the place of a message that `refuse` made, as the SQL function `error` gets it. */
export function refusalIn(text: string): ReturnType<typeof untag> | undefined {
  return text.startsWith(`${MARK}I`) ? untag(text.slice(MARK.length + 1)) : undefined;
}

const RAISED_MESSAGE = new RegExp(`${MARK}([ID])(?!')(.*)$`, "s");

/** The error that `refuse` or `reportCorruption` raised, if that is how the statement failed. */
export function raisedError(cause: EngineError): VarveError | undefined {
  const [, kind, text] = RAISED_MESSAGE.exec(cause.message) ?? [];
  if (text === undefined) return undefined;
  const { message, place } = untag(text);
  return new RAISED[kind as keyof typeof RAISED](message, { ...place, cause });
}

/** What a diagnosis needs of the session whose statement failed. */
export interface FailedSession extends KnownPaths {
  attempt(sql: string): Promise<EngineError | undefined>;
  isValid(sql: string): Promise<boolean>;
}

/** Finds out whether one thing that a statement used is why it failed, and if so gives the error to throw. */
export type Diagnosis = (failure: EngineError) => Promise<VarveError | undefined>;

/** The types of exception that are about the statement's text, and so are raised before any row is read. */
const OF_THE_TEXT = ["Parser", "Syntax", "Binder", "Catalog", "Permission"];

/** Whether reading a file could have caused the failure. Most mistakes in a query can be ruled out without reading. */
export function mayConcernFile(failure: EngineError): boolean {
  const isFailedCast = failure.type === "Conversion" && failure.position !== undefined;
  // EINVAL can be the file's fault: the system returns it when a corrupt footer has made an offset negative.
  const isRefused = failure.type === "IO" && failure.errno !== undefined && failure.errno !== constants.errno.EINVAL;
  return (
    !isFailedCast &&
    !isRefused &&
    failure.type !== "Out of Memory" &&
    !OF_THE_TEXT.includes(failure.type) &&
    !raisedError(failure)
  );
}

/** The error for a failure that no diagnosis has explained. */
export function translateFailure(cause: EngineError, paths: KnownPaths): VarveError {
  const raised = raisedError(cause);
  if (raised) return raised;
  const message = withoutInternalNames(cause, paths.fileNames);
  if (cause.type === "IO" && cause.errno !== undefined)
    return new StorageError(writeFailure(cause, describeErrno(cause.errno), paths), { cause });
  if (cause.type !== "Out of Memory" && paths.scratch.isNamedIn(message))
    return new StorageError(`A temporary file in ${paths.scratch.parent} was removed or changed while in use.`, {
      cause,
    });
  switch (cause.type) {
    case "IO":
      // With a position, it is about a file that the user's own SQL names, as in read_csv('...').
      return cause.position === undefined ? new StorageError(message, { cause }) : new InputError(message, { cause });
    case "Out of Memory":
      return new StorageError(memoryFailure(cause, paths), { cause });
    case "Permission":
      return new InputError(`${message}. Queries may open only the runtime's allowedPaths.`, { cause });
    case "INTERNAL":
    case "FATAL":
      return new UnsupportedError(`The query engine cannot do this: ${message}`, { cause });
    default:
      // This includes the type "Not implemented", which DuckDB gives to mistakes such as an unknown time zone.
      return new InputError(message, { cause });
  }
}
