import { z } from "zod";
import { joinLocation, normalizeLocation } from "../../../storage/location.js";
import { formatTableName, type Name } from "../../catalog.js";
import type { MetadataVersion } from "../operations/table-operations.js";
import { toMetadata } from "../metadata/metadata-parser.js";
import type { RestCall, RestClient } from "./client.js";
import type { CommitRequest } from "./requests.js";
import { CatalogError, readReply, statusOf, type Reply } from "../../http/transport.js";
import { multiValuedHeaders, settings, storageCredentials, type Settings, type StorageCredential } from "./settings.js";

export const TABLE_ROUTE = "namespaces/{namespace}/tables/{table}";

/** A catalog's answer about one table. */
export interface Loaded {
  readonly version: MetadataVersion;
  /** Whether the answer named a metadata file. The answer for a staged table need not. */
  readonly hasFile: boolean;
  /** The table's settings, over those of the catalog. */
  readonly config: Settings;
  readonly credentials: readonly StorageCredential[];
  /** The token for the table's own routes. One of an RFC 8693 `type` has to be exchanged first. */
  readonly token: { readonly value: string; readonly type?: string } | undefined;
  /** What every request to the signer must carry. */
  readonly signing: z.infer<typeof loadResult>["remote-signing-config"];
  /** When the request was sent, in milliseconds since 1970. */
  readonly askedAt: number;
  readonly etag: string | undefined;
}

const loadResult = z.object({
  "metadata-location": z.string().nullish(),
  metadata: z.looseObject({}),
  config: settings,
  "storage-credentials": storageCredentials,
  "remote-signing-config": z
    .object({ properties: z.record(z.string(), z.string()).nullish(), headers: multiValuedHeaders.nullish() })
    .nullish(),
});

/** In the order in which Iceberg's Java client prefers them. */
const TOKEN_TYPES = ["id_token", "access_token", "jwt", "saml2", "saml1"].map(
  (name) => `urn:ietf:params:oauth:token-type:${name}`,
);

/** Sends the requests about one named table, and keeps the catalog's latest answer. */
export class TableSource {
  readonly client: RestClient;
  readonly name: Name;
  #latest: Loaded | undefined;
  #exchanged: { readonly subject: string; readonly bearer: string } | undefined;

  constructor(client: RestClient, name: Name) {
    this.client = client;
    this.name = name;
  }

  get latest(): Loaded | undefined {
    return this.#latest;
  }

  /** A call to the table's own route. `verb` goes before its name in an error. */
  call(method: RestCall["method"], verb: string, rest: Partial<RestCall> = {}): Promise<Reply> {
    const place = { namespace: this.name.slice(0, -1), table: this.name.at(-1) };
    const task = `${verb} ${formatTableName(this.name)}`;
    return this.client.call({ method, route: TABLE_ROUTE, task, ...place, ...rest });
  }

