import { joinLocation, nameOf, parentOf, plainLocation } from "./location.js";
import type { Store } from "./store.js";

/**
 * Gives a file one location, whichever scheme or link to its folder leads to it. A link to the file itself is a file of
 * its own. Each folder is looked up once.
 */
export function fileIdentities(store: Store): (location: string) => Promise<string> {
  const folders = new Map<string, Promise<string | undefined>>();
  return async (location) => {
    if (store.isRemote) return plainLocation(location);
    const folder = parentOf(location);
    if (!folders.has(folder)) folders.set(folder, store.realLocation(folder));
    return joinLocation((await folders.get(folder)) ?? folder, nameOf(location));
  };
}
