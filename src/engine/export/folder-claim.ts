// Invariant: a folder with `_SUCCESS` holds the files of exactly one export. The race is between two exports that both
// find the folder empty, so each first creates `_STARTED`, which only one of them can do, and then looks again.
import { asCleanup } from "../../storage/cancellation.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import type { Store } from "../../storage/store.js";
import { InputError, quoted } from "../../util/errors.js";
import { mapInParallel } from "../../util/parallel.js";
import { warnOf } from "../../util/events/warnings.js";
import type { Target } from "./target.js";

const [STARTED, SUCCESS] = ["_STARTED", "_SUCCESS"];
const NO_BYTES = new Uint8Array(0);

/** The files that Varve, Spark and pyarrow leave in an export, with Hadoop's checksums. Nothing else is ever deleted. */
const EXPORTED = /^(part-.+|_SUCCESS|\.(part-.+|_SUCCESS)\.crc)$/;

/**
 * Runs work that fills a folder, which tells `willWrite` of each file first. An earlier export is deleted only once the
 * new one is whole. If the work fails, its files are deleted instead.
 */
export async function fillFolder<T>(
  target: Target,
  overwrite: boolean,
  work: (willWrite: (location: string) => void) => Promise<T>,
): Promise<T> {
  const { store, location, engine } = target;
  const [started, success] = [joinLocation(location, STARTED), joinLocation(location, SUCCESS)];
  if (await store.stat(started)) throw busy(target);
  if ((await earlierFiles(target, overwrite)).length > 0) await checkIsNoTableData(target);
  if (!(await store.create(started, NO_BYTES))) throw busy(target);
  const written: string[] = [];
  let earlier: string[] = [];
  let result: T;
  try {
    earlier = await earlierFiles(target, overwrite);
    if (earlier.includes(success)) await store.delete(success);
    result = await work((file) => written.push(file));
  } catch (error) {
    await asCleanup(async () => {
      await deleteFiles(store, location, written);
      if (earlier.includes(success)) await store.put(success, NO_BYTES);
      await store.delete(started);
    }).catch(warnOf(engine.emit, "TEMP_FILE_NOT_DELETED"));
    throw error;
  }
  // Past this point the earlier export cannot be brought back, so a signal must not leave the two mixed.
  await asCleanup(async () => {
    await deleteFiles(store, location, earlier);
    await store.put(success, NO_BYTES);
    await store.delete(started);
  });
  return result;
}

function busy({ name }: Target): InputError {
  return new InputError(
    `${name} has a file ${STARTED}: another export is writing there, or was killed. If none is running, delete the folder.`,
    { file: name },
  );
}

/** The files of an earlier export. Throws if they may not be replaced, or if the folder holds anything else. */
async function earlierFiles({ store, name, location }: Target, overwrite: boolean): Promise<string[]> {
  const files: string[] = [];
  for (let folders = [location]; folders.length > 0;) {
    const listings = await mapInParallel(folders, async (folder) =>
      (await store.entries(folder)).map((entry) => ({ ...entry, path: joinLocation(folder, entry.name) })),
    );
    folders = [];
    for (const entry of listings.flat()) {
      if (entry.path === joinLocation(location, STARTED)) continue;
      const shown = quoted(entry.path.slice(location.length + 1));
      if (entry.kind === "folder" && entry.name.includes("=")) folders.push(entry.path);
      else if (entry.kind !== "file" || !EXPORTED.test(entry.name))
        throw new InputError(`${name} holds ${shown}, which is no part of an export. Choose a new or empty folder.`);
      else if (overwrite) files.push(entry.path);
      else throw new InputError(`${name} is not empty: it holds ${shown}. To replace it, set overwrite (--overwrite).`);
    }
  }
  return files;
}

/** A table's partition folder, or Iceberg's `data`, looks just like an export. */
async function checkIsNoTableData({ store, name, location }: Target): Promise<void> {
  for (let folder = location; /^data$|=/.test(nameOf(folder));) {
    folder = parentOf(folder);
    const entries = await store.entries(folder);
    if (entries.some((entry) => entry.kind === "folder" && ["_delta_log", "metadata"].includes(entry.name)))
      throw new InputError(`${name} holds data files of the table at ${folder}. Choose a new or empty folder.`);
  }
}

/** Also removes the folders below the root that this leaves empty. */
async function deleteFiles(store: Store, root: string, files: readonly string[]): Promise<void> {
  await mapInParallel(files, (file) => store.delete(file));
  const folders = new Set<string>();
  for (const file of files)
    for (let folder = parentOf(file); folder.length > root.length; folder = parentOf(folder)) folders.add(folder);
  for (const folder of [...folders].sort((a, b) => b.length - a.length)) await store.deleteFolder(folder);
}
