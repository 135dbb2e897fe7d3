import { groupBy } from "../../../util/collections.js";
import type { ManifestFile } from "./manifest-list.js";
import type { CommitSettings } from "../metadata/properties.js";

/**
 * The groups of manifests to merge, each oldest first. `manifests` are those that a snapshot carries over, newest
 * first, and `others` is the number that it wrote itself. Only neighbours are merged, so that files stay in order.
 */
export function planMerges(
  manifests: readonly ManifestFile[],
  others: number,
  settings: CommitSettings,
): ManifestFile[][] {
  const kinds = groupBy(manifests.toReversed(), (manifest) => `${manifest.content} ${manifest.partition_spec_id}`);
  const areEnough = (group: readonly ManifestFile[]): boolean => group.length + others >= settings.minCountToMerge;
  return [...kinds.values()].filter(areEnough).flatMap((kind) => {
    const bins = pack(kind, settings.targetManifestSize);
    // The last bin is still filling up. Merging it at every commit would rewrite the same entries each time.
    return bins.filter((bin) => bin.length > 1 && (bin !== bins.at(-1) || areEnough(bin)));
  });
}

function pack(manifests: readonly ManifestFile[], targetSize: number): ManifestFile[][] {
  const bins: ManifestFile[][] = [];
  let size = Infinity;
  for (const manifest of manifests) {
    if (size + manifest.manifest_length > targetSize) {
      bins.push([]);
      size = 0;
    }
    bins.at(-1)!.push(manifest);
    size += manifest.manifest_length;
  }
  return bins;
}
