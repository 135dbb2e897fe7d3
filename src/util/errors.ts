import { isError } from "./built-ins.js";

/** The stable code of each failure. The class that carries it says what the caller can do next. */
export type ErrorCode = InputErrorCode | "CONFLICT" | "COMMIT_UNKNOWN" | "UNSUPPORTED" | "CORRUPT_TABLE" | "STORAGE";

type InputErrorCode = "INVALID_INPUT" | "TABLE_NOT_FOUND" | "TABLE_EXISTS" | "VERSION_NOT_FOUND";

/** Where the cause of an error lies. `VarveError` describes the parts. */
export interface ErrorPlace {
  readonly row?: number | undefined;
  readonly column?: string | undefined;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
}

/** The base of every error that Varve throws. */
export abstract class VarveError extends Error {
  abstract readonly code: ErrorCode;
  /** The location of the table concerned. */
  table: string | undefined;
  /** Where in a SQL statement the cause lies, counted from 1. */
  position?: { readonly line: number; readonly column: number };
  /** The row of the source, counted from 1, and within its file if it has one. */
  declare readonly row?: number;
  /** The column's name. For a nested value it is the path, such as `address.city`. */
  declare readonly column?: string;
  /** A file that is loaded, as the caller named it, or the location of one of the table's files. */
  declare readonly file?: string;
  /** The line of a text file, counted from 1. */
  declare readonly line?: number;

  constructor(message: string, options?: ErrorOptions & ErrorPlace) {
    super(message, options);
    // Each class states its name, since a minifier renames classes.
    this.name = new.target.name;
    Object.assign(this, placeOf(options ?? {}));
  }

  /** The message without the table's location at its start, for showing to someone who should not see that location. */
  get detail(): string {
    const prefix = `Table ${this.table}: `;
    return this.message.startsWith(prefix) ? this.message.slice(prefix.length) : this.message;
  }
}

/** Fix the input: a value, column, filter, path or version is wrong. The table is as it was. */
export class InputError extends VarveError {
  /** @internal */
  static override readonly name: string = "InputError";
  readonly code: InputErrorCode;

  constructor(message: string, options?: ErrorOptions & ErrorPlace & { code?: InputErrorCode }) {
    super(message, options);
    this.code = options?.code ?? "INVALID_INPUT";
  }
}

/** Try again: other writers kept winning until the retries ran out. Nothing was committed. */
export class ConflictError extends VarveError {
  /** @internal */
  static override readonly name: string = "ConflictError";
  readonly code = "CONFLICT";
}

/** Find out whether the commit landed before trying again. No file was deleted. */
export class CommitUnknownError extends VarveError {
  /** @internal */
  static override readonly name: string = "CommitUnknownError";
  readonly code = "COMMIT_UNKNOWN";
  /** The id to look for in the table's history. */
  readonly commitId: string;

  constructor(commitId: string, reason: string, options?: ErrorOptions) {
    super(
      `Commit ${commitId} may or may not have landed: ${reason.replace(/\.$/, "")}. Nothing was deleted. ` +
        "Look for this id in the history before writing the same rows again.",
      options,
    );
    this.commitId = commitId;
  }
}

/** Do without the feature that the message names, or use another engine for it. */
export class UnsupportedError extends VarveError {
  /** @internal */
  static override readonly name: string = "UnsupportedError";
  readonly code = "UNSUPPORTED";
}

/** Repair the table: the file that the message names is damaged or missing. */
export class CorruptTableError extends VarveError {
  /** @internal */
  static override readonly name: string = "CorruptTableError";
  readonly code = "CORRUPT_TABLE";
}

/** Look at the storage: it is full, unreachable or refuses access. */
export class StorageError extends VarveError {
  /** @internal */
  static override readonly name: string = "StorageError";
  readonly code = "STORAGE";
}

/**
 * A `CorruptTableError` that tells the code that catches it which file is at fault, and whether that file is missing.
 */
export class CorruptFileError extends CorruptTableError {
  override name = "CorruptTableError";
  readonly location: string;
  readonly missing: boolean;

  constructor(location: string, message: string, options?: ErrorOptions & ErrorPlace & { missing?: boolean }) {
    super(message, { file: location, ...options });
    this.location = location;
    this.missing = options?.missing ?? false;
  }
}

/** The parts of a place that are known, for example to carry them over to an error that wraps another. */
export function placeOf({ row, column, file, line }: ErrorPlace): ErrorPlace {
  return Object.fromEntries(Object.entries({ row, column, file, line }).filter(([, part]) => part !== undefined));
}

export function missingFile(location: string, options?: ErrorOptions): CorruptTableError {
  const message = `The file ${location} is missing. If this is an old version, it may have been vacuumed.`;
  return new CorruptFileError(location, message, { ...options, missing: true });
}

/** Lower layers do not know which table they serve, so the public entry points add it, once. */
export function nameTable(error: unknown, location: string | undefined): unknown {
  if (error instanceof VarveError && error.table === undefined && location !== undefined) {
    const { message, stack } = error;
    error.table = location;
    error.message = `Table ${location}: ${message}`;
    error.stack = stack?.replace(message, () => error.message);
  }
  return error;
}

export function messageOf(error: unknown): string {
  return isError(error) ? error.message : String(error);
}

/** Quotes a user's text for a message: short, on one line, and with no control characters. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}

/** The error for work that a runtime's `close` has stopped or refused. */
export function runtimeClosed(): InputError {
  return new InputError("The runtime is closed.");
}

export function isMissingVersion(error: unknown): boolean {
  return error instanceof InputError && error.code === "VERSION_NOT_FOUND";
}

export function isMissingTable(error: unknown): boolean {
  return error instanceof InputError && error.code === "TABLE_NOT_FOUND";
}

/** A handler for `catch`, which gives undefined if the table does not exist, and throws any other error. */
export function ignoreMissingTable(error: unknown): undefined {
  if (!isMissingTable(error)) throw error;
}

/** Whether an error says that the table to be created is there already. */
export function isExistingTable(error: unknown): boolean {
  return error instanceof InputError && error.code === "TABLE_EXISTS";
}

/** The first ten names, and how many more there are, for a message. */
export function firstFew(names: readonly string[]): string {
  return `${names.slice(0, 10).join(", ")}${names.length > 10 ? ` and ${names.length - 10} more` : ""}`;
}
