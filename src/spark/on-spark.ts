import type { Table } from "../table/table.js";
import type { SparkServer } from "./connect/server.js";

/** A handle on the same table, whose heavy writes run on the server, if there is one. */
export async function onSpark(table: Table, server: SparkServer | undefined): Promise<Table> {
  if (!server) return table;
  const { SparkTable } = await import("./table.js");
  return new SparkTable(table, server);
}
