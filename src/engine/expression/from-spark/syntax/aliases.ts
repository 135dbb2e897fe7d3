import type { Reader } from "./reader.js";
import type { Alias, Item } from "./tree.js";

/** The words that can follow a column or a table, and so are not its alias unless `AS` says so. */
const CLAUSES =
  "FROM WHERE GROUP HAVING WINDOW QUALIFY ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET UNION EXCEPT MINUS INTERSECT LATERAL FOR";
const JOINS = "JOIN INNER CROSS LEFT RIGHT FULL SEMI ANTI NATURAL ON USING PIVOT UNPIVOT TABLESAMPLE WITH SELECT";
const AFTER_COLUMN = new Set(CLAUSES.split(" "));
const AFTER_TABLE = new Set(`${CLAUSES} ${JOINS}`.split(" "));

function seesAlias(reader: Reader, stops: ReadonlySet<string>): boolean {
  return reader.accept("AS") || (reader.seesIdentifier() && !stops.has(reader.word()));
}

/** An expression with the names that it is given. */
export function parseItem(reader: Reader): Item {
  const value = reader.expression();
  if (!seesAlias(reader, AFTER_COLUMN)) return { value, names: [] };
  return { value, names: reader.sees("(") ? reader.identifiers() : [reader.identifier()] };
}

export const seesTableAlias = (reader: Reader): boolean => reader.seesIdentifier() && !AFTER_TABLE.has(reader.word());

export function parseTableAlias(reader: Reader): Alias | undefined {
  if (!seesAlias(reader, AFTER_TABLE)) return undefined;
  return { name: reader.identifier(), columns: reader.sees("(") ? reader.identifiers() : [] };
}
