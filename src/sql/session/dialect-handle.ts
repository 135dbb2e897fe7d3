import { Table } from "../../table/table.js";
import type { Dialect } from "../../util/sql-dialects.js";

/**
 * A handle for a connection's user, whose filters are in its dialect. Statements keep the warehouse's own handle, since
 * they have translated their filters already.
 */
export function handleIn(dialect: Dialect, table: Table): Table {
  return dialect === "duckdb" ? table : new Table({ ...table.context, dialect }, table.opened);
}
