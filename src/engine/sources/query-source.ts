import type { Field } from "../../model/types/types.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import { placeOfRow } from "../sql/places.js";
import { HIDDEN, sqlNames } from "../sql/sql-text.js";
import type { RowSource } from "./source.js";

/** The rows of a query, whose columns are these fields in order. */
export class QuerySource implements RowSource {
  readonly #fields: readonly Field[];
  readonly #build: (session: Session) => Promise<string>;

  constructor(fields: readonly Field[], build: (session: Session) => Promise<string>) {
    this.#fields = fields;
    this.#build = build;
  }

  inferSchema(): Promise<Field[]> {
    return Promise.resolve(this.#fields.map((field) => ({ ...field, required: false })));
  }

  prepare(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  async relations(session: Session): Promise<Relation[]> {
    const rows = `(${await this.#build(session)}) query(${sqlNames(this.#fields).join(", ")})`;
    const locator = `${HIDDEN}row`;
    const sql = `SELECT *, row_number() OVER () AS ${locator} FROM ${rows}`;
    return [{ sql, fields: this.#fields, name: "The query", place: placeOfRow("row", locator), locator }];
  }

  dispose(): Promise<void> {
    return Promise.resolve();
  }
}
