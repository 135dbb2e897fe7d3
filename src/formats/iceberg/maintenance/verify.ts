import type { LiveFile } from "../../cleanup.js";
import { mapInParallel } from "../../../util/parallel.js";
import { refsOf } from "../metadata/snapshot-refs.js";
import { corrupt } from "../util/errors.js";
import { recordOf } from "../snapshot/data-file.js";
import { isVector } from "../manifest/delete-index.js";
import { findSnapshot } from "../metadata/snapshots.js";
import { readManifestList, type ManifestFile } from "../manifest/manifest-list.js";
import { fileKey, readManifest, type LiveEntry } from "../manifest/manifest.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";
import type { TableFiles } from "../manifest/table-files.js";

/**
 * Reads the manifests of the head of every branch, which verifies them, and gives the files that they list. It skips
 * the manifests and files that were added at the version `since` or earlier.
 */
export async function verifyBranches({ parts: { table, source } }: IcebergSnapshot, since = -1): Promise<LiveFile[]> {
  const files = new Map<string, LiveFile>();
  // In format version 1 every number is 0, and so tells nothing.
  const isAfter = (sequenceNumber: number): boolean => sequenceNumber > since || since === 0;
  for (const ref of refsOf(source.metadata).values()) {
    if (ref.type !== "branch") continue;
    const snapshot = findSnapshot(source.metadata, ref["snapshot-id"]);
    if (!snapshot) throw corrupt(source.location, `a branch names snapshot ${ref["snapshot-id"]}, which it lacks`);
    const listedBy = new Map<string, ManifestFile>();
    const repeated: [ManifestFile, ManifestFile][] = [];
    const manifests = (await readManifestList(table, snapshot)).filter((it) => isAfter(it.sequence_number));
    await mapInParallel(manifests, (manifest) =>
      readManifest(table, manifest, (entry) => {
        const key = fileKey(entry);
        if (listedBy.has(key)) repeated.push([listedBy.get(key)!, manifest]);
        listedBy.set(key, manifest);
        if (isAfter(entry.file_sequence_number ?? entry.sequence_number)) files.set(key, liveFileOf(table, entry));
        return false;
      }),
    );
    for (const manifest of new Set(repeated.flat())) await checkNotCopied(table, manifest);
  }
  return [...files.values()];
}

/**
 * A valid table may list a file twice, or record a wrong manifest length. Both at once mean that a manifest was
 * overwritten.
 */
async function checkNotCopied({ store, resolved }: TableFiles, manifest: ManifestFile): Promise<void> {
  const location = resolved.paths.resolve(manifest.manifest_path);
  if (((await store.stat(location))?.size ?? manifest.manifest_length) === manifest.manifest_length) return;
  throw corrupt(location, "it has another length than its list says, and repeats the files of another manifest");
}

export function liveFileOf({ resolved: { paths } }: TableFiles, entry: LiveEntry): LiveFile {
  const { data_file: file, manifest } = entry;
  const [location, origin] = [paths.resolve(file.file_path), paths.resolve(manifest.manifest_path)];
  if (isVector(entry)) {
    return { location, origin, leastSize: (file.content_offset ?? 0) + (file.content_size_in_bytes ?? 0) };
  }
  const isParquet = file.file_format.toUpperCase() === "PARQUET";
  return { location, origin, ...(isParquet ? recordOf(file) : { size: file.file_size_in_bytes }) };
}
