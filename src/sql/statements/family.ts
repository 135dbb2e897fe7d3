import { UnsupportedError } from "../../util/errors.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";

export type Runner<Statement> = (statement: Statement, scope: Scope) => StatementOutcome | Promise<StatementOutcome>;

/**
 * The functions that run a group of statements, keyed by kind. Each resolves the statement's names and calls the
 * library.
 */
export type Runners<Statement extends { readonly kind: string }> = {
  readonly [Each in Statement as Each["kind"]]: Runner<Each>;
};

/** Wraps the runner of a statement that cannot be rolled back, so that it is refused inside a transaction. */
export function outsideTransaction<Statement>(words: string, run: Runner<Statement>): Runner<Statement> {
  return async (statement, scope) => {
    if (scope.open) throw new UnsupportedError(`${words} cannot be part of a transaction.`);
    return { ...(await run(statement, scope)), followsChange: true };
  };
}
