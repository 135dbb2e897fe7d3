import type { RetentionStatus } from "../../formats/check.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import type { DataFile } from "../../model/table/data-file.js";
import { VarveError } from "../../util/errors.js";
import { tupleKey } from "../../model/types/values.js";

/** A maintenance task that is due. */
export interface Upkeep {
  /** The name of the table's method, and of the command, that performs the task. */
  readonly task: "optimize" | "expire" | "vacuum";
  readonly reason: string;
}

/** Fewer small files than this in a partition cost a scan too little to be worth a rewrite. */
const MANY_FILES = 10;

export function maintenanceDue(state: TableSnapshot, files: readonly DataFile[], retention: RetentionStatus): Upkeep[] {
  const smallSize = targetSize(state) / 4;
  const partitions = new Map<string, number>();
  for (const { spec, partition } of files.filter(({ size }) => size < smallSize)) {
    const key = tupleKey([spec.id, ...partition]);
    partitions.set(key, (partitions.get(key) ?? 0) + 1);
  }
  const small = [...partitions.values()].reduce((sum, count) => sum + (count >= MANY_FILES ? count : 0), 0);
  const withDeletes = files.filter(({ deletes }) => deletes.length > 0).length;
  const due = [
    ["optimize", small, "small file", "to merge"],
    ["optimize", withDeletes, "file", "with deletes"],
    ["expire", retention.expiredVersions, "version", "past retention"],
    ["vacuum", retention.staleFiles, "removed file", "past retention"],
  ] as const;
  return due.flatMap(([task, count, noun, why]) =>
    count > 0 ? { task, reason: `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"} ${why}` } : [],
  );
}

/** Zero for a table that Varve may not write, and so cannot optimize. */
function targetSize(state: TableSnapshot): number {
  try {
    return state.writeSettings("append").targetFileSize;
  } catch (error) {
    if (error instanceof VarveError) return 0;
    throw error;
  }
}
