// S3 as a `Service`.
//
// Invariant: of several writers that create the same key, at most one succeeds. `create` is a PutObject request with
// `If-None-Match: *`. S3 answers 412 if the key exists, and 409 if another write to it is in progress, which is retried
// (S3 User Guide, "Conditional writes"). The race: if a reply is lost, a retry finds the writer's own object and
// reports the key as taken. So the SDK's retries are turned off, and `Requests` tracks whether any attempt may have
// been applied. ../remote/conditional-writes.ts detects servers that ignore the header.

import * as sdk from "@aws-sdk/client-s3";
import { Readable } from "node:stream";
import { settleAll } from "../../util/promises.js";
import { RequestError, wholeSize } from "../remote/service.js";
import type { Download, Page, UploadParts, Send, Service } from "../remote/service.js";
import type { ByteRange, FileInfo, FolderEntry } from "../store.js";
import { isInDirectoryBucket, type KnownBuckets } from "./buckets.js";
import { S3Clients } from "./clients.js";
import { failureOf, isMissing, statusOf } from "./failures.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import { warnOf } from "../../util/events/warnings.js";
import type { Emit } from "../../util/events/events.js";
import { asCleanup } from "../cancellation.js";
import { objectSettings, type ObjectSettings } from "./object-settings.js";
import type { S3Options } from "./options.js";

const LOCATION = /^s3a?:\/\/([\w.-]+)(?:\/(.*))?$/is;

/** Amazon S3, and the servers that speak its protocol. */
export function s3Service(options: S3Options, events: RequestEvents, buckets: KnownBuckets): Service {
  return new S3Service(options, events, buckets);
}

class S3Service implements Service {
  readonly describesDownloads = true;
  readonly #client: S3Clients;
  readonly #emit: Emit | undefined;
  readonly #settings: ObjectSettings;

  constructor(options: S3Options, events: RequestEvents, buckets: KnownBuckets) {
    this.#settings = objectSettings(options);
    this.#emit = events.emit;
    this.#client = new S3Clients(options, events, buckets);
  }

  serves(location: string): boolean {
    return LOCATION.test(location);
  }

