import { textLiteral } from "../../engine/sql/sql-text.js";
import { hasVariant } from "../../engine/sql/variants.js";
import { keepRows, type ScratchRows } from "../../engine/write/scratch-rows.js";
import type { Transaction } from "../../transaction/transaction.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { quoteName } from "../../util/sql-fragment.js";
import { defaultAlias } from "../query/inputs.js";
import type { Query } from "../query/query.js";
import { report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { Writes } from "../session/writes.js";
import type { TableName } from "../tokens/token.js";
import type { AliasedTable } from "./expressions.js";

/** The table that a statement writes, as one run of the statement sees it. */
export interface Target extends AliasedTable {
  readonly configuration: TableConfiguration;
}

/** Opens a statement's table, and does the work in a transaction on it. After a conflict the work is done again. */
export async function writeTo(
  scope: Scope,
  { table: name, alias = defaultAlias(name) }: { readonly table: TableName; readonly alias?: string | undefined },
  work: (writes: Writes, scope: Scope, target: Target) => Promise<object>,
): Promise<StatementOutcome> {
  const table = await scope.warehouse.open(name);
  const from = () => Promise.resolve(name.isPath ? textLiteral(name.parts[0]!) : name.parts.map(quoteName).join("."));
  const result = await scope.write(table, async (writes, inside) => {
    const { configuration } = await inside.view(table);
    const { inner } = writes;
    const stores = inner && { from, keep: (query: Query) => keep(inside, inner, query) };
    return work(writes, inside, { alias, prefix: "", columns: configuration.schema, configuration, ...stores });
  });
  return report(result);
}

/** The rows outlive the statement, because the conflict rules may test its filter on another writer's rows. */
function keep(scope: Scope, transaction: Transaction, query: Query): Promise<ScratchRows> {
  const mayHaveVariants = query.columns.some(({ type }) => hasVariant(type));
  return scope
    .withSession(async (session) =>
      keepRows(session, await query.build(session), (cleanup) => transaction.onEnd(cleanup), mayHaveVariants),
    )
    .catch(async (error: unknown) => {
      throw (await query.explain?.(error)) ?? error;
    });
}
