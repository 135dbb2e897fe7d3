import { UnsupportedError } from "../../util/errors.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";

export type Runner<Statement> = (statement: Statement, scope: Scope) => Promise<StatementOutcome>;

/** The runners of a family of statements, by kind. Each binds the statement's names, and calls the library. */
export type Runners<Statement extends { readonly kind: string }> = {
  readonly [Each in Statement as Each["kind"]]: Runner<Each>;
};

/** For a statement that a transaction does not allow, because it could not be rolled back. */
export function onItsOwn<Statement>(words: string, run: Runner<Statement>): Runner<Statement> {
  return async (statement, scope) => {
    if (scope.open) throw new UnsupportedError(`${words} cannot be part of a transaction.`);
    return { ...(await run(statement, scope)), followsChange: true };
  };
}
