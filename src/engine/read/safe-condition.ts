import type { Predicate } from "../../model/table/predicate.js";
import { isFloating, type Field, type Schema } from "../../model/types/types.js";
import { literal, sqlNames } from "../sql/sql-text.js";

/** A longer IN list is tested by its range instead, and a longer AND or OR is not tested. */
const MAX_TERMS = 32;

/** SQL over the `wanted` columns that never fails, and is true at least wherever the predicate is. */
export function safeCondition(predicate: Predicate, schema: Schema, wanted: readonly Field[]): string {
  if ("terms" in predicate) {
    const { op, terms } = predicate;
    if (terms.length === 0 || terms.length > MAX_TERMS) return "true";
    return `(${terms.map((term) => safeCondition(term, schema, wanted)).join(` ${op} `)})`;
  }
  if (!("field" in predicate)) return "true";
  const { id, type } = predicate.field;
  const index = schema.findIndex((field) => field.id === id && wanted.includes(field));
  // Engines disagree on the order of floats and of UUIDs, and a predicate allows for that only when it tests bounds.
  if (index < 0 || isFloating(type) || type.kind === "uuid") return "true";
  const column = sqlNames(schema)[index]!;
  if ("value" in predicate) return `${column} ${predicate.op} ${literal(type, predicate.value)}`;
  if (!("values" in predicate) || predicate.values.length === 0) return "true";
  const { values } = predicate;
  return values.length <= MAX_TERMS
    ? `${column} IN (${values.map((value) => literal(type, value)).join(", ")})`
    : `${column} BETWEEN ${literal(type, values[0]!)} AND ${literal(type, values.at(-1)!)}`;
}
