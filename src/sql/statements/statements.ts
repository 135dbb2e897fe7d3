import { UnsupportedError } from "../../util/errors.js";
import { alter } from "./alter-statement.js";
import { createNamespace, dropNamespace, NAMESPACE, showNamespaces } from "./catalog-statements.js";
import { Cursor } from "../parser/cursor.js";
import { merge } from "./merge-statement.js";
import { planQuery, QUERY_STARTS } from "../query/query.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { create, describe, drop, show } from "./table-statements.js";
import type { Token } from "../parser/token.js";
import { call, optimize, restore, vacuum } from "./maintenance-statements.js";
import { deleteFrom, insert, update } from "./write-statements.js";

type Statement = (cursor: Cursor, scope: Scope) => Promise<StatementOutcome>;

/** The statements that a transaction allows, by their first words. Each parses the rest, and calls the library. */
const IN_TRANSACTIONS: Readonly<Record<string, Statement>> = {
  INSERT: insert,
  UPDATE: update,
  "DELETE FROM": deleteFrom,
  MERGE: merge,
  "ALTER TABLE": alter,
  "SHOW NAMESPACES|SCHEMAS|DATABASES": showNamespaces,
  SHOW: show,
  "DESCRIBE|DESC": describe,
};

/** The statements that a transaction does not allow, because they could not be rolled back. */
const ON_THEIR_OWN: Readonly<Record<string, Statement>> = {
  [`CREATE ${NAMESPACE}`]: createNamespace,
  [`DROP ${NAMESPACE}`]: dropNamespace,
  CREATE: create,
  "DROP TABLE": drop,
  RESTORE: restore,
  OPTIMIZE: optimize,
  VACUUM: vacuum,
  CALL: call,
};

export function runStatement(tokens: readonly Token[], scope: Scope): Promise<StatementOutcome> {
  const cursor = new Cursor(tokens);
  if (cursor.sees(QUERY_STARTS)) return planQuery(scope, tokens);
  const statements = { ...IN_TRANSACTIONS, ...ON_THEIR_OWN };
  for (const [words, statement] of Object.entries(statements)) {
    if (!cursor.accept(words)) continue;
    if (scope.open && words in ON_THEIR_OWN)
      throw new UnsupportedError(`${words.split("|")[0]} cannot be part of a transaction.`);
    const outcome = statement(cursor, scope);
    return words in ON_THEIR_OWN ? outcome.then((rows) => ({ ...rows, followsChange: true })) : outcome;
  }
  const known = Object.keys(statements).map((words) => words.split("|")[0]);
  return cursor.fail(`a query, ${known.join(", ")}, BEGIN, COMMIT or ROLLBACK`);
}
