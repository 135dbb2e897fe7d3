import { NotWrittenError, type Store } from "../storage/store.js";
import type { Attempt } from "./format.js";

/** The commit point of a table on a store. Undefined means that this call made the file. */
export async function publish(
  store: Store,
  location: string,
  bytes: Uint8Array,
): Promise<Exclude<Attempt, { outcome: "committed" }> | undefined> {
  try {
    return (await store.create(location, bytes)) ? undefined : { outcome: "lost" };
  } catch (cause) {
    if (cause instanceof NotWrittenError) throw cause;
    return { outcome: "unknown", cause };
  }
}
