import type { IncomingMessage } from "node:http";
import type { RequestEvents } from "../../util/events/request-events.js";
import { rangeHeader, sendRequest } from "../remote/http.js";
import { refusal, RequestError } from "../remote/service.js";
import type { ByteRange } from "../store.js";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Sends a GET with no credentials, and follows the server's redirections, which often lead to a CDN. */
export async function get(
  events: RequestEvents,
  first: URL,
  range: ByteRange | undefined,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const headers = {
    // Sizes and ranges of a reply that is compressed on the way would not be the file's.
    "accept-encoding": "identity",
    "cache-control": "no-cache",
    "user-agent": "varve",
    ...rangeHeader(range),
  };
  for (let url = first, redirects = 0; ; redirects++) {
    if (url.protocol !== "https:") throw refusal("the server redirects to an address that is not HTTPS");
    const reply = await sendRequest(events, { method: "GET", url, headers, signal });
    if (!REDIRECTS.includes(reply.statusCode!)) return reply;
    discard(reply);
    const { location } = reply.headers;
    if (!location || !URL.canParse(location, url.href)) throw refusal("the server redirects to no valid address");
    if (redirects === MAX_REDIRECTS) throw refusal(`the server redirects more than ${MAX_REDIRECTS} times`);
    url = new URL(location, url);
  }
}

/** Throws unless the reply holds a file or a part of it, in a form that shows if it is cut short. */
export function checkHoldsFile(reply: IncomingMessage, encodings: readonly string[] = []): void {
  const fault = faultOf(reply, ["identity", ...encodings]);
  if (!fault) return;
  discard(reply);
  throw fault;
}

function faultOf({ statusCode: status, headers }: IncomingMessage, encodings: string[]): RequestError | undefined {
  if (status !== 200 && status !== 206)
    return RequestError.of(status, `the server answered ${status}`, headers["retry-after"]);
  // Many servers answer for a missing file with a page of their own, or with a form to sign in.
  if (/^text\/html\b/i.test(headers["content-type"] ?? "")) return refusal("the server sent a web page, not a file");
  if (!encodings.includes(headers["content-encoding"]?.toLowerCase() ?? "identity"))
    return refusal("the server sent it with a Content-Encoding, which was not asked for");
  if (headers["content-length"] === undefined && headers["transfer-encoding"] === undefined)
    return refusal("the server does not say where the file ends, so a broken download would go unnoticed");
  return undefined;
}

/** Reading a short body to its end lets the connection be used again. */
export function discard(reply: IncomingMessage): void {
  if (Number(reply.headers["content-length"]) <= 2 ** 16) reply.resume();
  else reply.destroy();
}
