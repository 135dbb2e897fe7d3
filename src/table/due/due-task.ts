import type { FormatContext, TableFormat } from "../../formats/format.js";

/**
 * How much maintenance does. `"compact"` keeps every version. `true` also deletes what is past the table's own
 * retention. `{ maxVersions }` also expires all but that many versions.
 */
export type MaintenanceLevel = "compact" | true | { readonly maxVersions: number };

/** Something that `maintain` would do now. */
export interface DueTask {
  /**
   * The task. `mirror` brings the table's mirror up to date, and `metadata` deletes Iceberg's old metadata files. Later
   * releases may add tasks.
   */
  readonly task: "optimize" | "checkpoint" | "mirror" | "expire" | "metadata" | "vacuum";
  /** Why the task is due, in words meant for people and not for parsing. */
  readonly reason: string;
}

export type TaskName = DueTask["task"];

export interface DueContext extends FormatContext {
  readonly format: TableFormat;
  /** For a mirror: the table whose files it shows. */
  readonly owner?: string;
  /** For a branch: the handle on the main branch. */
  readonly main?: DueContext;
}

/** What the metadata says of a task that is due. */
export interface Need {
  readonly reasons: readonly string[];
  /** Grows for as long as the task is put off, so that even with a small budget every task runs eventually. */
  readonly urgency: number;
  /** Roughly how long the smallest useful step of the task takes. */
  readonly expectedMs: number;
}

/** Each task makes work only for those after it, so one pass in this order leaves nothing due. */
export function tasksAt(level: MaintenanceLevel): TaskName[] {
  const forgettingNothing: TaskName[] = ["optimize", "checkpoint", "mirror"];
  return level === "compact" ? forgettingNothing : [...forgettingNothing, "expire", "metadata", "vacuum"];
}

/** A list with one reason, such as "3 versions past retention", or an empty list if the count is zero. */
export function counted(count: number, noun: string, why: string): string[] {
  return count > 0 ? [`${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"} ${why}`] : [];
}
