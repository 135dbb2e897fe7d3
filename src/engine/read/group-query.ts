import type { DataFile, FileRecord } from "../../model/table/data-file.js";
import type { FileLayout } from "../../model/table/configuration.js";
import { walkFields } from "../../model/types/schema.js";
import { isTimestamp, type Field, type PrimitiveField, type Schema } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import { usedColumns, type RowRange } from "../parquet/fetch-plan.js";
import type { OpenFile } from "../parquet/local-files.js";
import type { StoredColumn } from "../parquet/footer/column-tree.js";
import { exactColumns, exactScan, withinRange, type ScanRequest } from "../parquet/exact-scan.js";
import { locateColumn } from "../parquet/footer/match-columns.js";
import { withTextAsBytes } from "../parquet/text-retry.js";
import { perFile, Projection } from "./projection.js";
import { HIDDEN, literal, sqlNames } from "../sql/sql-text.js";

/** A row's file, as an index into the files asked for, and its position in that file. */
export const FILE = `${HIDDEN}file`;
export const POSITION = `${HIDDEN}position`;

/** A data file or a delete file. */
export type StoredFile = FileRecord &
  Pick<DataFile, "spec" | "partition" | "lineage"> &
  Partial<Pick<DataFile, "statistics">>;

/** One of the files that a query reads. */
export interface FilePart {
  /** The value of `FILE`. */
  readonly index: number;
  readonly file: StoredFile;
  readonly open: OpenFile;
  /** The rows that have been fetched, if not all. */
  readonly ranges: readonly RowRange[] | undefined;
}

export interface ReadRequest {
  readonly session: Session;
  readonly layout: FileLayout;
  readonly schema: Schema;
  readonly wanted: readonly Field[];
  /** Sees how each layout of file is read, and may refuse it. */
  readonly inspect?: (projection: Projection, location: string) => void;
  /**
   * Gives a condition over `FILE` and `POSITION`. The caller drops the rows that fail it, so their values must raise no
   * error. It is asked for only if one could.
   */
  readonly keeps?: () => Promise<string>;
}

export function noRows(reading: ReadRequest): string {
  return `${select(reading, (field) => literal(field.type, null), "0", "0")} WHERE false`;
}

function select(
  { schema, wanted }: ReadRequest,
  column: (field: Field) => string,
  file: string,
  position: string,
): string {
  const [names, isWanted] = [sqlNames(schema), new Set(wanted)];
  const columns = schema.flatMap((field, index) => (isWanted.has(field) ? `${column(field)} AS ${names[index]}` : []));
  return `SELECT ${[...columns, `CAST(${file} AS INTEGER) AS ${FILE}`, `CAST(${position} AS BIGINT) AS ${POSITION}`].join(", ")}`;
}

/** The queries for the rows of files that have the same columns, partition spec and ranges. */
export async function groupQueries(
  reading: ReadRequest,
  group: readonly FilePart[],
  checksText: boolean,
): Promise<string[]> {
  const { session, layout, schema, wanted, inspect, keeps } = reading;
  const { file: first, open, ranges } = group[0]!;
  const files = group.map(({ file }) => file);
  let plainInt96: ReadonlySet<StoredColumn> | undefined;
  const request: ScanRequest = {
    files: group.map((part) => part.open),
    used: usedColumns({ file: first, stored: open.columns, layout, schema, wanted }),
    ranges,
    isPlainInt96: (column) => open.isBySpark && (plainInt96 ??= boundedTimestamps(reading, group)).has(column),
  };
  const exact = await exactColumns(session, request);
  const columns = checksText ? withTextAsBytes(exact) : exact;
  const from = await exactScan(session, request, columns);
  const constants = new Map<number, string>();
  first.spec.fields.forEach(({ transform, sourceId, type }, index) => {
    const values = (): DataFile["partition"] => files.map(({ partition }) => partition[index] ?? null);
    if (transform.kind === "identity") constants.set(sourceId, perFile(type, values()));
  });
  const locations = files.map(({ location }) => location);
  const projection = new Projection(columns, schema, layout, locations, constants);
  inspect?.(projection, first.location);

  const indexes = group.map(({ index }) => index);
  const contiguous = indexes.at(-1)! - indexes[0]! === indexes.length - 1;
  const fileNumber = contiguous ? `file_index + ${indexes[0]}` : perFile({ kind: "int" }, indexes);
  const inherited = (key: "firstRowId" | "version"): string => {
    const values = files.map(({ lineage }) => lineage?.[key] ?? null);
    return perFile({ kind: "long" }, values);
  };
  const column = (field: Field): string => {
    const stored = projection.column(field);
    if (field === layout.lineage?.rowId) return `coalesce(${stored}, ${inherited("firstRowId")} + file_row_number)`;
    return field === layout.lineage?.version ? `coalesce(${stored}, ${inherited("version")})` : stored;
  };
  const query = `${select(reading, column, fileNumber, "file_row_number")} FROM ${from}`;
  const kept = keeps !== undefined && projection.mayFail ? [await keeps()] : [];
  const where = (conditions: string[]): string =>
    conditions.length > 0 ? `${query} WHERE ${conditions.join(" AND ")}` : query;
  // DuckDB skips row groups by its own rules, so the query is restricted by position to the groups that were fetched.
  return ranges?.map((range) => where([withinRange(range), ...kept])) ?? [where(kept)];
}

/** From 4000 BC to about the year 250,000, in microseconds. DuckDB reads Spark's INT96 exactly within that. */
const [LEAST_PLAIN, MOST_PLAIN] = [-188n * 10n ** 15n, 8n * 10n ** 18n];

/** The timestamp columns that the table's statistics show to be within that range in every one of the files. */
function boundedTimestamps({ schema, wanted, layout }: ReadRequest, group: readonly FilePart[]): Set<StoredColumn> {
  const bounded = new Set<StoredColumn>();
  for (const { field, path, repeated } of walkFields(wanted)) {
    if (repeated || !isTimestamp(field.type)) continue;
    const isBounded = group.every(({ file }) => {
      const { lower, upper, mayHaveValue } = file.statistics?.(field as PrimitiveField) ?? {};
      return mayHaveValue === false || ((lower as bigint) >= LEAST_PLAIN && (upper as bigint) <= MOST_PLAIN);
    });
    const found = isBounded && locateColumn(path, schema, group[0]!.open.columns, layout);
    if (found) bounded.add(found.column);
  }
  return bounded;
}
