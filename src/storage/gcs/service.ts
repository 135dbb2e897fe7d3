// Google Cloud Storage as a `Service`.
//
// Invariant: of several writers that create the same name at most one succeeds, because each asks for
// `ifGenerationMatch=0`, which holds only while no live object has the name. Every write carries its MD5 digest, so the
// server stores the bytes that were meant or none.
//
// Race: a write whose reply was lost is sent again, and finds its own object. A commit then compares the bytes (see
// formats/publish.ts), and `upload` the digest.
//
// Specification: Cloud Storage's JSON API, "Request preconditions" and "Data validation".

import { createHash, randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { z } from "zod";
import { InputError } from "../../util/errors.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import { rangeHeader, sizeFromPartialReply, type Body } from "../remote/http.js";
import { partsInOrder, refusal, RequestError } from "../remote/service.js";
import type { Download, Page, Send, Service, UploadParts } from "../remote/service.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";
import { foreignAnswer, GcsClient, GcsError } from "./client.js";
import type { GcsOptions } from "./options.js";

/** No object is named `.` or `..`, and a URL would resolve those to the bucket. */
const ADDRESS = /^gs:\/\/([a-z\d][\w.-]*)(?:\/(?!\.\.?$)(.*))?$/is;

const OBJECT = z.object({
  name: z.string(),
  // The emulator leaves out a size of zero.
  size: z.coerce.number().int().default(0),
  generation: z.string(),
  timeCreated: z.string().transform(Date.parse).pipe(z.number()),
  md5Hash: z.string().optional(),
});
const LISTING = z.object({
  kind: z.literal("storage#objects"),
  items: z.array(OBJECT).default([]),
  prefixes: z.array(z.string()).default([]),
  nextPageToken: z.string().optional(),
});
const LISTED_FIELDS = "kind,nextPageToken,prefixes,items(name,size,generation,timeCreated)";

type StoredObject = z.infer<typeof OBJECT>;

export function gcsService(root: string, options: GcsOptions, events: RequestEvents): Service {
  if (!ADDRESS.test(root)) throw new InputError("A Cloud Storage location is gs://bucket/path.");
  return new GcsService(new GcsClient(options, events));
}

class GcsService implements Service {
  readonly #client: GcsClient;

  constructor(client: GcsClient) {
    this.#client = client;
  }

  /** Some emulators ignore preconditions. */
  readonly probeKey = (): Promise<string | undefined> =>
    Promise.resolve(this.#client.isGoogle ? undefined : `gs ${this.#client.endpoint}`);

  serves(location: string): boolean {
    return ADDRESS.test(location);
  }

  async get(location: string, range: ByteRange | undefined, signal: AbortSignal): Promise<Download | undefined> {
    if (addressOf(location).name === "") return undefined;
    const call = { method: "GET", path: objectPath(location), query: { alt: "media" }, headers: rangeHeader(range) };
    const reply = await this.#client.send({ ...call, signal }).catch(unlessMissing);
    if (!reply) return undefined;
    if (reply.statusCode === 416) {
      reply.resume();
      return { body: Readable.from([]) };
    }
    const { "x-goog-generation": generation, "x-goog-stored-content-encoding": encoding = "identity" } = reply.headers;
    if (generation === undefined || encoding !== "identity") {
      reply.destroy();
      // Google decompresses such an object as it sends it. It then ignores ranges, and the size is not the one listed.
      throw generation === undefined
        ? foreignAnswer(reply)
        : refusal("it is stored with a Content-Encoding, as `gcloud storage cp -Z` does. Upload it again without one");
    }
    if (reply.statusCode === 206) {
      sizeFromPartialReply(reply, range);
      return { body: reply };
    }
    if (range?.offset) {
      reply.destroy();
      throw refusal("the server ignores the Range header");
    }
    // An object that was composed of others has no MD5 digest.
    const md5 = /md5=([^,\s]+)/.exec(String(reply.headers["x-goog-hash"]))?.[1];
    return { body: md5 ? verified(reply, md5) : reply };
  }

  async stat(location: string, signal: AbortSignal): Promise<FileInfo | undefined> {
    const found = await this.#object(location, signal);
    return found && infoOf(found);
  }

  async list(folder: string, from: { startAfter?: string; token?: string }, signal: AbortSignal): Promise<Page> {
    const { objects, name } = addressOf(folder);
    const prefix = name === "" ? "" : `${name}/`;
    const startOffset = from.startAfter && prefix + from.startAfter;
    const query = { prefix, delimiter: "/", startOffset, pageToken: from.token };
    const call = { method: "GET", path: objects, query: { ...query, fields: LISTED_FIELDS }, signal };
    const { items, prefixes, nextPageToken } = await this.#client.ask(call, LISTING);
    const entries: FolderEntry[] = [
      ...items.map((item) => ({ name: item.name.slice(prefix.length), kind: "file" as const, info: infoOf(item) })),
      ...prefixes.map((inner) => ({ name: inner.slice(prefix.length, -1), kind: "folder" as const })),
    ];
    // Hadoop and Google's console mark a folder with an object whose name ends in a slash.
    const named = entries.filter((entry) => entry.name !== "");
    return { entries: named.sort((a, b) => (a.name < b.name ? -1 : 1)), token: nextPageToken || undefined };
  }

  put(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<string> {
    return this.#insert(location, contentOf(bytes), undefined, signal);
  }

  create(location: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean> {
    return this.#insertIfAbsent(location, contentOf(bytes), signal);
  }

  /** The file goes as one stream. The parts of a resumable upload could not be sent side by side either. */
  async upload(location: string, file: UploadParts, send: Send): Promise<void> {
    let md5: string | undefined;
    await send(async (signal, progress) => {
      // The lost reply to an earlier attempt may have been a success, which saves sending the file again.
      let found = md5 === undefined ? undefined : await this.#object(location, signal);
      md5 ??= await digestOf(partsInOrder(file, progress));
      const content = { size: file.size, chunks: partsInOrder(file, progress), md5 };
      if (!found && (await this.#insertIfAbsent(location, content, signal))) return;
      found ??= await this.#object(location, signal);
      if (found?.md5Hash !== md5) throw refusal("another file has that name");
    });
  }

  async delete(location: string, signal: AbortSignal): Promise<boolean> {
    if (addressOf(location).name === "") return false;
    const reply = await this.#client
      .send({ method: "DELETE", path: objectPath(location), signal })
      .catch(unlessMissing);
    return reply?.resume() !== undefined;
  }

  async #object(location: string, signal: AbortSignal): Promise<StoredObject | undefined> {
    if (addressOf(location).name === "") return undefined;
    return this.#client.ask({ method: "GET", path: objectPath(location), signal }, OBJECT).catch(unlessMissing);
  }

  async #insertIfAbsent(location: string, content: Content, signal: AbortSignal): Promise<boolean> {
    try {
      await this.#insert(location, content, "0", signal);
      return true;
    } catch (error) {
      if (error instanceof GcsError && error.isUnmetCondition) return false;
      throw error;
    }
  }

  /** Gives the new object's generation. */
  async #insert(
    location: string,
    content: Content,
    generation: string | undefined,
    signal: AbortSignal,
  ): Promise<string> {
    const { objects, name } = addressOf(location);
    const boundary = randomUUID();
    // Without `no-cache`, Google's own caches may serve a public object for an hour after it was replaced.
    const metadata = JSON.stringify({ name, md5Hash: content.md5, cacheControl: "no-cache" });
    const part = (type: string): string => `--${boundary}\r\nContent-Type: ${type}\r\n\r\n`;
    const head = Buffer.from(`${part("application/json")}${metadata}\r\n${part("application/octet-stream")}`);
    const tail = Buffer.from(`\r\n--${boundary}--`);
    async function* chunks(): AsyncIterable<Uint8Array> {
      yield head;
      yield* content.chunks;
      yield tail;
    }
    const call = {
      method: "POST",
      path: `/upload${objects}`,
      query: { uploadType: "multipart", name, ifGenerationMatch: generation },
      headers: { "content-type": `multipart/related; boundary=${boundary}` },
      body: { size: head.length + content.size + tail.length, chunks: chunks() },
    };
    return (await this.#client.ask({ ...call, signal }, OBJECT)).generation;
  }
}

interface Content extends Body {
  /** In base64. */
  readonly md5: string;
}

function contentOf(bytes: Uint8Array): Content {
  return { size: bytes.length, chunks: [bytes], md5: createHash("md5").update(bytes).digest("base64") };
}

async function digestOf(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash("md5");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("base64");
}

async function* verified(chunks: AsyncIterable<Uint8Array>, md5: string): AsyncIterable<Uint8Array> {
  const hash = createHash("md5");
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("base64") !== md5) throw RequestError.of(undefined, "the download does not match its checksum");
}

/** The API's path for the bucket's objects, and the object's name. */
function addressOf(location: string): { objects: string; name: string } {
  const [, bucket, name = ""] = ADDRESS.exec(location)!;
  return { objects: `/storage/v1/b/${bucket}/o`, name };
}

function objectPath(location: string): string {
  const { objects, name } = addressOf(location);
  return `${objects}/${encodeURIComponent(name)}`;
}

/** An object's `updated` time also moves when its storage class or access list does, and would date a commit wrongly. */
function infoOf({ size, timeCreated, generation }: StoredObject): FileInfo {
  return { size, modifiedAt: timeCreated, tag: generation };
}

function unlessMissing(error: unknown): undefined {
  if (error instanceof GcsError && error.isMissingObject) return undefined;
  throw error;
}
