import { UnsupportedError } from "../../../util/errors.js";
import { isSameLocation, nameOf } from "../../../storage/location.js";
import type { MetadataVersion } from "../operations/table-operations.js";
import { catalogNumber, trackedFiles, type MetadataFolder } from "../operations/metadata-folder.js";

/**
 * Throws if another table has metadata files in this folder. Many catalogs place a table by its name, so after a rename
 * a new table may share the old one's folder, and a vacuum of either would delete the other's files as orphans.
 *
 * Each table numbers its metadata files from 0. So only files whose number is repeated, or at the end of a run of
 * numbers, have to be read to find another table.
 *
 * `mayBeShared` is for a folder that `write.metadata.path` names. Tables with other locations are allowed there.
 */
export async function assertExclusiveLocation(
  folder: MetadataFolder,
  version: MetadataVersion,
  mayBeShared = false,
): Promise<void> {
  const names = (await folder.list()).sort();
  const own = new Set(trackedFiles(version).map(nameOf));
  const numbers = names.map(catalogNumber);
  const isSuspect = (name: string, index: number): boolean =>
    !own.has(name) &&
    (numbers[index] === undefined ||
      numbers[index - 1] !== numbers[index] - 1 ||
      numbers[index + 1] !== numbers[index] + 1);
  for (const name of names.filter(isSuspect)) {
    const other = await folder.read(name);
    if (!other || other.metadata["table-uuid"] === version.metadata["table-uuid"]) continue;
    if (mayBeShared && !isSameLocation(other.metadata.location, version.metadata.location)) continue;
    throw new UnsupportedError(
      `Another table shares this folder, as ${other.location} shows, so a vacuum could delete its files. ` +
        `If it has been dropped, delete the metadata files with the table-uuid ${other.metadata["table-uuid"]}.`,
    );
  }
}
