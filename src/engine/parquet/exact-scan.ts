// Reads Parquet files so that every value is exact. Both a table's files and the files being loaded go through here.
import { quoted, UnsupportedError } from "../../util/errors.js";
import type { Session } from "../duckdb/engine.js";
import type { RowRange } from "./fetch-plan.js";
import type { OpenFile } from "./local-files.js";
import { readParquet } from "../sql/sql-text.js";
import { mapLeaves, walkColumn, type StoredColumn } from "./footer/column-tree.js";
import { isInt96, profileInt96 } from "./int96-profile.js";

/** DuckDB's reader takes twice as long for each further list or map around a value, and cannot be interrupted. */
const MAX_READ_REPETITION = 20;

export interface ScanRequest {
  /** The files, which all share one array of columns. */
  readonly files: readonly OpenFile[];
  /** The indexes of the top-level columns that will be read. */
  readonly used: readonly number[];
  /** The only rows that will be read, if not all. */
  readonly ranges?: readonly RowRange[] | undefined;
  /** Whether the table's own records show that an INT96 leaf holds only values that DuckDB reads exactly. */
  readonly isPlainInt96?: (column: StoredColumn) => boolean;
}

/** Columns are named by position, since a file's names can repeat, differ only in case, or clash with DuckDB's own. */
export const columnName = (index: number): string => `s${index}`;

export const withinRange = ({ start, end }: RowRange): string => `file_row_number BETWEEN ${start} AND ${end - 1}`;

/** The files' columns, with each leaf as it must be read for `leafValue` to get every value exactly. */
export async function exactColumns(session: Session, request: ScanRequest): Promise<readonly StoredColumn[]> {
  const { files, used, ranges, isPlainInt96 } = request;
  const { columns: written, location } = files[0]!;
  const paths = used.flatMap((index) =>
    Array.from(walkColumn(written[index]!), (path) => ({ sql: columnName(index), path })),
  );
  for (const { path } of paths) checkDepth(path, location);

  const doubtful = paths.filter(({ path }) => isInt96(path.at(-1)!) && !isPlainInt96?.(path.at(-1)!));
  if (doubtful.length === 0) return written;
  const from = await exactScan(session, request, written, ", int96_as = 'timestamp_ns'");
  const rows = ranges?.map((range) => `SELECT * FROM ${from} WHERE ${withinRange(range)}`).join(" UNION ALL ");
  const isSpark = files.every(({ isBySpark }) => isBySpark);
  const replaced = await profileInt96(session, rows ? `(${rows})` : from, doubtful, isSpark);
  return written.map((top) => mapLeaves(top, (_, column) => replaced.get(column)));
}

function checkDepth(path: readonly StoredColumn[], location: string): void {
  if (path.filter(({ kind }) => kind === "list" || kind === "map").length <= MAX_READ_REPETITION) return;
  throw new UnsupportedError(
    `Column ${quoted(path[0]!.name)} of ${location} has more than ${MAX_READ_REPETITION} lists or maps inside each ` +
      "other, which is the limit.",
    { column: path[0]!.name },
  );
}

/** What follows FROM. The columns are in scope as `columnName(index)`, beside `file_index` and `file_row_number`. */
export async function exactScan(
  session: Session,
  { files, used }: ScanRequest,
  columns: readonly StoredColumn[],
  options = "",
): Promise<string> {
  const paths = files.map(({ path }) => path);
  // Even a column that is not read can require a copy, since DuckDB refuses a whole file for one unknown type.
  if (columns.some(needsCopy) || used.some((index) => disguisesVariant(columns[index]!))) {
    const { plainCopy } = await import("./plain-copy.js");
    for (const [index, file] of files.entries()) paths[index] = await plainCopy(session, file, columns, used);
  }
  return `${readParquet(paths).slice(0, -1)}${options}) AS stored(${columns.map((_, index) => columnName(index)).join(", ")})`;
}

function needsCopy(column: StoredColumn): boolean {
  return column.needsCopy === true || column.children.some(needsCopy);
}

function disguisesVariant(column: StoredColumn): boolean {
  return column.isWrapped === true || column.hasStandIns === true || column.children.some(disguisesVariant);
}
