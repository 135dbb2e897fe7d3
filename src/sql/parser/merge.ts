import { InputError } from "../../util/errors.js";
import { parseAlias, parseAssignments, type Assignment } from "./assignments.js";
import type { Cursor, TableName } from "./cursor.js";
import { withPosition } from "./error-positions.js";
import type { Token } from "./token.js";

export interface Merge {
  readonly kind: "merge";
  readonly table: TableName;
  readonly alias: string | undefined;
  readonly mergeSchema: boolean;
  /** One item of a FROM clause. */
  readonly source: readonly Token[];
  readonly on: readonly Token[];
  readonly clauses: readonly MergeClause[];
}

export interface MergeClause {
  readonly when: "whenMatched" | "whenNotMatched" | "whenNotMatchedBySource";
  readonly where: readonly Token[] | undefined;
  readonly action: "update" | "delete" | "insert";
  readonly set: Assignment[] | "all" | undefined;
}

export function parseMerge(cursor: Cursor): Merge {
  const mergeSchema = cursor.accept("WITH SCHEMA EVOLUTION");
  cursor.expect("INTO");
  const table = cursor.tableName();
  const alias = parseAlias(cursor, "USING");
  cursor.expect("USING");
  const source = cursor.until("ON");
  cursor.expect("ON");
  const on = cursor.until("WHEN");
  const clauses = [parseClause(cursor)];
  while (!cursor.done) clauses.push(parseClause(cursor));
  return { kind: "merge", table, alias, mergeSchema, source, on, clauses };
}

function parseClause(cursor: Cursor): MergeClause {
  cursor.expect("WHEN");
  const when = cursor.accept("NOT MATCHED BY SOURCE")
    ? "whenNotMatchedBySource"
    : cursor.accept("NOT MATCHED BY TARGET") || cursor.accept("NOT MATCHED")
      ? "whenNotMatched"
      : (cursor.expect("MATCHED"), "whenMatched");
  const where = cursor.accept("AND") ? cursor.until("THEN") : undefined;
  cursor.expect("THEN");
  if (when !== "whenNotMatched") {
    if (cursor.accept("DELETE")) return { when, where, action: "delete", set: undefined };
    cursor.expect("UPDATE SET");
    return { when, where, action: "update", set: cursor.accept("*") ? "all" : parseAssignments(cursor, "WHEN") };
  }
  cursor.expect("INSERT");
  if (cursor.accept("*")) return { when, where, action: "insert", set: "all" };
  const columns = cursor.parenthesized(() => cursor.list(() => cursor.path()));
  cursor.expect("VALUES");
  const values = cursor.parenthesized(() => cursor.list(() => cursor.until(",")));
  if (values.length !== columns.length) {
    throw withPosition(
      new InputError(`There are ${columns.length} columns to fill and ${values.length} values.`),
      values[0]![0]!.start,
    );
  }
  return { when, where, action: "insert", set: columns.map((path, index) => ({ path, value: values[index]! })) };
}
