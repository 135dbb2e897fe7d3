import { DuckDBInstance } from "@duckdb/node-api";
import { onTestFinished } from "vitest";

/** A DuckDB without Varve, as a judge of what SQL means. It gives the first column of a query, as text. */
export async function plainDuckDB(setup: string): Promise<(query: string) => Promise<string[]>> {
  const database = await DuckDBInstance.create(":memory:", { autoload_known_extensions: "false", threads: "1" });
  const connection = await database.connect();
  onTestFinished(() => {
    connection.closeSync();
    database.closeSync();
  });
  await connection.run(`SET TimeZone = 'UTC'; ${setup}`);
  return async (query) => (await connection.runAndReadAll(query)).getRows().map(([value]) => String(value));
}
