import { CorruptTableError } from "../../../util/errors.js";
import type { LiveFile } from "../../cleanup.js";
import { FRAME_BYTES } from "../../codecs/deletion-vector.js";
import { inBatches } from "../../../util/parallel.js";
import { isFileAction, logicalKey, type FileAction } from "../log/actions.js";
import { checksumFault, readChecksum } from "../log/checksums.js";
import { loadVersion } from "../snapshot/load.js";
import { readActions } from "../log/log-file.js";
import { commitLocation, type Listing, type Log } from "../log/log.js";
import { collectFiles } from "../snapshot/log-replay.js";
import { requireListing } from "../log/log-segment.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { vectorFileOf } from "../snapshot/deletion-vectors.js";

/**
 * Checks the whole log for signs that the newest version has lost a file, and returns its live files. An ordinary read
 * stops at the newest checkpoint, but that checkpoint may have been built from a truncated commit. With `onlyNew`
 * it returns only the files that commits still in the log have added.
 */
export async function verifyLog(head: DeltaSnapshot, onlyNew: boolean): Promise<LiveFile[]> {
  const { log } = head;
  const listing = await requireListing(log, head.version);
  const expected = await addedAndKept(log, listing);
  const adds = await collectFiles(head, "add", (add) => {
    const isNew = expected.delete(add.location);
    return isNew || !onlyNew ? storedFiles(log, add) : undefined;
  });
  for (const { location, origin } of expected.values()) {
    throw new CorruptTableError(
      `The log file ${origin} adds ${location} and no later commit removes it, but the newest checkpoint lacks it.`,
      { file: origin },
    );
  }
  await verifyChecksum(head, listing);
  return adds.flat();
}

/** Reads every commit, which verifies it, and gives the files that the commits add and do not remove again. */
async function addedAndKept(log: Log, listing: Listing) {
  const kept = new Map<string, { location: string; origin: string; key: string }>();
  const read = async (version: number) => ({ version, actions: await readActions(log, commitLocation(log, version)) });
  for await (const { version, actions } of inBatches([...listing.commits], 8, read)) {
    const files = [...actions].filter(isFileAction).reverse();
    // Before the oldest whole version, the commit that removed a file may have been cleaned up.
    if (version <= listing.oldest) continue;
    for (const action of files) {
      const [{ kind, location, origin }, key] = [action, logicalKey(action)];
      if (kind === "add") kept.set(location, { location, origin, key });
      else if (kept.get(location)?.key === key) kept.delete(location);
    }
  }
  return kept;
}

/** Not every commit has a checksum, so the newest one may be of an earlier version than the head. */
async function verifyChecksum(head: DeltaSnapshot, listing: Listing): Promise<void> {
  const version = [...listing.checksums].at(-1) ?? -1;
  const checksum = version >= listing.oldest ? await readChecksum(head.log, version) : undefined;
  if (!checksum) return;
  const state = version === head.version ? head : await loadVersion(head.log, listing, version, head.metadata);
  const sizes = await collectFiles(state, "add", ({ record }) => record.size!);
  const totals = { files: sizes.length, bytes: sizes.reduce((a, b) => a + b, 0), tableId: state.tableId };
  const fault = checksumFault(checksum, totals);
  if (fault) throw new CorruptTableError(fault, { file: checksum.location });
}

function storedFiles(log: Log, add: FileAction): LiveFile[] {
  const { location, origin, record } = add;
  const file = { location, origin, size: record.size! };
  const vectors = vectorFileOf(log.root, add);
  if (vectors === undefined) return [file];
  const { offset, sizeInBytes } = record.deletionVector!;
  return [file, { location: vectors, origin, leastSize: (offset ?? 0) + sizeInBytes + FRAME_BYTES }];
}
