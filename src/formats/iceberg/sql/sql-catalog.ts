import type { Environment } from "../../../util/environment.js";
import { ignoreMissingTable, InputError, messageOf, quoted, StorageError } from "../../../util/errors.js";
import type { Emit } from "../../../util/events/events.js";
import { parseAddress } from "../../../storage/database/address.js";
import { InDoubtError } from "../../../storage/database/database.js";
import type { Databases } from "../../../storage/database/databases.js";
import { joinLocation, normalizeLocation, parentOf } from "../../../storage/location.js";
import { resolveLocation } from "../../../storage/resolve-location.js";
import { exists, noNamespace, noTable, shown } from "../../catalog-errors.js";
import type { CatalogOptions } from "../../catalog-options.js";
import type { Catalog, CatalogTable, Name, OpenStore } from "../../catalog.js";
import type { NewTable } from "../../format.js";
import { checkNewTable, IcebergFormat } from "../table-format.js";
import { MissingFileError } from "../util/errors.js";
import { CatalogRows } from "./catalog-rows.js";
import { namespaceKey } from "./keys.js";
import { forkError, readVersion, rootOf, type PointedVersion } from "./metadata-files.js";
import { readOptions } from "./options.js";
import { SqlTableOperations, SqlTables } from "./sql-table-operations.js";
import { checkPurgeable, deleteFolder, folderName, freeFolder } from "./table-folder.js";

/** Iceberg's JDBC catalog on SQLite or Postgres. A read throws `TABLE_NOT_FOUND` while there is no SQLite file yet. */
export class SqlCatalog implements Catalog {
  readonly format = "iceberg";
  readonly #environment: Environment;
  readonly #name: string;
  readonly #rows: CatalogRows;
  readonly #tables: SqlTables;
  readonly #warehouse: string | undefined;

  constructor(options: CatalogOptions, environment: Environment, _emit: Emit, databases: Databases) {
    const { uri, name, warehouse, timeoutMs } = readOptions(options);
    const address = parseAddress(uri);
    const folder = warehouse ?? (address.kind === "sqlite" ? parentOf(address.path) : undefined);
    this.#warehouse = folder && resolveLocation(folder);
    this.#environment = environment;
    this.#name = name;
    this.#rows = new CatalogRows(() => databases.open(address, timeoutMs), name, environment);
    this.#tables = new SqlTables(this.#rows);
  }

  async find(name: Name, openStore: OpenStore): Promise<CatalogTable | undefined> {
    const version = await this.#current(name, openStore);
    if (!version) await this.#checkCatalogName();
    return version && this.#tableOf(name, rootOf(version), version);
  }

  async stage(name: Name, table: NewTable, openStore: OpenStore): Promise<CatalogTable> {
    return this.#tableOf(name, await this.#place(name, table, openStore));
  }

