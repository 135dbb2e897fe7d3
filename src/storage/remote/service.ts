import { messageOf } from "../../util/errors.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";

/**
 * The requests of one kind of remote storage. Each is sent once: `RemoteStore` adds the bound, the time limit and the
 * retries. Locations are whole URLs that `serves` has accepted. A failure is a `RequestError`.
 */
export interface Service {
  /** Whether these credentials may be sent for a location. A table's metadata can name any. */
  serves(location: string): boolean;
  /** Undefined when there is no such file. A range that starts past the end has no bytes. */
  get(location: string, range: ByteRange | undefined, signal: AbortSignal): Promise<Download | undefined>;
  /** Undefined for a folder too. */
  stat(location: string, signal: AbortSignal): Promise<FileInfo | undefined>;
  /** A part of what lies directly in a folder, in ascending order. `startAfter` is a hint, which may be ignored. */
  list(folder: string, from: { startAfter?: string; token?: string }, signal: AbortSignal): Promise<Page>;
  /** Writes or replaces a file, which is seen whole or not at all. */
  put(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<void>;
  /** As `put`, in one atomic step with the check that there is no such file. False if there is. */
  create(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean>;
  /** Writes a large local file under a name that nothing uses, in parts, each through `send`. */
  upload(location: string, file: UploadParts, send: Send): Promise<void>;
  /** False only if the service tells that there was no such file. */
  delete(location: string, signal: AbortSignal): Promise<boolean>;
  /** As `Store.deleteFolder`. Absent where a folder is only a part of its files' names. */
  deleteFolder?(folder: string, unchangedSince: number, signal: AbortSignal): Promise<boolean>;
  /** For a protocol that many servers speak, some of which ignore the condition of `create`: names the server. */
  readonly probeKey?: (location: string) => Promise<string | undefined>;
}

export interface Download {
  readonly body: AsyncIterable<Uint8Array>;
}

export interface Page {
  /** Names without the folder. Files have their `info`. */
  readonly entries: readonly FolderEntry[];
  /** Absent on the last page. */
  readonly token?: string;
}

/** A local file in pieces of equal size, but for the last. Read one inside `send`, so that memory stays bounded. */
export interface UploadParts {
  readonly size: number;
  readonly count: number;
  read(index: number): Promise<Uint8Array>;
}

/** Runs one request within the bound and the time limit, and again after a transient failure. */
export type Send = <T>(request: Request<T>) => Promise<T>;

/** `progress` starts the time limit again. */
export type Request<T> = (signal: AbortSignal, progress: () => void) => Promise<T>;

/** Its message reaches users and it has no `cause`, because an SDK's error holds the signed request. */
export class RequestError extends Error {
  /** The same request may succeed later. */
  readonly retryable: boolean;
  /** The service answered that it did nothing. */
  readonly notApplied: boolean;
  /** The reply's header of that name. */
  readonly retryAfter: string | undefined;

  constructor(message: string, facts: { retryable: boolean; notApplied: boolean; retryAfter?: string }) {
    super(message);
    this.retryable = facts.retryable;
    this.notApplied = facts.notApplied;
    this.retryAfter = facts.retryAfter;
  }

  /** The usual meaning of an HTTP status. Without one, no answer came. */
  static of(status: number | undefined, message: string, retryAfter?: string): RequestError {
    const inDoubt = status === undefined || status >= 500 || status === 408;
    return new RequestError(message, { retryable: inDoubt || status === 429, notApplied: !inDoubt, retryAfter });
  }
}

/** A failure that wrote nothing, and that another try would meet again. */
export function refusal(message: string): RequestError {
  return new RequestError(message, { retryable: false, notApplied: true });
}

/** A request that got no answer. It was certainly not sent only if no connection was made. */
export function unanswered(code: string | undefined, message: string): RequestError {
  return new RequestError(message, { retryable: true, notApplied: code === "ECONNREFUSED" || code === "ENOTFOUND" });
}

/** Without credentials no request is sent, so nothing is in doubt. */
export async function signingIn<T>(service: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw refusal(`there are no ${service} credentials: ${messageOf(error)}`);
  }
}
