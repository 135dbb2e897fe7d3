import { DuckDBInstance } from "@duckdb/node-api";

const instance = await DuckDBInstance.create(":memory:", {
  autoinstall_known_extensions: "false",
  autoload_known_extensions: "false",
  // As in Varve. It would keep what was read in memory.
  enable_external_file_cache: "false",
});

/** Bare DuckDB. */
export const database = await instance.connect();
await database.run("SET TimeZone = 'UTC'");

export const literal = (text) => `'${text.replaceAll("'", "''")}'`;

/** The rows of a query, as arrays of DuckDB's values. */
export const query = async (sql) => (await database.runAndReadAll(sql)).getRows();

export const digestOf = (rows) => query(`SELECT count(*), sum(id), sum(amount) FROM (${rows})`);
