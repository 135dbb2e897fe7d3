import type { SortKey } from "../../model/table/configuration.js";
import { fieldsById } from "../../model/types/schema.js";
import { isFloating, isPrimitive, type Field, type Schema } from "../../model/types/types.js";
import { transformSql } from "../sql/transform-sql.js";

/** An order of rows. */
export interface Ordering {
  /** The terms of an ORDER BY, given SQL for a field by its path. */
  terms(valueOf: (path: readonly Field[]) => string): string[];
  /** Whether every engine would agree that rows in this order are in the table's sort order. */
  readonly isTableOrder: boolean;
}

/** The ordering by these sort keys. It stops at the first key that cannot be applied to these columns. */
export function orderByKeys(keys: readonly SortKey[], columns: Schema, isTableOrder: boolean): Ordering {
  const steps: ((valueOf: (path: readonly Field[]) => string) => string[])[] = [];
  let exact = isTableOrder && keys.length > 0;
  for (const { sourceId, transform, descending, nullsFirst } of keys) {
    const source = fieldsById(columns).get(sourceId);
    const type = source?.field.type;
    if (!source || !type || source.repeated || !isPrimitive(type) || transform.kind === "unknown") {
      exact = false;
      break;
    }
    if (transform.kind === "void") continue;
    // Engines disagree on whether the halves of a UUID are signed.
    if (type.kind === "uuid" && transform.kind === "identity") exact = false;
    const direction = `${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
    steps.push((valueOf) => {
      const value = valueOf(source.path);
      // DuckDB treats -0 and 0 as equal, so an extra term orders them.
      const zeros = isFloating(type) ? [`(${value} = 0 AND NOT signbit(${value}))`] : [];
      return [transformSql(transform, type, value), ...zeros].map((term) => `${term} ${direction}`);
    });
  }
  return { terms: (valueOf) => steps.flatMap((step) => step(valueOf)), isTableOrder: exact };
}
