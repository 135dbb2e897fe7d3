import { formatTableName, type Name, type Catalog } from "../../formats/catalog.js";
import { InputError, quoted, StorageError, UnsupportedError } from "../../util/errors.js";
import { joinLocation, schemeOf } from "../../storage/location.js";
import type { Store } from "../../storage/store.js";
import { findTable } from "../../table/locate/locate.js";
import type { TableOptions } from "../../table/shared/options.js";
import type { TableName } from "../parser/cursor.js";
import { someOf, Tables, type Listed } from "./warehouse.js";
import { withPosition } from "../parser/error-positions.js";

/** `a.b` is the folder `b` in the folder `a`. */
export class FolderWarehouse extends Tables {
  readonly #root: string;
  readonly #store: Store;

  constructor(root: string, options: TableOptions) {
    super(options);
    this.#root = root;
    this.#store = this.runtime.openStore(root, options.storage);
  }

  async list(namespace: Name): Promise<Listed[]> {
    return (await this.#children(namespace)).flatMap(({ name, format }) =>
      format ? { name, format: format.name, location: format.root } : [],
    );
  }

  async namespaces(parent: Name): Promise<string[]> {
    return (await this.#children(parent)).flatMap(({ name, format }) =>
      format ? [] : formatTableName([...parent, name]),
    );
  }

  catalog(need: string): Promise<Catalog> {
    return Promise.reject(new UnsupportedError(`${need} needs a catalog, and this connection is to a folder.`));
  }

  /** A name finds a folder that differs from it only by case. */
  protected async place({ parts, start }: TableName): Promise<string> {
    let location = this.#root;
    for (const part of parts) {
      if (/^\.{0,2}$|[/\\]/.test(part)) {
        const message = `${quoted(part)} is not a name in the warehouse. Put a path in 'single quotes'.`;
        throw withPosition(new InputError(message), start);
      }
      const alike = (await this.#foldersIn(location)).filter((name) => name.toLowerCase() === part.toLowerCase());
      location = joinLocation(location, alike.length === 1 ? alike[0]! : part);
    }
    return location;
  }

  protected async advice(): Promise<string> {
    const others = someOf(await this.list([]));
    return others ? `. The tables in ${this.#root} are: ${others}.` : ` in ${this.#root}.`;
  }

  async #children(namespace: Name) {
    const folder = await this.place({ parts: namespace, isPath: false, start: 0 });
    const children = [];
    for (const name of await this.#foldersIn(folder)) {
      const found = await findTable(joinLocation(folder, name), this.options).catch(this.#unlessRemote(undefined));
      children.push({ name, format: found?.format });
    }
    return children;
  }

  async #foldersIn(folder: string): Promise<string[]> {
    const entries = await this.#store.entries(folder).catch(this.#unlessRemote([]));
    return entries.flatMap(({ name, kind }) => (kind === "file" || name.startsWith(".") ? [] : name)).sort();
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
