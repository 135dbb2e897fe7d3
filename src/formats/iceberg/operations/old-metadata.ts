import { isReallyInside } from "../../../storage/containment.js";
import { joinLocation, nameOf } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import type { MetadataVersion } from "./table-operations.js";
import { MetadataFolder, trackedFiles, versionNumber } from "./metadata-folder.js";

// Deletes old metadata files.
//
// Invariant: files are deleted oldest first, and leave no gaps. path-table-operations.ts relies on that: a handle that
// still finds its own version, and no next one, concludes that its version is the newest.
//
// Specification: `metadata-log` in "Table Metadata Fields".

/** Deletes the metadata files that have dropped out of a new version's log. */
export async function deleteUntracked(store: Store, root: string, version: MetadataVersion): Promise<void> {
  const path = joinLocation(root, "metadata");
  const folder = new MetadataFolder(store, path);
  const names: string[] = [];
  for (let number = oldestTracked(version) - 1, found; (found = await folder.namesOf(number)).length > 0; number--) {
    names.push(...found);
  }
  if (names.length === 0 || !(await isReallyInside(store, root, path))) return;
  for (const name of names.reverse()) await store.delete(folder.locate(name));
}

/** The metadata files that have dropped out of the log, oldest first, up to the first one modified after `before`. */
export async function listUntracked(
  store: Store,
  root: string,
  version: MetadataVersion,
  before: number,
): Promise<string[]> {
  const folder = new MetadataFolder(store, joinLocation(root, "metadata"));
  const oldest = oldestTracked(version);
  const names = (await folder.list()).filter((name) => (versionNumber(name) ?? oldest) < oldest);
  const obsolete: string[] = [];
  for (const name of names.sort((a, b) => versionNumber(a)! - versionNumber(b)!)) {
    if (((await store.stat(folder.locate(name)))?.modifiedAt ?? before) > before) break;
    obsolete.push(folder.locate(name));
  }
  return obsolete;
}

function oldestTracked(version: MetadataVersion): number {
  return trackedFiles(version).reduce(
    (least, file) => Math.min(least, versionNumber(nameOf(file)) ?? least),
    Number.MAX_SAFE_INTEGER,
  );
}
