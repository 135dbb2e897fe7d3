import { messageOf } from "../../util/errors.js";
import { proxyFaultOf } from "../proxy/failures.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";

/**
 * The requests of one kind of remote storage. Each is sent once: `RemoteStore` adds the concurrency limit, the time
 * limit and the retries. Locations are whole URLs that `serves` has accepted. A failure is a `RequestError`.
 */
export interface Service {
  /** Whether this service's credentials may be sent for a location. A table's metadata can name any location. */
  serves(location: string): boolean;
  /** Undefined when there is no such file. A range that starts past the end has no bytes. */
  get(location: string, range: ByteRange | undefined, signal: AbortSignal): Promise<Download | undefined>;
  /** Whether the download of a range comes with its `info`, which saves a `stat`. */
  readonly describesDownloads?: boolean;
  /** Returns undefined for a missing file, and for a folder. */
  stat(location: string, signal: AbortSignal): Promise<FileInfo | undefined>;
  /** One page of a folder's direct entries. `startAfter` is a hint, which may be ignored. */
  list(folder: string, from: { startAfter?: string; token?: string }, signal: AbortSignal): Promise<Page>;
  /** Writes or replaces a file, which is seen whole or not at all. It may give the tag that listings will show. */
  put(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<string | void>;
  /** Writes a file only if it does not exist, as one atomic step. Returns false if it exists. */
  create(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean>;
  /** Writes a large local file under a name that nothing uses, in parts, each through `send`. */
  upload(location: string, file: UploadParts, send: Send): Promise<void>;
  /** Returns false only if the service reports that there was no such file. */
  delete(location: string, signal: AbortSignal): Promise<boolean>;
  /** As `Store.deleteFolder`. Absent if the service has no real folders, only prefixes of file names. */
  deleteFolder?(folder: string, unchangedSince: number, signal: AbortSignal): Promise<boolean>;
  /**
   * Identifies the server of a location, so that its conditional writes are probed once. Present only for a protocol
   * with many implementations, some of which ignore the condition of `create`.
   */
  readonly probeKey?: (location: string) => Promise<string | undefined>;
}

export interface Download {
  readonly body: AsyncIterable<Uint8Array>;
  /** What `stat` would say of the whole file, if the reply tells it. */
  readonly info?: FileInfo | undefined;
}

/** The size of the whole file, from the `Content-Range` header of a reply. */
export function wholeSize(contentRange: string | undefined): number | undefined {
  const size = /\/(\d+)$/.exec(contentRange ?? "")?.[1];
  return size === undefined ? undefined : Number(size);
}

export interface Page {
  /** Names without the folder. Files have their `info`. */
  readonly entries: readonly FolderEntry[];
  /** Absent on the last page. */
  readonly token?: string;
}

/** A local file in parts of equal size, except the last. Read each part inside `send`, so that memory stays bounded. */
export interface UploadParts {
  readonly size: number;
  readonly count: number;
  read(index: number): Promise<Uint8Array>;
}

/** Runs one request under the concurrency and time limits, and retries it after a transient failure. */
export type Send = <T>(request: Request<T>) => Promise<T>;

/** One request to a service. Calling `progress` restarts its time limit. */
export type Request<T> = (signal: AbortSignal, progress: () => void) => Promise<T>;

/** A failed request. Users see its message. It has no `cause`, because an SDK's error holds the signed request. */
export class RequestError extends Error {
  /** The same request may succeed later. */
  readonly retryable: boolean;
  /** The request certainly had no effect. */
  readonly notApplied: boolean;
  /** The reply's `Retry-After` header. */
  readonly retryAfter: string | undefined;
  /** The server answered 429. */
  readonly isThrottled: boolean;

  constructor(
    message: string,
    facts: { retryable: boolean; notApplied: boolean; retryAfter?: string; isThrottled?: boolean },
  ) {
    super(message);
    this.retryable = facts.retryable;
    this.notApplied = facts.notApplied;
    this.retryAfter = facts.retryAfter;
    this.isThrottled = facts.isThrottled ?? false;
  }

  /** Classifies a failure by its HTTP status. An undefined status means that no reply came. */
  static of(status: number | undefined, message: string, retryAfter?: string): RequestError {
    const outcomeUnknown = status === undefined || status >= 500 || status === 408;
    return new RequestError(message, {
      retryable: outcomeUnknown || status === 429,
      notApplied: !outcomeUnknown,
      retryAfter,
      isThrottled: status === 429,
    });
  }
}

/** A failure that wrote nothing, and that a retry would not fix. */
export function refusal(message: string): RequestError {
  return new RequestError(message, { retryable: false, notApplied: true });
}

/** A request that got no reply. It may have been applied, unless no connection was made. */
export function unanswered(code: string | undefined, message: string): RequestError {
  return new RequestError(message, { retryable: true, notApplied: code === "ECONNREFUSED" || code === "ENOTFOUND" });
}

/** The failure of a request that was never sent, because the proxy or its settings stopped it. Otherwise undefined. */
export function proxyFailure(error: unknown): RequestError | undefined {
  const fault = proxyFaultOf(error);
  return fault && new RequestError(fault.message, { retryable: fault.retryable, notApplied: true });
}

/** Obtains credentials. If that fails no request is sent, so the failure counts as not applied. */
export async function obtainCredentials<T>(service: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw refusal(`there are no ${service} credentials: ${messageOf(error)}`);
  }
}

/** The parts of a file in order, for a service that uploads it as one stream. It reports progress after each part. */
export async function* partsInOrder(file: UploadParts, progress: () => void): AsyncIterable<Uint8Array> {
  for (let index = 0; index < file.count; index++) {
    yield await file.read(index);
    progress();
  }
}
