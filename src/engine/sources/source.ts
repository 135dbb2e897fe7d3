import type { RowPlace } from "../../model/schema/row-faults.js";
import type { FitPolicy } from "../../model/schema/row-fitter.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { StorageOptions } from "../../storage/options.js";
import type { DataStore } from "../../storage/store.js";
import type { Relation } from "../sql/conform.js";
import type { Engine, Session } from "../duckdb/engine.js";
import type { BadRows } from "./rejects/bad-rows.js";

/** Rows to be written to a table. They can be read more than once, because an operation runs again after a conflict. */
export interface RowSource {
  /** Roughly the bytes of an average row, where `prepare` has seen the rows. */
  readonly rowBytes?: number;
  /** Present if bad rows are set aside. Its relations must then be read inside `BadRows.collect`. */
  readonly badRows?: BadRows;
  /** Present once a write with `onlyNew` has chosen its files. */
  readonly outcome?: NewFilesResult | undefined;
  /**
   * The approximate size in bytes. Only a source whose first rows are cheap to read twice has it. Call `prepare` first.
   */
  bytes?(): Promise<number>;
  /** The columns for a new table made from these rows, with ids still to assign. */
  inferSchema(): Promise<Field[]>;
  /**
   * As `inferSchema`, for `mergeSchema` on a table with these columns. A key whose values are all empty is left out, and
   * the write then ignores it.
   */
  typedColumns?(schema: Schema): Promise<Field[]>;
  /** The rows, if they are objects. JSON files count as objects only for a write that `rescues`. Call it before `prepare`. */
  objects?(schema: Schema, rescues: boolean): Promise<ObjectRows | undefined>;
  /**
   * Stages a stream on the first call. Returns the rows if they are few and already in exactly this schema. With
   * `tracksMissing`, the source's relations can tell a column that an object leaves out from a null.
   */
  prepare(schema: Schema, options?: { readonly tracksMissing?: boolean }): Promise<Batch | undefined>;
  /** The rows as queries, for `conformRelation`. Call `prepare` first. */
  relations(session: Session, schema: Schema): Promise<Relation[]>;
  /**
   * Divides a source that is too large for the cache into parts, each of which gives some of the `relations`. Undefined
   * if the source fits. The session that is passed to a part holds that part's files. Call `prepare` first.
   */
  parts?(schema: Schema): Promise<SourcePart[] | undefined>;
  /** Removes what was staged. It never throws. */
  dispose(): Promise<void>;
}

export type SourcePart = (session: Session) => Promise<Relation[]>;

/** Which files a write with `onlyNew` loaded, and which it skipped. */
export interface NewFilesResult {
  /** The files whose rows were written. */
  readonly loadedFiles: readonly string[];
  /**
   * The files that were skipped because they were loaded before, but whose size, modification time or ETag has changed
   * since then.
   */
  readonly changedFiles: readonly string[];
  /** The number of files that were skipped, including the `changedFiles`. */
  readonly filesSkipped: number;
}

/** A source's rows as JavaScript objects, for `mergeSchema` and `rescue`. */
export interface ObjectRows {
  /** How these objects differ from those that a program gives. */
  readonly policy?: Pick<FitPolicy, "holds" | "isPartial">;
  /** Visits each row that has not been set aside. */
  forEach(visit: (row: unknown, place: RowPlace) => void): Promise<void>;
  /** From now on the source gives what `edit` makes of each row. An `InputError` from it makes the row a bad one. */
  editWith(edit: RowEdit): Promise<void>;
}

export type RowEdit = (row: unknown, place: RowPlace) => unknown;

/** The services that a source needs in order to read its rows. */
export interface SourceHost {
  readonly engine: Engine;
  /** By default with the storage options of the table or the connection. */
  readonly openStore: (location: string, storage?: StorageOptions) => DataStore;
}

export interface SourceContext {
  readonly engine: Engine;
  readonly signal?: AbortSignal;
  /** Whether a bad row is set aside, instead of failing the write. */
  readonly setsAside?: boolean;
  /** Told how many rows of a stream have been taken in. */
  readonly onRows?: (rows: number) => void;
}
