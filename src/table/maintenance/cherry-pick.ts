// A cherry-pick publishes one snapshot of a branch, or a staged one, on the current branch.
//
// Invariant: a snapshot is published at most once. The race is with another cherry-pick of it. So the whole table counts
// as read, at serializable isolation, and the run that follows the conflict finds the snapshot published.
import type { AddedFile } from "../../model/table/change.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { UnsupportedError } from "../../util/errors.js";
import { commitWork } from "../run/commit-work.js";
import type { TableContext } from "../shared/context.js";
import type { WorkOptions } from "../shared/options.js";
import { editRef } from "./refs.js";

/** Gives the id of the snapshot that it made current. */
export async function cherryPick(context: TableContext, snapshotId: bigint, work: WorkOptions): Promise<bigint> {
  const inspection = await context.format.inspection?.();
  if (!inspection) throw new UnsupportedError(`The ${context.format.name} format has no snapshots to cherry-pick.`);
  const { value, result } = await commitWork(context, { ...work, isolation: "serializable" }, async (transaction) => {
    const plan = await inspection.planCherryPick(transaction.base, snapshotId);
    if (plan === "fast-forward") return plan;
    transaction.begin("append");
    await transaction.files(ALL_ROWS);
    const added = plan.map((original): AddedFile => {
      const { location, size, rows = -1, spec, partition } = original;
      return {
        ...{ original, location, relativePath: "", size, rows, spec, partition, deletes: [], metrics: new Map() },
        statistics: (field) => original.statistics(field),
      };
    });
    const inserted = plan.reduce((sum, file) => sum + (file.rows ?? 0), 0);
    transaction.record({ operation: "append", added, rows: { inserted }, cherryPicked: snapshotId });
    return undefined;
  });
  if (value !== "fast-forward") return result.snapshotId ?? snapshotId;
  await editRef(context, { kind: "fast-forward", name: context.branch ?? "main", to: snapshotId }, work.signal);
  return snapshotId;
}
