import { formatTableName, type Name, type Catalog } from "../../formats/catalog.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { InputError, quoted } from "../../util/errors.js";
import { withTableName } from "../../table/shared/context.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { findTable } from "../../table/locate/locate.js";
import { openContext } from "../../table/open.js";
import type { TableOptions } from "../../table/shared/options.js";
import type { Table } from "../../table/table.js";
import { withPosition } from "../tokens/error-positions.js";
import type { TableName } from "../tokens/token.js";
import { ConnectionState } from "./connection-state.js";
import { runtimeOf, type Runtime } from "../../runtime/runtime.js";

/** A key that identifies a table. In a catalog that is its name, because two tables there may share a folder. */
export function identityOf({ context, location }: Table): string {
  const { catalogName } = context.format;
  const table = catalogName ? formatTableName(catalogName) : location;
  return context.branch === undefined ? table : `${table} (branch ${context.branch})`;
}

/** A row of SHOW TABLES. */
export interface Listed {
  readonly name: string;
  readonly format: string;
  readonly location?: string;
}

/** A name in a warehouse for a table that lies elsewhere. */
export interface Link {
  readonly location: string;
  readonly remove: () => Promise<void>;
}

/** The table that a name such as `t.history` or `t.branch_x` starts with, and its last part. */
export function splitName(name: TableName): [owner: TableName, last: string] | [] {
  return name.parts.length > 1 ? [{ ...name, parts: name.parts.slice(0, -1) }, name.parts.at(-1)!] : [];
}

/** The tables of a connection: a folder of tables, or a catalog. Either kind can also open a table by its path. */
export abstract class Warehouse {
  readonly options: TableOptions;
  readonly runtime: Runtime;
  readonly state = new ConnectionState();
  protected readonly handles = new Map<string, Table>();
  readonly #branches = new WeakMap<Table, Map<string, Table>>();

  constructor(options: TableOptions) {
    this.options = options;
    this.runtime = runtimeOf(options);
  }

  abstract list(namespace: Name): Promise<Listed[]>;
  abstract namespaces(parent: Name): Promise<string[]>;
  abstract hasNamespace(namespace: Name): Promise<boolean>;
  /** False if it is there already. */
  abstract createNamespace(namespace: Name): Promise<boolean>;
  abstract linkOf(name: TableName): Promise<Link | undefined>;
  /** The catalog. Throws if there is none, with a message that names `need` as what requires one. */
  abstract catalog(need: string): Promise<Catalog>;
  protected abstract place(name: TableName): Promise<string>;
  /**
   * A guess at what `place` will return, if `place` needs a request to the store. The table is looked for at the
   * guessed location while that request runs.
   */
  protected likelyPlace?(name: TableName): string | undefined;
  /** The rest of the message that starts with "There is no table x", such as the names of the tables that do exist. */
  protected abstract advice(name: TableName): Promise<string>;

  /** The name with the namespace in front that USE has chosen, if it needs one. */
  qualify(name: TableName): TableName {
    const { isPath, parts, namespace = this.state.namespace } = name;
    return isPath || parts.length > 1 ? name : { ...name, parts: [...namespace, ...parts], namespace: [] };
  }

  refuseView(name: TableName): void {
    if (this.state.viewOf(name))
      throw withPosition(new InputError(`${quoted(name.parts[0]!)} is a temporary view, and not a table.`), name.start);
  }

  /** The arguments with which the library finds the table, or would create it. */
  async locate(name: TableName): Promise<[string, TableOptions]> {
    if (name.isPath) return [resolveLocation(name.parts[0]!), { ...this.options, catalog: undefined }];
    return [await this.place(this.qualify(name)), this.options];
  }

  /** A table, or as `t.branch_x` a branch of one. If it has to be opened, `onLoad` may be told the version that this loads. */
  async find(name: TableName, onLoad?: (head: TableSnapshot) => void): Promise<Table | undefined> {
    this.refuseView(name);
    const [owner, last] = splitName(name);
    const branch = /^branch_(.+)$/s.exec(last ?? "")?.[1];
    const whole = branch === undefined ? undefined : await this.findWhole(owner!);
    if (!whole?.context.format.refs) return this.findWhole(name, onLoad);
    if (await this.hasTable(name)) return this.findWhole(name, onLoad);
    if (branch === "main") return whole;
    // A transaction knows a table by its handle, so a branch keeps one too.
    const handles = this.#branches.get(whole) ?? this.#branches.set(whole, new Map()).get(whole)!;
    return handles.get(branch!) ?? handles.set(branch!, whole.branch(branch!)).get(branch!);
  }

  /**
   * Whether a table has exactly this name. Such a table takes precedence over a branch, tag or metadata table that the
   * name could also mean.
   */
  hasTable(name: TableName): Promise<boolean> {
    return this.findWhole(name).then(Boolean, (error: unknown) => {
      // A catalog may refuse a name of so many parts.
      if (error instanceof InputError) return false;
      throw error;
    });
  }

  /** As `find`, for a statement that is about a whole table, and never one of its branches. */
  async findWhole(name: TableName, onLoad?: (head: TableSnapshot) => void): Promise<Table | undefined> {
    // Look again even if a handle is cached: the folder may hold another table by now, or none.
    const likely = name.isPath ? undefined : this.likelyPlace?.(this.qualify(name));
    const early = likely === undefined ? undefined : findTable(likely, this.options);
    // A failure at the guessed location matters only if the guess turns out to be right.
    early?.catch(() => undefined);
    const [location, options] = await this.locate(name);
    const known = this.handles.get(location);
    const found = await (location === likely ? early : findTable(location, options));
    if (!found) return undefined;
    const table: Table =
      known?.format === found.format.name ? known : await withTableName(location, () => openContext(found, onLoad));
    this.handles.set(location, table);
    return table;
  }

  async open(name: TableName): Promise<Table> {
    return (await this.find(name)) ?? this.#missing(this.qualify(name), splitName(name));
  }

  async openWhole(name: TableName): Promise<Table> {
    this.refuseView(name);
    return (await this.findWhole(name)) ?? this.#missing(this.qualify(name), splitName(name));
  }

  async #missing(name: TableName, [owner, last]: ReturnType<typeof splitName>): Promise<never> {
    const isRef = /^(branch|tag)_./s.test(last ?? "") && (await this.findWhole(owner!));
    const ofRef =
      ". Only an Iceberg table has branches and tags. A tag can only be read, and a branch has only its rows to change.";
    const advice = isRef ? ofRef : name.isPath ? "." : await this.advice(name);
    const message = `There is no table ${quoted(name.parts.join("."))}${advice}`;
    throw withPosition(new InputError(message, { code: "TABLE_NOT_FOUND" }), name.start);
  }
}

/** A few names, for a message. */
export function someNamesOf(tables: readonly Listed[]): string {
  return tables
    .slice(0, 20)
    .map(({ name }) => name)
    .join(", ");
}
