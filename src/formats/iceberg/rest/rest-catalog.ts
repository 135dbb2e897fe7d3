import { z } from "zod";
import type { Environment } from "../../../util/environment.js";
import { StorageError } from "../../../util/errors.js";
import { checkQualified, exists, noNamespace, noTable } from "../../catalog-errors.js";
import type { CatalogOptions } from "../../catalog-options.js";
import type { NewTable } from "../../format.js";
import { formatTableName, type CatalogTable, type Name, type Catalog } from "../../catalog.js";
import { CREATION_ID } from "../metadata/properties.js";
import { checkNewTable, IcebergFormat } from "../table-format.js";
import { settleChange, succeedsUnless } from "../../http/changes.js";
import { allPages } from "../../http/pages.js";
import { RestClient, type RestCall } from "./client.js";
import { createRequest } from "./requests.js";
import { RestTableOperations } from "./rest-table-operations.js";
import { TableSource, type Loaded } from "./table-source.js";
import { CatalogError, readReply, statusOf } from "../../http/transport.js";
import { VendedStorage } from "./access/vended-storage.js";
import { RestScanPlanner } from "./planning/rest-scan-planner.js";
import type { Emit } from "../../../util/events/events.js";

const levels = z.array(z.string());
const page = z.object({
  "next-page-token": z.string().nullish(),
  namespaces: z.array(levels).nullish(),
  identifiers: z.array(z.object({ namespace: levels, name: z.string() })).nullish(),
});

/** An Iceberg REST catalog, behind the seam. */
export class RestCatalog implements Catalog {
  readonly format = "iceberg";
  readonly #client: RestClient;

  constructor(options: CatalogOptions, environment: Environment, emit?: Emit) {
    this.#client = new RestClient(options, environment, emit);
  }

  async find(name: Name): Promise<CatalogTable | undefined> {
    const source = this.#source(name);
    const loaded = await source.load();
    return loaded && tableOf(source, loaded, false);
  }

  async create(name: Name, table: NewTable): Promise<void> {
    const source = this.#source(name);
    const id = this.#client.environment.uuid();
    const metadata = checkNewTable(table, this.#client.environment);
    const request = createRequest({ ...metadata, properties: { ...metadata.properties, [CREATION_ID]: id } }, false);
    const isOwn = async () => (await source.load())?.version.metadata.properties[CREATION_ID] === id;
    await settleChange(this.#client, () => source.create(request), isOwn, true).catch(async (error: unknown) => {
      if (!(statusOf(error) === 409 && (await isOwn()))) throw await this.#refusalToCreate(error, name);
    });
  }

