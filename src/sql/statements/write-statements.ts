import { InputError, quoted } from "../../util/errors.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Delete, Truncate, Update, WriteStatement } from "../parser/writes.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { toAssignments, toCondition } from "./expressions.js";
import type { Runners } from "./family.js";
import { insert } from "./insert-statement.js";
import { merge } from "./merge-statement.js";
import { partitionFilter, staticValues } from "./partition-clause.js";
import { writeTo } from "./target.js";

export const WRITE_RUNNERS: Runners<WriteStatement> = { insert, update, delete: deleteFrom, merge, truncate };

function update(statement: Update, scope: Scope): Promise<StatementOutcome> {
  return writeTo(scope, statement, async (tx, inside, target) => {
    const [where, filter] = statement.where ? await toCondition(inside, statement.where, [target]) : [];
    return tx.update({ set: await toAssignments(inside, statement.set, target, [target], filter), where });
  });
}

function deleteFrom(statement: Delete, scope: Scope): Promise<StatementOutcome> {
  return writeTo(scope, statement, async (tx, inside, target) => {
    const [where] = statement.where ? await toCondition(inside, statement.where, [target]) : ["true"];
    return tx.delete({ where });
  });
}

function truncate(statement: Truncate, scope: Scope): Promise<StatementOutcome> {
  const { partition } = statement;
  const bare = partition.find(({ text }) => text === undefined);
  if (bare) throw withPosition(new InputError(`Give the value of ${quoted(bare.column)}.`), bare.start);
  return writeTo(scope, statement, (tx, _, { configuration }) =>
    tx.delete({ where: partitionFilter(staticValues(partition, configuration)) ?? "true" }),
  );
}
