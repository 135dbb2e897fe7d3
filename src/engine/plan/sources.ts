// Where the rows of a plan come from, and what the plan asks of them.
import type { Field, Schema } from "../../model/types/types.js";
import type { Term } from "./terms.js";

export type Source = TableScan | Constants | Summary;

interface Rows {
  /** Rows that fail one of these can be left out without changing the query's answer. */
  readonly conditions: Term[];
}

/** One place where the plan reads a table. */
export interface TableScan extends Rows {
  readonly kind: "table";
  /** The name that was given to the table's stand-in. */
  readonly name: string;
  /**
   * `tested` has the columns that the plan reads to test the `conditions`, and `used` those that it reads for anything
   * else.
   */
  readonly tested: Set<Field>;
  readonly used: Set<Field>;
  /** Rows that have no partner in one of these joins can be left out too. */
  readonly joins: JoinTest[];
  /** Present if this is the only thing that the query does with the rows that pass the conditions. */
  purpose?: Purpose;
}

export type Purpose =
  /** The query takes this many rows, and it does not matter which. */
  | { readonly kind: "limit"; readonly rows: number }
  /** They are counted, perhaps in groups. */
  | { readonly kind: "count" }
  /** The least or greatest values of some terms are taken. */
  | { readonly kind: "extremes"; readonly extremes: readonly Extreme[] };

export interface Extreme {
  readonly op: "min" | "max";
  readonly term: Term;
}

/** Rows that are written in the query. */
export interface Constants extends Rows {
  readonly kind: "constants";
  readonly rows: readonly (readonly Term[])[];
}

/** One row, with the extremes of another source's rows. */
export interface Summary extends Rows {
  readonly kind: "summary";
  readonly of: Source;
  readonly extremes: readonly Extreme[];
}

/** A value that is computed from one row of a source. */
export interface Origin {
  readonly source: Source;
  readonly term: Term;
}

/** A row has a partner only if `term op key` holds for some key, which is null or is a value of one of the `keys`. */
export interface JoinTest {
  readonly term: Term;
  readonly op: string;
  readonly keys: readonly Origin[];
}

/** A table in a plan. Only its `stored` columns are known to its metadata. */
export interface StandIn {
  readonly columns: Schema;
  readonly stored: Schema;
}

/** The scan whose rows a source is made from, if any. */
export function scanUnder(source: Source): TableScan | undefined {
  return source.kind === "summary" ? scanUnder(source.of) : source.kind === "table" ? source : undefined;
}

/**
 * A query for at least those rows of a source that pass its conditions, or with `isExact` for just those. `table` is a
 * query for the rows of the scan under it. Undefined if the conditions cannot be written as SQL.
 */
export function sourceSql(source: Source, table: string, isExact = false): string | undefined {
  const from = fromSql(source, table);
  const conditions = source.conditions.flatMap(({ sql }) => sql ?? []);
  if (from === undefined || (isExact && conditions.length < source.conditions.length)) return undefined;
  return `SELECT * FROM ${from} WHERE ${conditions.join(" AND ") || "true"}`;
}

function fromSql(source: Source, table: string): string | undefined {
  if (source.kind === "table") return `(${table})`;
  if (source.kind === "constants") {
    if (source.rows.some((row) => row.some(({ sql }) => sql === undefined))) return undefined;
    return `(VALUES ${source.rows.map((row) => `(${row.map(({ sql }) => sql).join(", ")})`).join(", ")})`;
  }
  const rows = sourceSql(source.of, table, true);
  if (rows === undefined || source.extremes.some(({ term }) => term.sql === undefined)) return undefined;
  const select = source.extremes.map(({ op, term }, index) => `${op}(${term.sql}) AS col${index}`);
  return `(SELECT ${select.join(", ")} FROM (${rows}))`;
}

/** The column at an index of some constants or of a summary. */
export function computedColumn(index: number, { type }: Term): Term {
  return { op: "computed", args: [], type, sql: `col${index}`, size: 1 };
}
