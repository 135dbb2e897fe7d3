import type { Environment } from "../../../util/environment.js";
import { InputError, UnsupportedError } from "../../../util/errors.js";
import type { Emit } from "../../../util/events/events.js";
import { exists, noNamespace, noTable, shown } from "../../catalog-errors.js";
import type { CatalogOptions } from "../../catalog-options.js";
import type { Catalog, CatalogTable, Name } from "../../catalog.js";
import { settleChange } from "../../http/changes.js";
import { CatalogError } from "../../http/transport.js";
import { isRefusal, read, UnityClient } from "./client.js";
import { ManagedFormat, UnmanagedFormat } from "./formats.js";
import { isNoTable, NamedTable, SCHEMA, TABLE } from "./named-table.js";
import { stagingTable, type StagingTable } from "./replies.js";
import { createSchema, dropSchema, listSchemas, listTables } from "./schemas.js";
import { UnityTable } from "./unity-table.js";
import { vendedStorage } from "./vended.js";

/** One catalog of Unity Catalog, behind the seam. It has no `create`, because its client writes every first commit. */
export class UnityCatalog implements Catalog {
  readonly format = "delta";
  readonly #client: UnityClient;

  constructor(options: CatalogOptions, environment: Environment, emit?: Emit) {
    this.#client = new UnityClient(options, environment, emit);
  }

  async find(name: Name): Promise<CatalogTable | undefined> {
    const named = new NamedTable(this.#client, name);
    const loaded = await named.load();
    if (!loaded) return undefined;
    const table = new UnityTable(named, loaded);
    return entryOf(table, (context) => new (loaded.tail ? ManagedFormat : UnmanagedFormat)(table, context));
  }

  async stage(name: Name): Promise<CatalogTable> {
    const named = new NamedTable(this.#client, name);
    // Without this route, the table's files would be written for nothing.
    await this.#client.assertOffers({ method: "POST", route: `${SCHEMA}/tables`, task: named.task("create") });
    const staging = await this.#stage(named);
    const table = new UnityTable(named, { id: staging["table-id"], location: staging.location }, true);
    return entryOf(table, (context) => new ManagedFormat(table, context, staging));
  }

  async rename(from: Name, to: Name): Promise<void> {
    const [source, target] = [new NamedTable(this.#client, from), new NamedTable(this.#client, to)];
    if (from[0] !== to[0]) throw new UnsupportedError("Unity Catalog renames a table only within its schema.");
    const id = (await source.load())?.id;
    if (!id) throw noTable(from);
    const send = () => source.call("POST", "rename", { route: `${TABLE}/rename`, body: { "new-name": to[1] } });
    await settleChange(this.#client, send, async () => (await target.load())?.id === id).catch((error: unknown) => {
      if (isRefusal(error, "AlreadyExistsException")) throw exists(to);
      throw isNoTable(error) ? noTable(from) : error;
    });
  }

  /**
   * Unity deletes the files of a managed table and keeps those of any other, so `purge` must match the table's type.
   */
  async drop(name: Name, purge: boolean): Promise<boolean> {
    const named = new NamedTable(this.#client, name);
    const loaded = await named.load();
    if (!loaded) return false;
    if (purge !== (loaded.type === "MANAGED")) {
      const advice = purge
        ? `keeps the files of ${shown(name)}. Leave PURGE out`
        : `deletes the files of ${shown(name)}. To do that, add PURGE`;
      throw new InputError(`On a drop, Unity Catalog ${advice}.`);
    }
    const isDone = async () => (await named.load())?.id !== loaded.id;
    try {
      await settleChange(this.#client, () => named.call("DELETE", "drop"), isDone);
      return true;
    } catch (error) {
      if (isNoTable(error)) return false;
      throw error;
    }
  }

  listTables(namespace: Name): Promise<Name[]> {
    return listTables(this.#client, namespace);
  }

  listNamespaces(parent: Name): Promise<Name[]> {
    return listSchemas(this.#client, parent);
  }

  createNamespace(namespace: Name): Promise<boolean> {
    return createSchema(this.#client, namespace);
  }

  dropNamespace(namespace: Name): Promise<boolean> {
    return dropSchema(this.#client, namespace);
  }

  async #stage(named: NamedTable): Promise<StagingTable> {
    const call = { route: `${SCHEMA}/staging-tables`, body: { name: named.name[1] }, isTentative: true };
    for (let round = 1; ; round++) {
      try {
        return read(stagingTable, await named.call("POST", "create", call), named.task("create"));
      } catch (error) {
        if (isRefusal(error, "AlreadyExistsException")) throw exists(named.name);
        if (isRefusal(error, "NoSuchSchemaException")) throw noNamespace([named.name[0]]);
        // Staging makes no table, so it can be asked for again.
        const mayRepeat = error instanceof CatalogError && error.outcomeUnknown && error.retryable;
        if (!mayRepeat || round >= this.#client.attempts) throw error;
        await this.#client.pause(round);
      }
    }
  }
}

function entryOf(table: UnityTable, open: CatalogTable["open"]): CatalogTable {
  return { root: table.root, storage: (own) => vendedStorage(table, own), open };
}
