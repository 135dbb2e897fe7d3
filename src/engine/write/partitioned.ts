// How DuckDB shares rows out among partitions, and how much memory that takes.
import type { TableConfiguration } from "../../model/table/configuration.js";
import { fieldsById } from "../../model/types/schema.js";
import { isBytes, isFloating, type PrimitiveType } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import { ROW_GROUP_BYTES } from "../js-parquet/row-groups.js";
import { access } from "../sql/reshape.js";
import { transformSql } from "../sql/transform-sql.js";
import type { Destination } from "./written-file.js";

/**
 * SQL for each partition field of a row. DuckDB reports the keys as text, so each has a form that `parseValue` can read,
 * and that keeps -0 apart from 0.
 */
export function partitionKeys({ schema, spec }: TableConfiguration): string[] {
  return spec.fields.map(({ sourceId, transform, type }) => {
    const source = fieldsById(schema).get(sourceId);
    const sql = source
      ? transformSql(transform, source.field.type as PrimitiveType, access(schema, source.path))
      : "NULL";
    if (isBytes(type)) return `hex(${sql})`;
    return isFloating(type) ? `CAST(${sql} AS VARCHAR)` : sql;
  });
}

/** DuckDB writes once it holds twice this many rows for each partition that it has seen. Those make a row group. */
const FLUSH_ROWS = 32_768;
const OPEN_FILES = 32;
/** The limit on the flush threshold times the number of partitions. It keeps rows of about 100 bytes under 512 MiB. */
const HELD_ROWS = 600_000;
/**
 * With more partitions than this at once, early flushes would make row groups too small to read quickly. DuckDB then
 * holds the rows instead, and spills them if it must.
 */
const MOST_SCATTERED = 300;

/** How many partitions the first rows of a query belong to. The query is run for that, so it must be cheap to start. */
export async function partitionsAtOnce(
  session: Session,
  query: string,
  configuration: TableConfiguration,
): Promise<number> {
  const keys = `SELECT hash(${partitionKeys(configuration).join(", ")}) AS key FROM (${query}) LIMIT ${FLUSH_ROWS}`;
  const [found] = await session.json(`SELECT count(DISTINCT key) AS count FROM (${keys})`);
  return Number(found!.count);
}

/**
 * The SET statements for a partitioned COPY. By default DuckDB gathers all the rows before it writes any, even if they
 * arrive partition by partition. Its threshold is a number of rows for each partition, so it is lowered when rows are
 * large or are scattered among many partitions. With 100 partitions, that halves the memory of a load.
 */
export function partitionedSettings({ rowBytes = 1, partitionsAtOnce = 1 }: Destination): string {
  const partitions = partitionsAtOnce > MOST_SCATTERED ? 1 : Math.max(partitionsAtOnce, 1);
  const rows = Math.ceil(Math.min(FLUSH_ROWS, ROW_GROUP_BYTES / rowBytes, HELD_ROWS / partitions));
  // A partition whose file was closed would start another at each flush.
  const files = Math.max(OPEN_FILES, 2 * partitions);
  return `SET partitioned_write_flush_threshold = ${rows}; SET partitioned_write_max_open_files = ${files}`;
}
