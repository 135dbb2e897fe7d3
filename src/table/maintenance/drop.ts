import { rename, rm } from "node:fs/promises";
import { checkCollectable } from "../../formats/cleanup.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import { PROVIDERS } from "../../formats/providers.js";
import { InputError, messageOf, StorageError } from "../../util/errors.js";
import { joinLocation, nameOf, parentOf, schemeOf } from "../../storage/location.js";
import { Deleter } from "./deleter.js";
import { withTableName, type TableContext } from "../shared/context.js";
import { findTable } from "../locate/locate.js";
import { beginCommit } from "../../storage/cancellation.js";

/** How many of the newest metadata files are deleted strictly in order. This covers the newest version's own files. */
const LAST_FILES = 8;

const METADATA_FOLDERS = Object.values(PROVIDERS).map(({ metadataFolder }) => metadataFolder);

/** Deletes a table that is not in a catalog, in such a way that no reader mistakes a part of it for the whole table. */
export function dropTable(context: TableContext): Promise<void> {
  const { format, environment } = context;
  const { root } = format;
  return withTableName(root, async () => {
    const contents = await checkDroppable(context);
    // A signal must not leave half a table.
    beginCommit();
    if (schemeOf(root)) return deleteNewestLast(context, contents);
    // On a local disk, one rename removes the whole table atomically.
    const hidden = joinLocation(parentOf(root), `.varve-dropped-${environment.uuid()}`);
    try {
      await rename(root, hidden);
      await rm(hidden, { recursive: true });
    } catch (cause) {
      throw new StorageError(`Cannot delete it: ${messageOf(cause)}`, { cause });
    }
  });
}

/** Throws for a table that Varve may not write, whose files other tables share, or that has another inside it. */
export function checkDroppable(context: TableContext): Promise<Contents> {
  return withTableName(context.format.root, async () => {
    const state = await context.format.load();
    state.writeSettings("alter");
    checkCollectable(state);
    return listContents(context);
  });
}

interface Contents {
  readonly files: readonly string[];
  /** Parents first. */
  readonly folders: readonly string[];
}

async function listContents({ store, format: { root }, options }: TableContext): Promise<Contents> {
  const [files, folders] = [[] as string[], [root]];
  for (const folder of folders) {
    const mayBeTable = folder !== root && !folder.startsWith(joinLocation(root, MIRROR_FOLDER));
    for (const { name, kind } of await store.entries(folder)) {
      (kind === "folder" ? folders : files).push(joinLocation(folder, name));
      if (mayBeTable && METADATA_FOLDERS.includes(name) && (await findTable(folder, options))) {
        throw new InputError(`Another table lies inside it, at ${folder}.`);
      }
    }
  }
  return { files, folders };
}

/**
 * Deletes the newest version last, so that a concurrent reader fails on a missing file and never sees an older version.
 */
async function deleteNewestLast(context: TableContext, { files, folders }: Contents): Promise<void> {
  const { store, format } = context;
  const metadata = joinLocation(format.root, PROVIDERS[format.name].metadataFolder);
  // Hint files have no version number in their names, and are deleted before the versions. A leftover hint would make
  // the versions look lost, and no new table could be created in the folder.
  const isHistory = (file: string): boolean => parentOf(file) === metadata && /\d/.test(nameOf(file));
  const history = files.filter(isHistory).sort(new Intl.Collator("en", { numeric: true }).compare);
  const deleter = new Deleter(context, {}, files.length);
  await deleter.inAnyOrder(files.filter((file) => !isHistory(file)));
  await deleter.inAnyOrder(history.slice(0, -LAST_FILES));
  await deleter.inOrder(history.slice(-LAST_FILES));
  for (const folder of folders.toReversed()) await store.deleteFolder(folder);
}
