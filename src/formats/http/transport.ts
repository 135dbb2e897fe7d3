import { z } from "zod";
import { StorageError } from "../../util/errors.js";
import { parseJson } from "../codecs/json.js";
import { interruptible } from "../../storage/cancellation.js";
import { proxiedFetch } from "../../storage/proxy/fetch.js";
import { proxyAdvice } from "../../storage/proxy/settings.js";
import { proxyFaultOf } from "../../storage/proxy/failures.js";
import { forwardAbort } from "../../util/abort.js";
import type { RequestEvents } from "../../util/events/request-events.js";

/** One request, ready to be signed. */
export interface HttpRequest {
  readonly method: "GET" | "POST" | "DELETE";
  readonly url: URL;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** The number of the attempt, which the request's event reports. The default is the first. */
  readonly attempt?: number;
}

/** A reply with the status 2xx or 304. */
export interface Reply {
  readonly status: number;
  readonly etag: string | undefined;
  /** Undefined if the body is empty or is not JSON. */
  readonly json: unknown;
}

/** A request that failed. It has no `cause`, because that could hold the request or the reply. */
export class CatalogError extends StorageError {
  override name = "StorageError";
  /** Absent if no answer came. */
  readonly status: number | undefined;
  /** The catalog's name for the error, such as `NoSuchTableException`. */
  readonly type: string | undefined;
  /** The outcome is unknown: the request may have been carried out, or may still be. */
  readonly outcomeUnknown: boolean;
  /** The same request may succeed later. */
  readonly retryable: boolean;
  /** The reply's `Retry-After` header. */
  readonly retryAfter: string | undefined;

  constructor(
    message: string,
    facts: { status?: number; type?: string; outcomeUnknown: boolean; retryable: boolean; retryAfter?: string },
  ) {
    super(message);
    this.status = facts.status;
    this.type = facts.type;
    this.outcomeUnknown = facts.outcomeUnknown;
    this.retryable = facts.retryable;
    this.retryAfter = facts.retryAfter;
  }
}

/** A reply can hold the whole metadata file of an Iceberg table, so it has the same limit. */
const MAX_REPLY_BYTES = 256 * 2 ** 20;
const MAX_ERROR_BYTES = 2 ** 20;
const KEPT_SECRETS = 32;
/** Failures before there was a connection, so that nothing was sent. */
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

const optionalText = z.string().optional().catch(undefined);
/** The body of an error reply, in Iceberg's, OAuth's or Amazon's form. */
const problem = z.object({
  error: z.union([z.object({ message: optionalText, type: optionalText }), optionalText]),
  error_description: optionalText,
  message: optionalText,
});

/** Sends each request once, within limits of time and size, and keeps secrets out of what it reports. */
export class Transport {
  readonly #timeout: number;
  readonly #events: RequestEvents;
  readonly #secrets = new Set<string>();

  constructor(timeout: number, events: RequestEvents) {
    this.#events = events;
    this.#timeout = timeout;
  }

