import { UnsupportedError } from "../../util/errors.js";
import { alter } from "./alter-statement.js";
import { createNamespace, dropNamespace, NAMESPACE, showNamespaces } from "./catalog-statements.js";
import type { Unparsed } from "../parser/unparsed.js";
import type { Cursor } from "../parser/cursor.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { create, describe, drop, show } from "./table-statements.js";
import { call, optimize, restore, vacuum } from "./maintenance-statements.js";

type Statement = (cursor: Cursor, scope: Scope) => Promise<StatementOutcome>;

/** The statements that a transaction allows, by their first words. Each parses the rest, and calls the library. */
const IN_TRANSACTIONS: Readonly<Record<string, Statement>> = {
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

export function runUnparsed({ cursor }: Unparsed, scope: Scope): Promise<StatementOutcome> {
  const statements = { ...IN_TRANSACTIONS, ...ON_THEIR_OWN };
  for (const [words, statement] of Object.entries(statements)) {
    if (!cursor.accept(words)) continue;
    if (scope.open && words in ON_THEIR_OWN)
      throw new UnsupportedError(`${words.split("|")[0]} cannot be part of a transaction.`);
    const outcome = statement(cursor, scope);
    return words in ON_THEIR_OWN ? outcome.then((rows) => ({ ...rows, followsChange: true })) : outcome;
  }
  cursor.take("");
  return cursor.fail("TABLE");
}