  async register(name: Name, metadataFile: string, openStore: OpenStore): Promise<void> {
    await this.#checkFree(name);
    const store = openStore(normalizeLocation(metadataFile));
    const version = await readVersion(store, metadataFile);
    if (!version) throw new MissingFileError(metadataFile);
    const fork = await forkError(store, version);
    if (fork) throw fork;
    await this.#checkOnlyName(version, undefined, openStore, "Two names would each delete the other's files.");
    if (!(await explainIfInDoubt(this.#rows.swap([{ name, from: undefined, to: metadataFile }])))) throw exists(name);
  }

  async rename(from: Name, to: Name): Promise<void> {
    // A commit between the read and the change moves the pointer, and the change is then tried again.
    for (;;) {
      const entry = await this.#rows.entry(from);
      if (!entry?.isTable) throw noTable(from);
      await this.#checkFree(to);
      await this.#checkNamespace(to.slice(0, -1));
      if (await explainIfInDoubt(this.#rows.rename(entry, to))) return;
    }
  }

  async drop(name: Name, purge: boolean, openStore: OpenStore): Promise<boolean> {
    for (let checked: PointedVersion | undefined; ;) {
      const entry = await this.#rows.entry(name).catch(ignoreMissingTable);
      if (!entry?.isTable) return false;
      const version = purge ? await this.#current(name, openStore) : undefined;
      if (purge && version?.pointer !== entry.pointer) continue;
      // The checks are slow, so beside a busy writer they are not repeated for each new version of the same table.
      if (version && !(checked && rootOf(checked) === rootOf(version))) {
        const [database] = await this.#rows.filesIn(rootOf(version));
        if (database) throw new InputError(`The catalog lies in its folder, at ${database}. Drop it without PURGE.`);
        await checkPurgeable(openStore(rootOf(version)), version);
        await this.#checkOnlyName(version, entry.pointer, openStore, "Drop this name without PURGE.");
        checked = version;
        continue;
      }
      if (!(await explainIfInDoubt(this.#rows.remove(entry)))) continue;
      if (version) await deleteFolder(openStore(rootOf(version)), rootOf(version)).catch(notPurged(name, version));
      return true;
    }
  }

  async listTables(namespace: Name): Promise<Name[]> {
    const entries = await this.#rows.entriesIn(namespace);
    if (entries.length === 0) await this.#checkNamespace(namespace);
    return entries.filter(({ isTable }) => isTable).map(({ name }) => name);
  }

  async listNamespaces(parent: Name): Promise<Name[]> {
    const within = await this.#within(parent);
    if (parent.length > 0 && within.length === 0) throw noNamespace(parent);
    const children = new Set(within.flatMap((namespace) => namespace[parent.length] ?? []));
    return [...children].map((child) => [...parent, child]);
  }

  async createNamespace(namespace: Name): Promise<boolean> {
    return (
      !(await this.#within(namespace).catch(ignoreMissingTable))?.length &&
      explainIfInDoubt(this.#rows.addNamespace(namespace))
    );
  }

  async dropNamespace(namespace: Name): Promise<boolean> {
    const within = await this.#within(namespace).catch(ignoreMissingTable);
    if (!within?.length) return false;
    const inner =
      within.find(({ length }) => length > namespace.length) ?? (await this.#rows.entriesIn(namespace))[0]?.name;
    if (inner) throw new InputError(`The namespace ${shown(namespace)} is not empty: it holds ${shown(inner)}.`);
    return explainIfInDoubt(this.#rows.removeNamespace(namespace));
  }

  async #current(name: Name, openStore: OpenStore): Promise<PointedVersion | undefined> {
    const read = async (pointer: string) => readVersion(openStore(normalizeLocation(pointer)), pointer);
    return (await this.#tables.follow([name], read))[0];
  }

  #tableOf(name: Name, root: string, known?: PointedVersion): CatalogTable {
    return {
      root,
      storage: (own) => own,
      open: (context) =>
        new IcebergFormat(root, new SqlTableOperations(this.#tables, name, root, context, known), context),
    };
  }

  /** Checks a new table, and chooses its folder. */
  async #place(name: Name, table: NewTable, openStore: OpenStore): Promise<string> {
    checkNewTable(table, this.#environment);
    await this.#checkFree(name);
    const namespace = name.slice(0, -1);
    const chosen = await this.#rows.namespaceLocation(namespace).catch(ignoreMissingTable);
    // One folder for all the levels keeps the table `a.b.c` out of the folder of the table `a.b`.
    const parent = chosen
      ? normalizeLocation(chosen)
      : this.#warehouse && joinLocation(this.#warehouse, folderName(namespaceKey(namespace)));
    if (!parent) {
      throw new InputError(
        "To create a table, give the catalog a warehouse: the folder for new tables (--catalog-option warehouse=FOLDER).",
      );
    }
    return freeFolder(openStore(parent), parent, name.at(-1)!, this.#environment.uuid());
  }

  async #checkFree(name: Name): Promise<void> {
    const entry = await this.#rows.entry(name).catch(ignoreMissingTable);
    if (entry) throw entry.isTable ? exists(name) : new InputError(`There is already a view ${shown(name)}.`);
  }

  /** Throws if the database knows the table by a name, apart from the one that has the pointer `own`. */
  async #checkOnlyName(version: PointedVersion, own: string | undefined, openStore: OpenStore, advice: string) {
    const folder = parentOf(version.location);
    // Engines spell the scheme in several ways.
    const entries = (await this.#rows.entriesNaming(`${folder.replace(/^\w+:/, "")}/`).catch(ignoreMissingTable)) ?? [];
    const ownIndex = entries.findIndex(({ pointer }) => pointer === own);
    for (const { pointer, name, catalog } of entries.filter((it, index) => it.isTable && index !== ownIndex)) {
      const other = await readVersion(openStore(normalizeLocation(pointer!)), pointer!);
      if (other?.metadata["table-uuid"] !== version.metadata["table-uuid"]) continue;
      throw new InputError(`The catalog ${quoted(catalog)} has this table as ${shown(name)}. ${advice}`);
    }
  }

  /** The stored namespaces that are this one, or lie inside it. */
  async #within(parent: Name): Promise<Name[]> {
    if (parent.length > 0) namespaceKey(parent);
    return (await this.#rows.namespaces()).filter((each) => parent.every((level, index) => each[index] === level));
  }

  async #checkNamespace(namespace: Name): Promise<void> {
    if ((await this.#within(namespace)).length > 0) return;
    await this.#checkCatalogName();
    throw noNamespace(namespace);
  }

  /** Explains why nothing is found in a database that another engine has filled under its own name for the catalog. */
  async #checkCatalogName(): Promise<void> {
    const names = await this.#rows.catalogs();
    if (names.length === 0 || names.includes(this.#name)) return;
    const others = names.slice(0, 5).map((name) => quoted(name));
    throw new InputError(
      `The database has no catalog ${quoted(this.#name)}, but it has ${others.join(", ")}. ` +
        "The catalog's option name chooses one.",
      { code: "TABLE_NOT_FOUND" },
    );
  }
}

/** Turns an unknown outcome into advice for the user. It is for changes that have no commit id to search for. */
function explainIfInDoubt(change: Promise<boolean>): Promise<boolean> {
  return change.catch((error: unknown) => {
    if (!(error instanceof InDoubtError)) throw error;
    throw new StorageError(`${error.message}. The change may still be made. Look before you try again.`);
  });
}

function notPurged(name: Name, version: PointedVersion): (cause: unknown) => never {
  return (cause) => {
    throw new StorageError(`${shown(name)} is dropped, but files remain in ${rootOf(version)}: ${messageOf(cause)}`, {
      cause,
    });
  };
}
