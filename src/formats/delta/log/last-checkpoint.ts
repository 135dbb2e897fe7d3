// `_last_checkpoint` is written after its checkpoint, and that after its commit. So a hint may lag, but one that was
// read before a listing never names a version past that listing, unless the end of the log has been lost.
// See "Last Checkpoint File" in the Delta protocol.

import { z } from "zod";
import { lastCheckpointLocation, listLog, type Listing, type Log } from "./log.js";

const count = z.int().nonnegative();
const optionalCount = count.optional().catch(undefined);
/** `size` is left out, because writers disagree on what it counts. */
const HINT = z.object({ version: count, sizeInBytes: optionalCount, numOfAddFiles: optionalCount });

export type Hint = z.infer<typeof HINT>;

/** A hint can hold the checkpoint's schema, which grows with the table's. */
const MAX_HINT_BYTES = 2 ** 24;

/** A commit's time depends on those before it, but on a remote store, with its one clock, only on the last few. */
const LOOK_BACK = 100;

/** A hint that cannot be parsed counts as none, since no reader needs one. */
export async function readHint(log: Log): Promise<Hint | undefined> {
  const bytes = await log.store.read(lastCheckpointLocation(log), { offset: 0, length: MAX_HINT_BYTES });
  try {
    return bytes && HINT.parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** Enough of a remote log to load its newest version. Undefined when that takes the whole listing. */
export async function listTail(log: Log, hint: Hint | undefined): Promise<Listing | undefined> {
  if (!hint || !log.store.listAfter) return undefined;
  const from = Math.max(0, hint.version - LOOK_BACK);
  const listing = await listLog(log, undefined, from);
  return from === 0 || listing?.checkpoints.length ? listing : undefined;
}

/** Gives the checkpoint that the hint names the counts that the hint records, so that reading it verifies them. */
export function withHint(listing: Listing, hint: Hint | undefined): Listing {
  const checkpoints = listing.checkpoints.map((checkpoint) =>
    checkpoint.version === hint?.version
      ? { ...checkpoint, addFiles: hint.numOfAddFiles, bytes: hint.sizeInBytes }
      : checkpoint,
  );
  return { ...listing, checkpoints };
}
