// Vacuum deletes the files that a table no longer needs.
//
// Invariant: it deletes no file that a retained version needs, or that a running writer is about to commit. The race is
// with such a writer, whose new files are on the store before any metadata names them. Two rules protect those files.
// The folder is listed before the reachable files are read from the metadata, so a commit made during the listing is
// seen. And without `force` only files older than the retention are deleted, so a write is safe if it takes less time
// than that. Each format says which files are reachable: see "Add File and Remove File" (tombstones) in Delta's
// protocol, and "Snapshot Retention Policy" in Iceberg's specification.

import { checkCollectable, cutoffOf } from "../../formats/cleanup.js";
import { PROVIDERS } from "../../formats/providers.js";
import { isDate } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import { joinLocation, parentOf } from "../../storage/location.js";
import { formatAge } from "../shared/duration.js";
import { checkCleanupOptions, cleanupDetails, Deleter } from "./deleter.js";
import type { CleanupContext, CleanupOptions, CleanupResult } from "./deleter.js";
import { Inventory } from "./inventory.js";
import { assertOwnsFiles } from "../locate/read-only-mirror.js";
import { staleMirror, type StaleMirror } from "../locate/mirror-staleness.js";
import { assertSound } from "./soundness.js";
import { reportMaintenance } from "../../util/maintenance-events.js";

/** What a vacuum deleted. */
export interface VacuumResult extends CleanupResult {
  /** Present if the table has a mirror that no longer shows its newest version. */
  readonly staleMirror?: StaleMirror;
}

/** Deletes the files in the table's folder that are old, and that no retained version needs. */
export async function vacuum(context: CleanupContext, options: CleanupOptions): Promise<VacuumResult> {
  assertOwnsFiles(context);
  const task = {
    table: context.format.root,
    task: "vacuum",
    signal: options?.signal,
    detailsOf: cleanupDetails,
  } as const;
  const result = await reportMaintenance(context, task, () => sweep(context, options));
  const deleted = result.files.map(({ path }) => joinLocation(context.format.root, path));
  const stale = await staleMirror(context, deleted);
  return stale ? { ...result, staleMirror: stale } : result;
}

async function sweep(context: CleanupContext, options: CleanupOptions): Promise<CleanupResult> {
  const olderThan = checkCleanupOptions(options, "vacuum");
  const { format, store, environment } = context;
  const { signal, onProgress } = options;
  const now = Math.floor(environment.now());
  checkCollectable(await format.load());
  const retention = await format.cleanup.vacuumRetention();
  const limit = olderThan ?? retention;
  const cutoff = cutoffOf(now, limit);
  // Even if the cutoff is in the future, keep files that are written after the vacuum began.
  const before = Math.min(cutoff, now);
  if (before > now - retention && !options.force) {
    const asked = isDate(limit) ? `The time since ${limit.toISOString()}` : formatAge(limit);
    throw new InputError(
      `${asked} is less than the table's retention of ${formatAge(retention)}, so this vacuum could delete ` +
        "the files of a running reader or writer. If there is none, use force.",
    );
  }

  onProgress?.({ phase: "scanning" });
  await assertSound(context, signal);
  // List the folder before reading the metadata, so that files committed during the listing are known to be needed.
  const inventory = await Inventory.take(context, signal);
  for (const { cleanup } of [format, ...(await colocatedTables(context))]) {
    await cleanup.visitReachableFiles(cutoff, (location) => inventory.spare(location));
    signal?.throwIfAborted();
  }
  const unneeded = inventory.unneeded();
  const obsolete = await format.cleanup.obsoleteMetadataFiles(before);

  const deleter = new Deleter(context, options, unneeded.length + obsolete.length);
  await deleter.inAnyOrder(unneeded, before);
  await deleter.inOrder(obsolete);
  const { result } = deleter;
  if (result.dryRun) return result;

  // A folder that was already empty may have just been made by a running writer, so it is removed only if it is old.
  const thinned = new Set(result.files.map(({ path }) => parentOf(joinLocation(format.root, path))));
  for (const folder of inventory.foldersLeftEmpty) {
    signal?.throwIfAborted();
    if (await store.deleteFolder(folder, thinned.has(folder) ? undefined : before)) thinned.add(parentOf(folder));
  }
  return result;
}

/** Tables of another format in the same folder. Only their own metadata tells which files are theirs. */
async function colocatedTables(context: CleanupContext) {
  const others = Object.entries(PROVIDERS).filter(([name]) => name !== context.format.name);
  const found = await Promise.all(
    others.map(async ([, provider]) => (await provider.factory()).find(context.format.root, context)),
  );
  return found.filter((format) => format !== undefined);
}
