import { InputError } from "../../../util/errors.js";
import { checkKeys } from "../../../util/known-keys.js";
import type { MaintenanceLevel } from "../../due/due-task.js";
import { Snapshot } from "../../read/snapshot.js";
import type { TableContext } from "../../shared/context.js";
import { WORK_KEYS } from "../../shared/options.js";
import { expire } from "../expire.js";
import { optimize } from "../optimize.js";
import { vacuum } from "../vacuum.js";
import { budgetOf, checkMaxVersions } from "./options.js";
import type { MaintainOptions, MaintainResult, MaintenanceStep } from "./options.js";

/** `table.maintain`. */
export function maintainTable(context: TableContext, options: MaintainOptions): Promise<MaintainResult> {
  checkKeys(options, ["budget", "dryRun", "maxVersions", ...WORK_KEYS], "maintain");
  const { maxVersions, dryRun = false } = options;
  if (typeof dryRun !== "boolean") throw new InputError("dryRun must be true or false.");
  if (maxVersions !== undefined) checkMaxVersions(maxVersions);
  return maintain(context, maxVersions === undefined ? true : { maxVersions }, options);
}

/** Does what is due at this level. The caller runs it under `cancellable`. */
export async function maintain(
  context: TableContext,
  level: MaintenanceLevel,
  { budget, dryRun = false, signal, onProgress }: Omit<MaintainOptions, "maxVersions">,
): Promise<MaintainResult> {
  const end = context.environment.elapsed() + budgetOf(budget);
  const { upkeep } = await new Snapshot(context, await context.format.load()).describe({ signal });
  const steps: MaintenanceStep[] = [];
  for (const due of upkeep.filter(({ task }) => level !== "compact" || task === "optimize")) {
    const runs = !dryRun && (steps.length === 0 || context.environment.elapsed() < end);
    if (runs) await { optimize, expire, vacuum }[due.task](context, { signal, onProgress });
    steps.push({ ...due, outcome: runs ? "done" : "due" });
  }
  return { dryRun, ok: true, finished: steps.every(({ outcome }) => outcome === "done"), steps };
}
