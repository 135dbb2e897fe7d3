import type { IncomingMessage } from "node:http";
import { z } from "zod";
import type { RequestEvents } from "../../util/events/request-events.js";
import { checkEndpoint } from "../../util/setting-checks.js";
import { queryString } from "../location.js";
import { bareFailure, jsonIn, sendRequest, textOf, type HttpRequest } from "../remote/http.js";
import { RequestError } from "../remote/service.js";
import { SIGN_INS, type GcsOptions } from "./options.js";
import { tokenSource } from "./tokens.js";

const GOOGLE = "https://storage.googleapis.com";

const FAILURE = z.object({
  error: z.object({
    code: z.number(),
    message: z.string(),
    errors: z.array(z.object({ reason: z.string().optional() })).nullish(),
  }),
});

/** A download fails with plain text, where other requests fail with JSON. The last form is the emulator's. */
const PLAIN_FAILURE = /^(No such object: |The specified bucket does not exist|Not Found\s*$)/;

/** A failure that Cloud Storage itself reported, and not a gateway before it. */
export class GcsError extends RequestError {
  readonly isMissingObject: boolean;
  readonly isUnmetCondition: boolean;

  constructor({ statusCode: status, headers }: IncomingMessage, text: string, reason = "") {
    const message = `Cloud Storage answered ${status}: ${text}`;
    super(message, RequestError.of(status, message, headers["retry-after"]));
    this.isMissingObject = status === 404 && !text.startsWith("The specified bucket");
    // An organization's policy refuses a write with the same status.
    this.isUnmetCondition = status === 412 && !reason.startsWith("orgPolicy");
  }
}

export interface Call extends Pick<HttpRequest, "method" | "signal" | "body">, Partial<Pick<HttpRequest, "headers">> {
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
}

/** Sends requests to Cloud Storage's JSON API. */
export class GcsClient {
  readonly endpoint: string;
  readonly #userProject: string | undefined;
  readonly #token: (() => Promise<string>) | undefined;
  readonly #events: RequestEvents;

  constructor(options: GcsOptions, events: RequestEvents) {
    const emulator = options.endpoint === undefined ? emulatorEndpoint() : undefined;
    this.endpoint = (options.endpoint ?? emulator ?? GOOGLE).replace(/\/$/, "");
    this.#userProject = options.userProject;
    // An emulator gets no real credentials unless they were given for it.
    const isAnonymous = options.anonymous || (emulator !== undefined && !SIGN_INS.some((name) => options[name]));
    this.#token = isAnonymous ? undefined : tokenSource(options);
    this.#events = events;
  }

  get isGoogle(): boolean {
    return this.endpoint === GOOGLE;
  }

  /** Throws for any status but a success, and 416 (a range past the end). */
  async send({ path, query, headers, ...request }: Call): Promise<IncomingMessage> {
    const url = new URL(this.endpoint + path);
    url.search = queryString({ ...query, userProject: this.#userProject });
    const token = await this.#token?.();
    const authorization = token && { authorization: `Bearer ${token}` };
    const reply = await sendRequest(this.#events, { ...request, url, headers: { ...headers, ...authorization } });
    if (reply.statusCode! < 300 || reply.statusCode === 416) return reply;

    const body = await textOf(reply);
    const failure = FAILURE.safeParse(jsonIn(body)).data?.error;
    const text = failure?.message ?? (PLAIN_FAILURE.test(body) ? body.trim() : undefined);
    if (text === undefined) throw bareFailure(reply, url);
    const shown = (token ? text.replaceAll(token, "(token)") : text).replace(/\p{Cc}/gu, " ").slice(0, 500);
    throw new GcsError(reply, shown, failure?.errors?.[0]?.reason);
  }

  /** Sends a request whose reply must be JSON of this shape. */
  async ask<T>(call: Call, shape: z.ZodType<T>): Promise<T> {
    const reply = await this.send(call);
    const parsed = shape.safeParse(jsonIn(await textOf(reply)));
    if (parsed.success) return parsed.data;
    throw foreignAnswer(reply);
  }
}

/** The error for a successful reply that is not from Cloud Storage. The request may still have reached it. */
export function foreignAnswer({ statusCode }: IncomingMessage): RequestError {
  return new RequestError(`the answer (${statusCode}) is not Cloud Storage's`, { retryable: false, notApplied: false });
}

/** Google's libraries take this variable with or without a scheme. */
function emulatorEndpoint(): string | undefined {
  const host = process.env.STORAGE_EMULATOR_HOST;
  const endpoint = host ? (host.includes("://") ? host : `http://${host}`) : undefined;
  checkEndpoint(endpoint, "STORAGE_EMULATOR_HOST");
  return endpoint;
}
