import * as duckdb from "@duckdb/node-api";
import { asyncBufferFromFile, parquetMetadataAsync, parquetSchema } from "hyparquet";
import { decimalText, timestampText, timeText } from "./text.js";
import { decodeVariant } from "./variant.js";

const database = duckdb.DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });

/** The rows of a Parquet file as Varve should give them with `timestamps: "string"`, decoded by none of its code. */
export async function expectedRows(path) {
  const connection = await (await database).connect();
  try {
    const result = await connection.runAndReadAll("FROM read_parquet($1, hive_partitioning = false)", [path]);
    // DuckDB renames a column that differs from another only by case.
    const names = await columnNames(path);
    const columns = result.getColumns();
    const rows = Array.from({ length: result.currentRowCount }, () => ({}));
    names.forEach((name, column) => rows.forEach((row, index) => (row[name] = present(columns[column][index]))));
    return rows;
  } finally {
    connection.closeSync();
  }
}

/** The number of rows that one Parquet file has more often than the other. */
export async function countDifferences(one, other) {
  const connection = await (await database).connect();
  try {
    const [a, b] = [1, 2].map((parameter) => `FROM read_parquet($${parameter}, hive_partitioning = false)`);
    const query = `SELECT count(*) FROM ((${a} EXCEPT ALL ${b}) UNION ALL (${b} EXCEPT ALL ${a}))`;
    return Number((await connection.runAndReadAll(query, [one, other])).getRows()[0][0]);
  } finally {
    connection.closeSync();
  }
}

export async function columnNames(path) {
  const { children } = parquetSchema(await parquetMetadataAsync(await asyncBufferFromFile(path)));
  return children.map(({ element }) => element.name);
}

function present(value) {
  if (value === null || typeof value !== "object") return value;
  switch (value.constructor) {
    case duckdb.DuckDBDecimalValue:
      return decimalText(value.value, value.scale);
    case duckdb.DuckDBDateValue:
      return timestampText(BigInt(value.days) * 86_400_000_000n, 6).split("T")[0];
    case duckdb.DuckDBTimeValue:
      return timeText(value.micros, 6);
    case duckdb.DuckDBTimestampValue:
      return timestampText(value.micros, 6);
    case duckdb.DuckDBTimestampTZValue:
      return `${timestampText(value.micros, 6)}Z`;
    case duckdb.DuckDBTimestampNanosecondsValue:
      return timestampText(value.nanos, 9);
    case duckdb.DuckDBTimestampTZNanosecondsValue:
      return `${timestampText(value.nanos, 9)}Z`;
    case duckdb.DuckDBUUIDValue:
      return value.toString();
    case duckdb.DuckDBBlobValue:
      return Uint8Array.from(value.bytes);
    case duckdb.DuckDBListValue:
      return value.items.map(present);
    case duckdb.DuckDBMapValue:
      return new Map(value.entries.map((entry) => [present(entry.key), present(entry.value)]));
    case duckdb.DuckDBStructValue: {
      const members = Object.fromEntries(Object.entries(value.entries).map(([name, item]) => [name, present(item)]));
      const isVariant = Object.keys(members).sort().join() === "metadata,value";
      return isVariant ? decodeVariant(members.metadata, members.value) : members;
    }
    default:
      throw new Error(`No expected form for a ${value.constructor.name}.`);
  }
}
