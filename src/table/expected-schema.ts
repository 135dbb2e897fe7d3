import { schemaMismatches } from "../model/schema/schema-match.js";
import type { Schema } from "../model/types/types.js";
import { InputError } from "../util/errors.js";
import type { Table } from "./table.js";

type Opened = Pick<Table, "location" | "opened" | "context">;

/** Refuses a table whose columns, when it was opened, contradicted the schema. */
export function requireSchema(table: Opened, expected: Schema): void {
  const mismatches = schemaMismatches(expected, table.opened.schema);
  if (mismatches.length === 0) return;
  throw new InputError(["The table does not match the schema.", ...mismatches].join("\n  "));
}

/** For `ifNotExists`, which opens such a table all the same. */
export function warnOfSchema(table: Opened, expected: Schema): void {
  const message = schemaWarning(table, expected);
  if (message) table.context.runtime.emit({ type: "warning", code: "SCHEMA_MISMATCH", table: table.location, message });
}

/** How a table that exists already contradicts the schema. Undefined if it does not. */
export function schemaWarning(table: Opened, expected: Schema): string | undefined {
  const mismatches = schemaMismatches(expected, table.opened.schema);
  if (mismatches.length === 0) return undefined;
  return ["The table exists already, and does not match the schema.", ...mismatches].join(" ");
}
