import type { Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { Session } from "../duckdb/engine.js";

/** The same rows in two forms, of which an export uses one. */
export interface ExportedRows {
  readonly columns: Schema;
  batches(): AsyncIterable<Batch>;
  /** A query with the columns under their SQL names. */
  query(session: Session): Promise<string>;
}

export function rowAt({ columns }: Batch, index: number): Datum[] {
  return columns.map((column) => column[index] as Datum);
}
