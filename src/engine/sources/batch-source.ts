import type { Field, Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import type { RowSource } from "./source.js";
import { batchRelation } from "./staging.js";

/** Rows in memory that have been validated against a schema. The table's schema may have changed since. */
export class BatchSource implements RowSource {
  readonly #schema: Schema;
  readonly #batch: Batch;

  constructor(schema: Schema, batch: Batch) {
    this.#schema = schema;
    this.#batch = batch;
  }

  inferSchema(): Promise<Field[]> {
    return Promise.resolve([...this.#schema]);
  }

  prepare(schema: Schema): Promise<Batch | undefined> {
    return Promise.resolve(schema === this.#schema ? this.#batch : undefined);
  }

  async relations(session: Session): Promise<Relation[]> {
    const relation = await batchRelation(session, this.#schema, this.#batch, "The data");
    // The rows come from separate calls, so a row's number in the batch would mean nothing to its caller.
    return [{ ...relation, place: "'The row'", locator: undefined }];
  }

  dispose(): Promise<void> {
    return Promise.resolve();
  }
}
