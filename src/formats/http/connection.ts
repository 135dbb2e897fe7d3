import { askedPause, backOff } from "../../storage/back-off.js";
import { beginCommit, CancelledError, interruptible } from "../../storage/cancellation.js";
import type { Environment } from "../../util/environment.js";
import { InputError, quoted } from "../../util/errors.js";
import type { Emit } from "../../util/events/events.js";
import { RequestEvents } from "../../util/events/request-events.js";
import { VARVE_VERSION } from "../../util/version.js";
import type { CatalogOptions } from "../catalog-options.js";
import { stringifyJson } from "../codecs/json.js";
import { authenticatorFor, exchangeToken, withBearer } from "./authentication.js";
import { CatalogError, Transport, type Authenticator, type HttpRequest, type Reply } from "./transport.js";

/** A request, apart from its address. */
export interface Call {
  readonly method: HttpRequest["method"];
  /** Completes "Cannot ...". */
  readonly task: string;
  readonly headers?: HttpRequest["headers"];
  readonly body?: unknown;
  /** Set for a POST that changes nothing, such as a staged create, and is therefore safe to repeat. */
  readonly isTentative?: boolean;
  /** A token that the catalog gave for this request, in place of the user's. */
  readonly bearer?: string | undefined;
  /** By default the connection's. */
  readonly attempts?: number;
  /** Recognises a failure that looks transient but is not, so that the request is not repeated. */
  readonly isFinal?: (error: CatalogError) => boolean;
}

/** Authenticates and retries the requests to one catalog, whatever its API. */
export class Connection {
  readonly options: CatalogOptions;
  readonly environment: Environment;
  readonly attempts: number;
  readonly events: RequestEvents;
  readonly #tokenUri: string;
  readonly #transport: Transport;
  readonly #authenticator: Authenticator;
  /** The time, by `environment.elapsed`, until which the catalog has asked for no requests (`Retry-After`). */
  #busyUntil = 0;

  /** The options have been checked. `tokenUri` is the catalog's own address for OAuth2 tokens. */
  constructor(options: CatalogOptions, tokenUri: string, environment: Environment, emit?: Emit) {
    this.options = options;
    this.#tokenUri = options.oauth?.tokenUri ?? tokenUri;
    this.environment = environment;
    this.attempts = options.maxAttempts ?? 8;
    this.events = new RequestEvents("catalog", environment, emit);
    this.#transport = new Transport(options.timeoutMs ?? 30_000, this.events);
    this.#authenticator = authenticatorFor(options, tokenUri, this.#transport, environment);
  }

  /** Waits as long as the catalog has asked, and then longer in each round, with jitter. */
  pause(round: number): Promise<void> {
    const asked = Math.max(0, this.#busyUntil - this.environment.elapsed());
    const pause = asked + backOff(round, this.environment.random());
    this.events.waiting(pause);
    return interruptible((signal) => this.environment.sleep(pause, signal));
  }

  /**
   * As `pause`, before checking on a change whose outcome is unknown. It never throws, because an error here would hide
   * the unknown outcome from the caller.
   */
  pauseInDoubt(round: number): Promise<void> {
    return this.pause(round).catch(() => undefined);
  }

  /** Keeps a secret that is about to be sent out of errors. */
  hide(secret: string | undefined): void {
    this.#transport.hide(secret);
  }

  /** Removes secrets and control characters from a catalog's text, so that an error can quote it. */
  printable(text: string): string {
    return this.#transport.printable(text);
  }

  /** The bearer token for a token of an RFC 8693 type. */
  exchangeToken(token: string, type: string): Promise<string> {
    const subject = { token, type, scope: this.options.oauth?.scope ?? "catalog" };
    return exchangeToken(subject, new URL(this.#tokenUri), this.#authenticator, this.#transport);
  }

  /**
   * Sends the call. It is retried after a transient failure, unless it changes something and may have been carried out.
   */
  async send(url: URL, call: Call): Promise<Reply> {
    const { method, task, bearer, attempts = this.attempts } = call;
    const changesNothing = method === "GET" || call.isTentative;
    // A catalog may name another server, such as a signer. The user's credentials and headers are not sent there.
    const isForeign = url.origin !== new URL(this.options.uri).origin;
    const authenticator = bearer === undefined && !isForeign ? this.#authenticator : this.#delegated(bearer, isForeign);
    const body = call.body === undefined ? undefined : stringifyJson(call.body);
    const own = isForeign ? [] : Object.entries(this.options.headers ?? {});
    const headers = {
      accept: "application/json",
      "user-agent": `varve/${VARVE_VERSION}`,
      ...(body !== undefined && { "content-type": "application/json" }),
      ...call.headers,
      ...Object.fromEntries(own.map(([name, value]) => [name.toLowerCase(), value])),
    };
    for (let attempt = 1, renewed = false; ;) {
      let signed: HttpRequest["headers"] = {};
      try {
        signed = await interruptible(() => authenticator.sign({ method, url, headers, body }));
        for (const [name, value] of own)
          if (/auth|key|token|secret/i.test(name)) this.#transport.hide(value.split(" ").at(-1));
        const request = { method, url, headers: signed, body, attempt: attempt + Number(renewed) };
        return await (changesNothing ? this.#transport.send(request, task) : this.#sendChange(request, task));
      } catch (error) {
        if (!(error instanceof CatalogError) || call.isFinal?.(error)) throw error;
        const asked = askedPause(error.retryAfter, this.environment.now());
        this.#busyUntil = Math.max(this.#busyUntil, this.environment.elapsed() + asked);
        if ((error.status === 401 || error.status === 419) && authenticator.forget && !renewed) {
          authenticator.forget(signed);
          renewed = true;
        } else if (error.retryable && (changesNothing || !error.outcomeUnknown) && attempt < attempts) {
          await this.pause(attempt++);
        } else throw error;
      }
    }
  }

  #delegated(bearer: string | undefined, isForeign: boolean): Authenticator {
    return {
      sign: async (request) => {
        const { authorization, ...headers } = withBearer(request, bearer, this.#transport);
        if (isForeign || !this.options.sigv4) return { ...headers, authorization: authorization! };
        // An AWS signature needs the Authorization header, so Iceberg's clients move the token to this one.
        return this.#authenticator.sign({
          ...request,
          headers: { ...headers, "original-authorization": authorization! },
        });
      },
    };
  }

  /** A change whose call is cancelled may still be carried out, so its outcome is unknown, as after a timeout. */
  #sendChange(request: HttpRequest, task: string): Promise<Reply> {
    beginCommit();
    return this.#transport.send(request, task).catch((error: unknown) => {
      if (!(error instanceof CancelledError)) throw error;
      throw new CatalogError(`Cannot ${task}: ${error.message}`, { outcomeUnknown: true, retryable: false });
    });
  }
}

/**
 * Escapes a name for a URL. Refuses `.` and `..`, which a URL would resolve, and a level that contains the separator.
 */
export function escaped(name: string, separator?: string): string {
  const text = /^\.{0,2}$|[\p{Cc}\p{Cs}]/u.test(name) ? undefined : encodeURIComponent(name);
  const plain = separator?.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  if (text === undefined || (plain && name.includes(plain))) {
    throw new InputError(`${quoted(name)} cannot be part of a name in this catalog.`);
  }
  return text;
}
