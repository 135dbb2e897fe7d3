// Reads a checkpoint, with its parts and sidecars.
//
// Invariant: a checkpoint that has a missing or corrupt file, or disagrees with the counts recorded for it, throws
// `UnreadableLogError` and is never taken for a shorter list of files.
//
// Race: log cleanup can delete a checkpoint while it is being read. `withSegment` then starts again from other files.
//
// Specification: "Checkpoints", "Sidecar Files" and "Checkpoint Naming Scheme".

import { joinLocation, nameOf } from "../../../storage/location.js";
import { resolvePath, type Action } from "../log/actions.js";
import type { DataSkippingFilter } from "./data-skipping.js";
import { readActions } from "../log/log-file.js";
import { HINT_NAME } from "../log/names.js";
import { UnreadableLogError, type Checkpoint, type Log } from "../log/log.js";

/**
 * Reads the actions of some kinds, in batches, from a V1 or V2 checkpoint under any naming scheme. After the last batch
 * it throws if the number of `add` actions differs from the count in `_last_checkpoint`.
 */
export async function* readCheckpoint(
  log: Log,
  checkpoint: Checkpoint,
  kinds: readonly Action["kind"][],
  skipping?: DataSkippingFilter,
): AsyncGenerator<Action[]> {
  let adds = 0;
  const onSkipped = (count: number): void => {
    adds += count;
    skipping?.onSkipped(count);
  };
  for await (const actions of readParts(log, checkpoint, kinds, skipping && { ...skipping, onSkipped })) {
    for (const { kind } of actions) if (kind === "add") adds++;
    yield actions;
  }
  const { parts, addFiles = adds } = checkpoint;
  if (kinds.includes("add") && adds !== addFiles) {
    throw new UnreadableLogError(parts[0]!, `its checkpoint has ${adds} files, but ${HINT_NAME} counts ${addFiles}`);
  }
}

/** Reads all the files of a checkpoint, which verifies them. */
export async function verifyCheckpoint(log: Log, checkpoint: Checkpoint, signal?: AbortSignal): Promise<void> {
  const batches = readCheckpoint(log, checkpoint, ["add", "remove"]);
  while (!(await batches.next()).done) signal?.throwIfAborted();
}

async function* readParts(
  log: Log,
  checkpoint: Checkpoint,
  kinds: readonly Action["kind"][],
  skipping?: DataSkippingFilter,
): AsyncGenerator<Action[]> {
  const sidecars = new Map<string, number | undefined>();
  const wanted = kinds.includes("add") || kinds.includes("remove") ? [...kinds, "sidecar" as const] : kinds;
  for (const part of checkpoint.parts) {
    for await (const actions of readPart(log, part, wanted, skipping)) {
      for (const { location, size } of sidecarsIn(log, actions)) sidecars.set(location, size);
      yield actions.filter(({ kind }) => kind !== "sidecar");
    }
  }
  for (const [location, size] of sidecars) yield* readPart(log, location, kinds, skipping, size);
}

export const sidecarFolder = (log: Log): string => joinLocation(log.folder, "_sidecars");

/**
 * Sidecars are always in `_sidecars`, so only the file name is used, and an absolute path survives a move of the table.
 */
export function sidecarsIn(log: Log, actions: readonly Action[]): { location: string; size: number | undefined }[] {
  return actions
    .filter((action) => action.kind === "sidecar")
    .map(({ record, origin }) => ({
      location: joinLocation(sidecarFolder(log), nameOf(resolvePath("", record.path, origin))),
      size: record.sizeInBytes,
    }));
}

/** `size` is the number of bytes that a checkpoint records for its sidecar. */
export async function* readPart(
  log: Log,
  location: string,
  kinds: readonly Action["kind"][],
  skipping?: DataSkippingFilter,
  size?: number,
): AsyncGenerator<Action[]> {
  if (!location.endsWith(".json")) {
    const { readParquetActions } = await import("./checkpoint-rows.js");
    yield* readParquetActions(log, location, kinds, skipping, size);
    return;
  }
  let batch: Action[] = [];
  for (const action of await readActions(log, location)) {
    if (kinds.includes(action.kind) && batch.push(action) === 20_000) {
      yield batch.reverse();
      batch = [];
    }
  }
  yield batch.reverse();
}
