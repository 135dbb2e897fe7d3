import type { Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { Session } from "../duckdb/engine.js";

/** The rows to export, offered both as batches and as a query. An export uses only one of the two. */
export interface ExportedRows {
  readonly columns: Schema;
  batches(): AsyncIterable<Batch>;
  /** A query with the columns under their SQL names. */
  query(session: Session): Promise<string>;
}

export function rowAt({ columns }: Batch, index: number): Datum[] {
  return columns.map((column) => column[index] as Datum);
}
