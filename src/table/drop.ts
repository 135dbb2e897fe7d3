import { readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { InputError, messageOf, StorageError } from "../model/errors.js";
import { checkCollectable } from "./cleanup.js";
import { naming, type TableContext } from "./context.js";
import { findTable } from "./locate.js";

/** Deletes a table's folder. It is renamed first, so that no reader finds half a table. */
export function dropTable({ format, environment, options }: TableContext): Promise<void> {
  const { root } = format;
  return naming(root, async () => {
    const state = await format.load();
    // A table that Varve may not change, or whose files others share, is not Varve's to delete.
    state.writeSettings("alter");
    checkCollectable(state);
    const hidden = join(dirname(root), `.varve-dropped-${environment.uuid()}`);
    try {
      for (const entry of await readdir(root, { recursive: true, withFileTypes: true })) {
        const folder = entry.parentPath;
        const mayBeTable = entry.isDirectory() && ["_delta_log", "metadata"].includes(entry.name);
        if (!mayBeTable || folder === root || folder.startsWith(join(root, "_varve_mirror"))) continue;
        if (await findTable(folder, options)) throw new InputError(`Another table lies inside it, at ${folder}.`);
      }
      await rename(root, hidden);
      await rm(hidden, { recursive: true });
    } catch (error) {
      throw error instanceof InputError
        ? error
        : new StorageError(`Cannot delete it: ${messageOf(error)}`, { cause: error });
    }
  });
}
