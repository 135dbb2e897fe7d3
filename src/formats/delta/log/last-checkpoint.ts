// Uses `_last_checkpoint`, called the hint.
//
// Invariant: the hint is written after its checkpoint, and the checkpoint after its commit. So the hint may be out of
// date, but if it names a version past the end of the log, commits have been lost.
//
// Race: a writer can commit and checkpoint between two requests, so the hint must be read before the log is listed.
//
// Specification: "Last Checkpoint File".

import { toUtf8 } from "../../../util/bytes.js";
import { warnOf } from "../../../util/events/warnings.js";
import { readHint, type Hint } from "./hint.js";
import { checkpointLocation, lastCheckpointLocation, listLog, type Listing, type Log } from "./log.js";

/**
 * How many versions before the hinted checkpoint are listed too. A commit's timestamp is adjusted to follow those
 * before it, and a remote store has a single clock, so only the last few commits can affect it.
 */
const LOOK_BACK = 100;
/** As `LOOK_BACK`, for a store that cannot list, where each version costs a request. */
const PROBED_LOOK_BACK = 10;

export function writeHint(log: Log, hint: Hint): Promise<void> {
  const bytes = toUtf8(JSON.stringify(hint));
  // By the time of a late write, another writer may have made a later checkpoint, or dropped the table.
  const latest = async (): Promise<Uint8Array | undefined> => {
    const [stored, file] = await Promise.all([readHint(log), log.store.stat(checkpointLocation(log, hint.version))]);
    return stored && stored.version < hint.version && file ? bytes : undefined;
  };
  const onFailure = warnOf(log.emit, "CHECKPOINT_NOT_WRITTEN", log.root);
  return log.store.put(lastCheckpointLocation(log), bytes, { hint: true, ifThrottled: { latest, onFailure } });
}

/** Lists enough of a remote log to load its newest version. Undefined if that needs the whole listing. */
export async function listTail(log: Log, hint: Hint | undefined): Promise<Listing | undefined> {
  if (!hint || !log.store.isRemote) return undefined;
  const from = Math.max(0, hint.version - (log.store.readsOnlyByName ? PROBED_LOOK_BACK : LOOK_BACK));
  const listing = await listLog(log, undefined, from);
  return from === 0 || listing?.checkpoints.length ? listing : undefined;
}

/** Attaches the hint's counts to the checkpoint that it names, so that reading the checkpoint verifies them. */
export function withHint(listing: Listing, hint: Hint | undefined): Listing {
  const checkpoints = listing.checkpoints.map((checkpoint) =>
    checkpoint.version === hint?.version
      ? { ...checkpoint, addFiles: hint.numOfAddFiles, bytes: hint.sizeInBytes }
      : checkpoint,
  );
  return { ...listing, checkpoints };
}
