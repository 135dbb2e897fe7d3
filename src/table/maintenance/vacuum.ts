// Vacuum deletes the files that a table no longer needs.
//
// Invariant: it deletes no file that a retained version needs, or that a running writer is about to commit. The race is
// with such a writer, whose new files are on the store before any metadata names them. Two rules protect those files.
// The folder is listed before the reachable files are read from the metadata, so a commit made during the listing is
// seen. And without `force` only files older than the retention are deleted, so a write is safe if it takes less time
// than that. Each format says which files are reachable: see "Add File and Remove File" (tombstones) in Delta's
// protocol, and "Snapshot Retention Policy" in Iceberg's specification.
//
// A Delta restore adds old files again, so neither rule protects those. delta/log/announcements.ts closes that race.

import { checkCollectable, cutoffOf, type Announcement } from "../../formats/cleanup.js";
import type { TableFormat } from "../../formats/format.js";
import { PROVIDERS } from "../../formats/providers.js";
import { isDate } from "../../util/built-ins.js";
import { ConflictError, InputError, StorageError } from "../../util/errors.js";
import { parentOf } from "../../storage/location.js";
import { formatAge } from "../shared/duration.js";
import { checkCleanupOptions, cleanupDetails, Deleter, locationOf, modifiedBy } from "./deleter.js";
import type { CleanupContext, CleanupOptions, CleanupResult, UnattendedOptions } from "./deleter.js";
import { Inventory } from "./inventory.js";
import { assertMayChangeFiles } from "../locate/read-only-mirror.js";
import { mirroredFiles, staleMirror, type StaleMirror } from "../locate/mirror-staleness.js";
import { assertSound } from "./soundness.js";
import { LONGEST_WRITE_MS, pastWaiting } from "./waiting-list.js";
import { reportMaintenance } from "../../util/events/maintenance-events.js";

/** What a vacuum deleted. */
export interface VacuumResult extends CleanupResult {
  /** Present if the table has a mirror that no longer shows its newest version. */
  readonly staleMirror?: StaleMirror;
}

/** Deletes the files in the table's folder that are old, and that no retained version needs. */
export function vacuum(context: CleanupContext, options: CleanupOptions): Promise<VacuumResult> {
  return reportVacuum(context, options, false);
}

/**
 * As `vacuum`, but it also spares the files of the mirror, of every version that can still be loaded, and of versions
 * that expired within the retention.
 */
export function vacuumUnattended(context: CleanupContext, options: UnattendedOptions): Promise<VacuumResult> {
  return reportVacuum(context, options, true);
}

async function reportVacuum(
  context: CleanupContext,
  options: CleanupOptions,
  isUnattended: boolean,
): Promise<VacuumResult> {
  assertMayChangeFiles(context);
  const task = {
    table: context.format.root,
    task: "vacuum",
    signal: options?.signal,
    detailsOf: cleanupDetails,
  } as const;
  const result = await reportMaintenance(context, task, () => sweep(context, options, isUnattended));
  const deleted = result.files.map(({ path }) => locationOf(context.format.root, path));
  const stale = await staleMirror(context, deleted);
  return stale ? { ...result, staleMirror: stale } : result;
}

async function sweep(context: CleanupContext, options: CleanupOptions, isUnattended: boolean): Promise<CleanupResult> {
  const olderThan = checkCleanupOptions(options, "vacuum");
  const { format, store, environment } = context;
  const { signal, onProgress } = options;
  const now = Math.floor(environment.now());
  const start = await format.load();
  checkCollectable(start);
  const retention = await format.cleanup.vacuumRetention();
  const limit = isUnattended ? Math.max(retention, LONGEST_WRITE_MS) : (olderThan ?? retention);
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
  const tables = [format, ...(await colocatedTables(context))];
  const versionsRead = new Map<TableFormat, number>();
  const spareReachable = async (table: TableFormat): Promise<void> => {
    versionsRead.set(table, (await table.load()).version);
    await table.cleanup.visitReachableFiles(cutoff, (location) => inventory.spare(location), isUnattended);
    signal?.throwIfAborted();
  };
  for (const table of tables) await spareReachable(table);
  // If tables were renamed meanwhile, the listing and the metadata may be of different ones.
  if ((await format.load()).tableId !== start.tableId)
    throw new ConflictError("Another table took this one's place during the vacuum. Nothing was deleted.");
  if (isUnattended) for (const location of await mirroredFiles(context)) inventory.spare(location);
  let toDelete = inventory.unneeded();
  if (isUnattended) toDelete = await pastWaiting(context, options, toDelete, before);
  const obsolete = await format.cleanup.obsoleteMetadataFiles(before);

  const announcements: Announcement[] = [];
  let deleter: Deleter | undefined;
  try {
    for (const table of options.dryRun ? [] : tables.filter(({ cleanup }) => "announce" in cleanup)) {
      // Young files may be a running writer's, and must not be announced.
      toDelete = await modifiedBy(context, toDelete, before, signal);
      const announcement = toDelete.length > 0 ? await announce(table, toDelete, options) : undefined;
      if (!announcement) continue;
      announcements.push(announcement);
      for (const location of announcement.restoring) inventory.spare(location);
      if (announcement.version !== versionsRead.get(table)) await spareReachable(table);
      const unneeded = new Set(inventory.unneeded());
      toDelete = toDelete.filter((location) => unneeded.has(location));
    }
    deleter = new Deleter(context, options, toDelete.length + obsolete.length);
    await deleter.inAnyOrder(toDelete, before);
    await deleter.inOrder(obsolete);
  } finally {
    if (!deleter?.isInDoubt) for (const announcement of announcements) await announcement.withdraw();
  }
  const { result } = deleter;
  if (result.dryRun) return result;

  // A folder that was already empty may have just been made by a running writer, so it is removed only if it is old.
  const deletedFrom = new Set(result.files.map(({ path }) => parentOf(locationOf(format.root, path))));
  for (const folder of inventory.foldersLeftEmpty) {
    signal?.throwIfAborted();
    if (await store.deleteFolder(folder, deletedFrom.has(folder) ? undefined : before))
      deletedFrom.add(parentOf(folder));
  }
  return result;
}

/** A forced vacuum assumes that nothing else runs, and must be able to free a disk that is too full to write to. */
async function announce({ cleanup }: TableFormat, toDelete: readonly string[], { force }: CleanupOptions) {
  return cleanup.announce?.(toDelete).catch((error: unknown) => {
    if (force && error instanceof StorageError) return undefined;
    throw error;
  });
}

/** Tables of another format in the same folder. Only their own metadata tells which files are theirs. */
async function colocatedTables(context: CleanupContext) {
  const others = Object.entries(PROVIDERS).filter(([name]) => name !== context.format.name);
  const found = await Promise.all(
    others.map(async ([, provider]) => (await provider.factory()).find(context.format.root, context)),
  );
  return found.filter((format) => format !== undefined);
}
