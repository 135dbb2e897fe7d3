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
   * A time such as `"30s"`, or in milliseconds. Work that is not expected to fit is left for the next run, except that
   * every run takes one step. By default there is no limit.
   */
  readonly budget?: string | number;
  /** Does only what forgets nothing, as `maintain: "compact"` does: no expiry and no vacuum. */
  readonly compactOnly?: boolean;
  /** Says what is due, and changes nothing. */
  readonly dryRun?: boolean;
  /** Also expires all but this many versions, however young. Vacuum keeps its safety margin. */
  readonly maxVersions?: number;
}

/** What `maintain` found due, and what became of it. */
export interface MaintainResult {
  readonly dryRun: boolean;
  /** False if a step failed. */
  readonly ok: boolean;
  /** False if work is left for another run. */
  readonly finished: boolean;
  /** In the order in which they were taken. Empty if nothing was due. */
  readonly steps: readonly MaintenanceStep[];
}

/** One task of a run. */
export interface MaintenanceStep extends DueTask, StepCounts {
  /**
   * `partial`: the budget or other writers ended it, and what it committed stays. `due`: it was not begun, in a dry run or for lack of
   * time. `skipped`: the table forbids it.
   */
  readonly outcome: "done" | "partial" | "due" | "skipped" | "failed";
  /** Why it was skipped, or how it failed. */
  readonly error?: VarveError;
}

/** What a step did. A count is present where the task ran and has such a thing. */
export interface StepCounts {
  /** The newest version that a compaction made, or the version of a checkpoint or of the mirror. */
  readonly version?: number;
  readonly filesAdded?: number;
  /** Taken out of the table by a compaction. They stay in storage for older versions. */
  readonly filesRemoved?: number;
  readonly bytesAdded?: number;
  readonly bytesRemoved?: number;
  readonly versionsExpired?: number;
  /** Deleted from storage. */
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