  /** As `call`, with the table's token if it has one. If that has expired, a load brings the next. */
  async callWithToken(method: RestCall["method"], verb: string, rest: Partial<RestCall>): Promise<Reply> {
    const bearer = await this.#bearer();
    try {
      return await this.call(method, verb, { ...rest, bearer });
    } catch (error) {
      if (bearer === undefined || ![401, 419].includes(statusOf(error) ?? 0)) throw error;
      this.#exchanged = undefined;
      // A failure of this load must not pass for the outcome of the call.
      const renewed = (await this.load(true).catch(() => undefined)) && (await this.#bearer());
      if (renewed === undefined) throw error;
      return this.call(method, verb, { ...rest, bearer: renewed });
    }
  }

  async commit(request: CommitRequest): Promise<Reply> {
    const identifier = { namespace: this.name.slice(0, -1), name: this.name.at(-1) };
    const reply = await this.callWithToken("POST", "commit to", {
      body: { identifier, ...request },
      operation: request,
    });
    if (reply.etag !== undefined) this.#noteCommitted(reply);
    return reply;
  }

  /** Undefined when there is no such table. `afresh` is for new credentials, which a 304 would not bring. */
  async load(afresh = false): Promise<Loaded | undefined> {
    const [known, askedAt] = [this.#latest, this.client.environment.now()];
    const headers = { ...this.delegation, ...(!afresh && known?.etag && { "if-none-match": known.etag }) };
    try {
      const reply = await this.call("GET", "load", { headers });
      return known && reply.status === 304 ? known : await this.#take(reply, askedAt, false);
    } catch (error) {
      // Java's catalogs also answer 404 when the metadata file is missing. That table still exists, so it is an error.
      if (error instanceof CatalogError && error.status === 404 && error.type !== "NotFoundException") return undefined;
      throw error;
    }
  }

  /** Creates the table, or with `stage-create` only has the catalog choose its place. */
  async create(request: { readonly "stage-create": boolean }): Promise<Loaded> {
    const askedAt = this.client.environment.now();
    const base = this.client.options.baseLocation;
    const location =
      base && joinLocation(normalizeLocation(base), ...this.name.map((part) => part.replaceAll("/", "_")));
    const reply = await this.call("POST", "create", {
      route: "namespaces/{namespace}/tables",
      headers: this.delegation,
      body: { name: this.name.at(-1), location, ...request },
      isTentative: request["stage-create"],
      operation: request,
    });
    return this.#take(reply, askedAt, true);
  }

  /** The header that asks for a way to reach the table's files. */
  get delegation(): Record<string, string> {
    return this.client.options.vendedCredentials === false
      ? {}
      : { "x-iceberg-access-delegation": "vended-credentials,remote-signing" };
  }

  async #bearer(): Promise<string | undefined> {
    const { value, type } = this.#latest?.token ?? {};
    if (value === undefined || type === undefined) return value;
    if (this.#exchanged?.subject === value) return this.#exchanged.bearer;
    return (this.#exchanged = { subject: value, bearer: await this.client.exchangeToken(value, type) }).bearer;
  }

  /**
   * Keeps the metadata in a commit's reply with its ETag, so that the next load need not fetch it again. The reply has
   * no settings, so this is done only after a load: those of a staged table may be temporary.
   */
  #noteCommitted({ json, etag }: Reply): void {
    const [known, result] = [this.#latest, committedResult.safeParse(json).data];
    if (known?.etag === undefined || !result) return;
    try {
      const location = result["metadata-location"];
      const metadata = toMetadata(result.metadata, location);
      if (metadata["table-uuid"] !== known.version.metadata["table-uuid"]) return;
      this.#latest = { ...known, version: { location, metadata }, etag };
    } catch {
      // The commit stands, and the next load reports what is wrong with the metadata.
    }
  }

  async #take(reply: Reply, askedAt: number, mayBeStaged: boolean): Promise<Loaded> {
    const task = `load ${formatTableName(this.name)}`;
    const result = readReply(mayBeStaged ? loadResult : committedResult, reply, task);
    const location = result["metadata-location"] ?? "The new table's metadata";
    const known = this.#latest?.version;
    const isKnown = known?.location === location && isSameVersion(known.metadata, result.metadata);
    const version = isKnown ? known : { location, metadata: toMetadata(result.metadata, location) };
    const config = { ...(await this.client.settings()), ...result.config };
    return (this.#latest = {
      version,
      hasFile: Boolean(result["metadata-location"]),
      config,
      credentials: result["storage-credentials"],
      token: tokenIn(result.config),
      signing: result["remote-signing-config"],
      askedAt,
      etag: mayBeStaged ? undefined : reply.etag,
    });
  }
}

function tokenIn(config: Settings): Loaded["token"] {
  if (config.token) return { value: config.token };
  const type = TOKEN_TYPES.find((key) => config[key]);
  return type === undefined ? undefined : { value: config[type]!, type };
}

const committedResult = loadResult.extend({ "metadata-location": z.string() });

/** Whether two metadata objects are the same version. A file name cannot tell: a re-created table may reuse it. */
function isSameVersion(a: Record<string, unknown>, b: Record<string, unknown>): boolean {
  return a["table-uuid"] === b["table-uuid"] && a["last-updated-ms"] === b["last-updated-ms"];
}
