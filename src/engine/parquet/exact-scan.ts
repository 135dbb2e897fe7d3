import { quoted, UnsupportedError } from "../../model/errors.js";
import type { Session } from "../engine.js";
import type { RowRange } from "../fetch-plan.js";
import type { OpenFile } from "../local-files.js";
import { readParquet } from "../sql-text.js";
import { mapLeaves, walkColumn, type StoredColumn } from "./column-tree.js";
import { isInt96, surveyInt96 } from "./int96-survey.js";
import type { Leaf } from "./leaf-types.js";

/** DuckDB's reader takes twice as long for each further list or map around a value, and cannot be interrupted. */
export const MAX_READ_REPETITION = 20;

export interface ScanRequest {
  /** They share one array of columns. */
  readonly files: readonly OpenFile[];
  /** The indexes of the top-level columns that will be read. */
  readonly used: readonly number[];
  /** The only rows that will be read, if not all. */
  readonly ranges?: readonly RowRange[] | undefined;
  /** Whether the table's own records show that an INT96 leaf holds only values that DuckDB reads exactly. */
  readonly isPlainInt96?: (column: StoredColumn) => boolean;
  /** Text is checked value by value, so that one that is not UTF-8 fails only its own row. */
  readonly checksText?: boolean;
}

export interface ExactScan {
  /** What follows FROM. The columns are in scope as `columnName(index)`, beside `file_index` and `file_row_number`. */
  readonly from: string;
  /** The files' columns, with each leaf as this scan delivers it. */
  readonly columns: readonly StoredColumn[];
}

/** Columns go by position, since a file's names can repeat, differ only in case, or be those of DuckDB's own. */
export const columnName = (index: number): string => `s${index}`;

export const withinRange = ({ start, end }: RowRange): string => `file_row_number BETWEEN ${start} AND ${end - 1}`;

/** A scan from which `leafValue` gets every value exactly. Table files and loaded files are both read through it. */
export async function exactScan(session: Session, request: ScanRequest): Promise<ExactScan> {
  const { files, used, ranges, isPlainInt96, checksText } = request;
  const { columns: written, location } = files[0]!;
  const paths = used.flatMap((index) =>
    Array.from(walkColumn(written[index]!), (path) => ({ sql: columnName(index), path })),
  );
  for (const { path } of paths) checkDepth(path, location);

  const doubtful = paths.filter(({ path }) => isInt96(path.at(-1)!) && !isPlainInt96?.(path.at(-1)!));
  let replaced = new Map<StoredColumn, Leaf>();
  if (doubtful.length > 0) {
    const from = await source(session, request, written, ", int96_as = 'timestamp_ns'");
    const rows = ranges?.map((range) => `SELECT * FROM ${from} WHERE ${withinRange(range)}`).join(" UNION ALL ");
    const isSpark = files.every(({ isBySpark }) => isBySpark);
    replaced = await surveyInt96(session, rows ? `(${rows})` : from, doubtful, isSpark);
  }
  const columns =
    replaced.size > 0 || checksText
      ? written.map((top) => mapLeaves(top, (leaf, column) => (checksText && asBytes(leaf)) || replaced.get(column)))
      : written;
  return { from: await source(session, request, columns), columns };
}

function checkDepth(path: readonly StoredColumn[], location: string): void {
  if (path.filter(({ kind }) => kind === "list" || kind === "map").length <= MAX_READ_REPETITION) return;
  throw new UnsupportedError(
    `Column ${quoted(path[0]!.name)} of ${location} has more than ${MAX_READ_REPETITION} lists or maps inside each ` +
      "other, which is the limit.",
  );
}

function asBytes({ type, sqlType, shown: { field_1, field_2 } }: Leaf): Leaf | undefined {
  if (sqlType !== "VARCHAR") return undefined;
  return { type, sqlType: "BLOB", shown: { field_1, field_2 }, needsCopy: true, decoding: { from: "utf8" } };
}

async function source(
  session: Session,
  { files, used }: ScanRequest,
  columns: readonly StoredColumn[],
  options = "",
): Promise<string> {
  const paths = files.map(({ path }) => path);
  // Also for a column that is not read, since DuckDB refuses a whole file for a type that it does not know.
  if (columns.some(needsCopy)) {
    const { plainCopy } = await import("./plain-copy.js");
    for (const [index, file] of files.entries()) paths[index] = await plainCopy(session, file, columns, used);
  }
  return `${readParquet(paths).slice(0, -1)}${options}) AS stored(${columns.map((_, index) => columnName(index)).join(", ")})`;
}

function needsCopy(column: StoredColumn): boolean {
  return column.needsCopy === true || column.children.some(needsCopy);
}
