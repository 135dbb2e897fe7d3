// Azure Blob Storage as a `Service`.
//
// Invariant: of several writers that create the same blob, at most one succeeds. `create` is a Put Blob request with
// `If-None-Match: *`, which Azure evaluates atomically with the write ("Specifying conditional headers for Blob service
// operations"). The race: if a reply is lost, a retry finds the writer's own blob and reports the name as taken. So the
// SDK's retries are turned off, and `Requests` tracks whether any attempt may have been applied.

import { RestError, type BlockBlobClient, type ContainerClient } from "@azure/storage-blob";
import { Readable } from "node:stream";
import { InputError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import { proxyAdvice, proxyMode } from "../proxy/settings.js";
import {
  proxyFailure,
  RequestError,
  type Download,
  type Page,
  type UploadParts,
  type Send,
  type Service,
  wholeSize,
} from "../remote/service.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";
import { openAccount, type Account } from "./account.js";
import { addressOf } from "./address.js";
import type { AzureOptions } from "./options.js";
import type { RequestEvents } from "../../util/events/request-events.js";

const MISSING = ["BlobNotFound", "PathNotFound"];
/**
 * Error codes which mean that the blob exists. Azure can return the last four before it checks `If-None-Match`, but
 * only for an existing blob.
 */
const TAKEN = [
  "BlobAlreadyExists",
  "PathAlreadyExists",
  "ConditionNotMet",
  "LeaseIdMissing",
  "UnauthorizedBlobOverwrite",
  "BlobImmutableDueToPolicy",
  "BlobImmutableDueToLegalHold",
];

/** Azure Blob Storage and Data Lake Storage, through the Blob interface that both have. */
export function azureService(root: string, options: AzureOptions, events: RequestEvents): Service {
  const address = addressOf(root);
  if (address === undefined) {
    throw new InputError(
      "An Azure location is abfss://container@account.dfs.core.windows.net/path or az://container/path, " +
        'with no "." or ".." in the path.',
    );
  }
  return new AzureService(openAccount(address, options, events));
}

class AzureService implements Service {
  readonly describesDownloads = true;
  readonly #account: Account;

  constructor(account: Account) {
    this.#account = account;
  }

  serves(location: string): boolean {
    const address = addressOf(location);
    return address !== undefined && this.#account.holds(address);
  }

  get(location: string, range: ByteRange | undefined, abortSignal: AbortSignal): Promise<Download | undefined> {
    return this.#onBlob(location, async (blob) => {
      const reply = await blob
        .download(range?.offset, range?.length, { abortSignal, maxRetryRequests: 0 })
        .catch(unless([...MISSING, "InvalidRange"], codeOf));
      if (typeof reply === "string") return reply === "InvalidRange" ? { body: Readable.from([]) } : undefined;
      // Without a listener, an error before the first read would crash the process. Reading still reports the error.
      const stream = reply.readableStreamBody!.on("error", () => undefined);
      const contentLength = wholeSize(reply.contentRange);
      const { lastModified, etag } = reply;
      const info = contentLength === undefined ? undefined : infoOf({ contentLength, lastModified, etag });
      if (!isFolder(reply.metadata)) return { body: stream as AsyncIterable<Buffer>, info };
      stream.resume();
      return undefined;
    });
  }

  stat(location: string, abortSignal: AbortSignal): Promise<FileInfo | undefined> {
    return this.#onBlob(location, async (blob) => {
      const reply = await blob.getProperties({ abortSignal }).catch(unless(MISSING, () => undefined));
      return reply && !isFolder(reply.metadata) ? infoOf(reply) : undefined;
    });
  }

  async list(folder: string, from: { startAfter?: string; token?: string }, abortSignal: AbortSignal): Promise<Page> {
    const { startAfter, token } = from;
    // `startAfter` is needed only for the first page, since a continuation token already marks the position.
    if (startAfter && !token) {
      const page = await this.#listPage(folder, { startAfter }, abortSignal).catch((error: RequestError) => {
        if (error.retryable) throw error;
      });
      // A server that lacks `startFrom` may refuse it, and OneLake has answered it with no names at all.
      if (page && (page.entries.length > 0 || page.token)) return page;
    }
    return this.#listPage(folder, { token }, abortSignal);
  }

  #listPage(
    folder: string,
    { startAfter, token }: { startAfter?: string; token?: string },
    abortSignal: AbortSignal,
  ): Promise<Page> {
    return this.#onContainer(folder, async (container, path) => {
      const prefix = path && `${path}/`;
      const pages = container
        .listBlobsByHierarchy("/", {
          prefix,
          startFrom: startAfter && prefix + startAfter,
          includeMetadata: true,
          abortSignal,
        })
        .byPage({ continuationToken: token });
      const page = await pages.next();
      if (page.done) return { entries: [] };
      const { segment, continuationToken } = page.value;
      const entries = new Map<string, FolderEntry>();
      for (const blob of segment.blobItems) {
        const name = blob.name.slice(prefix.length);
        const isFile = !isFolder(blob.metadata);
        entries.set(name, isFile ? { name, kind: "file", info: infoOf(blob.properties) } : { name, kind: "folder" });
      }
      const folders = (segment.blobPrefixes ?? [])
        .map(({ name }): FolderEntry => ({ name: name.slice(prefix.length, -1), kind: "folder" }))
        .filter(({ name }) => entries.get(name)?.kind !== "folder");
      // Some tools mark a folder with a blob whose name ends in a slash.
      const named = [...entries.values(), ...folders].filter(({ name }) => name !== "");
      return { entries: named.sort((a, b) => (a.name < b.name ? -1 : 1)), token: continuationToken || undefined };
    });
  }

  async put(location: string, bytes: Uint8Array, abortSignal: AbortSignal): Promise<void> {
    await this.#onBlob(location, (blob) => blob.upload(bytes, bytes.length, { abortSignal }));
  }

  create(location: string, bytes: Uint8Array, abortSignal: AbortSignal): Promise<boolean> {
    return this.#onBlob(location, (blob) =>
      blob.upload(bytes, bytes.length, { abortSignal, conditions: { ifNoneMatch: "*" } }).then(
        () => true,
        unless(TAKEN, () => false),
      ),
    );
  }

  async upload(location: string, file: UploadParts, send: Send): Promise<void> {
    // Azure requires all block ids of a blob to have the same length. It discards uncommitted blocks itself.
    const ids = Array.from({ length: file.count }, (_, index) => btoa(String(index).padStart(6, "0")));
    const stage = (id: string, index: number): Promise<unknown> =>
      send(async (abortSignal) => {
        const bytes = await file.read(index);
        return this.#onBlob(location, (blob) => blob.stageBlock(id, bytes, bytes.length, { abortSignal }));
      });
    await settleAll(ids.map(stage));
    await send((abortSignal) => this.#onBlob(location, (blob) => blob.commitBlockList(ids, { abortSignal })));
  }

  delete(location: string, abortSignal: AbortSignal): Promise<boolean> {
    return this.#onBlob(location, (blob) =>
      blob.delete({ abortSignal }).then(
        () => true,
        unless(MISSING, () => false),
      ),
    );
  }

  deleteFolder(folder: string, unchangedSince: number, abortSignal: AbortSignal): Promise<boolean> {
    return this.#onBlob(folder, async (blob) => {
      const marker = await blob.getProperties({ abortSignal }).catch(unless(MISSING, () => undefined));
      if (!marker || !isFolder(marker.metadata) || infoOf(marker).modifiedAt > unchangedSince) return false;
      const { entries, token } = await this.list(folder, {}, abortSignal);
      if (entries.length > 0 || token !== undefined) return false;
      return blob.delete({ abortSignal, conditions: { ifMatch: marker.etag } }).then(
        () => true,
        unless([...MISSING, "ConditionNotMet", "DirectoryIsNotEmpty"], () => false),
      );
    });
  }

  #onBlob<T>(location: string, work: (blob: BlockBlobClient) => Promise<T>): Promise<T> {
    return this.#onContainer(location, (container, name) => work(container.getBlockBlobClient(name)));
  }

  async #onContainer<T>(location: string, work: (container: ContainerClient, name: string) => Promise<T>): Promise<T> {
    const { container, name } = addressOf(location)!;
    try {
      return await work(await this.#account.container(container), name);
    } catch (error) {
      throw failureOf(error);
    }
  }
}

