import type { TableConfiguration } from "../../model/table/configuration.js";
import { findField } from "../../model/types/schema.js";
import type { Field } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { sql, type Sql } from "../../util/sql-fragment.js";
import { withPosition } from "../tokens/error-positions.js";
import type { PartitionValue } from "../parser/writes.js";

/** A partition column that has one value for the whole statement. */
export interface StaticValue {
  readonly field: Field;
  readonly text: string | null;
}

/** Checks the columns of `PARTITION (...)`, and gives those that have a value. */
export function staticValues(items: readonly PartitionValue[], { schema, spec }: TableConfiguration): StaticValue[] {
  const seen = new Set<Field>();
  return items.flatMap(({ column, text, start }) => {
    const refuse = (reason: string): never => {
      throw withPosition(new InputError(`Column ${quoted(column)} ${reason}.`, { column }), start);
    };
    const field = findField(schema, column);
    if (
      !field ||
      !spec.fields.some(({ sourceId, transform }) => sourceId === field.id && transform.kind === "identity")
    )
      return refuse("is not a partition column of the table");
    if (seen.has(field)) refuse("is in PARTITION twice");
    seen.add(field);
    return text === undefined ? [] : { field, text: text === null ? null : padded(text, field) };
  });
}

/** A CHAR column stores its values padded, and is compared as it is stored. */
function padded(text: string, { limit }: Field): string {
  return limit?.kind === "char" ? text + " ".repeat(Math.max(0, limit.length - Array.from(text).length)) : text;
}

/** The condition for the rows that have these values. Undefined if there are none. */
export function partitionFilter(values: readonly StaticValue[]): Sql | undefined {
  const terms = values.map(({ field: { name }, text }) =>
    text === null ? sql`${sql.column(name)} IS NULL` : sql`${sql.column(name)} = ${text}`,
  );
  return terms.length > 0 ? terms.reduce((all, term) => sql`${all} AND ${term}`) : undefined;
}
