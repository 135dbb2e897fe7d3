import type { Statement } from "../parser/statement.js";
import { planQuery } from "../query/query.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { EXPORT_RUNNERS } from "./export-statements.js";
import { EXPLAIN_RUNNERS } from "./explain-statement.js";
import type { Runner, Runners } from "./family.js";
import { DEFINITION_RUNNERS } from "./definition-statements.js";
import { LOAD_RUNNERS } from "./load-statements.js";
import { MAINTENANCE_RUNNERS } from "./maintenance-statements.js";
import { WRITE_RUNNERS } from "./write-statements.js";

const RUNNERS: Runners<Statement> = {
  query: ({ query }, scope) => planQuery(scope, query),
  ...WRITE_RUNNERS,
  ...EXPORT_RUNNERS,
  ...LOAD_RUNNERS,
  ...DEFINITION_RUNNERS,
  ...MAINTENANCE_RUNNERS,
  ...EXPLAIN_RUNNERS,
};

export async function runStatement(statement: Statement, scope: Scope): Promise<StatementOutcome> {
  return (RUNNERS[statement.kind] as Runner<Statement>)(statement, scope);
}
