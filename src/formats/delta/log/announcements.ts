// Keeps a vacuum from deleting a file that a restore brings back.
//
// Invariant: a restore never commits a file that a vacuum has deleted or will delete, however long either stalls.
//
// Race: a vacuum finds a file unneeded, a restore finds that it exists and adds it again, and the vacuum deletes it. So
// each first announces its files in the log's folder, and only then reads the announcements of the other. At least one
// sees the other: the vacuum then spares the files, or the restore is refused. An announcement is withdrawn only after
// its work is done, so the vacuum reads the log again after the announcements, and the restore then looks for its files.
//
// Announcements have no time limit. A restore's announcement names the version that it is trying to commit, and is void
// once the log has that version. A vacuum's is void once its files are gone. Neither is a commit, so a vacuum makes no
// version.

import { fromUtf8, toUtf8 } from "../../../util/bytes.js";
import { InputError } from "../../../util/errors.js";
import { inBatches } from "../../../util/parallel.js";
import { warnOf } from "../../../util/events/warnings.js";
import { joinLocation, nameOf } from "../../../storage/location.js";
import type { Announcement } from "../../cleanup.js";
import type { Log } from "./log.js";

const PREFIX = "_varve_";
const VACUUM = `${PREFIX}vacuum.`;
const RESTORE = `${PREFIX}restore.`;

/** `newest` must load the newest version anew, since a restore withdraws its announcement once it has committed. */
export async function announceVacuum(
  log: Log,
  id: string,
  locations: readonly string[],
  newest: () => Promise<{ readonly version: number }>,
): Promise<Announcement> {
  const own = await announce(log, VACUUM + id, locations);
  try {
    const restores = await announcements(log, RESTORE);
    const { version } = await newest();
    const restoring: string[][] = [];
    for (const { location, files } of restores) {
      if (parseInt(nameOf(location).slice(RESTORE.length)) > version) restoring.push(files);
      else await withdraw(log, location);
    }
    return { version, restoring: restoring.flat(), withdraw: () => withdrawVacuums(log, own) };
  } catch (error) {
    await withdraw(log, own);
    throw error;
  }
}

/**
 * Announces that `version` is to add these files again, and throws if one is gone or a vacuum is deleting it. Call the
 * result once that version is taken or the attempt has certainly failed.
 */
export async function announceRestore(
  log: Log,
  id: string,
  version: number,
  locations: readonly string[],
): Promise<() => Promise<void>> {
  const own = await announce(log, `${RESTORE}${version}.${id}`, locations);
  try {
    for (const { location, files } of await announcements(log, VACUUM)) {
      // A location can be spelled in many ways, so the names are compared.
      const doomed = new Set(files.map(nameOf));
      const file = locations.find((it) => doomed.has(nameOf(it)));
      if (file === undefined) continue;
      throw notRestorable(`a vacuum is deleting ${file}`, ` If that vacuum was killed, delete ${location} to go on.`);
    }
    const gone = await firstWhere(log, locations, "missing");
    if (gone !== undefined) throw notRestorable(`${gone} is gone, perhaps vacuumed`);
    return () => withdraw(log, own);
  } catch (error) {
    await withdraw(log, own);
    throw error;
  }
}

function notRestorable(reason: string, advice = ""): InputError {
  return new InputError(`The version cannot be restored, as ${reason}. Nothing was changed.${advice}`, {
    code: "VERSION_NOT_FOUND",
  });
}

/** Paths are relative to the table's folder, which two processes may reach by different names. */
async function announce(log: Log, name: string, locations: readonly string[]): Promise<string> {
  const [location, root] = [joinLocation(log.folder, name), joinLocation(log.root, "")];
  const paths = locations.map((file) => (file.startsWith(root) ? file.slice(root.length) : file));
  await log.store.put(location, toUtf8(paths.map(encodeURIComponent).join("\n")));
  return location;
}

async function announcements(log: Log, prefix: string): Promise<{ location: string; files: string[] }[]> {
  const found = [];
  for (const name of await log.store.list(log.folder, { startAfter: PREFIX })) {
    const location = joinLocation(log.folder, name);
    const bytes = name.startsWith(prefix) ? await log.store.read(location) : undefined;
    const paths = bytes && fromUtf8(bytes).split("\n").map(decodeURIComponent);
    if (paths) found.push({ location, files: paths.map((path) => joinLocation(log.root, path)) });
  }
  return found;
}

/** Withdraws this vacuum's announcement, and those left by killed vacuums whose files are all gone. */
async function withdrawVacuums(log: Log, own: string): Promise<void> {
  await withdraw(log, own);
  try {
    for (const { location, files } of await announcements(log, VACUUM)) {
      if ((await firstWhere(log, files, "present")) === undefined) await withdraw(log, location);
    }
  } catch (error) {
    warnOf(log.emit, "TEMP_FILE_NOT_DELETED", log.root)(error);
  }
}

async function withdraw(log: Log, location: string): Promise<void> {
  await log.store.delete(location).catch(warnOf(log.emit, "TEMP_FILE_NOT_DELETED", log.root));
}

async function firstWhere({ store }: Log, locations: readonly string[], state: "present" | "missing") {
  const look = async (location: string) => ({ location, found: (await store.stat(location)) ? "present" : "missing" });
  for await (const { location, found } of inBatches(locations, 32, look)) if (found === state) return location;
  return undefined;
}
