// A web server as a `Service`, which can only read.
//
// Invariant: a file is reported as missing only when the server has just said so. The end of a table's log is found by
// the first missing file, so a wrong "missing" would pass an old version off as the newest. A refusal, a web page or an
// old answer from a cache is therefore an error.
//
// Specifications: RFC 9110, section 14 (ranges), and RFC 9111, section 5.1 (Age).

import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { RequestEvents } from "../../util/events/request-events.js";
import { sizeFromPartialReply } from "../remote/http.js";
import { refusal, RequestError, type Download, type Service } from "../remote/service.js";
import { readOnlyError, type ByteRange, type FileInfo } from "../store.js";
import { checkHoldsFile, discard, get } from "./get.js";
import type { HttpsOptions } from "./options.js";
import { UnsupportedError } from "../../util/errors.js";

/** The oldest answer from a cache that is believed when it says that a file is missing. */
const MAX_MISSING_AGE_S = 60;

/** A server that ignores ranges sends a file from its start for each piece, so the work grows with the size squared. */
const MAX_SKIPPED_BYTES = 64 * 2 ** 20;

const FIRST_BYTE = { offset: 0, length: 1 };

export function httpsService(root: string, options: HttpsOptions, events: RequestEvents): Service {
  const { forbiddenIsMissing = process.env.VARVE_HTTPS_FORBIDDEN_IS_MISSING === "true" } = options;

  /** Undefined if there is no such file. The status is 200, 206, or 416 for a range past the end. */
  async function open(location: string, range: ByteRange | undefined, signal: AbortSignal) {
    const url = urlOf(root, location)!;
    const isMissing = ({ statusCode }: IncomingMessage): boolean =>
      statusCode === 404 || statusCode === 410 || (statusCode === 403 && forbiddenIsMissing);
    let reply = await get(events, url, range, signal);
    if (isMissing(reply) && Number(reply.headers.age) > 0) {
      discard(reply);
      // Most CDNs ignore a request's `no-cache`, but many pass on a URL that they have not seen.
      url.search = `fresh=${randomUUID()}`;
      reply = await get(events, url, range, signal);
    }
    if (isMissing(reply)) {
      discard(reply);
      const age = Number(reply.headers.age);
      if (age > MAX_MISSING_AGE_S)
        throw refusal(`a cache says that it was missing ${age} s ago, and will not ask again`);
      return undefined;
    }
    if (reply.statusCode === 403) {
      discard(reply);
      throw refusal(
        "the server answered 403. If it says that of files that do not exist, as a bucket that cannot be listed does, " +
          "set storage.https.forbiddenIsMissing or VARVE_HTTPS_FORBIDDEN_IS_MISSING to true",
      );
    }
    if (range && reply.statusCode === 416) discard(reply);
    else checkHoldsFile(reply);
    return reply;
  }

  const refuseWrite = (): Promise<never> => Promise.reject(readOnlyError());
  return {
    serves: (location) => urlOf(root, location) !== undefined,

    async get(location, range, signal): Promise<Download | undefined> {
      const reply = await open(location, range, signal);
      if (!reply) return undefined;
      if (reply.statusCode === 416) return { body: Readable.from([]) };
      if (reply.statusCode === 206) {
        const size = sizeFromPartialReply(reply, range);
        return { body: exactly(reply, Math.min(range!.length, size - range!.offset)) };
      }
      if (range && range.offset > MAX_SKIPPED_BYTES) {
        reply.destroy();
        throw refusal("the server ignores the Range header, and the file is larger than 64 MiB");
      }
      return { body: range ? sliced(reply, range) : reply };
    },

    // This sends a GET for one byte. Some servers refuse HEAD, and the signed URL of a redirect may not allow it.
    async stat(location, signal): Promise<FileInfo | undefined> {
      const reply = await open(location, FIRST_BYTE, signal);
      if (!reply) return undefined;
      const { "last-modified": modified = "", etag: tag } = reply.headers;
      return { size: await sizeOf(reply), modifiedAt: Date.parse(modified) || 0, tag };
    },

    list: (folder) =>
      Promise.reject(new UnsupportedError(`This needs a listing of ${folder}, which plain HTTPS cannot give.`)),
    put: refuseWrite,
    create: refuseWrite,
    upload: refuseWrite,
    delete: refuseWrite,
  };
}

/**
 * The URL of a location, if it has the origin of `root`. The user wrote `root` as a URL, so the names that the two share
 * are already encoded. The others are files' own names.
 */
function urlOf(root: string, location: string): URL | undefined {
  const [given, names] = [root.split("/"), location.split("/")];
  const origin = (parts: string[]): string => parts.slice(0, 3).join("/").toLowerCase();
  if (origin(given) !== origin(names)) return undefined;
  const differs = names.findIndex((name, index) => index >= 3 && name !== given[index]);
  const own = differs < 0 ? [] : names.splice(differs);
  if (own.some((name) => name === "." || name === "..")) return undefined;
  const url = [...names, ...own.map(encodeURIComponent)].join("/");
  return URL.canParse(url) ? new URL(url) : undefined;
}

/** From the reply to a request for the first byte. */
async function sizeOf(reply: IncomingMessage): Promise<number> {
  if (reply.statusCode === 416) return 0;
  const size =
    reply.statusCode === 206 ? sizeFromPartialReply(reply, FIRST_BYTE) : Number(reply.headers["content-length"]);
  if (size >= 0) {
    discard(reply);
    return size;
  }
  let counted = 0;
  try {
    for await (const chunk of reply as AsyncIterable<Buffer>) counted += chunk.length;
  } catch {
    throw RequestError.of(undefined, "the download broke off");
  }
  return counted;
}

async function* exactly(chunks: AsyncIterable<Uint8Array>, length: number): AsyncIterable<Uint8Array> {
  let left = length;
  for await (const chunk of chunks) {
    if ((left -= chunk.length) < 0) break;
    yield chunk;
  }
  if (left !== 0) throw RequestError.of(undefined, "the server sent another number of bytes than it announced");
}

/** For a skipped chunk it yields an empty one, which shows that the server is still sending. */
async function* sliced(chunks: AsyncIterable<Uint8Array>, { offset, length }: ByteRange): AsyncIterable<Uint8Array> {
  let position = 0;
  for await (const chunk of chunks) {
    yield position + chunk.length <= offset
      ? new Uint8Array(0)
      : chunk.subarray(Math.max(offset - position, 0), offset + length - position);
    if ((position += chunk.length) >= offset + length) return;
  }
}
