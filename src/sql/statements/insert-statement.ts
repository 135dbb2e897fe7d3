import type { QuerySource } from "../../engine/sources/query-source.js";
import { textLiteral } from "../../engine/sql/sql-text.js";
import { findField, requireField } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { withPosition } from "../tokens/error-positions.js";
import { addedTokens } from "../parser/subqueries.js";
import type { Token } from "../tokens/token.js";
import type { Insert } from "../parser/writes.js";
import { translateQuery } from "../query/dialect.js";
import { planQuery } from "../query/query.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { withDefaults, withoutDefaults } from "./defaults.js";
import { toExpression } from "./expressions.js";
import { partitionFilter, staticValues, type StaticValue } from "./partition-clause.js";
import { sourceOf } from "./query-source.js";
import { writeTo } from "./target.js";

export function insert(statement: Insert, scope: Scope): Promise<StatementOutcome> {
  const { overwrites, partition, replaceWhere } = statement;
  if (replaceWhere && partition[0]) {
    const message =
      "PARTITION would not limit what REPLACE WHERE deletes. Put the partition's values in the condition.";
    throw withPosition(new InputError(message), partition[0].start);
  }
  return writeTo(scope, statement, async (tx, inside, target) => {
    const { configuration } = target;
    const fixed = staticValues(partition, configuration);
    const rows = await rowsOf(inside, statement, configuration.schema, fixed);
    if (replaceWhere) {
      // The condition is also tested on the new rows, for which no correlated subquery has been run.
      const where = await toExpression(inside, replaceWhere, [{ ...target, from: undefined }]);
      return tx.overwrite(rows, { where });
    }
    if (!overwrites) return tx.append(rows);
    const isDynamic = scope.settings.dynamicOverwrite && configuration.spec.fields.length > fixed.length;
    return tx.overwrite(rows, isDynamic ? { dynamic: true } : { where: partitionFilter(fixed) });
  });
}

async function rowsOf(
  scope: Scope,
  { columns: listed, byName, query: written }: Insert,
  schema: Schema,
  fixed: readonly StaticValue[],
): Promise<QuerySource> {
  const refuse = (message: string): never => {
    throw withPosition(new InputError(message), written[0]!.start);
  };
  const isFixed = (field: Field | undefined): boolean => fixed.some((value) => value.field === field);
  const filled = listed?.map((column) => requireField(schema, column)) ?? schema.filter((field) => !isFixed(field));
  const targetOf = (name: string, index: number) => (byName ? findField(schema, name) : filled[index]);

  const { query: plain, flagged } = byName ? { query: written, flagged: [] } : withoutDefaults(written);
  const planned = await planQuery(scope, withValues(await translateQuery(scope, plain, targetOf), fixed));
  const given = planned.columns.slice(0, planned.columns.length - fixed.length - flagged.length);
  if (!byName && filled.length !== given.length) {
    const names = filled.map(({ name }) => name).join(", ");
    refuse(`There are ${filled.length} columns to fill (${names}) and ${given.length} values.`);
  }
  const twice = given.map(({ name }, index) => targetOf(name, index)).find(isFixed);
  if (twice) refuse(`Column ${quoted(twice.name)} has its value from PARTITION, and cannot have another.`);

  const query = planned.widen(({ name }, index) => targetOf(name, index)?.type.kind === "decimal");
  const targets = [...filled, ...fixed.map(({ field }) => field)];
  if (flagged.length > 0) return withDefaults(scope, query, flagged, targets, filled.length);
  return sourceOf(query, byName ? undefined : targets);
}

/** The query with one more column for each value. They are text, which a write converts exactly or refuses. */
function withValues(query: readonly Token[], fixed: readonly StaticValue[]): readonly Token[] {
  if (fixed.length === 0) return query;
  const [select, star, comma, from, open, close] = addedTokens("SELECT * , FROM ( )", query[0]!);
  const items = fixed.flatMap(({ field, text }): Token[] => [
    comma!,
    { ...comma!, kind: "value", sql: `${text === null ? "NULL" : textLiteral(text)} AS ${quoteName(field.name)}` },
  ]);
  return [select!, star!, ...items, from!, open!, ...query, close!];
}
