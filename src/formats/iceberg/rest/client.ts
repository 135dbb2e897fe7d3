import { z } from "zod";
import type { Environment } from "../../../util/environment.js";
import { UnsupportedError } from "../../../util/errors.js";
import { once } from "../../../util/promises.js";
import type { CatalogOptions } from "../../catalog-options.js";
import type { Name } from "../../catalog.js";
import { sharedLoad } from "../../../storage/cancellation.js";
import { checkCatalogOptions } from "../../http/check-options.js";
import { Connection, escaped, type Call } from "../../http/connection.js";
import { CatalogError, readReply, type Reply } from "../../http/transport.js";
import type { Emit } from "../../../util/events/events.js";
import { IdempotentChanges, parseLifetime } from "./idempotency.js";
import { settings, type Settings } from "./settings.js";

/** A request, by its route in the OpenAPI document. */
export interface RestCall extends Call {
  /** What follows `/v1/{prefix}/`. */
  readonly route: string;
  readonly namespace?: Name;
  readonly table?: string;
  readonly planId?: string;
  /** The address that the catalog has named in place of the route's. */
  readonly url?: URL | undefined;
  /** Set for a request to the remote signer. Catalogs do not list that route, and it takes no idempotency key. */
  readonly isSigning?: boolean;
  /** The same object whenever one change is sent again, so that it keeps its idempotency key. By default the call. */
  readonly operation?: object;
  /** A value that is a `Name` is encoded as a namespace. */
  readonly query?: Readonly<Record<string, string | Name | undefined>>;
}

const config = z.object({
  defaults: settings,
  overrides: settings,
  endpoints: z.array(z.string()).nullish(),
  "idempotency-key-lifetime": z.string().transform(parseLifetime).catch(0),
});
type Config = z.infer<typeof config>;

/** The connection to one catalog: its configuration, routes and credentials. */
export class RestClient extends Connection {
  readonly #base: string;
  readonly #changes = new IdempotentChanges(this);
  readonly #loadConfiguration = once(() => this.#configure());

  constructor(options: CatalogOptions, environment: Environment, emit?: Emit) {
    checkCatalogOptions(options);
    const base = `${new URL(options.uri).href.replace(/\/$/, "")}/v1/`;
    super(options, `${base}oauth/tokens`, environment, emit);
    this.#base = base;
  }

  /** The merged settings: the catalog's overrides win over the user's settings, and those over its defaults. */
  async settings(): Promise<Settings> {
    const { defaults, overrides } = await this.#configuration();
    const { prefix } = this.options;
    return { ...defaults, ...(prefix !== undefined && { prefix }), ...overrides };
  }

  /** Undefined if the catalog does not list its routes. */
  async offers(method: RestCall["method"], route: string): Promise<boolean | undefined> {
    const { endpoints } = await this.#configuration();
    return endpoints?.length ? endpoints.includes(`${method} /v1/{prefix}/${route}`) : undefined;
  }

  /**
   * Sends the call. It is retried after a transient failure, unless it changes something and may have been carried out.
   * If the catalog offers idempotency keys, such a change is retried too.
   */
  async call(call: RestCall): Promise<Reply> {
    const { method, route, task } = call;
    if (!call.isSigning && (await this.offers(method, route)) === false) {
      throw new UnsupportedError(`Cannot ${task}: this catalog does not offer ${method} ${route}.`);
    }
    const url = call.url ?? (await this.#urlOf(call));
    const { "idempotency-key-lifetime": lifetime } = await this.#configuration();
    if (method === "GET" || call.isSigning || lifetime === 0) return this.send(url, call);
    const send = (key: string) => this.send(url, { ...call, headers: { ...call.headers, "idempotency-key": key } });
    return call.isTentative ? send(this.#changes.newKey()) : this.#changes.send(call.operation ?? call, lifetime, send);
  }

  async #urlOf({ route, namespace = [], table, planId, query = {} }: RestCall): Promise<URL> {
    const { prefix = "", "namespace-separator": separator = "%1F" } = await this.settings();
    const join = (name: Name): string => name.map((level) => escaped(level, separator)).join(separator);
    // Names are validated even if only the body holds them, so that nothing is created that a URL could not name later.
    const parts = {
      namespace: join(namespace),
      table: table === undefined ? "" : escaped(table),
      "plan-id": planId === undefined ? "" : escaped(planId),
    };
    const path = route.replace(/{([\w-]+)}/g, (_, part: keyof typeof parts) => parts[part]);
    const pairs = Object.entries(query).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${typeof value === "string" ? encodeURIComponent(value) : join(value)}`,
    );
    // The prefix comes escaped, and may have several levels.
    const url = new URL(this.#base + [...prefix.split("/").filter(Boolean), path].join("/"));
    url.search = pairs.join("&");
    return url;
  }

  #configuration(): Promise<Config> {
    return sharedLoad(this.#loadConfiguration);
  }

  async #configure(): Promise<Config> {
    const { warehouse } = this.options;
    const url = new URL(`${this.#base}config${warehouse ? `?warehouse=${escaped(warehouse)}` : ""}`);
    const task = "read the catalog's configuration";
    try {
      return readReply(config, await this.send(url, { method: "GET", task }), task);
    } catch (error) {
      if (!(error instanceof CatalogError)) throw error;
      // The call that needed the configuration was never sent, and a 404 here does not mean that its table is missing.
      const advice = error.status === 404 ? " Check the warehouse, and that the address ends before /v1." : "";
      throw new CatalogError(error.message + advice, { outcomeUnknown: false, retryable: false });
    }
  }
}
