import { CorruptTableError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { readManifestList } from "../manifest/manifest-list.js";
import { readManifest } from "../manifest/manifest.js";
import type { SnapshotJson } from "../metadata/metadata.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";

/** Reads each manifest once, however many snapshots share it, and keeps none of its entries. */
export async function visitFiles(
  { parts: { table } }: IcebergSnapshot,
  snapshots: readonly SnapshotJson[],
  visit: (location: string) => void,
  seen = new Set<string>(),
): Promise<void> {
  const found = (path: string): false => (visit(table.resolved.paths.resolve(path)), false);
  for (const snapshot of snapshots) {
    if (snapshot["manifest-list"]) found(snapshot["manifest-list"]);
    const manifests = (await readManifestList(table, snapshot)).filter(({ manifest_path: path }) => !seen.has(path));
    await mapInParallel(manifests, async (manifest) => {
      seen.add(manifest.manifest_path);
      found(manifest.manifest_path);
      await readManifest(table, manifest, ({ data_file: file }) => found(file.file_path));
    });
  }
}

export async function neededOnlyBy(
  head: IcebergSnapshot,
  expired: SnapshotJson[],
  signal?: AbortSignal,
): Promise<Set<string>> {
  const [files, seen, gone] = [new Set<string>(), new Set<string>(), new Set(expired)];
  for (const snapshot of expired) {
    signal?.throwIfAborted();
    // Ignore corrupt files here, because expiry is how a table gets rid of a corrupt snapshot.
    await visitFiles(head, [snapshot], (location) => files.add(location), seen).catch((error: unknown) => {
      if (!(error instanceof CorruptTableError)) throw error;
      head.parts.table.warn?.("METADATA_IGNORED", error);
    });
  }
  const retained = head.parts.source.metadata.snapshots.filter((snapshot) => !gone.has(snapshot));
  if (files.size > 0) await visitFiles(head, retained, (location) => files.delete(location));
  return files;
}
