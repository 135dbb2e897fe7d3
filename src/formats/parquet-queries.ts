import type { Type, PrimitiveType } from "../model/types/types.js";
import type { Batch, Datum, Value } from "../model/types/values.js";

/** Runs DuckDB's SQL over a Parquet file of the store. A format uses it only to save time, and works without it. */
export interface ParquetQueries {
  readonly sql: SqlText;
  /**
   * Opens a file for queries that read only the top-level column at this index. The result is undefined if the engine
   * cannot read the file, or finds it corrupt.
   */
  withColumn<T>(location: string, column: number, work: (file: QueriedFile) => Promise<T>): Promise<T | undefined>;
}

/** How the engine spells types and values. */
export interface SqlText {
  readonly sqlType: (type: Type) => string;
  readonly cast: (sql: string, type: Type) => string;
  readonly literal: (type: PrimitiveType, value: Value) => string;
  readonly textLiteral: (text: string) => string;
}

export interface QueriedFile {
  /** The file's rows for a FROM clause, numbered by `file_row_number`. */
  readonly from: string;
  /** The rows of a query whose columns have exactly these types. */
  stream(sql: string, types: readonly Type[]): AsyncIterable<Batch>;
  /** As `stream`, for small results. */
  rows(sql: string, types: readonly Type[]): Promise<Datum[][]>;
  /** A query of one column that gives these texts, which may be too many to write into SQL. */
  selectTexts(texts: string[]): Promise<string>;
}
