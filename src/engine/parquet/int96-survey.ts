import { FIRST_AGREED_SECOND } from "../../model/table/julian.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import type { Type } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import { walkColumn, type StoredColumn } from "./footer/column-tree.js";
import { columnName, exactScan } from "./exact-scan.js";
import { anyValue, isInt96, type Int96Column } from "./int96-profile.js";
import type { OpenFile } from "./local-files.js";

/**
 * Facts about the values of one INT96 leaf in one file. They must be read from the values, because the footer lacks
 * them.
 */
export interface Int96Survey {
  /** The index of the file, and the columns down to the leaf. */
  readonly file: number;
  readonly path: readonly StoredColumn[];
  /** Why readers would disagree on a value, if they would. */
  readonly fault: string | undefined;
  /** Present for a top-level column. */
  readonly metrics: Pick<ColumnMetrics, "lower" | "upper" | "nulls"> | undefined;
}

const FAULTS = [
  "it has an INT96 timestamp with nanoseconds, which readers would cut off",
  "it has an INT96 timestamp outside the years 1678 to 2261, on which readers disagree",
  "it has an INT96 timestamp from before 1900 in Spark's legacy calendar, on which readers disagree",
];

export function int96Columns(columns: readonly StoredColumn[]): Int96Column[] {
  return columns.flatMap((column, index) =>
    [...walkColumn(column)].filter((path) => isInt96(path.at(-1)!)).map((path) => ({ sql: columnName(index), path })),
  );
}

/** Reads the INT96 leaves, and nothing else, of files that all have these columns. */
export async function surveyInt96(
  session: Session,
  files: readonly OpenFile[],
  columns: readonly StoredColumn[],
): Promise<Int96Survey[]> {
  const leaves = int96Columns(columns);
  const used = [...new Set(leaves.map(({ path }) => columns.indexOf(path[0]!)))];
  await Promise.all(files.map(async ({ sparse }) => sparse?.fill(used, sparse.groups, session.signal)));
  const from = await exactScan(session, { files, used }, columns, ", int96_as = 'timestamp_ns'");
  const measures = leaves.map(measuresOf);
  const types: Type[] = [{ kind: "int" }, ...measures.flat().map((): Type => ({ kind: "long" }))];
  const items = measures.flat().map((sql) => `CAST(${sql} AS BIGINT)`);
  const rows = await session.rows(
    `SELECT CAST(file_index AS INTEGER), ${items.join(", ")} FROM ${from} GROUP BY 1 ORDER BY 1`,
    types,
  );
  return rows.flatMap(([file, ...values]) =>
    leaves.map(({ path }, index): Int96Survey => {
      const found = values.splice(0, measures[index]!.length) as (bigint | null)[];
      const [lower, upper, nulls] = found.slice(FAULTS.length);
      const metrics = { lower: lower ?? undefined, upper: upper ?? undefined, nulls: Number(nulls) };
      const fault = FAULTS.find((_, index) => found[index]);
      return { file: Number(file), path, fault, metrics: path.length === 1 ? metrics : undefined };
    }),
  );
}

/** One aggregate for each of the `FAULTS`, and then those of the metrics. */
function measuresOf(column: Int96Column): string[] {
  const { sql, path } = column;
  const isLegacy = path.at(-1)!.leaf!.legacyZone !== undefined;
  const tests = [
    (value: string) => `epoch_ns(${value}) % 1000 <> 0`,
    (value: string) => `isinf(${value})`,
    (value: string) => `${isLegacy} AND epoch_ns(${value}) < ${FIRST_AGREED_SECOND}000000000`,
  ].map((test) => `bool_or(${anyValue(column, test)})`);
  if (path.length > 1) return tests;
  return [...tests, `min(epoch_ns(${sql})) // 1000`, `max(epoch_ns(${sql})) // 1000`, `count(*) - count(${sql})`];
}
