import { formatTableName, type Name, type Catalog } from "../../formats/catalog.js";
import { InputError, quoted, StorageError, UnsupportedError } from "../../util/errors.js";
import { fromUtf8, toUtf8 } from "../../util/bytes.js";
import { beginCommit } from "../../storage/cancellation.js";
import { makeFolder, reasonOf } from "../../storage/disk.js";
import { isAbsolute, joinLocation, schemeOf } from "../../storage/location.js";
import { isSameKind } from "../../storage/open-store.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import type { Store } from "../../storage/store.js";
import { findTable } from "../../table/locate/locate.js";
import type { TableOptions } from "../../table/shared/options.js";
import type { TableName } from "../tokens/token.js";
import { someNamesOf, Warehouse, type Link, type Listed } from "./warehouse.js";
import { withPosition } from "../tokens/error-positions.js";

/** The file `orders.varve-link` holds the location of the table `orders`, which LOCATION has put elsewhere. */
export const LINK_SUFFIX = ".varve-link";
/** Keeps an empty namespace in existence on a store that has no empty folders. */
export const NAMESPACE_MARKER = ".varve-namespace";

const NOT_A_NAME = /^\.{0,2}$|[/\\]/;

interface Entry {
  readonly name: string;
  readonly isLink: boolean;
}

const asName = (parts: Name): TableName => ({ parts, isPath: false, start: 0, namespace: [] });

/** `a.b` is the folder `b` in the folder `a`. */
export class FolderWarehouse extends Warehouse {
  readonly store: Store;
  readonly #root: string;

  constructor(root: string, options: TableOptions) {
    super(options);
    this.#root = root;
    this.store = this.runtime.openStore(root, options.storage);
  }

  async list(namespace: Name): Promise<Listed[]> {
    return (await this.#children(namespace)).flatMap(({ name, format }) =>
      format ? { name, format: format.name, location: format.root } : [],
    );
  }

  async namespaces(parent: Name): Promise<string[]> {
    return (await this.#children(parent)).flatMap(({ name, format, isLink }) =>
      format || isLink ? [] : formatTableName([...parent, name]),
    );
  }

