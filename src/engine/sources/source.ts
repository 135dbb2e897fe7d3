import type { Field, Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { Relation } from "../sql/conform.js";
import type { Engine, Session } from "../duckdb/engine.js";
import type { BadRows } from "./rejects/bad-rows.js";

/** Rows to be written to a table. They can be read more than once, because an operation runs again after a conflict. */
export interface RowSource {
  /** Roughly the bytes of an average row, where `prepare` has seen the rows. */
  readonly rowBytes?: number;
  /** Present if bad rows are set aside. Its relations must then be read inside `BadRows.collect`. */
  readonly badRows?: BadRows;
  /** The columns for a new table made from these rows, with ids still to assign. */
  inferSchema(): Promise<Field[]>;
  /** If the rows are objects: all of an array, or the first batch of a stream. Call it before `prepare`. */
  sampleObjects?(): Promise<readonly unknown[] | undefined>;
  /**
   * Stages a stream on the first call. Returns the rows if they are few and already in exactly this schema. With
   * `tracksMissing`, the source's relations can tell a column that an object leaves out from a null.
   */
  prepare(schema: Schema, options?: { readonly tracksMissing?: boolean }): Promise<Batch | undefined>;
  /** The rows as queries, for `conformRelation`. Call `prepare` first. */
  relations(session: Session, schema: Schema): Promise<Relation[]>;
  /** Removes what was staged. It never throws. */
  dispose(): Promise<void>;
}

export interface SourceContext {
  readonly engine: Engine;
  readonly signal?: AbortSignal;
  /** Whether a bad row is set aside, instead of failing the write. */
  readonly setsAside?: boolean;
  /** Told how many rows of a stream have been taken in. */
  readonly onRows?: (rows: number) => void;
}
