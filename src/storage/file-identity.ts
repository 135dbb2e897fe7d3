import { joinLocation, nameOf, parentOf, plainLocation } from "./location.js";
import type { Store } from "./store.js";

/**
 * Gives a file one location, whichever scheme or link to its folder leads to it. Each folder is looked up once, and the
 * file is not, so a link to the file itself is left to `linkTarget`.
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

/** Where a link leads. Any other file, and one that has gone, keeps its location. */
export async function linkTarget(store: Store, location: string): Promise<string> {
  return store.isRemote ? location : ((await store.realLocation(location)) ?? location);
}
