import { InputError } from "../../util/errors.js";
import { findField, requireField } from "../../model/types/schema.js";
import type { Table } from "../../table/table.js";
import type { Delete, Insert, Update, WriteStatement } from "../parser/writes.js";
import type { Runners } from "./family.js";
import { merge } from "./merge-statement.js";
import { sourceOf } from "./query-source.js";
import { toAssignments, toExpression, type AliasedTable } from "./expressions.js";
import { defaultAlias } from "../query/inputs.js";
import { withPosition } from "../parser/error-positions.js";
import { planQuery } from "../query/query.js";
import { report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";

export const WRITE_RUNNERS: Runners<WriteStatement> = { insert, update, delete: deleteFrom, merge };

async function insert(statement: Insert, scope: Scope): Promise<StatementOutcome> {
  const {
    table: name,
    overwrites: replacesAll,
    byName,
    columns: listed,
    replaceWhere: replaced,
    query: tokens,
  } = statement;
  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) => {
    const query = await planQuery(inside, tokens);
    const [side] = await sidesOf(inside, table, defaultAlias(name));
    const targets = listed?.map((column) => requireField(side!.columns, column)) ?? side!.columns;
    if (!byName && targets.length !== query.columns.length) {
      const message = `There are ${targets.length} columns to fill (${targets.map((field) => field.name).join(", ")}) and ${query.columns.length} values.`;
      throw withPosition(new InputError(message), tokens[0]!.start);
    }
    const widened = query.widen(
      ({ name }, index) => (byName ? findField(targets, name) : targets[index])?.type.kind === "decimal",
    );
    const rows = sourceOf(widened, byName ? undefined : targets);
    if (!replacesAll && !replaced) return tx.append(rows);
    return tx.overwrite(rows, { where: replaced && (await toExpression(inside, replaced, [side!])) });
  });
  return report(result);
}

async function update(
  { table: name, alias = defaultAlias(name), set, where }: Update,
  scope: Scope,
): Promise<StatementOutcome> {
  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) => {
    const sides = await sidesOf(inside, table, alias);
    return tx.update({
      set: await toAssignments(inside, set, alias, sides),
      where: where && (await toExpression(inside, where, sides)),
    });
  });
  return report(result);
}

async function deleteFrom(
  { table: name, alias = defaultAlias(name), where }: Delete,
  scope: Scope,
): Promise<StatementOutcome> {
  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) =>
    tx.delete({ where: where ? await toExpression(inside, where, await sidesOf(inside, table, alias)) : "true" }),
  );
  return report(result);
}

async function sidesOf(scope: Scope, table: Table, alias: string): Promise<AliasedTable[]> {
  return [{ alias, prefix: "", columns: (await scope.view(table)).configuration.schema }];
}
