import { compareValues } from "../model/values.js";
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
    return found && compareValues(found, bytes) === 0 ? undefined : { outcome: "lost" };
  } catch (cause) {
    if (cause instanceof NotWrittenError) throw cause;
    return { outcome: "unknown", cause };
  }
}
