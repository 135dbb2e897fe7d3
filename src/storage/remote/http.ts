import { request as plainRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import { request as secureRequest } from "node:https";
import { pipeline } from "node:stream/promises";
import type { RequestEvents } from "../../util/events/request-events.js";
import { proxyAgent } from "../proxy/agent.js";
import { proxyAdvice } from "../proxy/settings.js";
import type { ByteRange } from "../store.js";
import { proxyFailure, refusal, RequestError, unanswered } from "./service.js";

/** The limit on a reply that is not a file. The largest is a page of a listing: 1,000 entries of a few kilobytes at most. */
const MOST_TEXT_BYTES = 64 * 2 ** 20;

/** The bytes to send. */
export interface Body {
  readonly size: number;
  readonly chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: OutgoingHttpHeaders;
  readonly signal: AbortSignal;
  readonly body?: Body | undefined;
}

/** Sends one request and reports it. It follows no redirection, and returns a reply of any status. */
export function sendRequest(events: RequestEvents, request: HttpRequest): Promise<IncomingMessage> {
  const { method, url, signal, body } = request;
  return events
    .observe(
      { method, host: url.host, signal, bytes: body?.size },
      () => send(request),
      ({ statusCode, headers }) => ({ status: statusCode!, length: headers["content-length"] }),
    )
    .catch((error: NodeJS.ErrnoException) => {
      throw (
        proxyFailure(error) ??
        unanswered(error.code, `no answer from ${url.host} (${error.code ?? error.name})${proxyAdvice(url)}`)
      );
    });
}

function send({ method, url, headers, signal, body }: HttpRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const length = body && { "content-length": body.size };
    const options = { method, signal, headers: { ...headers, ...length }, agent: proxyAgent(url) };
    const request = (url.protocol === "https:" ? secureRequest : plainRequest)(url, options);
    request.on("response", resolve).on("error", reject);
    if (body) pipeline(body.chunks, request).catch(reject);
    else request.end();
  });
}

/** The error for a reply that lacks the service's own error body, and so may come from a gateway or a proxy. */
export function bareFailure({ statusCode: status, headers }: IncomingMessage, url: URL): RequestError {
  return RequestError.of(status, `${url.host} answered ${status}${proxyAdvice(url, status)}`, headers["retry-after"]);
}

/** A reply's body, or nothing if it is past the limit. */
export async function textOf(reply: IncomingMessage): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of reply as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MOST_TEXT_BYTES) return "";
      chunks.push(chunk);
    }
  } catch {
    throw RequestError.of(undefined, "the answer broke off");
  }
  return Buffer.concat(chunks).toString();
}

/** Undefined for text that is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function rangeHeader(range: ByteRange | undefined): OutgoingHttpHeaders {
  return range ? { range: `bytes=${range.offset}-${range.offset + range.length - 1}` } : {};
}

/** The size of the whole file, from a reply of status 206. Throws unless the reply holds exactly the range asked for. */
export function sizeFromPartialReply(reply: IncomingMessage, range: ByteRange | undefined): number {
  const given = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(reply.headers["content-range"] ?? "");
  const [, first, last, size = NaN] = given?.map(Number) ?? [];
  if (range && first === range.offset && last === Math.min(range.offset + range.length, size) - 1) return size;
  reply.destroy();
  throw refusal("the server sent other bytes than were asked for");
}
