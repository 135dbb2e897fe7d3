// Chooses the folder of a new table, and deletes that of a purged one.
//
// Invariant: a new table never goes where files already are, since a vacuum or a purge would delete them as its own.
//
// Race: a folder is in use only once it holds a file. If two jobs create one name at once, and the first renames its
// table before the second commits, both tables get one folder. They can be read and written, but a vacuum and a purge
// are refused.

import { InputError, UnsupportedError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { joinLocation, nameOf, parentOf } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import { isCollectable } from "../../cleanup.js";
import { MIRROR_FOLDER } from "../../mirror.js";
import { assertExclusiveLocation } from "../maintenance/shared-location.js";
import { isMetadataName, MetadataFolder } from "../operations/metadata-folder.js";
import type { MetadataVersion } from "../operations/table-operations.js";
import { rootOf } from "./metadata-files.js";

/** Even in letters of four bytes, this leaves room for a suffix within a file system's 255 bytes. */
const LONGEST_NAME = 50;

/** A name as one part of a path, which every engine reads the same whether or not it takes the path for a URL. */
export function folderName(name: string): string {
  return [...name.replace(/[^\p{L}\p{N}_.-]|^\.|\.$/gu, "_")].slice(0, LONGEST_NAME).join("");
}

/** The table's own name if that is free. It is taken after a rename, or a drop that left the files. */
export async function freeFolder(store: Store, parent: string, table: string, uuid: string): Promise<string> {
  const folder = joinLocation(parent, folderName(table));
  const isFree = nameOf(folder) === table && !(await store.stat(folder)) && !(await holdsFile(store, folder));
  return isFree ? folder : `${folder}-${uuid}`;
}

/** A creation that failed leaves empty folders, which do not count. */
async function holdsFile(store: Store, folder: string): Promise<boolean> {
  const entries = await store.entries(folder);
  if (entries.some(({ kind }) => kind !== "folder")) return true;
  for (const { name } of entries) if (await holdsFile(store, joinLocation(folder, name))) return true;
  return false;
}

/** Throws unless everything in the table's folder may be deleted with it. */
export async function checkPurgeable(store: Store, version: MetadataVersion): Promise<void> {
  const root = rootOf(version);
  if (!isCollectable(version.metadata.properties)) {
    throw new UnsupportedError("gc.enabled is not true, so others may use this table's files. Drop it without PURGE.");
  }
  const metadata = joinLocation(root, "metadata");
  await assertExclusiveLocation(new MetadataFolder(store, metadata), version);
  const { files, folders } = await contentsOf(store, root);
  const isOfInnerTable = (file: string): boolean =>
    isMetadataName(nameOf(file)) && nameOf(parentOf(file)) === "metadata" && parentOf(file) !== metadata;
  const mirror = joinLocation(root, MIRROR_FOLDER);
  const other =
    folders.find((folder) => nameOf(folder) === "_delta_log" && parentOf(folder) !== mirror) ??
    files.find(isOfInnerTable);
  if (other) throw new InputError(`Another table lies in its folder, as ${other} shows. Drop it without PURGE.`);
}

export async function deleteFolder(store: Store, root: string): Promise<void> {
  const { files, folders } = await contentsOf(store, root);
  await mapInParallel(files, (file) => store.delete(file));
  for (const folder of folders.toReversed()) await store.deleteFolder(folder);
}

/** Parents come first. A symbolic link counts as a file, so nothing behind one is listed. */
async function contentsOf(store: Store, root: string): Promise<{ files: string[]; folders: string[] }> {
  const [files, folders] = [[] as string[], [root]];
  for (const folder of folders) {
    for (const { name, kind } of await store.entries(folder)) {
      (kind === "folder" ? folders : files).push(joinLocation(folder, name));
    }
  }
  return { files, folders };
}
