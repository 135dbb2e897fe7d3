import type { Field, Schema } from "../../../model/types/types.js";
import { matchField } from "../../sql/conform.js";
import { pathList, textLiteral } from "../../sql/sql-text.js";
import { MAX_ROW_MIB } from "./blocks.js";
import type { CsvFile } from "./lines.js";
import { pathsOf } from "../file/file-groups.js";
import { trimmed } from "../text/text-format.js";

/** SQL for the cells as text, under these names. Nothing is left to DuckDB's sniffer. */
export function readCsv(file: CsvFile, delimiter: string, names: readonly string[], ...options: string[]): string {
  const columns = names.map((name) => `${name}: 'VARCHAR'`);
  const { gzipped, lineEnd, hasRowsInCell } = file;
  const bytes = MAX_ROW_MIB * 2 ** 20;
  return `read_csv(${[
    pathList(pathsOf(file)),
    `columns = {${columns.join(", ")}}, delim = ${textLiteral(delimiter)}, compression = '${gzipped ? "gzip" : "none"}'`,
    `auto_detect = false, header = false, hive_partitioning = false, quote = '"', escape = '"', allow_quoted_nulls = false`,
    `new_line = '${JSON.stringify(lineEnd).slice(1, -1)}', max_line_size = ${bytes}, buffer_size = ${bytes}`,
    `parallel = ${!hasRowsInCell}`,
    ...options,
  ].join(", ")})`;
}

/**
 * SQL for whether a row is not blank. A row of only spaces or `""` is blank too, unless all those cells are in string
 * or binary columns, where they are valid values.
 */
export function isUsed(columns: readonly { sql: string; field: Field }[], schema: Schema): string {
  const typed = columns.filter(
    ({ field }) => !["string", "binary", undefined].includes(matchField(schema, field.name)?.type.kind),
  );
  const first = (some: typeof columns): string => `coalesce(${[...some.map(({ sql }) => sql), "NULL"].join(", ")})`;
  const blank = `${first(typed)} IS NOT NULL AND ${trimmed(`concat(${columns.map(({ sql }) => sql).join(", ")})`)} = ''`;
  return `CASE WHEN ${first(columns)} >= '!' THEN true ELSE ${first(columns)} IS NOT NULL AND NOT (${blank}) END`;
}
