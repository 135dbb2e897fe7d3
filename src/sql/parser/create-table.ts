import type { FormatName } from "../../formats/format.js";
import { formatName, type Field } from "../../model/types/types.js";
import type { TableDefinition } from "../../table/locate/new-table.js";
import { InputError } from "../../util/errors.js";
import type { Cursor } from "../tokens/cursor.js";
import { parseClustering, parseColumn, parseProperties, parseTerm, parseText } from "./definitions.js";
import { withPosition } from "../tokens/error-positions.js";
import { QUERY_STARTS, type Parsers } from "./family.js";
import type { TableName, Token } from "../tokens/token.js";
import { parseTravel, type Travel } from "./travel.js";
import { isIdentifier } from "../tokens/tokens.js";

export interface CreateTable {
  readonly kind: "create table";
  readonly name: TableName;
  /** What to do if a table of that name exists, or does not. */
  readonly mode: "create" | "if not exists" | "or replace" | "replace";
  /** Absent for a table that is already at `location`. */
  readonly from?:
    | { readonly columns: readonly Field[] }
    | { readonly query: readonly Token[] }
    | { readonly like: TableName }
    | { readonly clone: TableName; readonly deep: boolean; readonly travel: Travel | undefined };
  readonly definition: TableDefinition;
  readonly location: string | undefined;
}

export const CREATE_TABLE: Parsers<CreateTable> = {
  CREATE(cursor, text) {
    const orReplace = cursor.accept("OR REPLACE");
    cursor.refuse("A temporary view can stand in for one.", "TEMPORARY TABLE", "TEMP TABLE");
    cursor.accept("EXTERNAL");
    cursor.expect("TABLE");
    return parseCreate(
      cursor,
      text,
      orReplace ? "or replace" : cursor.accept("IF NOT EXISTS") ? "if not exists" : "create",
    );
  },
  "REPLACE TABLE": (cursor, text) => parseCreate(cursor, text, "replace"),
};

function parseCreate(cursor: Cursor, text: string, mode: CreateTable["mode"]): CreateTable {
  const name = cursor.tableName();
  const column = (): Field => {
    cursor.refuse("Add a CHECK with ALTER TABLE ... ADD CONSTRAINT.", "PRIMARY KEY", "FOREIGN KEY", "CHECK (");
    if (cursor.peek(2)?.sql.toUpperCase() === "CHECK") cursor.refuse("Add it with ALTER TABLE.", "CONSTRAINT");
    return parseColumn(cursor, cursor.identifier(), text);
  };
  const columns = cursor.sees("(") ? cursor.parenthesizedList(column) : [];
  let copied = columns.length > 0 ? undefined : parseCopied(cursor);
  // As in Hive, a partition column may be declared where it is named.
  const term = (): string => {
    if (!isIdentifier(cursor.peek(1))) return parseTerm(cursor);
    columns.push(column());
    return formatName(columns.at(-1)!.name);
  };

  const definition: { -readonly [Key in keyof TableDefinition]: TableDefinition[Key] } = {};
  let location: string | undefined;
  const clauses: Record<string, () => unknown> = {
    USING: () => (definition.format = cursor.identifier().toLowerCase() as FormatName),
    "PARTITIONED BY": () => (definition.partitionBy = cursor.parenthesizedList(term)),
    "CLUSTER BY": () => (definition.clusterBy = parseClustering(cursor)),
    TBLPROPERTIES: () => (definition.properties = parseProperties(cursor)),
    COMMENT: () => (definition.comment = parseText(cursor)),
    LOCATION: () => (location = parseText(cursor)),
  };
  for (let words; (words = Object.keys(clauses).find((it) => cursor.accept(it)));) clauses[words]!();
  cursor.refuse("On Iceberg, use PARTITIONED BY (bucket(n, column)).", "CLUSTERED BY");
  cursor.refuse("Use TBLPROPERTIES and LOCATION.", "OPTIONS");
  cursor.refuse("Use USING delta or USING iceberg.", "STORED AS", "ROW FORMAT");
  copied ??= columns.length > 0 ? undefined : parseCopied(cursor);
  const query = cursor.accept("AS") || cursor.sees(QUERY_STARTS) ? cursor.until() : undefined;
  cursor.end();

  const [from, ...others] = [columns.length > 0 && { columns }, query && { query }, copied].flatMap((it) => it || []);
  if (others.length > 0 || (!from && location === undefined))
    throw withPosition(new InputError("Give a new table either its columns or a query."), name.start);
  return { kind: "create table", name, mode, from, definition, location };
}

function parseCopied(cursor: Cursor): CreateTable["from"] {
  if (cursor.accept("LIKE")) return { like: cursor.tableName() };
  const deep = !cursor.accept("SHALLOW CLONE");
  if (deep && !cursor.accept("DEEP CLONE") && !cursor.accept("CLONE")) return undefined;
  return { clone: cursor.tableName(), deep, travel: parseTravel(cursor) };
}
