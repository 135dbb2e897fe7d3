import type { Name } from "../../formats/catalog.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import { findTable } from "../../table/locate/locate.js";
import type { TableContext } from "../../table/shared/context.js";
import { LINK_SUFFIX, NAMESPACE_MARKER, type FolderWarehouse } from "../session/folder-warehouse.js";

/** What a folder of a warehouse holds, at any depth outside its tables. */
export interface NamespaceContents {
  readonly tables: TableContext[];
  readonly links: string[];
  readonly markers: string[];
  /** The namespace's own folder and those of the namespaces in it, parents first. */
  readonly folders: string[];
  /** Other files, and symbolic links, which are not followed. */
  readonly others: string[];
}

export async function namespaceContents(warehouse: FolderWarehouse, namespace: Name): Promise<NamespaceContents> {
  const { store, options } = warehouse;
  const root = await warehouse.folderOf(namespace);
  const contents: NamespaceContents = { tables: [], links: [], markers: [], folders: [root], others: [] };
  const siblings = namespace.length > 0 ? await store.entries(parentOf(root)) : [];
  if (siblings.some(({ name, kind }) => name === nameOf(root) && kind === "other"))
    return { ...contents, others: [root] };
  for (const folder of contents.folders) {
    for (const { name, kind } of await store.entries(folder)) {
      const location = joinLocation(folder, name);
      const table = kind === "folder" && (await findTable(location, options));
      // Opening Iceberg's `metadata` folder gives the table in its parent folder, so check the table's root.
      if (table && table.format.root === location) contents.tables.push(table);
      else if (kind === "folder") contents.folders.push(location);
      else if (kind === "file" && name === NAMESPACE_MARKER) contents.markers.push(location);
      else contents[kind === "file" && name.endsWith(LINK_SUFFIX) ? "links" : "others"].push(location);
    }
  }
  return contents;
}
