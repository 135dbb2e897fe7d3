import { purgeDeletes } from "../../table/maintenance/narrow-compactions.js";
import type { Where } from "../../table/shared/options.js";
import type { Table } from "../../table/table.js";
import type { Maintenance } from "../parser/maintenance.js";
import type { TableName, Token } from "../tokens/token.js";
import { call } from "../procedures/call.js";
import { defaultAlias } from "../query/inputs.js";
import { resolveTravel } from "../query/time-travel.js";
import { report, rowsOf } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { toExpression } from "./expressions.js";
import { outsideTransaction, type Runners } from "./family.js";

export const MAINTENANCE_RUNNERS: Runners<Maintenance> = {
  restore: outsideTransaction("RESTORE", async ({ name, travel }, scope) => {
    const table = await scope.warehouse.openWhole(name);
    return report(await table.restore(await resolveTravel(table, travel), scope.work));
  }),

  optimize: outsideTransaction("OPTIMIZE", async ({ name, where, zOrderBy, full }, scope) => {
    const table = await scope.warehouse.open(name);
    const options = { where: await filterOf(where, name, table, scope), zOrderBy, ...(full && { full }) };
    const handle = scope.executor ? await scope.executor.handleOn(table) : table;
    return report(await handle.optimize({ ...options, ...scope.work }));
  }),

  reorg: outsideTransaction("REORG", async ({ name, where }, scope) => {
    const table = await scope.warehouse.open(name);
    const options = { where: await filterOf(where, name, table, scope), ...scope.work };
    return report(await purgeDeletes(table.context, (deletes) => deletes.length > 0, options));
  }),

  vacuum: outsideTransaction("VACUUM", async ({ name, hours, force, dryRun }, scope) => {
    const { files } = await (
      await scope.warehouse.openWhole(name)
    ).vacuum({
      olderThan: hours === undefined ? undefined : hours * 3_600_000,
      force: force || scope.settings.allowsShortVacuum,
      dryRun,
      ...scope.work,
    });
    return rowsOf("path string, bytes long", files);
  }),

  call: outsideTransaction("CALL", call),
};

async function filterOf(
  tokens: readonly Token[] | undefined,
  name: TableName,
  table: Table,
  scope: Scope,
): Promise<Where | undefined> {
  if (!tokens) return undefined;
  const row = {
    alias: defaultAlias(name),
    prefix: "",
    columns: (await scope.view(table)).configuration.schema,
  } as const;
  return toExpression(scope, tokens, [row]);
}
