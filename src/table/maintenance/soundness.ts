import type { LiveFile } from "../../formats/cleanup.js";
import { groupBy } from "../../util/collections.js";
import { mapInParallel } from "../../util/parallel.js";
import { CorruptTableError } from "../../util/errors.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import type { CleanupContext } from "./deleter.js";
import { sizeFault } from "../read/stored-file.js";

/** Up to this many files of a folder are looked for one by one, since the folder may hold far more. */
const MANY = 100;

/**
 * Throws `CORRUPT_TABLE` if there is reason to doubt the table's metadata. Cleanup deletes whatever the metadata does
 * not name, and the history by which a table could be repaired, so it must not run on such a table.
 *
 * An expiry may pass the oldest version that it removes as `since`. Only the files added after that version are then
 * looked for. That version needs the older files too, so keeping it could not repair their loss.
 */
export async function assertSound(
  context: CleanupContext,
  signal: AbortSignal | undefined,
  since?: number,
): Promise<void> {
  let earlier = new Set<string>();
  for (;;) {
    const faults = await findFaults(context, await context.format.cleanup.verify(since), since === undefined, signal);
    if (faults.size === 0) return;
    // Another writer may have removed a file, and another vacuum deleted it, since the metadata was read. So a fault
    // counts only if the file is still live in metadata that was read after the fault was found.
    for (const [location, fault] of faults) {
      if (earlier.has(location)) throw new CorruptTableError(`${fault} Nothing was deleted. A check says what to do.`);
    }
    earlier = new Set(faults.keys());
  }
}

/**
 * Describes each missing or wrongly sized live file, by location. A missing file can mean that its path in the metadata
 * is corrupt, and then the real file looks unused. Files that cleanup would never delete are skipped.
 */
async function findFaults(
  { store, format }: CleanupContext,
  files: readonly LiveFile[],
  listsFolders: boolean,
  signal: AbortSignal | undefined,
): Promise<Map<string, string>> {
  const isInside = ({ location }: LiveFile): boolean => location.startsWith(joinLocation(format.root, ""));
  const external = files.every(isInside) ? undefined : await format.cleanup.externalFiles?.();
  const own = files.filter((file) => isInside(file) || external?.isOwn(nameOf(file.location)));
  const byFolder = groupBy(own, ({ location }) => parentOf(location));
  const faults = new Map<string, string>();
  const checkFolder = async ([folder, members]: [string, LiveFile[]]): Promise<void> => {
    // On a remote store one listing gives the sizes of a thousand files.
    const listed =
      (listsFolders || members.length > MANY) && isInside(members[0]!)
        ? await store.listAfter?.(folder, "")
        : undefined;
    for (const file of members) {
      signal?.throwIfAborted();
      const { location, origin } = file;
      const info = listed?.get(nameOf(location)) ?? (await store.stat(location));
      const fault = info ? await sizeFault(store, file, info.size) : `${location} is missing. ${origin} lists it.`;
      if (fault) faults.set(location, fault);
    }
  };
  await mapInParallel([...byFolder], checkFolder);
  return faults;
}
