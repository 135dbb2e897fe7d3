import { isDate } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import { withPosition } from "../tokens/error-positions.js";
import { parseAlias, parseAssignments, type Assignment } from "./assignments.js";
import type { Cursor } from "../tokens/cursor.js";
import { QUERY_STARTS, type Parsers } from "./family.js";
import { parseMerge, type Merge } from "./merge.js";
import type { TableName, Token } from "../tokens/token.js";
import { sqlOf } from "../tokens/tokens.js";

export type WriteStatement = Insert | Update | Delete | Merge | Truncate;

export const WRITES: Parsers<WriteStatement> = {
  INSERT: parseInsert,
  UPDATE: parseUpdate,
  "DELETE FROM": parseDelete,
  MERGE: parseMerge,
  TRUNCATE: parseTruncate,
};

export interface Insert {
  readonly kind: "insert";
  readonly table: TableName;
  readonly overwrites: boolean;
  readonly partition: readonly PartitionValue[];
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

export interface Truncate {
  readonly kind: "truncate";
  readonly table: TableName;
  readonly partition: readonly PartitionValue[];
}

/** One item of `PARTITION (day = '2024-01-31', region)`. */
export interface PartitionValue {
  readonly column: string;
  /** Undefined if each row has its own. */
  readonly text: string | null | undefined;
  readonly start: number;
}

function parsePartition(cursor: Cursor): PartitionValue[] {
  const item = (): PartitionValue => {
    const start = cursor.peek()?.start ?? 0;
    return { start, column: cursor.identifier(), text: cursor.accept("=") ? parsePartitionValue(cursor) : undefined };
  };
  return cursor.accept("PARTITION") ? cursor.parenthesizedList(item) : [];
}

function parsePartitionValue(cursor: Cursor): string | null {
  if (cursor.accept("NULL")) return null;
  const first = cursor.consumed;
  const value = cursor.constant();
  if (value === null) return null;
  if (isDate(value)) return value.toISOString();
  // A number that was typed keeps all its digits.
  const typed = cursor.tokens.slice(first, cursor.consumed);
  if (typeof value === "number" && typed.at(-1)!.kind === "number") return sqlOf(typed).replace(" ", "");
  if (typeof value === "string") return value;
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return String(value);
  throw withPosition(new InputError("A partition's value is text, a number or a time."), cursor.tokens[first]!.start);
}

function parseTruncate(cursor: Cursor): Truncate {
  cursor.accept("TABLE");
  return { kind: "truncate", table: cursor.tableName(), partition: parsePartition(cursor) };
}

function parseInsert(cursor: Cursor): Insert {
  const overwrites = cursor.accept("OVERWRITE");
  if (!overwrites) cursor.expect("INTO");
  cursor.accept("TABLE");
  const table = cursor.tableName();
  const partition = parsePartition(cursor);
  const byName = cursor.accept("BY NAME");
  const columns =
    !byName && cursor.sees("(") && !cursor.sees(`( ${QUERY_STARTS}`)
      ? cursor.parenthesizedList(() => cursor.identifier())
      : undefined;
  const replaceWhere =
    !overwrites && cursor.accept("REPLACE WHERE") ? cursor.until("SELECT", "VALUES", "WITH") : undefined;
  if (!cursor.sees(QUERY_STARTS)) cursor.fail("VALUES or a query");
  return { kind: "insert", table, overwrites, partition, byName, columns, replaceWhere, query: cursor.until() };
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
