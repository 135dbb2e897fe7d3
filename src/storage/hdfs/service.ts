// HDFS as a `Service`.
//
// Invariant: a file appears whole or not at all, and of several writers that create the same name at most one succeeds.
// HDFS shows a file while it is being written, so each file is written under a hidden name and then renamed. A WebHDFS
// RENAME with `renameoptions=NONE` is atomic, and fails if the destination exists. The race: a gateway may send the
// rename twice, and report that the second failed although the first succeeded. `#write` then reports an unknown
// outcome.

import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { z } from "zod";
import { InputError } from "../../util/errors.js";
import { joinLocation, parentOf } from "../location.js";
import {
  partsInOrder,
  RequestError,
  type Download,
  type Page,
  type Send,
  type Service,
  type UploadParts,
} from "../remote/service.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";
import { Cluster } from "./cluster.js";
import { HadoopError, jsonOf } from "./http.js";
import type { Body } from "../remote/http.js";
import { checkHdfsOptions, type HdfsOptions } from "./options.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import { warnOf } from "../../util/events/warnings.js";

const ADDRESS = /^(hdfs|webhdfs|swebhdfs):\/\/([\w.:[\]-]*)(\/.*)?$/is;

const STATUS = z.object({
  pathSuffix: z.string(),
  type: z.string(),
  length: z.number(),
  modificationTime: z.number(),
  fileId: z.number().optional(),
});
const FILE_STATUS = z.object({ FileStatus: STATUS });
const LISTING = z.object({
  DirectoryListing: z.object({
    partialListing: z.object({ FileStatuses: z.object({ FileStatus: z.array(STATUS) }) }),
    remainingEntries: z.number(),
  }),
});
const OUTCOME = z.object({ boolean: z.boolean() });

type Status = z.infer<typeof STATUS>;

/** HDFS, through its name nodes' WebHDFS interface. */
export function hdfsService(root: string, options: HdfsOptions, events: RequestEvents): Service {
  const address = addressOf(root);
  if (address === undefined) {
    throw new InputError('An HDFS location is hdfs://host:port/path, with no user, and no "." or ".." in the path.');
  }
  const endpoint = options.endpoint ?? defaultEndpoint(address.origin);
  checkHdfsOptions({ endpoint });
  return new HdfsService(address.origin, new Cluster([endpoint].flat(), options, events));
}

function defaultEndpoint(origin: string): string | string[] {
  const [scheme, host] = origin.split("://");
  if (scheme !== "hdfs" && host) {
    const [protocol, port] = scheme === "webhdfs" ? ["http", 9870] : ["https", 9871];
    return `${protocol}://${/:\d+$/.test(host) ? host : `${host}:${port}`}`;
  }
  const listed = process.env.VARVE_HDFS_ENDPOINT;
  if (listed) return listed.split(",").map((endpoint) => endpoint.trim());
  throw new InputError(
    "Varve reaches HDFS over HTTP. Give the name node's address, such as http://namenode:9870, as " +
      "storage.hdfs.endpoint or VARVE_HDFS_ENDPOINT, or use a webhdfs:// location.",
  );
}

/**
 * Parses an HDFS location. `.` and `..` are refused, because a URL would resolve them to a different file, or to
 * another of the name node's web pages.
 */
function addressOf(location: string): { origin: string; path: string } | undefined {
  const [, scheme, host, path = "/"] = ADDRESS.exec(location) ?? [];
  if (scheme === undefined || /\/\.\.?(\/|$)/.test(path)) return undefined;
  return { origin: `${scheme}://${host}`.toLowerCase(), path };
}

const pathOf = (location: string): string => addressOf(location)!.path;

class HdfsService implements Service {
  readonly #origin: string;
  readonly #cluster: Cluster;

  constructor(origin: string, cluster: Cluster) {
    this.#origin = origin;
    this.#cluster = cluster;
  }

  serves(location: string): boolean {
    return addressOf(location)?.origin === this.#origin;
  }

