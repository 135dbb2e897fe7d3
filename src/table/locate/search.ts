import { formatTableName, type Catalog, type Name } from "../../formats/catalog.js";
import { runtimeOf } from "../../runtime/runtime.js";
import { joinLocation } from "../../storage/location.js";
import { InputError } from "../../util/errors.js";
import type { TableOptions } from "../shared/options.js";
import { findTable } from "./locate.js";

/** What a search found: a table, or a folder or namespace that could not be searched. */
export type Found = { readonly name: string } | { readonly name: string; readonly error: unknown };

/** Hidden folders, and the partitions of a data set that is no table, which may be thousands. */
const NOT_SEARCHED = /^\.|=/;

/** The tables under a folder, by location. It need not look at one that `isKnown`, to see that it is a table. */
export async function* inWarehouse(
  root: string,
  options: TableOptions,
  isKnown: (name: string) => boolean = () => false,
): AsyncGenerator<Found> {
  const store = runtimeOf(options).openStore(root, options.storage);
  async function* search(name: string, isLink: boolean): AsyncGenerator<Found> {
    try {
      if (isKnown(name) || (await findTable(name, options))) {
        yield { name };
        return;
      }
      // A link may lead to a table, but following it further could go round in a circle.
      if (isLink) return;
      const entries = await store.entries(name);
      if (name === root && entries.length === 0 && (await store.realLocation(root)) === undefined)
        throw new InputError("There is no such folder.");
      for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        if (entry.kind !== "file" && !NOT_SEARCHED.test(entry.name))
          yield* search(joinLocation(name, entry.name), entry.kind === "other");
      }
    } catch (error) {
      yield { name, error };
    }
  }
  yield* search(root, false);
}

export async function* inCatalog(options: TableOptions): AsyncGenerator<Found> {
  async function* search(namespace: Name): AsyncGenerator<Found> {
    try {
      const catalog: Catalog = await runtimeOf(options).openCatalog(options.catalog!);
      const tables = namespace.length > 0 ? await catalog.listTables(namespace) : [];
      for (const name of tables.map(formatTableName).sort()) yield { name };
      // A catalog without nested namespaces may ignore the parent, and answer with those at the top.
      for (const inner of await catalog.listNamespaces(namespace))
        if (inner.length > namespace.length) yield* search(inner);
    } catch (error) {
      yield { name: formatTableName(namespace), error };
    }
  }
  yield* search([]);
}