/** Data Lake Storage shows each folder as an empty blob with the metadata `hdi_isfolder=true`. */
function isFolder(metadata: Record<string, string> = {}): boolean {
  return Object.entries(metadata).some(([key, value]) => `${key}=${value}`.toLowerCase() === "hdi_isfolder=true");
}

function infoOf(blob: { contentLength?: number; lastModified?: Date; etag?: string }): FileInfo {
  // The ETag is quoted in a response header but not in a listing, so the quotes are removed.
  return { size: blob.contentLength!, modifiedAt: blob.lastModified!.getTime(), tag: blob.etag?.replaceAll('"', "") };
}

function unless<T>(codes: readonly string[], result: (error: unknown) => T): (error: unknown) => T {
  return (error) => {
    if (!codes.includes(codeOf(error))) throw error;
    return result(error);
  };
}

/** Azure's error code. The reply to a HEAD request has no body, so its code is only in a header. */
function codeOf(error: unknown): string {
  const { code, name } = error as NodeJS.ErrnoException;
  const header = error instanceof RestError ? error.response?.headers.get("x-ms-error-code") : undefined;
  return String(header ?? code ?? name).replace(/\W/g, "");
}

/** Only the status and the code are kept, since Azure's messages can quote the signed request. */
function failureOf(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const stopped = proxyFailure(error);
  if (stopped) return stopped;
  const { statusCode: status, request, response } = error instanceof RestError ? error : {};
  const advice = proxyMode() ? proxyAdvice(request && new URL(request.url), status) : "";
  const detail = `(${codeOf(error)})${advice}`;
  if (status === undefined || status < 300) return RequestError.of(undefined, `no whole answer from Azure ${detail}`);
  return RequestError.of(status, `Azure answered ${status} ${detail}`, response?.headers.get("retry-after"));
}
