// Serves the page of `varve ui` and answers its questions.
//
// Invariant: only a client that has the printed address gets anything. Every path begins with a random token. A cookie would
// not do, since browsers send it to every port of the host.
//
// Threat: a web site that the user has open can send requests to this port, also under a name of its own that resolves to
// 127.0.0.1. It does not know the token, and other host names and origins are refused besides.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { InputError, VarveError } from "../index.js";
import { ANSWERS } from "./answers/answers.js";
import { Tables, type Scope } from "./answers/tables.js";
import type { Failure, Question } from "./shared/protocol.js";

/** The page's script and styles, which scripts/bundle.js fills in. */
declare const PAGE_FILES: { readonly script: string; readonly styles: string };

export interface ServerOptions extends Scope {
  /** The port to listen on. With 0, any free port is used. */
  readonly port: number;
  /** Cancels the server's start-up. */
  readonly signal: AbortSignal;
  /** Is given each error that is a bug in Varve. The page is not told its text. */
  readonly onFault: (error: unknown) => void;
}

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Varve</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="page.css">
<script type="module" src="page.js"></script>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" stroke-width="3" stroke-linecap="round">
<path d="M2 3h12" stroke="#c9973f"/><path d="M2 8h12" stroke="#4d9a94"/><path d="M2 13h12" stroke="#2b6468"/></svg>`;

const { script, styles } = PAGE_FILES;

const FILES = new Map([
  ["", ["text/html", PAGE]],
  ["icon.svg", ["image/svg+xml", ICON]],
  ["page.js", ["text/javascript", script]],
  ["page.css", ["text/css", styles]],
] as [string, [type: string, body: string]][]);

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** Throws if there is no such table, warehouse or catalog. */
export async function serve(options: ServerOptions): Promise<{ address: string; close(): Promise<void> }> {
  const tables = new Tables(options);
  await tables.checkScope(options.signal);
  const root = `/${randomBytes(24).toString("base64url")}/`;
  const server = createServer((request, response) => {
    const leaving = new AbortController();
    response.once("close", () => leaving.abort(new Error("The page has stopped waiting.")));
    void reply(request, root, tables, leaving.signal)
      .catch((error: unknown): Reply => {
        if (error instanceof VarveError) return failure(error instanceof InputError ? 400 : 500, error.detail);
        if (!leaving.signal.aborted) options.onFault(error);
        return failure(500, "Varve has met an error of its own. The terminal has the details.");
      })
      .then((answer) => send(response, answer));
  });
  await once(server.listen(options.port, "127.0.0.1"), "listening").catch((cause: unknown) => {
    const { code } = cause as NodeJS.ErrnoException;
    const reason = code === "EADDRINUSE" ? "another program has it" : code;
    throw new InputError(`Cannot listen on port ${options.port}: ${reason}.`, { cause });
  });
  return {
    address: `http://127.0.0.1:${(server.address() as AddressInfo).port}${root}`,
    async close() {
      server.close().closeAllConnections();
      await tables.close();
    },
  };
}

type Reply = readonly [status: number, type: string, body: string];

const failure = (status: number, message: string): Reply => [
  status,
  "application/json",
  JSON.stringify({ message } satisfies Failure),
];

async function reply(request: IncomingMessage, root: string, tables: Tables, signal: AbortSignal): Promise<Reply> {
  const { headers, method, url = "" } = request;
  // The port is not compared, so that a tunnel may use another.
  const isLocal = /^(?:127\.0\.0\.1|localhost)(?::\d+)?$/.test(headers.host ?? "");
  if (!isLocal || (headers.origin ?? `http://${headers.host}`) !== `http://${headers.host}`)
    return failure(403, "Only this page, at 127.0.0.1 or localhost, is served.");
  const [given, wanted] = [Buffer.from(url.slice(0, root.length)), Buffer.from(root)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
    return failure(403, "Open the whole address that varve ui printed. It is new at each start.");
  if (method !== "GET") return failure(405, "This page only reads.");

  const [, path, query] = /^([^?]*)(.*)$/s.exec(url.slice(root.length)) as unknown as [string, string, string];
  const file = FILES.get(path);
  if (file) return [200, ...file];
  const question = path.slice("api/".length);
  if (!path.startsWith("api/") || !Object.hasOwn(ANSWERS, question)) return failure(404, "There is no such page.");
  const answer = await tables.answer<unknown>(ANSWERS[question as Question], new URLSearchParams(query), signal);
  return [200, "application/json", JSON.stringify(answer)];
}

function send(response: ServerResponse, [status, type, body]: Reply): void {
  response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
}