  async stage(name: Name, table: NewTable): Promise<CatalogTable> {
    const source = this.#source(name);
    const request = createRequest(checkNewTable(table, this.#client.environment), true);
    try {
      const staged = await source.create(request);
      // Some catalogs name a metadata file for a table that is only staged, so only a load shows that it exists.
      const created = staged.hasFile ? await source.load() : undefined;
      const isOwn = created && created.version.metadata["table-uuid"] === staged.version.metadata["table-uuid"];
      return isOwn ? { ...tableOf(source, created, false), createdEmpty: true } : tableOf(source, staged, true);
    } catch (error) {
      if (error instanceof CatalogError && [400, 406, 501].includes(error.status ?? 0)) {
        throw new StorageError(`${error.message} If this catalog cannot stage a table, create it empty, then write.`);
      }
      throw await this.#refusalToCreate(error, name);
    }
  }

  async register(name: Name, metadataFile: string): Promise<void> {
    const source = this.#source(name);
    const body = { name: name.at(-1), "metadata-location": metadataFile };
    const send = () => source.call("POST", "register", { route: "namespaces/{namespace}/register", body });
    const isDone = async () => (await source.load())?.version.location === metadataFile;
    await settleChange(this.#client, send, isDone).catch(async (error: unknown) => {
      // Java's catalogs answer 404 for a missing metadata file too.
      if (error instanceof CatalogError && error.type === "NotFoundException") throw error;
      throw await this.#refusalToCreate(error, name);
    });
  }

  async rename(from: Name, to: Name): Promise<void> {
    const uuidOf = async (name: Name) => (await this.#source(name).load())?.version.metadata["table-uuid"];
    const [uuid, taken] = await Promise.all([uuidOf(from), uuidOf(to)]);
    if (!uuid) throw noTable(from);
    if (taken) throw exists(to);
    const [source, destination] = [from, to].map((name) => ({ namespace: name.slice(0, -1), name: name.at(-1) }));
    const call = { route: "tables/rename", body: { source, destination } };
    const send = () => this.#source(from).call("POST", "rename", call);
    await settleChange(this.#client, send, async () => (await uuidOf(to)) === uuid).catch(async (error: unknown) => {
      const isGone = error instanceof CatalogError && error.type === "NoSuchTableException";
      throw isGone ? noTable(from) : await this.#refusalToCreate(error, to);
    });
  }

  drop(name: Name, purge: boolean): Promise<boolean> {
    const source = this.#source(name);
    const send = () => source.call("DELETE", "drop", { query: { purgeRequested: String(purge) } });
    const isDone = async () => !(await source.load());
    return succeedsUnless(404, settleChange(this.#client, send, isDone));
  }

  async listTables(namespace: Name): Promise<Name[]> {
    const task = `list the tables in ${formatTableName(namespace)}`;
    const pages = await this.#pages({ route: "namespaces/{namespace}/tables", namespace, task }, namespace);
    return pages.flatMap(({ identifiers }) => identifiers ?? []).map(({ namespace, name }) => [...namespace, name]);
  }

  async listNamespaces(parent: Name): Promise<Name[]> {
    const query = { parent: parent.length > 0 ? parent : undefined };
    const pages = await this.#pages({ route: "namespaces", query, task: "list the namespaces" }, parent);
    return pages.flatMap(({ namespaces }) => namespaces ?? []);
  }

  createNamespace(namespace: Name): Promise<boolean> {
    const task = `create the namespace ${formatTableName(namespace)}`;
    const body = { namespace, properties: {} };
    const call: RestCall = { method: "POST", route: "namespaces", namespace, task, body };
    const send = () => this.#client.call(call);
    const isDone = () => this.#hasNamespace(namespace);
    return succeedsUnless(409, settleChange(this.#client, send, isDone, true));
  }

  dropNamespace(namespace: Name): Promise<boolean> {
    const task = `drop the namespace ${formatTableName(namespace)}`;
    const send = () => this.#client.call({ method: "DELETE", route: "namespaces/{namespace}", namespace, task });
    const isDone = async () => !(await this.#hasNamespace(namespace));
    return succeedsUnless(404, settleChange(this.#client, send, isDone));
  }

  /**
   * The error for a refused create. Some catalogs also answer 409 to a forbidden request, so 409 alone is not "exists".
   */
  async #refusalToCreate(error: unknown, name: Name): Promise<unknown> {
    if (!(error instanceof CatalogError)) return error;
    if (error.status === 404) return noNamespace(name.slice(0, -1));
    if (error.status !== 409) return error;
    const isTaken = error.type?.endsWith("AlreadyExistsException") || (await this.#source(name).load());
    return isTaken ? exists(name) : error;
  }

  #hasNamespace(namespace: Name): Promise<boolean> {
    const task = `load the namespace ${formatTableName(namespace)}`;
    return succeedsUnless(404, this.#client.call({ method: "GET", route: "namespaces/{namespace}", namespace, task }));
  }

  #source(name: Name): TableSource {
    checkQualified(name);
    return new TableSource(this.#client, name);
  }

  #pages(call: Omit<RestCall, "method">, namespace: Name): Promise<z.infer<typeof page>[]> {
    return allPages(call.task, async (pageToken) => {
      const query = { ...call.query, pageToken };
      const reply = await this.#client.call({ ...call, method: "GET", query }).catch((error: unknown) => {
        throw statusOf(error) === 404 && namespace.length > 0 ? noNamespace(namespace) : error;
      });
      const read = readReply(page, reply, call.task);
      return [read, read["next-page-token"]];
    });
  }
}

function tableOf(source: TableSource, loaded: Loaded, isStaged: boolean): CatalogTable {
  const storage = new VendedStorage(source, loaded);
  const planner = new RestScanPlanner(source, storage);
  const catalog = new RestTableOperations(source, loaded.version.metadata, isStaged, planner);
  return {
    root: catalog.root,
    storage: (own) => storage.options(own),
    open: (context) => new IcebergFormat(catalog.root, catalog, context),
  };
}