  async hasNamespace(namespace: Name): Promise<boolean> {
    const { isLink, exists } = await this.#resolve(asName(namespace));
    return exists && !isLink && !(await this.#tableAlong(namespace));
  }

  async createNamespace(namespace: Name): Promise<boolean> {
    if (await this.hasNamespace(namespace)) return false;
    const folder = await this.requireFree(asName(namespace));
    beginCommit();
    if (schemeOf(folder)) await this.store.put(joinLocation(folder, NAMESPACE_MARKER), new Uint8Array());
    else
      await makeFolder(folder).catch((cause: unknown) => {
        throw new StorageError(`Cannot create ${folder}: ${reasonOf(cause)}.`, { file: folder, cause });
      });
    return true;
  }

  catalog(need: string): Promise<Catalog> {
    return Promise.reject(new UnsupportedError(`${need} needs a catalog, and this connection is to a folder.`));
  }

  async folderOf(namespace: Name): Promise<string> {
    return (await this.#resolve(asName(namespace))).path;
  }

  /** The folder of a new name. Throws if the name is taken, or would lie inside a table. */
  async requireFree(name: TableName): Promise<string> {
    const qualified = this.qualify(name);
    const { path, exists } = await this.#resolve(qualified);
    const [text, table] = [quoted(formatTableName(qualified.parts)), await this.#tableAlong(qualified.parts)];
    if (table?.length === qualified.parts.length)
      throw new InputError(`There is already a table ${text}.`, { code: "TABLE_EXISTS" });
    if (table) throw new InputError(`${text} would lie inside the table ${quoted(formatTableName(table))}.`);
    if (exists || (await this.store.stat(path))) throw new InputError(`The name ${text} is taken by ${path}.`);
    return path;
  }

  async linkOf(name: TableName): Promise<Link | undefined> {
    const { path, isLink } = name.isPath ? { path: "", isLink: false } : await this.#resolve(this.qualify(name));
    if (!isLink) return undefined;
    const file = path + LINK_SUFFIX;
    return {
      location: await this.readLink(file),
      remove: async () => void (beginCommit(), await this.store.delete(file)),
    };
  }

  async link(name: TableName, location: string): Promise<void> {
    const { path } = await this.#resolve(this.qualify(name));
    beginCommit();
    if (await this.store.create(path + LINK_SUFFIX, toUtf8(`${location}\n`))) return;
    throw new InputError(`There is already a table ${quoted(formatTableName(name.parts))}.`, { code: "TABLE_EXISTS" });
  }

  async readLink(file: string): Promise<string> {
    const location = fromUtf8(
      (await this.store.read(file, { offset: 0, length: 2 ** 16 })) ?? new Uint8Array(),
    ).replace(/\r?\n$/, "");
    if (!isAbsolute(location)) throw new InputError(`${file} should hold the full location of a table.`);
    return this.checkReach(resolveLocation(location));
  }

  /** Whoever can write to a bucket must not be able to point its readers at their own disks. */
  checkReach(location: string): string {
    if (!schemeOf(this.#root) || isSameKind(this.#root, location)) return location;
    throw new UnsupportedError(`A remote warehouse names only tables on its own kind of storage, and not ${location}.`);
  }

  protected async place(name: TableName): Promise<string> {
    const { path, isLink } = await this.#resolve(name);
    return isLink ? this.readLink(path + LINK_SUFFIX) : path;
  }

  protected override likelyPlace({ parts }: TableName): string | undefined {
    const isPlain = this.store.isRemote && !parts.some((part) => NOT_A_NAME.test(part));
    return isPlain ? parts.reduce((folder, part) => joinLocation(folder, part), this.#root) : undefined;
  }

  protected async advice({ parts }: TableName): Promise<string> {
    const namespace = parts.length > 1 && (await this.hasNamespace(parts.slice(0, -1))) ? parts.slice(0, -1) : [];
    const [others, folder] = [someNamesOf(await this.list(namespace)), await this.folderOf(namespace)];
    if (others) return `. The tables in ${folder} are: ${others}.`;
    return ` in ${folder}.${parts.length > 1 ? "" : " The option warehouse (--warehouse) names the folder of the tables."}`;
  }

  /** A name finds a folder or a link that differs from it only by case. */
  async #resolve({ parts, start }: TableName): Promise<{ path: string; isLink: boolean; exists: boolean }> {
    let [path, found]: [string, Entry | undefined] = [this.#root, undefined];
    for (const part of parts) {
      if (NOT_A_NAME.test(part)) {
        const message = `${quoted(part)} is not a name in the warehouse. Put a path in 'single quotes'.`;
        throw withPosition(new InputError(message), start);
      }
      const alike = (await this.#entriesIn(path)).filter(({ name }) => name.toLowerCase() === part.toLowerCase());
      found = alike.length === 1 ? alike[0] : alike.find(({ name }) => name === part);
      path = joinLocation(path, found?.name ?? part);
    }
    return { path, isLink: found?.isLink === true, exists: found !== undefined };
  }

  /** The shortest prefix of a name that is a table, if there is one. */
  async #tableAlong(parts: Name): Promise<Name | undefined> {
    for (let length = 1; length <= parts.length; length++) {
      const { path, isLink, exists } = await this.#resolve(asName(parts.slice(0, length)));
      if (isLink || (exists && (await findTable(path, this.options)))) return parts.slice(0, length);
    }
    return undefined;
  }

  async #children(namespace: Name) {
    const folder = await this.folderOf(namespace);
    const children = [];
    for (const entry of await this.#entriesIn(folder)) {
      const path = joinLocation(folder, entry.name);
      const find = async () => findTable(entry.isLink ? await this.readLink(path + LINK_SUFFIX) : path, this.options);
      children.push({ ...entry, format: (await find().catch(this.#unlessRemote(undefined)))?.format });
    }
    return children;
  }

  /** The folders and links, by name. A link hides a folder of its name. */
  async #entriesIn(folder: string): Promise<Entry[]> {
    const entries = new Map<string, Entry>();
    for (const { name, kind } of await this.store.entries(folder).catch(this.#unlessRemote([]))) {
      const isLink = kind === "file" && name.endsWith(LINK_SUFFIX);
      const bare = isLink ? name.slice(0, -LINK_SUFFIX.length) : name;
      if (!name.startsWith(".") && (isLink || (kind !== "file" && !entries.has(bare))))
        entries.set(bare, { name: bare, isLink });
    }
    return [...entries.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /**
   * Ignores a failure on a local folder, which may hold things that the user cannot read. A failing remote store must
   * not be mistaken for an empty one.
   */
  #unlessRemote<T>(nothing: T): (error: unknown) => T {
    return (error) => {
      if (error instanceof StorageError && schemeOf(this.#root)) throw error;
      return nothing;
    };
  }
}
