import type { TableSnapshot } from "../../../formats/snapshot.js";
import { resumeCancelling } from "../../../storage/cancellation.js";
import { onNewest } from "../../../transaction/expired-base.js";
import { UnsupportedError, VarveError } from "../../../util/errors.js";
import { checkKeys } from "../../../util/known-keys.js";
import { checkBoolean } from "../../../util/setting-checks.js";
import { tasksAt, type MaintenanceLevel, type Need, type TaskName } from "../../due/due-task.js";
import { needFor, type NeedOptions } from "../../due/needs.js";
import type { TableContext } from "../../shared/context.js";
import { WORK_KEYS } from "../../shared/options.js";
import { Budget } from "./budget.js";
import { budgetOf, levelOf } from "./options.js";
import type { MaintainOptions, MaintainResult, MaintenanceStep } from "./options.js";
import { perform } from "./tasks.js";

/** `table.maintain`. */
export function maintainTable(context: TableContext, options: MaintainOptions): Promise<MaintainResult> {
  checkKeys(options, ["budget", "compactOnly", "dryRun", "maxVersions", ...WORK_KEYS], "maintain");
  const { dryRun = false } = options;
  checkBoolean(dryRun, "dryRun");
  return maintain(context, levelOf(options), { ...options, inBatches: false });
}

function outcomeOf(error: VarveError): "skipped" | "failed" {
  return error instanceof UnsupportedError ? "skipped" : "failed";
}

/** Does what is due at this level, by default in batches. The caller runs it under `cancellable`. */
export async function maintain(
  context: TableContext,
  level: MaintenanceLevel,
  options: Omit<MaintainOptions, "compactOnly" | "maxVersions"> & Pick<NeedOptions, "inBatches">,
): Promise<MaintainResult> {
  const { dryRun = false, inBatches = true, signal, onProgress } = options;
  const { environment, format } = context;
  const whole = new Budget(environment, budgetOf(options.budget), true);
  const maxVersions = typeof level === "object" ? level.maxVersions : undefined;
  const tasks = tasksAt(level);
  const steps = new Map<TaskName, MaintenanceStep>();
  const needs = new Map<TaskName, Need>();

  /** Turns a failure into the task's step, so that the other tasks still run. */
  async function attempt(task: TaskName, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => {
      if (signal?.aborted || !(error instanceof VarveError)) throw error;
      const outcome = outcomeOf(error);
      const reason = steps.get(task)?.reason ?? (outcome === "skipped" ? "not allowed" : "could not be judged");
      steps.set(task, { task, reason, outcome, error });
    });
  }

  async function judge(some: readonly TaskName[], newest?: TableSnapshot): Promise<void> {
    for (const task of some) {
      needs.delete(task);
      steps.delete(task);
      await attempt(task, async () => {
        const needOn = (state: TableSnapshot) => needFor(task, context, (newest = state), { maxVersions, inBatches });
        const need = await onNewest(format, needOn, newest);
        if (!need) return;
        needs.set(task, need);
        steps.set(task, { task, reason: need.reasons.join(", "), outcome: "due" });
      });
    }
  }

  async function take(task: TaskName, budget: Budget): Promise<void> {
    needs.delete(task);
    await attempt(task, async () => {
      const { isPartial, ...counts } = await perform(task, context, { budget, maxVersions, signal, onProgress });
      const outcome = counts.error ? outcomeOf(counts.error) : isPartial ? "partial" : "done";
      steps.set(task, { ...steps.get(task)!, outcome, ...counts });
    });
    resumeCancelling(signal);
    // The task may have made a later task due, or may have done that task's work.
    const later = tasks.slice(tasks.indexOf(task) + 1).filter((it) => (steps.get(it)?.outcome ?? "due") === "due");
    await judge(later);
  }

  const mostUrgent = (): TaskName | undefined => [...needs].sort(([, a], [, b]) => b.urgency - a.urgency)[0]?.[0];
  const hasProgressed = (): boolean => [...steps.values()].some((it) => ["done", "partial"].includes(it.outcome));

  await judge(tasks, await format.load());
  if (!dryRun) {
    const first = mostUrgent();
    for (const task of tasks) {
      const need = needs.get(task);
      // Time is reserved for the most urgent task, which runs even if no time is left.
      const keptMs = first && first !== task ? (needs.get(first)?.expectedMs ?? 0) : 0;
      const budget = new Budget(environment, whole.leftMs - keptMs, task === first);
      if (need && (budget.mustProgress || need.expectedMs <= budget.leftMs)) await take(task, budget);
    }
    // A task that keeps failing must not use up the one step of every run.
    for (let next; !hasProgressed() && (next = mostUrgent());) await take(next, whole);
  }

  const taken = tasks.flatMap((task) => steps.get(task) ?? []);
  const has = (outcome: MaintenanceStep["outcome"]): boolean => taken.some((step) => step.outcome === outcome);
  return { dryRun, ok: !has("failed"), finished: !has("due") && !has("partial"), steps: taken };
}
