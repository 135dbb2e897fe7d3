import { z } from "zod";
import { askedPause, backOff } from "../../../storage/back-off.js";
import type { Environment } from "../../../util/environment.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import { VARVE_VERSION } from "../../../util/version.js";
import type { CatalogOptions } from "../../catalog-options.js";
import { stringifyJson } from "../../codecs/json.js";
import type { Name } from "../../catalog.js";
import { beginCommit, CancelledError, interruptible, sharedLoad } from "../../../storage/cancellation.js";
import { authorityOf } from "./authority.js";
import { checkCatalogOptions } from "./check-options.js";
import { CatalogError, readReply, Transport, type Authority, type HttpRequest, type Reply } from "./transport.js";
import type { Emit } from "../../../util/events.js";
import { RequestEvents } from "../../../util/request-events.js";

/** A request, by its route in the OpenAPI document. */
export interface RestCall {
  readonly method: HttpRequest["method"];
  /** What follows `/v1/{prefix}/`. */
  readonly route: string;
  /** Completes "Cannot ...". */
  readonly task: string;
  readonly namespace?: Name;
  readonly table?: string;
  /** A value that is a `Name` is encoded as a namespace. */
  readonly query?: Readonly<Record<string, string | Name | undefined>>;
  readonly headers?: HttpRequest["headers"];
  readonly body?: unknown;
  /** Whether the request changes nothing although it is a POST, as a staged create. */
  readonly isTentative?: boolean;
}

/** Settings as catalogs send them. Some put a null or a number among the strings. */
export const settings = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((given): Readonly<Record<string, string>> => {
    const scalars = Object.entries(given ?? {}).filter(([, value]) => typeof value !== "object");
    return Object.fromEntries(scalars.map(([key, value]) => [key, String(value)]));
  });

const config = z.object({ defaults: settings, overrides: settings, endpoints: z.array(z.string()).nullish() });
type Config = z.infer<typeof config>;

/** The connection to one catalog: its configuration, routes and credentials. */
export class RestClient {
  readonly options: CatalogOptions;
  readonly environment: Environment;
  readonly attempts: number;
  readonly events: RequestEvents;
  readonly #base: string;
  readonly #transport: Transport;
  readonly #authority: Authority;
  #config: Promise<Config> | undefined;
  /** The time, by `environment.elapsed`, until which the catalog has asked for no requests (`Retry-After`). */
  #busyUntil = 0;

  constructor(options: CatalogOptions, environment: Environment, emit?: Emit) {
    checkCatalogOptions(options);
    this.options = options;
    this.environment = environment;
    this.attempts = options.maxAttempts ?? 8;
    this.#base = `${new URL(options.uri).href.replace(/\/$/, "")}/v1/`;
    this.events = new RequestEvents("catalog", environment, emit);
    this.#transport = new Transport(options.timeoutMs ?? 30_000, this.events);
    this.#authority = authorityOf(options, this.#base, this.#transport, environment);
  }

  /** The merged settings: the catalog's overrides win over the user's settings, and those over its defaults. */
  async settings(): Promise<Readonly<Record<string, string>>> {
    const { defaults, overrides } = await this.#configuration();
    const { prefix } = this.options;
    return { ...defaults, ...(prefix !== undefined && { prefix }), ...overrides };
  }

  /**
   * Sends the call. It is retried after a transient failure, unless it changes something and may have been carried out.
   */
  async call(call: RestCall): Promise<Reply> {
    const { method, route, task, namespace = [], table, query = {} } = call;
    const { endpoints } = await this.#configuration();
    if (endpoints?.length && !endpoints.includes(`${method} /v1/{prefix}/${route}`)) {
      throw new UnsupportedError(`Cannot ${task}: this catalog does not offer ${method} ${route}.`);
    }
    const { prefix = "", "namespace-separator": separator = "%1F" } = await this.settings();
    const join = (name: Name): string => name.map((level) => escaped(level, separator)).join(separator);
    // Names are validated even if only the body holds them, so that nothing is created that a URL could not name later.
    const parts = { namespace: join(namespace), table: table === undefined ? "" : escaped(table) };
    const path = route.replace(/{(\w+)}/g, (_, part: keyof typeof parts) => parts[part]);
    const pairs = Object.entries(query).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${typeof value === "string" ? encodeURIComponent(value) : join(value)}`,
    );
    // The prefix comes escaped, and may have several levels.
    const url = new URL(this.#base + [...prefix.split("/").filter(Boolean), path].join("/"));
    url.search = pairs.join("&");
    return this.#send(url, call);
  }

  /** Waits as long as the catalog has asked, and then longer in each round, with jitter. */
  pause(round: number): Promise<void> {
    const asked = Math.max(0, this.#busyUntil - this.environment.elapsed());
    const pause = asked + backOff(round, this.environment.random());
    this.events.waiting(pause);
    return interruptible((signal) => this.environment.sleep(pause, signal));
  }

  /** As `pause`, before looking for a change of unknown outcome. It never fails, because that would hide the doubt. */
  pauseInDoubt(round: number): Promise<void> {
    return this.pause(round).catch(() => undefined);
  }

  #configuration(): Promise<Config> {
    return sharedLoad(
      () =>
        (this.#config ??= this.#configure().catch((error: unknown) => {
          this.#config = undefined;
          if (!(error instanceof CatalogError)) throw error;
          // The call that needed the configuration was never sent, and a 404 here does not mean that its table is missing.
          const advice = error.status === 404 ? " Check the warehouse, and that the address ends before /v1." : "";
          throw new CatalogError(error.message + advice, { outcomeUnknown: false, retryable: false });
        })),
    );
  }

  async #configure(): Promise<Config> {
    const { warehouse } = this.options;
    const url = new URL(`${this.#base}config${warehouse ? `?warehouse=${escaped(warehouse)}` : ""}`);
    const task = "read the catalog's configuration";
    return readReply(config, await this.#send(url, { method: "GET", task }), task);
  }

  async #send(url: URL, call: Omit<RestCall, "route">): Promise<Reply> {
    const { method, task } = call;
    const body = call.body === undefined ? undefined : stringifyJson(call.body);
    const own = Object.entries(this.options.headers ?? {});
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
        signed = await interruptible(() => this.#authority.sign({ method, url, headers, body }));
        for (const [name, value] of own)
          if (/auth|key|token|secret/i.test(name)) this.#transport.hide(value.split(" ").at(-1));
        const request = { method, url, headers: signed, body, attempt: attempt + Number(renewed) };
        return await (method === "GET" || call.isTentative
          ? this.#transport.send(request, task)
          : this.#sendChange(request, task));
      } catch (error) {
        if (!(error instanceof CatalogError)) throw error;
        const asked = askedPause(error.retryAfter, this.environment.now());
        this.#busyUntil = Math.max(this.#busyUntil, this.environment.elapsed() + asked);
        if ((error.status === 401 || error.status === 419) && this.#authority.forget && !renewed) {
          this.#authority.forget(signed);
          renewed = true;
        } else if (error.retryable && (method === "GET" || !error.outcomeUnknown) && attempt < this.attempts) {
          await this.pause(attempt++);
        } else throw error;
      }
    }
  }

  /** A change that its call gives up may still be carried out, as one that timed out may. */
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
function escaped(name: string, separator?: string): string {
  const text = /^\.{0,2}$|[\p{Cc}\p{Cs}]/u.test(name) ? undefined : encodeURIComponent(name);
  const plain = separator?.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  if (text === undefined || (plain && name.includes(plain))) {
    throw new InputError(`${quoted(name)} cannot be part of a name in this catalog.`);
  }
  return text;
}
