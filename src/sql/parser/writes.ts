import { parseAlias, parseAssignments, type Assignment } from "./assignments.js";
import type { Cursor, TableName } from "./cursor.js";
import { QUERY_STARTS, type Parsers } from "./family.js";
import { parseMerge, type Merge } from "./merge.js";
import type { Token } from "./token.js";

export type WriteStatement = Insert | Update | Delete | Merge;

export const WRITES: Parsers<WriteStatement> = {
  INSERT: parseInsert,
  UPDATE: parseUpdate,
  "DELETE FROM": parseDelete,
  MERGE: parseMerge,
};

export interface Insert {
  readonly kind: "insert";
  readonly table: TableName;
  readonly overwrites: boolean;
  readonly byName: boolean;
  readonly columns: readonly string[] | undefined;
  readonly replaceWhere: readonly Token[] | undefined;
  readonly query: readonly Token[];
}

export interface Update {
  readonly kind: "update";
  readonly table: TableName;
  readonly alias: string | undefined;
  readonly set: readonly Assignment[];
  readonly where: readonly Token[] | undefined;
}

export interface Delete {
  readonly kind: "delete";
  readonly table: TableName;
  readonly alias: string | undefined;
  readonly where: readonly Token[] | undefined;
}

function parseInsert(cursor: Cursor): Insert {
  const overwrites = cursor.accept("OVERWRITE");
  if (!overwrites) cursor.expect("INTO");
  cursor.accept("TABLE");
  const table = cursor.tableName();
  cursor.refuse(
    "Give the partition columns as columns, and say INSERT INTO ... REPLACE WHERE to overwrite some.",
    "PARTITION",
  );
  const byName = cursor.accept("BY NAME");
  const columns =
    !byName && cursor.sees("(") && !cursor.sees(`( ${QUERY_STARTS}`)
      ? cursor.parenthesized(() => cursor.list(() => cursor.identifier()))
      : undefined;
  const replaceWhere =
    !overwrites && cursor.accept("REPLACE WHERE") ? cursor.until("SELECT", "VALUES", "WITH") : undefined;
  if (!cursor.sees(QUERY_STARTS)) cursor.fail("VALUES or a query");
  return { kind: "insert", table, overwrites, byName, columns, replaceWhere, query: cursor.until() };
}

function parseUpdate(cursor: Cursor): Update {
  const table = cursor.tableName();
  const alias = parseAlias(cursor, "SET");
  cursor.expect("SET");
  const set = parseAssignments(cursor, "WHERE");
  return { kind: "update", table, alias, set, where: cursor.accept("WHERE") ? cursor.until() : undefined };
}

function parseDelete(cursor: Cursor): Delete {
  const table = cursor.tableName();
  const alias = parseAlias(cursor, "WHERE");
  return { kind: "delete", table, alias, where: cursor.accept("WHERE") ? cursor.until() : undefined };
}
