import type { RetentionStatus } from "../../formats/check.js";
import { PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import { CancelledError } from "../../storage/cancellation.js";
import { joinLocation } from "../../storage/location.js";
import { VarveError } from "../../util/errors.js";
import { mapInParallel } from "../../util/parallel.js";
import { counted, tasksAt, type DueContext, type DueTask } from "./due-task.js";
import { needFor } from "./needs.js";

/** A maintenance task that is due, and that one method of the table performs. */
export interface Upkeep {
  /** The name of the table's method, and of the command, that performs the task. */
  readonly task: "optimize" | "expire" | "vacuum";
  readonly reason: string;
}

/** What `maintain` would do. A task that the table forbids or that cannot be judged is left out: `maintain` says why. */
export async function describeDue(
  context: DueContext,
  newest: TableSnapshot,
  files: readonly DataFile[],
): Promise<DueTask[]> {
  const due: DueTask[] = [];
  for (const task of tasksAt(true)) {
    const need = await needFor(task, context, newest, { files }).catch(unlessCancelled);
    for (const reason of need?.reasons ?? []) due.push({ task, reason });
  }
  return due;
}

/**
 * The due tasks that a plain `optimize`, `expire` or `vacuum` would complete. A plain `vacuum` does not record when it
 * ran, so it is listed only for files that the metadata names. A plain `expire` is listed only for the versions that it
 * can remove without `force`.
 */
export function upkeepOf(due: readonly DueTask[], { expiredVersions, staleFiles }: RetentionStatus): Upkeep[] {
  const named = (task: Upkeep["task"], reasons: string[]): Upkeep[] => reasons.map((reason) => ({ task, reason }));
  return [
    ...due.flatMap(({ task, reason }) => (task === "optimize" ? { task, reason } : [])),
    ...named("expire", counted(expiredVersions, "version", "past retention")),
    ...named("vacuum", counted(staleFiles, "removed file", "past retention")),
  ];
}

/**
 * The number and size of the files in the table's metadata folder. Undefined if the folder cannot be listed, which is
 * no error: a table can be read without that.
 */
export function metadataSize({ store, format }: DueContext) {
  const weigh = async (): Promise<{ metadataFiles: number; metadataBytes: number }> => {
    const total = { metadataFiles: 0, metadataBytes: 0 };
    const folders = [joinLocation(format.root, PROVIDERS[format.name].metadataFolder)];
    for (const folder of folders) {
      await mapInParallel(await store.entries(folder), async ({ name, kind, info }) => {
        if (kind === "folder") folders.push(joinLocation(folder, name));
        const file = kind === "file" ? (info ?? (await store.stat(joinLocation(folder, name)))) : undefined;
        if (!file) return;
        total.metadataFiles++;
        total.metadataBytes += file.size;
      });
    }
    return total;
  };
  return weigh().catch(unlessCancelled);
}

function unlessCancelled(error: unknown): undefined {
  if (error instanceof VarveError && !(error instanceof CancelledError)) return undefined;
  throw error;
}
