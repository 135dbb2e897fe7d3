import type { QuerySource } from "../../engine/sources/query-source.js";
import { InputError } from "../../util/errors.js";
import { findField, requireField } from "../../model/types/schema.js";
import type { Schema } from "../../model/types/types.js";
import type { Table } from "../../table/table.js";
import type { Cursor } from "../parser/cursor.js";
import { parseAssignments, toAssignments, toExpression, type AliasedTable } from "./expressions.js";
import { defaultAlias } from "../query/inputs.js";
import { withPosition } from "../parser/error-positions.js";
import { planQuery, QUERY_STARTS, type Query } from "../query/query.js";
import { report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { isIdentifier } from "../parser/tokens.js";

export async function insert(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  const replacesAll = cursor.accept("OVERWRITE");
  if (!replacesAll) cursor.expect("INTO");
  cursor.accept("TABLE");
  const name = cursor.tableName();
  cursor.refuse(
    "Give the partition columns as columns, and say INSERT INTO ... REPLACE WHERE to overwrite some.",
    "PARTITION",
  );
  const byName = cursor.accept("BY NAME");
  const listed =
    !byName && cursor.sees("(") && !cursor.sees(`( ${QUERY_STARTS}`)
      ? cursor.parenthesized(() => cursor.list(() => cursor.identifier()))
      : undefined;
  const replaced =
    !replacesAll && cursor.accept("REPLACE WHERE") ? cursor.until("SELECT", "VALUES", "WITH") : undefined;
  if (!cursor.sees(QUERY_STARTS)) cursor.fail("VALUES or a query");
  const tokens = cursor.until();
  cursor.end();

  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) => {
    const query = await planQuery(inside, tokens);
    const [side] = await sidesOf(inside, table, defaultAlias(name));
    const targets = listed?.map((column) => requireField(side!.columns, column)) ?? side!.columns;
    if (!byName && targets.length !== query.columns.length) {
      const message = `There are ${targets.length} columns to fill (${targets.map((field) => field.name).join(", ")}) and ${query.columns.length} values.`;
      throw withPosition(new InputError(message), tokens[0]!.start);
    }
    const widened = query.widen(
      ({ name }, index) => (byName ? findField(targets, name) : targets[index])?.type.kind === "decimal",
    );
    const rows = sourceOf(widened, byName ? undefined : targets);
    if (!replacesAll && !replaced) return tx.append(rows);
    return tx.overwrite(rows, { where: replaced && (await toExpression(inside, replaced, [side!])) });
  });
  return report(result);
}

export async function update(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  const name = cursor.tableName();
  const alias = parseAlias(cursor, "SET") ?? defaultAlias(name);
  cursor.expect("SET");
  const pairs = parseAssignments(cursor, alias, "WHERE");
  const where = cursor.accept("WHERE") ? cursor.until() : undefined;
  cursor.end();

  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) => {
    const sides = await sidesOf(inside, table, alias);
    return tx.update({
      set: await toAssignments(inside, pairs, sides),
      where: where && (await toExpression(inside, where, sides)),
    });
  });
  return report(result);
}

export async function deleteFrom(cursor: Cursor, scope: Scope): Promise<StatementOutcome> {
  const name = cursor.tableName();
  const alias = parseAlias(cursor, "WHERE") ?? defaultAlias(name);
  const where = cursor.accept("WHERE") ? cursor.until() : undefined;
  cursor.end();

  const table = await scope.warehouse.open(name);
  const result = await scope.write(table, async (tx, inside) =>
    tx.delete({ where: where ? await toExpression(inside, where, await sidesOf(inside, table, alias)) : "true" }),
  );
  return report(result);
}

/**
 * An alias without AS must be followed by the next keyword, so that in `DELETE FROM t wehre` the typo is not an alias.
 */
export function parseAlias(cursor: Cursor, next: string): string | undefined {
  if (cursor.accept("AS")) return cursor.identifier();
  const isAlias = isIdentifier(cursor.peek()) && !cursor.sees(next) && cursor.peek(1)?.sql.toUpperCase() === next;
  return isAlias ? cursor.identifier() : undefined;
}

async function sidesOf(scope: Scope, table: Table, alias: string): Promise<AliasedTable[]> {
  return [{ alias, prefix: "", columns: (await scope.view(table)).configuration.schema }];
}

/** With `names`, the query's columns are taken by position. */
export function sourceOf(query: Query, names?: Schema): QuerySource {
  const fields = query.columns.map((field, index) => ({ ...field, name: names?.[index]!.name ?? field.name }));
  return query.asSource(fields);
}
