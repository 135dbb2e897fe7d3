// The procedures that choose which snapshot is current.
import { cherryPick } from "../../table/maintenance/cherry-pick.js";
import { editRef } from "../../table/maintenance/refs.js";
import type { At } from "../../table/shared/time-travel.js";
import type { Table } from "../../table/table.js";
import { InputError, quoted } from "../../util/errors.js";
import { rowsOf, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { ancestorsOf, instantOf, onTable, output, snapshotIdOf, type Procedures } from "./procedure.js";

const MOVE = "previous_snapshot_id long, current_snapshot_id long";

export const SNAPSHOT_PROCEDURES: Procedures = {
  rollback_to_snapshot: {
    parameters: "snapshot_id",
    needs: "snapshot_id",
    run: onTable(async (table, given, scope) => {
      const snapshotId = snapshotIdOf(given.snapshot_id);
      if (!scope.isSpark) return restore(table, { snapshotId }, scope);
      if ((await ancestorsOf(table)).some(({ id }) => id === snapshotId))
        return makeCurrent(table, { snapshotId }, scope);
      throw new InputError(`Snapshot ${snapshotId} is no ancestor of the current one. Use set_current_snapshot.`);
    }),
  },
  rollback_to_timestamp: {
    parameters: "timestamp",
    needs: "timestamp",
    run: onTable(async (table, given, scope) => {
      const timestamp = instantOf(given.timestamp)!;
      if (!table.context.format.refs) return restore(table, { timestamp }, scope);
      const found = (await ancestorsOf(table)).find((snapshot) => snapshot.timestamp < timestamp.getTime());
      if (found) return makeCurrent(table, { snapshotId: found.id }, scope);
      throw new InputError(`The table keeps no snapshot from before ${timestamp.toISOString()}.`, {
        code: "VERSION_NOT_FOUND",
      });
    }),
  },
  set_current_snapshot: {
    parameters: "snapshot_id ref",
    run: onTable((table, { snapshot_id: id, ref }, scope) => {
      if ((id === undefined) === (ref === undefined)) throw new InputError("Give either a snapshot_id or a ref.");
      return makeCurrent(table, id === undefined ? { ref: ref as string } : { snapshotId: snapshotIdOf(id) }, scope);
    }),
  },
  fast_forward: {
    parameters: "branch to",
    needs: "branch to",
    run: onTable(async (table, given, scope) => {
      const { branch, to } = given as { branch: string; to: string };
      const { signal } = scope.work;
      const refs = await table.refs({ signal });
      const [previous, updated] = [branch, to].map((name) => refs.find((ref) => ref.name === name)?.snapshotId);
      if (updated === undefined)
        throw new InputError(`There is no branch or tag ${quoted(String(to))}.`, { code: "VERSION_NOT_FOUND" });
      // As in Iceberg, a branch that is not there is made. So is main, in a table that only has rows on other branches.
      if (previous === undefined)
        await table.createBranch(branch, { at: { snapshotId: updated }, replace: branch === "main", signal });
      else await editRef(table.context, { kind: "fast-forward", name: branch, to: updated }, signal);
      const row = { branch_updated: branch, previous_ref: previous, updated_ref: updated };
      return output(scope, "branch_updated string, previous_ref long, updated_ref long", row);
    }),
  },
  cherrypick_snapshot: {
    parameters: "snapshot_id",
    needs: "snapshot_id",
    run: onTable(async (table, given, scope) => {
      const source = snapshotIdOf(given.snapshot_id);
      const row = {
        source_snapshot_id: source,
        current_snapshot_id: await cherryPick(table.context, source, scope.work),
      };
      return output(scope, "source_snapshot_id long, current_snapshot_id long", row);
    }),
  },
  ancestors_of: {
    parameters: "snapshot_id",
    run: onTable(async (table, { snapshot_id: id }) => {
      const ancestors = await ancestorsOf(table, id === undefined ? undefined : { snapshotId: snapshotIdOf(id) });
      return rowsOf(
        "snapshot_id long, timestamp long",
        ancestors.map((it) => ({ ...it, snapshot_id: it.id })),
      );
    }),
  },
};

/** Restores a version, including its columns and partitioning. */
async function restore(table: Table, at: At, scope: Scope): Promise<StatementOutcome> {
  const { snapshotId: previous } = await scope.snapshot(table);
  const result = await table.restore(at, scope.work);
  return output(scope, MOVE, { previous_snapshot_id: previous, current_snapshot_id: result.snapshotId }, result);
}

/** Moves the main branch. As in Iceberg, the columns stay as they are. */
async function makeCurrent(table: Table, at: At, scope: Scope): Promise<StatementOutcome> {
  const { signal } = scope.work;
  const [previous] = await ancestorsOf(table);
  const { snapshotId } = await table.snapshot({ ...at, signal });
  await table.createBranch("main", { at: { snapshotId }, replace: true, signal });
  return output(scope, MOVE, { previous_snapshot_id: previous?.id, current_snapshot_id: snapshotId });
}
