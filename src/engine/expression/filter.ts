import { InputError, quoted } from "../../util/errors.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { toSql, type Sql } from "../../util/sql-fragment.js";
import { formatType, type Schema } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import type { Expression } from "./expression.js";

/** An expression that is a condition. */
export type Filter = Expression;

export const NO_FILTER: Filter = {
  text: "true",
  sql: "true",
  plainSql: () => "true",
  type: { kind: "boolean" },
  columns: [],
  predicate: ALL_ROWS,
  paths: [],
  equalities: [],
};

export async function bindFilter(session: Session, where: string | Sql | undefined, schema: Schema): Promise<Filter> {
  if (where === undefined) return NO_FILTER;
  const { bindExpression } = await import("./expression.js");
  const filter = await bindExpression(session, toSql(where, "where"), schema, "filter");
  // DuckDB would treat any number but zero as true, so `where: "id"` would delete nearly every row.
  if (filter.type.kind !== "boolean") {
    throw new InputError(
      `The filter ${quoted(filter.text)} is not a condition: its type is ${formatType(filter.type)}.`,
    );
  }
  return filter;
}
