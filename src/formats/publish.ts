import { StorageError } from "../util/errors.js";
import { compareValues } from "../model/types/values.js";
import { NotWrittenError, type Store } from "../storage/store.js";
import type { Attempt } from "./format.js";

/** The commit point of a table on a store. Undefined means that this call made the file. */
export async function publish(
  store: Store,
  location: string,
  bytes: Uint8Array,
): Promise<Exclude<Attempt, { outcome: "committed" }> | undefined> {
  try {
    if (await store.create(location, bytes)) return undefined;
    // A transport that sent the request twice reports its own first write as a rival's. The bytes hold the commit's id.
    const found = await store.read(location);
    if (!found) throw new StorageError(`${location} was there, but was removed before it could be read`);
    return compareValues(found, bytes) === 0 ? undefined : { outcome: "lost" };
  } catch (cause) {
    if (cause instanceof NotWrittenError) throw cause;
    return { outcome: "unknown", cause };
  }
}

const CONFIRM_TRIES = 3;

/**
 * Runs a check that a file just published did not take a name that cleanup had freed. A store that keeps failing past
 * the commit point must not fail the call, so then the answer is yes; one passing fault must not hide a no.
 */
export async function confirm(check: () => Promise<boolean>, tries = CONFIRM_TRIES): Promise<boolean> {
  return check().catch(() => tries === 1 || confirm(check, tries - 1));
}
