import { joinLocation } from "./location.js";
import type { Store } from "./store.js";

/** Whether `folder` is inside the table at `root`, with no symbolic link on the path between the two. */
export async function isReallyInside(store: Store, root: string, folder: string): Promise<boolean> {
  if (folder === root) return true;
  const prefix = joinLocation(root, "");
  if (!folder.startsWith(prefix)) return false;
  const [realRoot, real] = await Promise.all([store.realLocation(root), store.realLocation(folder)]);
  return realRoot !== undefined && real === joinLocation(realRoot, folder.slice(prefix.length));
}
