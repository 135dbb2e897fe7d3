import { joinLocation } from "./location.js";
import type { Store } from "./store.js";

/** Whether a folder in a table is where its name says, with no symbolic link between the table's folder and it. */
export async function isReallyInside(store: Store, root: string, folder: string): Promise<boolean> {
  if (folder === root) return true;
  const prefix = joinLocation(root, "");
  if (!folder.startsWith(prefix)) return false;
  const [realRoot, real] = await Promise.all([store.realLocation(root), store.realLocation(folder)]);
  return realRoot !== undefined && real === joinLocation(realRoot, folder.slice(prefix.length));
}
