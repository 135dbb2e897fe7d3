// An Iceberg table does not record when a file stopped being needed. After young versions have expired, an old file may
// have been live a moment ago, and a running reader may still want it. So an unattended vacuum notes the files that it
// finds unneeded, and deletes them only when the note is as old as the retention. A lost note only delays that.

import { z } from "zod";
import { fromUtf8, toUtf8 } from "../../util/bytes.js";
import { joinLocation } from "../../storage/location.js";
import { locationOf, modifiedBy, pathOf, type CleanupContext, type CleanupOptions } from "./deleter.js";

/** No write is expected to take this long. An unattended vacuum leaves younger files, however short the retention. */
export const LONGEST_WRITE_MS = 3_600_000;

const NOTE = "_varve/unneeded.json";

/**
 * Returns those of the unneeded files that no version has needed since `before`, and notes the others for a later
 * vacuum.
 */
export async function pastWaiting(
  context: CleanupContext,
  options: CleanupOptions,
  unneeded: string[],
  before: number,
) {
  if (unneeded.length === 0 || ((await context.format.cleanup.historyStart?.()) ?? before) <= before) return unneeded;
  const waited = await filesThatWaited(context, before);
  if (!waited) return [];
  if (!options.dryRun) {
    const others = unneeded.filter((location) => !waited.has(location));
    // A file that a running writer is about to commit would be noted too early.
    const settled = await modifiedBy(context, others, context.environment.now() - LONGEST_WRITE_MS, options.signal);
    await startWaiting(context, settled);
  }
  return unneeded.filter((location) => waited.has(location));
}

/** The files that were already unneeded at `before`. Undefined while the note is younger, and must be left to age. */
async function filesThatWaited({ store, format }: CleanupContext, before: number) {
  const location = joinLocation(format.root, NOTE);
  // The bytes are read first, so that a note that is replaced meanwhile looks young.
  const bytes = await store.read(location);
  if (((await store.stat(location))?.modifiedAt ?? before) > before) return undefined;
  return new Set(pathsIn(bytes).map((path) => locationOf(format.root, path)));
}

async function startWaiting({ store, format }: CleanupContext, locations: readonly string[]): Promise<void> {
  const location = joinLocation(format.root, NOTE);
  const paths = locations.map((file) => pathOf(format.root, file));
  await (paths.length > 0
    ? store.put(location, toUtf8(JSON.stringify(paths)), { hint: true })
    : store.delete(location));
}

function pathsIn(bytes: Uint8Array | undefined): string[] {
  try {
    return bytes ? z.array(z.string()).parse(JSON.parse(fromUtf8(bytes))) : [];
  } catch {
    return [];
  }
}
