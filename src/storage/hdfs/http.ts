import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { bareFailure, jsonIn, sendRequest, textOf, type Body } from "../remote/http.js";
import { refusal, RequestError } from "../remote/service.js";
import type { RequestEvents } from "../../util/events/request-events.js";

const REMOTE_EXCEPTION = z.object({
  RemoteException: z.object({ exception: z.string(), message: z.string().nullish() }),
});
/** Exceptions which mean that the request was not applied, and may succeed later or on another node. */
const NOT_NOW = /^(Standby|Retriable|SafeMode|ObserverRetryOnActive)Exception$/;
/**
 * Exceptions which mean that the request was not applied. Any exception not listed here or above may come from a router
 * that does not know the outcome of the request that it forwarded.
 */
const NOT_DONE = /^(AccessControl|Authorization|Security|InvalidToken|File(NotFound|AlreadyExists)|ParentNot|..Quota)/;

/** A Java exception that Hadoop answered with. */
export class HadoopError extends RequestError {
  readonly exception: string;

  constructor(status: number, exception: string, message: string) {
    // Hadoop answers 403 for every IOException, a failed disk or pipeline included.
    const notApplied = NOT_NOW.test(exception) || NOT_DONE.test(exception) || status === 400;
    super(`HDFS answered ${exception}: ${message}`, { retryable: !notApplied || NOT_NOW.test(exception), notApplied });
    this.exception = exception;
  }
}

/** Sends one request, and follows no redirection. A status of 400 or more is thrown. */
export async function exchange(
  events: RequestEvents,
  method: string,
  url: URL,
  signal: AbortSignal,
  body?: Body,
): Promise<IncomingMessage> {
  // A cluster with CSRF protection requires the last header, with any value.
  const headers = { "content-length": 0, "content-type": "application/octet-stream", "x-xsrf-header": "varve" };
  const reply = await sendRequest(events, { method, url, headers, signal, body });
  if (reply.statusCode! < 400) return reply;
  throw await failureOf(reply, url);
}

/** A reply's body, which must be JSON of this shape. */
export async function jsonOf<T>(reply: IncomingMessage, shape: z.ZodType<T>): Promise<T> {
  const parsed = shape.safeParse(jsonIn(await textOf(reply)));
  if (parsed.success) return parsed.data;
  throw new RequestError(`the answer (${reply.statusCode}) is not WebHDFS's`, { retryable: false, notApplied: false });
}

async function failureOf(reply: IncomingMessage, url: URL): Promise<RequestError> {
  const status = reply.statusCode!;
  const remote = REMOTE_EXCEPTION.safeParse(jsonIn(await textOf(reply))).data?.RemoteException;
  if (status === 401 && /negotiate/i.test(reply.headers["www-authenticate"] ?? "")) {
    return refusal("the cluster asks for Kerberos, which Varve does not support. Give storage.hdfs.delegationToken");
  }
  if (remote === undefined) return bareFailure(reply, url);
  const token = url.searchParams.get("delegation");
  const message = (remote.message ?? "").split("\n", 1)[0]!;
  const shown = (token ? message.replaceAll(token, "(token)") : message).replace(/\p{Cc}/gu, " ").slice(0, 500);
  // A standby name node cannot check a token, so it wraps its StandbyException in a SecurityException.
  const wrapsStandby = remote.exception === "SecurityException" && shown.includes("StandbyException");
  return new HadoopError(status, wrapsStandby ? "StandbyException" : remote.exception.replace(/\W/g, ""), shown);
}
