import { inGroups } from "../../engine/read/file-rows.js";
import type { Store } from "../../storage/store.js";
import type { WorkOptions } from "../shared/options.js";

/** Those of these locations that have no file. */
export async function missingFiles(
  store: Store,
  locations: readonly string[],
  work: WorkOptions = {},
): Promise<string[]> {
  const missing: string[] = [];
  let done = 0;
  for (const group of inGroups(locations, 32)) {
    work.signal?.throwIfAborted();
    work.onProgress?.({ phase: "scanning", fraction: done / locations.length });
    const found = await Promise.all(group.map((location) => store.stat(location)));
    missing.push(...group.filter((_, index) => !found[index]));
    done += group.length;
  }
  return missing;
}
