import { formatTableName, RelocatedError, type Name, type Catalog } from "../../formats/catalog.js";
import { openTable } from "../../table/open.js";
import type { Table } from "../../table/table.js";
import { InputError, isMissingTable, messageOf } from "../../util/errors.js";
import type { TableName } from "../tokens/token.js";
import { someNamesOf, Warehouse, type Listed } from "./warehouse.js";

/** `a.b` is the table `b` in the namespace `a`, with the case as it is typed. */
export class CatalogWarehouse extends Warehouse {
  catalog(): Promise<Catalog> {
    return this.runtime.openCatalog(this.options.catalog!);
  }

  /** With no namespace, the tables of all those at the top, by their full names. */
  async list(namespace: Name): Promise<Listed[]> {
    const catalog = await this.catalog();
    const tables: Listed[] = [];
    for (const each of namespace.length > 0 ? [namespace] : await catalog.listNamespaces([])) {
      for (const name of await catalog.listTables(each)) {
        tables.push({ name: namespace.length > 0 ? name.at(-1)! : formatTableName(name), format: catalog.format });
      }
    }
    return tables.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async namespaces(parent: Name): Promise<string[]> {
    return (await (await this.catalog()).listNamespaces(parent)).map(formatTableName).sort();
  }

  async hasNamespace(namespace: Name): Promise<boolean> {
    const siblings = await this.namespaces(namespace.slice(0, -1)).catch((error: unknown) => {
      if (error instanceof InputError) return [] as string[];
      throw error;
    });
    return siblings.includes(formatTableName(namespace));
  }

  async createNamespace(namespace: Name): Promise<boolean> {
    return (await this.catalog()).createNamespace(namespace);
  }

  linkOf(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  override async findWhole(given: TableName): Promise<Table | undefined> {
    const name = this.qualify(given);
    if (name.isPath) return super.findWhole(name);
    if (name.parts.length < 2) return undefined;
    const key = `name ${await this.place(name)}`;
    try {
      const known = this.handles.get(key);
      const current = await known?.context.format.load().catch((error: unknown) => {
        if (!(error instanceof RelocatedError)) throw error;
      });
      if (!current) this.handles.set(key, await openTable(...(await this.locate(name))));
      return this.handles.get(key);
    } catch (error) {
      if (isMissingTable(error)) return undefined;
      throw error;
    }
  }

  protected place({ parts }: TableName): Promise<string> {
    return Promise.resolve(formatTableName(parts));
  }

  protected async advice({ parts }: TableName): Promise<string> {
    if (parts.length < 2) return ". A table in a catalog is named NAMESPACE.TABLE.";
    return this.list(parts.slice(0, -1)).then(
      (others) =>
        others.length > 0 ? `. The tables in its namespace are: ${someNamesOf(others)}.` : " in the catalog.",
      // The catalog itself may be missing.
      (error: unknown) => (isMissingTable(error) ? `. ${messageOf(error)}` : " in the catalog."),
    );
  }
}
