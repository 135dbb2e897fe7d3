import type { RowRule } from "../model/definition.js";
import type { Field, Schema } from "../model/types.js";
import type { Session } from "./engine.js";

/** A table's constraints, generated columns and defaults, ready for one statement. */
export interface RowRules {
  /** The schema that sources are read in: defaults are `writeDefault`s, and generated columns are optional. */
  readonly inputSchema: Schema;
  /** The top-level columns that are computed wherever they are null. */
  readonly generated: readonly Field[];
  /**
   * Takes a query for new or changed rows, with the columns under `sqlNames(schema)` and perhaps others after them.
   * Gives a query for the same columns, which fills in generated ones, and fails on a row that breaks a rule.
   */
  readonly enforce: (query: string) => string;
}

export function noRules(schema: Schema): RowRules {
  return { inputSchema: schema, generated: [], enforce: (query) => query };
}

export function bindRules(_session: Session, _rules: readonly RowRule[], _schema: Schema): Promise<RowRules> {
  throw new Error("Rules are not bound yet.");
}
