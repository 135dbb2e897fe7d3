// The statements that show things: SHOW and DESCRIBE. SET is here too, because it returns the settings as rows.
import type { Name } from "../../formats/catalog.js";
import type { Cursor } from "../tokens/cursor.js";
import { parseKey, parseText } from "./definitions.js";
import type { Parsers } from "./family.js";
import type { TableName, Token } from "../tokens/token.js";
import { isIdentifier, isWord } from "../tokens/tokens.js";

export interface ShowList {
  readonly kind: "show tables" | "show views" | "show namespaces";
  readonly within: Name | undefined;
  readonly pattern: string | undefined;
}

export interface SetStatement {
  readonly kind: "set";
  readonly key: string | undefined;
  /** Absent where the statement only asks. */
  readonly value?: string;
}

export type Inspection =
  | ShowList
  | SetStatement
  | { readonly kind: "reset"; readonly key: string | undefined }
  | { readonly kind: "show properties"; readonly name: TableName; readonly key: string | undefined }
  | { readonly kind: "show create" | "show columns" | "show partitions" | "describe detail"; readonly name: TableName }
  | { readonly kind: "describe"; readonly name: TableName; readonly isExtended: boolean }
  | { readonly kind: "describe history"; readonly name: TableName; readonly limit: number | undefined };

const list =
  (kind: ShowList["kind"]) =>
  (cursor: Cursor): ShowList => ({
    kind,
    within: cursor.accept("IN|FROM") ? cursor.path() : undefined,
    pattern: cursor.accept("LIKE") || !cursor.done ? parseText(cursor) : undefined,
  });

export const INSPECTIONS: Parsers<Inspection> = {
  "SHOW TABLES": list("show tables"),
  "SHOW VIEWS": list("show views"),
  "SHOW NAMESPACES|SCHEMAS|DATABASES": list("show namespaces"),
  "SHOW TBLPROPERTIES": (cursor) => ({
    kind: "show properties",
    name: cursor.tableName(),
    key: cursor.sees("(") ? cursor.parenthesized(() => parseKey(cursor)) : undefined,
  }),
  "SHOW CREATE TABLE": (cursor) => ({ kind: "show create", name: cursor.tableName() }),
  "SHOW PARTITIONS"(cursor) {
    const name = cursor.tableName();
    cursor.refuse("Query the table's partitions instead, as in t.partitions.", "PARTITION");
    return { kind: "show partitions", name };
  },
  "SHOW COLUMNS IN|FROM"(cursor) {
    const name = cursor.tableName();
    const within = !name.isPath && name.parts.length === 1 && cursor.accept("IN|FROM") ? cursor.path() : [];
    return { kind: "show columns", name: { ...name, parts: [...within, ...name.parts] } };
  },
  SHOW: (cursor) => cursor.fail("TABLES, VIEWS, NAMESPACES, TBLPROPERTIES, COLUMNS IN, PARTITIONS or CREATE TABLE"),
  "DESCRIBE|DESC"(cursor) {
    // A table may itself be called history.
    const keyword = (word: string): boolean =>
      cursor.peek(1) !== undefined && !isWord(cursor.peek(1), ".") && cursor.accept(word);
    if (keyword("DETAIL")) return { kind: "describe detail", name: cursor.tableName() };
    if (keyword("HISTORY")) {
      const name = cursor.tableName();
      return { kind: "describe history", name, limit: cursor.accept("LIMIT") ? Number(cursor.constant()) : undefined };
    }
    keyword("TABLE");
    return { kind: "describe", isExtended: keyword("EXTENDED|FORMATTED"), name: cursor.tableName() };
  },
  "SET TIME ZONE": (cursor) => ({ kind: "set", key: "spark.sql.session.timeZone", value: parseText(cursor) }),
  SET(cursor, text) {
    cursor.refuse("Bind a parameter instead.", "VAR", "VARIABLE");
    const key = cursor.done ? undefined : rawText(cursor.until("="), text);
    return cursor.accept("=") ? { kind: "set", key, value: rawText(cursor.until(), text) } : { kind: "set", key };
  },
  RESET: (cursor, text) => ({ kind: "reset", key: cursor.done ? undefined : rawText(cursor.until(), text) }),
};

/** The name or the value of a setting, as it was typed. It does not have to be valid SQL. */
function rawText(tokens: readonly Token[], text: string): string {
  const [first] = tokens as [Token];
  const isQuoted = tokens.length === 1 && (isIdentifier(first) || first.kind === "string" || first.kind === "value");
  return isQuoted ? String(first.value) : text.slice(first.start, tokens.at(-1)!.end);
}
