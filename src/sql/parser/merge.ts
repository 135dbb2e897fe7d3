import { InputError } from "../../util/errors.js";
import { parseAlias, parseAssignments, type Assignment } from "./assignments.js";
import type { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import { addedTokens } from "./subqueries.js";
import type { TableName, Token } from "../tokens/token.js";
import { isIdentifier, isWord } from "../tokens/tokens.js";

export interface Merge {
  readonly kind: "merge";
  readonly table: TableName;
  readonly alias: string | undefined;
  readonly mergeSchema: boolean;
  /** A query for the rows of what follows USING. */
  readonly source: readonly Token[];
  readonly sourceAlias: string | TableName;
  readonly on: readonly Token[];
  readonly clauses: readonly MergeClause[];
}

export interface MergeClause {
  readonly when: "whenMatched" | "whenNotMatched" | "whenNotMatchedBySource";
  readonly where: readonly Token[] | undefined;
  readonly action: "update" | "delete" | "insert";
  /** In `INSERT VALUES (...)` the paths are empty, and the values are for the columns in order. */
  readonly set: Assignment[] | "all" | undefined;
}

export function parseMerge(cursor: Cursor): Merge {
  const mergeSchema = cursor.accept("WITH SCHEMA EVOLUTION");
  cursor.expect("INTO");
  const table = cursor.tableName();
  const alias = parseAlias(cursor, "USING");
  cursor.expect("USING");
  const from = cursor.until("ON");
  const source = [...addedTokens("SELECT * FROM", from[0]!), ...from];
  cursor.expect("ON");
  const on = cursor.until("WHEN");
  const clauses = [parseClause(cursor)];
  while (!cursor.done) clauses.push(parseClause(cursor));
  return { kind: "merge", table, alias, mergeSchema, source, sourceAlias: aliasOf(from), on, clauses };
}

/** The last name, or the one before a list of columns: `changes`, `(...) AS s`, `(VALUES ...) s(id, name)`. */
function aliasOf(from: readonly Token[]): string | TableName {
  const last = isWord(from.at(-1), ")") ? from[from.findLastIndex((token) => isWord(token, "(")) - 1] : from.at(-1);
  if (last?.kind === "string") return { parts: [last.value as string], isPath: true, start: last.start };
  return isIdentifier(last) ? last.value : "source";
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
  const columns = cursor.sees("VALUES") ? undefined : cursor.parenthesizedList(() => cursor.path());
  cursor.expect("VALUES");
  const values = cursor.parenthesizedList(() => cursor.until(","));
  if (columns && values.length !== columns.length) {
    throw withPosition(
      new InputError(`There are ${columns.length} columns to fill and ${values.length} values.`),
      values[0]![0]!.start,
    );
  }
  return {
    when,
    where,
    action: "insert",
    set: values.map((value, index) => ({ path: columns?.[index] ?? [], value })),
  };
}
