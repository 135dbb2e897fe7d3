// Binds a query against stand-ins for its tables. That finds every mistake in it, and reads no row.
import type { Session } from "../../engine/duckdb/engine.js";
import { refuseStandInsAsText } from "../../engine/expression/stand-ins.js";
import { clockMacros, escapesMacros, mayReadClock } from "../../engine/plan/clock.js";
import { optimizedPlan, standInSql, type Operator } from "../../engine/plan/optimized-plan.js";
import { hasSafeConditions } from "../../engine/plan/safe-conditions.js";
import { tableScans } from "../../engine/plan/table-scans.js";
import { engineErrorOf } from "../../engine/sql/engine-error.js";
import { WIDE_LONG } from "../../engine/sql/wide-integers.js";
import type { Field, Schema } from "../../model/types/types.js";
import { InputError, VarveError } from "../../util/errors.js";
import { withPositionAmong } from "../tokens/error-positions.js";
import type { Token } from "../tokens/token.js";
import type { ReadRequest } from "../pruning/read.js";
import type { Scope } from "../session/scope.js";
import { NOT_CORRELATED } from "./bare-names.js";
import { translateQuery } from "./dialect.js";
import { checkParquetCalls } from "./parquet-calls.js";
import { rewriteQuery, usesOuterName, type QueryText } from "./query-text.js";
import { partsOf } from "./query-tree.js";
import { resultColumns } from "./result-columns.js";

/** DuckDB's own readers, which can be given a pipe. Varve's readers copy a pipe to a file first. */
const MAY_READ_PIPE = /^(?:read_(?:csv|json|ndjson|text|blob)|sniff_csv)/i;
/** DuckDB cannot write out a plan with most of these, and would rely on the statistics of a file that may yet change. */
const READS_FILES = /^(?:read_|parquet_scan)/i;

/** A row that a statement changes, or takes new values from. */
export interface ChangedRow {
  /** What the statement calls it. */
  readonly alias: string;
  readonly columns: Schema;
}

export interface BoundQuery extends QueryText {
  /** What DuckDB is to run, after `prepare` and with a view for each of the `needs`. */
  readonly text: string;
  readonly columns: Field[];
  readonly needs: readonly ReadRequest[];
  prepare(session: Session): Promise<void>;
  /** Puts the user's names into an error's message. */
  errorWithUserNames(error: unknown): unknown;
}

/** `around` is for a subquery of a statement that changes rows, which cannot use those rows. */
export async function bindQuery(
  scope: Scope,
  written: readonly Token[],
  around: readonly ChangedRow[],
): Promise<BoundQuery> {
  const tokens = await translateQuery(scope, written);
  const changed = around.flatMap((row) => row.columns);
  const rewritten = await rewriteQuery(scope, tokens, changed);
  const { tree, inputs, standIns, withUserNames } = rewritten;
  const errorWithUserNames = (error: unknown): unknown => {
    if (error instanceof VarveError) error.message = withUserNames(error.message);
    return error;
  };
  const calls = [...partsOf(tree.root)].flatMap((part) => part.function?.function_name ?? []);
  const mayReadPipe = calls.some((name) => MAY_READ_PIPE.test(name));
  const plain = inputs.length > 0 ? tree.toString() : "";
  const clock = mayReadClock(plain) ? clockMacros(Date.now()) : [];
  const isPlanned = inputs.length > 0 && !escapesMacros(plain) && !calls.some((name) => READS_FILES.test(name));

  const bind = (session: Session, views: readonly string[], withPlan: boolean) =>
    tree.bind(async (text) => {
      const plan = await optimizedPlan(session, [...clock, ...views], withPlan ? text : undefined);
      return { text, plan, described: await session.describe(text, WIDE_LONG) };
    });
  const { text, plan, described } = await scope
    .withSession(async (session) => {
      if (mayReadPipe) session.markUnrepeatable();
      const views = inputs.map(({ name, named }) => viewStatement(name, standInSql(name, named)));
      const result = await bind(session, views, isPlanned).catch((error: unknown) => {
        if (!(error instanceof VarveError) || inputs.length === 0) throw error;
        // With every column in the views, DuckDB can suggest one for a misspelt name.
        const whole = inputs.map(({ name, input }) => viewStatement(name, standInSql(name, input.columns)));
        return bind(session, whole, false);
      });
      await refuseStandInsAsText(session, result.text, standIns);
      return result;
    })
    .catch((error: unknown) => {
      const outerNames = [...around.map(({ alias }) => alias), ...changed.map(({ name }) => name)];
      const isUnbound = error instanceof InputError && engineErrorOf(error)?.type === "Binder";
      if (isUnbound && usesOuterName(rewritten, outerNames)) error.message += `\n${NOT_CORRELATED}`;
      throw withPositionAmong(errorWithUserNames(error), tokens);
    });
  await checkParquetCalls(tree, scope);
  const typed = described.map((field) => ({ ...field, type: tree.typeToEvaluate(field.type) }));
  return {
    ...rewritten,
    text,
    columns: resultColumns(typed, rewritten),
    needs: plan ? withScans(inputs, plan) : inputs,
    errorWithUserNames,
    async prepare(session) {
      if (mayReadPipe) session.markUnrepeatable();
      if (clock.length > 0) await session.run(clock.join(";"));
    },
  };
}

export function viewStatement(name: string, query: string): string {
  return `CREATE OR REPLACE TEMPORARY VIEW ${name} AS ${query}`;
}

function withScans(needs: readonly ReadRequest[], plan: Operator): ReadRequest[] {
  const standIns = needs.map(({ name, named, input }) => {
    const stored = named.filter((field) => !input.hidden?.includes(field));
    return [name, { columns: named, stored }] as const;
  });
  const scans = tableScans(plan, new Map(standIns));
  const neverFails = hasSafeConditions(plan);
  return needs.map((need) => ({ ...need, neverFails, scans: scans.filter(({ name }) => name === need.name) }));
}