  async get(location: string, range: ByteRange | undefined, signal: AbortSignal): Promise<Download | undefined> {
    try {
      return { body: await this.#cluster.transfer(pathOf(location), { op: "OPEN", ...range }, signal) };
    } catch (error) {
      if (isMissing(error)) return undefined;
      // Hadoop has no specific exception for a range past the end of the file, so check the file's size.
      const info = range && error instanceof HadoopError && !error.notApplied && (await this.stat(location, signal));
      if (info && range.offset >= info.size) return { body: Readable.from([]) };
      throw error;
    }
  }

  async stat(location: string, signal: AbortSignal): Promise<FileInfo | undefined> {
    const status = await this.#status(pathOf(location), signal);
    return status && entryOf(status).info;
  }

  async list(folder: string, from: { startAfter?: string; token?: string }, signal: AbortSignal): Promise<Page> {
    const query = { op: "LISTSTATUS_BATCH", startafter: from.token ?? from.startAfter };
    const reply = await this.#cluster.ask("GET", pathOf(folder), query, signal).catch(unlessMissing);
    if (reply === undefined) return { entries: [] };
    const { partialListing, remainingEntries } = (await jsonOf(reply, LISTING)).DirectoryListing;
    // Listing a file, rather than a folder, returns the file itself with an empty name.
    const entries = partialListing.FileStatuses.FileStatus.map(entryOf).filter(({ name }) => name !== "");
    return { entries, token: remainingEntries > 0 ? entries.at(-1)?.name : undefined };
  }

  put(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<void> {
    return this.#write(pathOf(location), { size: bytes.length, chunks: [bytes] }, "OVERWRITE", signal);
  }

  async create(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean> {
    try {
      await this.#write(pathOf(location), { size: bytes.length, chunks: [bytes] }, "NONE", signal);
      return true;
    } catch (error) {
      if (error instanceof HadoopError && error.exception === "FileAlreadyExistsException") return false;
      throw error;
    }
  }

  upload(location: string, file: UploadParts, send: Send): Promise<void> {
    // The file is sent as one stream. HDFS has no multipart upload, and concatenating files would leave a small block
    // for each part.
    return send((signal, progress) =>
      this.#write(pathOf(location), { size: file.size, chunks: partsInOrder(file, progress) }, "OVERWRITE", signal),
    );
  }

  delete(location: string, signal: AbortSignal): Promise<boolean> {
    return this.#delete(pathOf(location), signal);
  }

  async deleteFolder(folder: string, unchangedSince: number, signal: AbortSignal): Promise<boolean> {
    const status = await this.#status(pathOf(folder), signal);
    if (status?.type !== "DIRECTORY" || status.modificationTime > unchangedSince) return false;
    return this.#delete(pathOf(folder), signal).catch((error: unknown) => {
      if (error instanceof HadoopError && error.exception === "PathIsNotEmptyDirectoryException") return false;
      throw error;
    });
  }

  async #status(path: string, signal: AbortSignal): Promise<Status | undefined> {
    const reply = await this.#cluster.ask("GET", path, { op: "GETFILESTATUS" }, signal).catch(unlessMissing);
    return reply && (await jsonOf(reply, FILE_STATUS)).FileStatus;
  }

  async #delete(path: string, signal: AbortSignal): Promise<boolean> {
    const reply = await this.#cluster.ask("DELETE", path, { op: "DELETE", recursive: "false" }, signal);
    return (await jsonOf(reply, OUTCOME)).boolean;
  }

  /** A file is visible while it is written, so it is written under a hidden name and then renamed. */
  async #write(path: string, body: Body, mode: "NONE" | "OVERWRITE", signal: AbortSignal): Promise<void> {
    const draft = joinLocation(parentOf(path), `.${randomUUID()}.tmp`);
    let renaming = false;
    try {
      // Without `sync_block`, data nodes acknowledge bytes that are only in their memory.
      (await this.#cluster.transfer(draft, { op: "CREATE", createflag: "create,sync_block" }, signal, body)).resume();
      renaming = true;
      // Without any option, a rename onto a folder would move the file into it, and report success.
      const query = { op: "RENAME", destination: path, renameoptions: mode };
      const reply = await this.#cluster.ask("PUT", draft, query, signal);
      if (reply.statusCode !== 200 || (await reply.toArray()).length > 0) {
        const message = "the endpoint ignores the options of a rename, as HttpFS does. Give a name node's address";
        throw new RequestError(message, { retryable: false, notApplied: false });
      }
    } catch (error) {
      // Deleting the draft also makes a rename that is still in flight fail. If the delete fails, vacuum removes the
      // draft.
      const wasThere = await this.#delete(draft, signal).catch(warnOf(this.#cluster.events.emit, "ORPHAN_NOT_DELETED"));
      if (!(error instanceof RequestError)) throw error;
      if (!renaming) throw new RequestError(error.message, { ...error, notApplied: true });
      // A gateway or router may have sent the rename twice, and the second is refused if the first succeeded. So if the
      // draft is gone, the outcome is unknown.
      const mayBeRenamed = wasThere === false || isMissing(error);
      throw error.notApplied && mayBeRenamed ? RequestError.of(undefined, error.message) : error;
    }
  }
}

function entryOf({ pathSuffix: name, type, length, modificationTime, fileId }: Status): FolderEntry {
  if (type !== "FILE") return { name, kind: type === "DIRECTORY" ? "folder" : "other" };
  return { name, kind: "file", info: { size: length, modifiedAt: modificationTime, tag: fileId?.toString() } };
}

/**
 * Hadoop throws AccessControlException both for a path whose parent is a file and for a lack of permission. The first
 * message starts with the path. The second starts with other words, so no file name can make it match this pattern.
 */
const THROUGH_FILE = /^HDFS answered AccessControlException: \/.* \(is not a directory\)/;

function isMissing(error: unknown): boolean {
  if (!(error instanceof HadoopError)) return false;
  return THROUGH_FILE.test(error.message) || error.exception === "FileNotFoundException";
}

function unlessMissing(error: unknown): undefined {
  if (!isMissing(error)) throw error;
  return undefined;
}
