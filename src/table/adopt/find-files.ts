import { listSourceFiles, refuseSparkStream, type SourceFile } from "../../engine/sources/file/source-files.js";
import { PROVIDERS } from "../../formats/providers.js";
import { nameOf, parentOf } from "../../storage/location.js";
import { isSameKind } from "../../storage/open-store.js";
import { InputError, StorageError, UnsupportedError } from "../../util/errors.js";
import type { TableContext } from "../shared/context.js";
import type { Rules } from "./stored-types.js";

export async function rulesOf({ format: { name } }: TableContext): Promise<Rules> {
  return { ...(await PROVIDERS[name].adoption()), format: name };
}

/** Lists the files at these paths through the table's own store, because the table will read them through it. */
export async function findFiles(context: TableContext, paths: readonly string[], glob?: string): Promise<SourceFile[]> {
  const { format, store } = context;
  const elsewhere = (name: string): Error =>
    new UnsupportedError(`${name} is not on the same kind of storage as the table. Load it instead.`, { file: name });
  const openStore = (location: string): TableContext["store"] => {
    if (isSameKind(location, format.root)) return store;
    throw elsewhere(location);
  };
  const files = await listSourceFiles(paths, { glob, openStore });
  const stream = files.find(({ info }) => !info);
  if (stream) throw elsewhere(stream.name);
  for (const folder of new Set(files.map(({ folder, location }) => folder ?? parentOf(location))))
    await refuseOtherTable(context, folder);
  return files;
}

/**
 * Throws if the folder belongs to another table: if it is that table's root, its `data` folder, or one of its
 * partitions.
 */
async function refuseOtherTable({ store, format }: TableContext, start: string): Promise<void> {
  for (let folder = start; ; folder = parentOf(folder)) {
    // The right to read a folder need not include the right to list those around it.
    const entries = await store.entries(folder).catch((error: unknown) => {
      if (error instanceof StorageError && folder !== start) return [];
      throw error;
    });
    const names = entries.map(({ name }) => name);
    const providers = folder === format.root ? [] : Object.values(PROVIDERS);
    const found = await Promise.all(providers.map((provider) => provider.mayHoldTable(folder, names, store)));
    if (found.includes(true) || names.includes(".hoodie")) {
      throw new InputError(
        `The files in ${start} belong to the table ${folder}. They may hold rows that it has deleted, and its ` +
          "cleanup may delete them. Clone that table instead.",
      );
    }
    refuseSparkStream(folder, entries);
    if (!/^data$|=/.test(nameOf(folder)) || /^[^/]*\/\/[^/]*$/.test(folder)) return;
  }
}
