import type { Name } from "../../formats/catalog.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import { findTable } from "../../table/locate/locate.js";
import type { TableContext } from "../../table/shared/context.js";
import { LINK_SUFFIX, NAMESPACE_MARKER, type FolderWarehouse } from "../session/folder-warehouse.js";

/** What a folder of a warehouse holds, at any depth outside its tables. */
export interface Survey {
  readonly tables: TableContext[];
  readonly links: string[];
  readonly markers: string[];
  /** Itself and the namespaces in it, parents first. */
  readonly folders: string[];
  /** Other files, and symbolic links, which are not followed. */
  readonly others: string[];
}

export async function surveyNamespace(warehouse: FolderWarehouse, namespace: Name): Promise<Survey> {
  const { store, options } = warehouse;
  const root = await warehouse.folderOf(namespace);
  const survey: Survey = { tables: [], links: [], markers: [], folders: [root], others: [] };
  const siblings = namespace.length > 0 ? await store.entries(parentOf(root)) : [];
  if (siblings.some(({ name, kind }) => name === nameOf(root) && kind === "other"))
    return { ...survey, others: [root] };
  for (const folder of survey.folders) {
    for (const { name, kind } of await store.entries(folder)) {
      const location = joinLocation(folder, name);
      const table = kind === "folder" && (await findTable(location, options));
      // The folder of Iceberg's metadata files opens as the table above it.
      if (table && table.format.root === location) survey.tables.push(table);
      else if (kind === "folder") survey.folders.push(location);
      else if (kind === "file" && name === NAMESPACE_MARKER) survey.markers.push(location);
      else survey[kind === "file" && name.endsWith(LINK_SUFFIX) ? "links" : "others"].push(location);
    }
  }
  return survey;
}