  /**
   * Registers a secret to redact from errors, since a server may quote a request. Call it before each use of the
   * secret.
   */
  hide(secret: string | undefined): void {
    if (!secret) return;
    this.#secrets.delete(secret);
    this.#secrets.add(secret);
    for (const oldest of this.#secrets) if (this.#secrets.size > KEPT_SECRETS) this.#secrets.delete(oldest);
  }

  /**
   * Throws a `CatalogError` for any failure, or a `CancelledError` if the call has given the request up. `task`
   * completes "Cannot ...".
   */
  send(request: HttpRequest, task: string): Promise<Reply> {
    return interruptible(async (ofCall) => {
      const controller = new AbortController();
      const timer = setTimeout(() => controller.abort(), this.#timeout);
      forwardAbort(ofCall, controller);
      return this.#send(request, task, controller.signal).finally(() => clearTimeout(timer));
    });
  }

  async #send({ method, url, headers, body, attempt }: HttpRequest, task: string, signal: AbortSignal): Promise<Reply> {
    const lead = `Cannot ${task}: ${url.origin}`;
    let response: Response;
    let text: string | undefined;
    try {
      // A redirect would take the credentials, or a commit, to a place that the user did not name.
      response = await this.#events.observe(
        { method, host: url.host, attempt, bytes: Buffer.byteLength(body ?? "") },
        () => proxiedFetch(url, { method, headers, body, signal }),
        (reply) => ({ status: reply.status, length: reply.headers.get("content-length") }),
      );
      text = await readText(response, response.ok ? MAX_REPLY_BYTES : MAX_ERROR_BYTES);
    } catch (error) {
      const fault = proxyFaultOf(error) ?? proxyFaultOf((error as Error).cause);
      if (fault) {
        const facts = { outcomeUnknown: false, retryable: fault.retryable };
        throw new CatalogError(`${lead} was not reached: ${fault.message}.`, facts);
      }
      const code = z.object({ cause: z.object({ code: z.string() }) }).safeParse(error).data?.cause.code ?? "no reason";
      const what = signal.aborted ? `did not answer within ${this.#timeout} ms` : `gave no answer (${code})`;
      throw new CatalogError(`${lead} ${what}${proxyAdvice(url)}.`, {
        outcomeUnknown: !NOT_CONNECTED.test(code),
        retryable: !/CERT/.test(code),
      });
    }
    const { status, ok } = response;
    if (ok && text === undefined) {
      const message = `${lead} sent a reply of over ${MAX_REPLY_BYTES / 2 ** 20} MiB.`;
      throw new CatalogError(message, { status, outcomeUnknown: true, retryable: false });
    }
    const json = jsonIn(text);
    if (ok || status === 304) return { status, etag: response.headers.get("etag") ?? undefined, json };

    const { error, error_description: description, message } = problem.safeParse(json).data ?? {};
    const [type, said] = typeof error === "object" ? [error.type, error.message] : [error, description ?? message];
    const quotation = this.printable([type, said].filter(Boolean).join(": "));
    const words = status < 400 ? "a redirect, which is never followed" : quotation;
    const isServerFault = status >= 500 || status === 408;
    throw new CatalogError(`${lead} answered ${status}${words ? ` (${words})` : proxyAdvice(url, status)}.`, {
      status,
      type: type?.match(/^\w+Exception$/)?.[0],
      outcomeUnknown: isServerFault || status === 303,
      retryable: (isServerFault && status !== 501) || status === 429,
      retryAfter: response.headers.get("retry-after") ?? undefined,
    });
  }

  /** A server's words, without secrets or control characters. */
  printable(text: string): string {
    const spellings = [...this.#secrets].flatMap((secret) => [secret, formEncoded(secret)]);
    return spellings
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replaceAll(secret, "***"), text)
      .slice(0, 400)
      .replace(/[\p{Cc}\p{Cf}]/gu, " ");
  }
}

/** The parts of a reply that a schema names. The error quotes nothing of it, as it may hold credentials. */
export function readReply<T>(
  schema: z.ZodType<T>,
  { status, json }: Reply,
  task: string,
  sender = "an Iceberg REST catalog",
): T {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  const part = String(error.issues[0]?.path[0] ?? "body");
  const message = `Cannot ${task}: the ${part} of the reply is not what ${sender} sends.`;
  throw new CatalogError(message, { status, outcomeUnknown: true, retryable: false });
}

/** The body as text, or undefined if it is longer than `limit` bytes. */
async function readText({ body }: Response, limit: number): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  return new Blob(chunks).text();
}

function jsonIn(text: string | undefined): unknown {
  try {
    return text ? parseJson(text, "The reply") : undefined;
  } catch {
    return undefined;
  }
}

function formEncoded(text: string): string {
  return new URLSearchParams({ "": text }).toString().slice(1);
}

/** One way of authenticating requests to a catalog. */
export interface Authenticator {
  /** The request's headers, with the credentials. */
  sign(request: HttpRequest): Promise<HttpRequest["headers"]>;
  /**
   * Discards credentials that the catalog has rejected, given the headers from `sign`. Absent if they cannot be
   * renewed.
   */
  forget?(headers: HttpRequest["headers"]): void;
}

/** The HTTP status of a catalog's refusal. Undefined for any other error. */
export const statusOf = (error: unknown): number | undefined =>
  error instanceof CatalogError ? error.status : undefined;
