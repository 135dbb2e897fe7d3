import type { VarveError } from "../../../util/errors.js";
import { InputError, quoted } from "../../../util/errors.js";
import { checkBoolean } from "../../../util/setting-checks.js";
import { parseAge } from "../../shared/duration.js";
import type { WorkOptions } from "../../shared/options.js";
import { checkMaxVersions } from "../../shared/maintain-option.js";
import type { DueTask, MaintenanceLevel } from "../../due/due-task.js";

/** How much `maintain` may do. */
export interface MaintainOptions extends WorkOptions {
  /**
   * How long the run may take, as text such as `"30s"` or in milliseconds. Work that is not expected to fit is left for
   * the next run, but every run takes at least one step. By default there is no limit.
   */
  readonly budget?: string | number;
  /** Keeps every version, as `maintain: "compact"` does: nothing is expired or vacuumed. */
  readonly compactOnly?: boolean;
  /** Says what is due, and changes nothing. */
  readonly dryRun?: boolean;
  /**
   * Also expires all but this many versions, however recent they are. Vacuum still spares the files that a running
   * reader or writer may need.
   *
   * Do not use it on a Delta table that another engine's long jobs write to. Such a job may commit under a version
   * number that expiry has freed, and its write is then lost without an error. On Iceberg, tags and other branches keep
   * their snapshots.
   */
  readonly maxVersions?: number;
}

/** What `maintain` found due, and what became of it. */
export interface MaintainResult {
  readonly dryRun: boolean;
  /** False if a step failed. */
  readonly ok: boolean;
  /** False if work is left for another run. */
  readonly finished: boolean;
  /** The steps, in the order of their tasks. Empty if nothing was due. */
  readonly steps: readonly MaintenanceStep[];
}

/** One task of a run. */
export interface MaintenanceStep extends DueTask, StepCounts {
  /**
   * What became of the task. `partial` means that the budget or other writers ended it early, and what it committed
   * stays. `due` means that it was not started, because of a dry run or a lack of time. `skipped` means that the table
   * does not allow it.
   */
  readonly outcome: "done" | "partial" | "due" | "skipped" | "failed";
  /** Why it was skipped, or how it failed. */
  readonly error?: VarveError;
}

/** What a step did. A count is present only if the task ran and the count applies to it. */
export interface StepCounts {
  /** The newest version that a compaction made, or the version of a checkpoint or of the mirror. */
  readonly version?: number;
  readonly filesAdded?: number;
  /** The number of files that a compaction replaced. They stay in storage, for older versions. */
  readonly filesRemoved?: number;
  readonly bytesAdded?: number;
  readonly bytesRemoved?: number;
  readonly versionsExpired?: number;
  /** The number of files that were deleted from storage. */
  readonly filesDeleted?: number;
  readonly bytesDeleted?: number;
}

/** Whether a step failed and committed nothing. A compaction that got past a damaged file need not pause. */
export function isStuck({ steps }: MaintainResult): boolean {
  return steps.some(({ outcome, version }) => outcome === "failed" && version === undefined);
}

/** What a task reports. With `error`, the counts are of the work that it did in spite of that. */
export interface TaskResult extends StepCounts {
  readonly isPartial?: boolean;
  readonly error?: VarveError;
}

/** How far these options let maintenance go. */
export function levelOf({ compactOnly = false, maxVersions }: MaintainOptions): MaintenanceLevel {
  checkBoolean(compactOnly, "compactOnly");
  if (maxVersions === undefined) return compactOnly ? "compact" : true;
  if (compactOnly) throw new InputError("compactOnly expires nothing, so it does not go with maxVersions.");
  checkMaxVersions(maxVersions);
  return { maxVersions };
}

/** The budget in milliseconds, which is infinite if none is given. */
export function budgetOf(budget: MaintainOptions["budget"]): number {
  if (budget === undefined) return Infinity;
  const milliseconds = typeof budget === "string" ? parseAge(budget) : budget;
  if (typeof milliseconds === "number" && milliseconds >= 0) return milliseconds;
  throw new InputError(`The budget ${quoted(String(budget))} is not a time. Write it as 30s, 5m or 1h.`);
}
