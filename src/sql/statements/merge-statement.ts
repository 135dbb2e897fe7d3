import { InputError, quoted } from "../../util/errors.js";
import { findField } from "../../model/types/schema.js";
import { standInsOf } from "../../engine/expression/stand-ins.js";
import { childrenOf, formatType, type Schema } from "../../model/types/types.js";
import type { Clause, MergeOptions } from "../../table/statements/merge/options.js";
import type { Merge } from "../parser/merge.js";
import { toAssignments, toExpression, type AliasedTable } from "./expressions.js";
import { defaultAlias } from "../query/inputs.js";
import { withPosition } from "../parser/error-positions.js";
import { planQuery } from "../query/query.js";
import { report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { Token } from "../parser/token.js";
import { isIdentifier, isWord } from "../parser/tokens.js";
import { sourceOf } from "./query-source.js";

export async function merge(statement: Merge, scope: Scope): Promise<StatementOutcome> {
  const { table: name, alias: targetAlias = defaultAlias(name), mergeSchema, source: from, on, clauses } = statement;
  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) => {
    const planned = await planQuery(inside, [
      { ...from[0]!, kind: "word", sql: "FROM ", end: from[0]!.start },
      ...from,
    ]);
    const target: AliasedTable = {
      alias: targetAlias,
      prefix: "target",
      columns: (await inside.view(table)).configuration.schema,
    };
    const query = planned.widen(({ name }) => findField(target.columns, name)?.type.kind === "decimal");
    const source: AliasedTable = { alias: aliasOf(from), prefix: "source", columns: query.columns };
    if (source.alias.toLowerCase() === targetAlias.toLowerCase()) {
      const message = `The target and the source are both called ${quoted(targetAlias)}. Give one an alias.`;
      throw withPosition(new InputError(message), from[0]!.start);
    }
    const sides = {
      whenMatched: [target, source],
      whenNotMatched: [source, { ...target, isAbsent: true }],
      whenNotMatchedBySource: [target, { ...source, isAbsent: true }],
    };

    const lists: Partial<Record<Clause["when"], object[]>> = {};
    for (const { when, action, where, set } of clauses) {
      (lists[when] ??= []).push({
        where: where && (await toExpression(inside, where, sides[when])),
        [action]: Array.isArray(set) ? await toAssignments(inside, set, targetAlias, sides[when]) : (set ?? true),
      });
    }
    const condition = await toExpression(inside, on, sides.whenMatched);
    const sourceSchema = typesOf(
      query.columns.filter((field) => !mergeSchema || findField(target.columns, field.name)),
      target.columns,
    );
    return tx.merge(sourceOf(query), { ...(lists as Partial<MergeOptions>), on: condition, sourceSchema, mergeSchema });
  });
  return report(result);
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

/** The last name, or the one before a list of columns: `changes`, `(...) AS s`, `(VALUES ...) s(id, name)`. */
function aliasOf(from: readonly Token[]): string {
  const last = isWord(from.at(-1), ")") ? from[from.findLastIndex((token) => isWord(token, "(")) - 1] : from.at(-1);
  if (last?.kind === "string") return defaultAlias({ parts: [last.value as string], isPath: true, start: last.start });
  return isIdentifier(last) ? last.value : "source";
}
