import { InputError, quoted } from "../../util/errors.js";
import { findField } from "../../model/types/schema.js";
import { standInsOf } from "../../engine/expression/stand-ins.js";
import { childrenOf, formatType, type Schema } from "../../model/types/types.js";
import { QuerySource } from "../../engine/sources/query-source.js";
import { cast, sqlNames, textLiteral } from "../../engine/sql/sql-text.js";
import type { Clause, MergeOptions } from "../../table/statements/merge/options.js";
import { once } from "../../util/promises.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Assignment } from "../parser/assignments.js";
import type { Merge, MergeClause } from "../parser/merge.js";
import { addedTokens } from "../parser/subqueries.js";
import { toAssignments, toCondition, toExpression, type AliasedTable } from "./expressions.js";
import { defaultAlias } from "../query/inputs.js";
import { withPosition } from "../tokens/error-positions.js";
import { planQuery } from "../query/query.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { sourceOf } from "./query-source.js";
import { writeTo } from "./target.js";

export function merge(statement: Merge, scope: Scope): Promise<StatementOutcome> {
  const { mergeSchema, sourceAlias } = statement;
  return writeTo(scope, statement, async (tx, inside, table) => {
    const target: AliasedTable = { ...table, prefix: "target" };
    const planned = await planQuery(inside, statement.source);
    const query = planned.widen(({ name }) => findField(target.columns, name)?.type.kind === "decimal");
    const alias = typeof sourceAlias === "string" ? sourceAlias : defaultAlias(sourceAlias);
    if (alias.toLowerCase() === target.alias.toLowerCase()) {
      const message = `The target and the source are both called ${quoted(target.alias)}. Give one an alias.`;
      throw withPosition(new InputError(message), statement.source[0]!.start);
    }
    // A correlated subquery must see the very rows that are merged, and a second run of the source may give others.
    let rows = sourceOf(query);
    const { keep } = table;
    const from =
      keep &&
      once(async () => {
        const kept = await keep(query);
        const items = sqlNames(query.columns).map((name, index) => cast(name, query.columns[index]!.type));
        rows = new QuerySource(query.columns, () => Promise.resolve(`SELECT ${items.join(", ")} FROM ${kept.from}`));
        return textLiteral(kept.path);
      });
    const source: AliasedTable = { alias, prefix: "source", columns: query.columns, from, keep };
    const sides = {
      whenMatched: [target, source],
      whenNotMatched: [source, { ...target, isAbsent: true }],
      whenNotMatchedBySource: [target, { ...source, isAbsent: true }],
    };

    const [on, joined] = await toCondition(inside, statement.on, sides.whenMatched);
    const lists: Partial<Record<Clause["when"], object[]>> = {};
    for (const clause of statement.clauses) {
      const { when, action, where } = clause;
      const filter = when === "whenMatched" ? joined : undefined;
      const set = assignmentsOf(clause, statement, target, source);
      // A column that the statement adds, or a struct that gains members, is not yet of the type that it will have.
      const columns = target.columns.filter(({ type }) => !mergeSchema || childrenOf(type).length === 0);
      (lists[when] ??= []).push({
        where: where && (await toExpression(inside, where, sides[when], { filter })),
        [action]: Array.isArray(set)
          ? await toAssignments(
              inside,
              set,
              clause.set === "all" ? { ...target, columns } : target,
              sides[when],
              filter,
            )
          : (set ?? true),
      });
    }
    const sourceSchema = typesOf(
      query.columns.filter((field) => !mergeSchema || findField(target.columns, field.name)),
      target.columns,
    );
    return tx.merge(rows, { ...(lists as Partial<MergeOptions>), on, sourceSchema, mergeSchema });
  });
}

/** Names the columns that a clause leaves unnamed. */
function assignmentsOf(
  { set }: MergeClause,
  { on, mergeSchema }: Merge,
  target: AliasedTable,
  source: AliasedTable,
): MergeClause["set"] {
  const refuse = (message: string, start = on[0]!.start): never => {
    throw withPosition(new InputError(message), start);
  };
  if (Array.isArray(set) && set[0]!.path.length === 0) {
    const { length } = target.columns;
    if (set.length !== length)
      refuse(`There are ${length} columns to fill and ${set.length} values.`, set[0]!.value[0]!.start);
    return set.map(({ value }, index) => ({ path: [target.columns[index]!.name], value }));
  }
  if (set !== "all" || !on[0]!.isSpark) return set;
  // In Spark a star is short for an assignment to each column, which converts the value as any other does.
  const missing = target.columns.find(
    ({ name, fill }) => !findField(source.columns, name) && (fill?.kind ?? "default") === "default",
  );
  if (missing && !mergeSchema) refuse(`${source.alias} has no column ${quoted(missing.name)}, which * needs.`);
  return source.columns
    .filter(({ name }) => mergeSchema || findField(target.columns, name))
    .map(({ name }): Assignment => ({
      path: [name],
      value: addedTokens(`${quoteName(source.alias)}.${quoteName(name)}`, on[0]!),
    }));
}

/** The source keeps its own types, so that a value is converted only if it is stored. */
function typesOf(columns: Schema, target: Schema): Record<string, string> | undefined {
  // A schema cannot spell names that differ only in case, so a column that involves any takes the target's type.
  const twins = standInsOf(columns).flatMap(({ name, siblings }) => (siblings === columns ? name : []));
  const typed = columns
    .filter(({ name, type }) => !twins.includes(name) && standInsOf(childrenOf(type)).length === 0)
    .filter(({ name, type }) => type.kind !== "void" || !findField(target, name));
  const entries = typed.map(({ name, type }) => [name, type.kind === "void" ? "string" : formatType(type)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
