import { z } from "zod";
import { sharedLoad } from "../../../storage/cancellation.js";
import { queryString } from "../../../storage/location.js";
import type { Environment } from "../../../util/environment.js";
import { InputError, quoted, UnsupportedError } from "../../../util/errors.js";
import type { Emit } from "../../../util/events/events.js";
import { once } from "../../../util/promises.js";
import type { CatalogOptions } from "../../catalog-options.js";
import { checkUnityOptions } from "../../http/check-options.js";
import { Connection, escaped, type Call } from "../../http/connection.js";
import { CatalogError, readReply, type Reply } from "../../http/transport.js";

/** A request to Unity's Delta API, by its route in the OpenAPI document. */
export interface DeltaCall extends Call {
  /** What follows `/delta/v1/`. */
  readonly route: string;
  /** The values of the route's parameters, apart from `catalog`. */
  readonly path: Readonly<Record<string, string>>;
  readonly query?: Query;
}

type Query = Readonly<Record<string, string | undefined>>;

const API = "api/2.1/unity-catalog/";
const PROTOCOL_VERSION = "1.0";

const config = z.object({ endpoints: z.array(z.string()) });

/** The connection to one catalog of a Unity Catalog service. */
export class UnityClient extends Connection {
  /** The catalog's name in the service. */
  readonly catalog: string;
  readonly #base: string;
  readonly #loadEndpoints = once(() => this.#configure());

  constructor(options: CatalogOptions, environment: Environment, emit?: Emit) {
    checkUnityOptions(options);
    const service = new URL(options.uri).href.replace(/\/?$/, "/");
    const oauth = options.oauth && { ...options.oauth, scope: options.oauth.scope ?? "all-apis" };
    super({ ...options, oauth }, `${service}oidc/v1/token`, environment, emit);
    this.catalog = options.warehouse!;
    this.#base = service + API;
  }

  /** Sends a call of the Delta API, if the service offers its route. */
  async call(call: DeltaCall): Promise<Reply> {
    await this.assertOffers(call);
    const values: DeltaCall["path"] = { catalog: this.catalog, ...call.path };
    const path = call.route.replace(/{(\w+)}/g, (_, name: string) => escaped(values[name]!));
    return this.callGeneral(`delta/v1/${path}`, call);
  }

  /** Sends a call of Unity's general API. The Delta API has no routes for schemas, or for listing tables. */
  callGeneral(path: string, call: Call & { readonly query?: Query }): Promise<Reply> {
    const url = new URL(this.#base + path);
    url.search = queryString(call.query ?? {});
    return this.send(url, call);
  }

  async assertOffers({ method, route, task }: Pick<DeltaCall, "method" | "route" | "task">): Promise<void> {
    const endpoints = await sharedLoad(this.#loadEndpoints);
    if (endpoints.includes(`${method} /v1/${route}`)) return;
    throw new UnsupportedError(`Cannot ${task}: this catalog does not offer ${method} ${route}.`);
  }

  async #configure(): Promise<readonly string[]> {
    const task = "read the catalog's configuration";
    const query = { catalog: this.catalog, "protocol-versions": PROTOCOL_VERSION };
    try {
      return read(config, await this.callGeneral("delta/v1/config", { method: "GET", task, query }), task).endpoints;
    } catch (error) {
      if (!(error instanceof CatalogError)) throw error;
      // The call that needed the configuration was never sent, so its caller must not see this status.
      const lacksApi = error.status === 404 && error.type !== "NoSuchCatalogException";
      const advice = lacksApi ? " Check that the address has no /api, and that the service has Unity's Delta API." : "";
      throw new CatalogError(error.message + advice, { outcomeUnknown: false, retryable: false });
    }
  }
}

export function read<T>(schema: z.ZodType<T>, reply: Reply, task: string): T {
  return readReply(schema, reply, task, "Unity Catalog");
}

/** Whether the catalog refused a request with one of these of its error types. */
export function isRefusal(error: unknown, ...types: readonly string[]): boolean {
  return error instanceof CatalogError && types.includes(error.type ?? "");
}

/** Unity joins the parts of a name with dots and does not quote them, so a dot would name something else. */
export function checkPart(part: string): string {
  if (part.includes(".")) throw new InputError(`${quoted(part)} cannot be part of a name in this catalog.`);
  escaped(part);
  return part;
}
