// Finds the delete files that a compaction can drop because they apply to no data file that it leaves.
//
// Invariant: such a delete file never applies again. The compaction's outputs, and the files of any commit that wins a
// race with it, have higher sequence numbers. Another engine's compaction may keep an older number, but only for rows
// of files that are live here, and the deletes of those files stay.
//
// Specification: "Scan Planning".

import { mapInParallel } from "../../../util/parallel.js";
import { DeleteIndex } from "../manifest/delete-index.js";
import { DATA, DELETES, liveFiles, readManifestList } from "../manifest/manifest-list.js";
import { fileKey, readManifest, type LiveEntry } from "../manifest/manifest.js";
import type { IcebergSnapshot } from "../snapshot/snapshot.js";

/** `removed` has the `fileKey` of each file that the compaction removes from `base`. */
export async function danglingDeletes(
  { parts: { table, snapshot } }: IcebergSnapshot,
  removed: Pick<ReadonlySet<string>, "has">,
): Promise<LiveEntry[]> {
  const manifests = (await readManifestList(table, snapshot)).filter((manifest) => liveFiles(manifest) !== 0);
  const left = async (content: number): Promise<LiveEntry[]> => {
    const wanted = manifests.filter((manifest) => manifest.content === content);
    const entries = await mapInParallel(wanted, (manifest) => readManifest(table, manifest));
    return entries.flat().filter((entry) => !removed.has(fileKey(entry)));
  };
  const deletes = await left(DELETES);
  if (deletes.length === 0) return [];
  const dangling = new Set(deletes);
  for (const applied of new DeleteIndex(deletes).assign(await left(DATA)).values())
    for (const entry of applied) dangling.delete(entry);
  return [...dangling];
}