  async get(location: string, range: ByteRange | undefined, abortSignal: AbortSignal): Promise<Download | undefined> {
    const Range = range && `bytes=${range.offset}-${range.offset + range.length - 1}`;
    try {
      const command = new sdk.GetObjectCommand({ ...objectAt(location), ...this.#settings.access, Range });
      const reply = await this.#client.send(command, { abortSignal });
      const Size = wholeSize(reply.ContentRange);
      const info = Size !== undefined && reply.LastModified ? infoOf({ ...reply, Size }) : undefined;
      return { body: reply.Body as Download["body"], info };
    } catch (error) {
      if (statusOf(error) === 416) return { body: Readable.from([]) };
      return unlessMissing(error);
    }
  }

  async stat(location: string, abortSignal: AbortSignal): Promise<FileInfo | undefined> {
    const object = objectAt(location);
    if (object.Key === "") return undefined;
    try {
      const command = new sdk.HeadObjectCommand({ ...object, ...this.#settings.access });
      const head = await this.#client.send(command, { abortSignal });
      return infoOf({ ...head, Size: head.ContentLength });
    } catch (error) {
      if (isMissing(error, "HEAD")) return undefined;
      if (statusOf(error) !== 404) fail(error);
    }
    // This 404 has no request id, so it may not be from S3. Confirm with a GET, whose reply names the error.
    const found = await this.get(location, { offset: 0, length: 1 }, abortSignal);
    if (!found) return undefined;
    (found.body as Readable).on("error", () => undefined).resume();
    throw RequestError.of(undefined, "the server answered 404 for a file that is there");
  }

  async list(folder: string, from: { startAfter?: string; token?: string }, abortSignal: AbortSignal): Promise<Page> {
    const { Bucket, Key } = objectAt(folder);
    const Prefix = Key && `${Key}/`;
    const command = new sdk.ListObjectsV2Command({
      Bucket,
      Prefix,
      Delimiter: "/",
      // XML cannot carry every character that a key can.
      EncodingType: "url",
      StartAfter: isInDirectoryBucket(folder) ? undefined : from.startAfter && Prefix + from.startAfter,
      ContinuationToken: from.token,
    });
    const page = await this.#client.send(command, { abortSignal }).catch(fail);
    // The SDK parses a reply that is not a listing, such as a proxy's page, as an empty listing.
    if (page.IsTruncated === undefined) throw RequestError.of(undefined, "the reply is not an S3 listing");
    const nameOf = (key = ""): string =>
      (page.EncodingType === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key).slice(Prefix.length);
    const entries: FolderEntry[] = [
      ...(page.Contents ?? []).map((file) => ({ name: nameOf(file.Key), kind: "file" as const, info: infoOf(file) })),
      ...(page.CommonPrefixes ?? []).map(({ Prefix }) => ({
        name: nameOf(Prefix).slice(0, -1),
        kind: "folder" as const,
      })),
    ];
    if (page.IsTruncated && !page.NextContinuationToken) throw new Error("the server does not support ListObjectsV2");
    // Some tools mark a folder with an empty object under the folder's own name.
    return { entries: entries.filter(({ name }) => name !== ""), token: page.NextContinuationToken || undefined };
  }

  async put(location: string, Body: Uint8Array, abortSignal: AbortSignal): Promise<string | undefined> {
    const command = new sdk.PutObjectCommand({ ...objectAt(location), ...this.#settings.creation, Body });
    return this.#client.send(command, { abortSignal }).then((reply) => written(reply) && reply.ETag, fail);
  }

  create(location: string, Body: Uint8Array, abortSignal: AbortSignal): Promise<boolean> {
    const command = new sdk.PutObjectCommand({
      ...objectAt(location),
      ...this.#settings.creation,
      Body,
      IfNoneMatch: "*",
    });
    return this.#client
      .send(command, { abortSignal })
      .then(written, (error: unknown) => (statusOf(error) === 412 ? false : fail(error)));
  }

  async upload(location: string, file: UploadParts, send: Send): Promise<void> {
    const [client, object] = [this.#client, objectAt(location)];
    const call = <T>(request: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> =>
      send((abortSignal) => request({ abortSignal }).catch(fail));
    const start = { ...object, ...this.#settings.creation };
    const { UploadId } = await call((options) => client.send(new sdk.CreateMultipartUploadCommand(start), options));
    const upload = { ...object, ...this.#settings.access, UploadId };
    const sendPart = (index: number): Promise<sdk.CompletedPart> =>
      send(async (abortSignal) => {
        const command = new sdk.UploadPartCommand({ ...upload, PartNumber: index + 1, Body: await file.read(index) });
        return { PartNumber: index + 1, ETag: (await client.send(command, { abortSignal }).catch(fail)).ETag };
      });
    try {
      const Parts = await settleAll(Array.from({ length: file.count }, (_, index) => sendPart(index)));
      const complete = { ...upload, MultipartUpload: { Parts } };
      await call((options) => client.send(new sdk.CompleteMultipartUploadCommand(complete), options).then(written));
    } catch (error) {
      // If the reply to the completion was lost, its retry fails although the file is there. Check before aborting.
      if ((await send((signal) => this.stat(location, signal)).catch(() => undefined))?.size === file.size) return;
      await asCleanup(() => call((options) => client.send(new sdk.AbortMultipartUploadCommand(upload), options))).catch(
        warnOf(this.#emit, "UPLOAD_NOT_ABORTED"),
      );
      throw error;
    }
  }

  async delete(location: string, abortSignal: AbortSignal): Promise<boolean> {
    const command = new sdk.DeleteObjectCommand(objectAt(location));
    return (await this.#client.send(command, { abortSignal }).catch(unlessMissing)) !== undefined;
  }

  /** Amazon is probed too: a client with no endpoint option may still get an endpoint from an AWS profile. */
  readonly probeKey = (location: string): Promise<string> =>
    Promise.resolve(`${this.#client.endpoint ?? "s3:"}/${objectAt(location).Bucket}`);
}

/** Splits a location. Note that a request with an empty key would address the bucket itself. */
function objectAt(location: string): { Bucket: string; Key: string } {
  const [, Bucket = "", Key = ""] = LOCATION.exec(location)!;
  return { Bucket, Key };
}

function infoOf({ Size, LastModified, ETag }: sdk._Object): FileInfo {
  return { size: Size!, modifiedAt: LastModified!.getTime(), tag: ETag };
}

/**
 * Checks that a write's reply has an ETag. S3 can send an error with status 200, which the SDK does not always detect.
 */
function written({ ETag }: { ETag?: string }): true {
  if (!ETag) throw RequestError.of(undefined, "the reply to a write has no ETag");
  return true;
}

function fail(error: unknown): never {
  throw failureOf(error);
}

function unlessMissing(error: unknown): undefined {
  return isMissing(error) ? undefined : fail(error);
}
