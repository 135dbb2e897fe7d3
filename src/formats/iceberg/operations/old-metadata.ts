import { isReallyInside } from "../../../storage/containment.js";
import { joinLocation, nameOf, parentOf } from "../../../storage/location.js";
import type { Store } from "../../../storage/store.js";
import type { MetadataVersion } from "./table-operations.js";
import { inBatches, mapInParallel } from "../../../util/parallel.js";
import type { TableMetadata } from "../metadata/metadata.js";
import type { TablePaths } from "../metadata/paths.js";
import { catalogNumber, isMetadataName, MetadataFolder, trackedFiles, versionNumber } from "./metadata-folder.js";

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
  const folder = joinLocation(root, "metadata");
  const oldest = oldestTracked(version);
  // Manifests and their lists sort before these names, so a store that can start a listing at a name skips them.
  const names = (await store.list(folder, { startAfter: "v" })).filter(
    (name) => isMetadataName(name) && (versionNumber(name) ?? oldest) < oldest,
  );
  const obsolete: string[] = [];
  for (const name of names.sort((a, b) => versionNumber(a)! - versionNumber(b)!)) {
    const location = joinLocation(folder, name);
    if (before < Infinity && ((await store.stat(location))?.modifiedAt ?? before) > before) break;
    obsolete.push(location);
  }
  return obsolete;
}

/**
 * As `listUntracked`, for files that a catalog named. Tables may share a folder there, so a file counts only if the log
 * of one of this table's files names it. It follows at most `mostLogs` logs back.
 */
export async function traceUntracked(
  store: Store,
  paths: TablePaths,
  { metadata }: MetadataVersion,
  mostLogs = Infinity,
): Promise<string[]> {
  const logOf = (it?: TableMetadata) =>
    it?.["metadata-log"].map((entry) => paths.resolve(entry["metadata-file"])) ?? [];
  const seen = new Set(logOf(metadata));
  const found: string[] = [];
  const look = async (location: string) => (await store.stat(location)) && location;
  for (let [oldest] = seen, logs = 0; oldest?.startsWith(joinLocation(paths.root, "")) && logs < mostLogs; logs++) {
    const file = await new MetadataFolder(store, parentOf(oldest)).read(nameOf(oldest));
    const earlier = logOf(file?.metadata).filter((location) => seen.size < seen.add(location).size);
    for await (const location of inBatches(earlier.toReversed(), 8, look)) {
      if (!location) return found.reverse();
      found.push(location);
    }
    [oldest] = earlier;
  }
  return found.reverse();
}

/**
 * As `listUntracked`, for a catalog's table that shares its folder with no other. It includes the files of commits that
 * lost a race. A file with a higher number than the current version's is kept, because its commit may be in progress.
 */
export async function listUntrackedInCatalog(
  store: Store,
  paths: TablePaths,
  version: MetadataVersion,
  before: number,
): Promise<string[]> {
  const folder = new MetadataFolder(store, joinLocation(paths.root, "metadata"));
  const tracked = new Set(trackedFiles(version).map(nameOf));
  const newest = catalogNumber(nameOf(version.location)) ?? -1;
  const numbered = (await folder.list()).filter(
    (name) => !tracked.has(name) && (catalogNumber(name) ?? Infinity) <= newest,
  );
  // A table that was registered also has files from its time without a catalog.
  const files = new Set([
    ...(await traceUntracked(store, paths, version)),
    ...numbered.map((name) => folder.locate(name)),
  ]);
  const ifOld = async (location: string) =>
    ((await store.stat(location))?.modifiedAt ?? Infinity) <= before ? [location] : [];
  return (await mapInParallel([...files], ifOld)).flat();
}

function oldestTracked(version: MetadataVersion): number {
  return trackedFiles(version).reduce(
    (least, file) => Math.min(least, versionNumber(nameOf(file)) ?? least),
    Number.MAX_SAFE_INTEGER,
  );
}
