import type { IdentityColumn } from "../../../engine/expression/row-rules.js";
import { CANNOT_CHANGE, MUST_BE_LEFT_OUT } from "../../../model/table/identity.js";
import { positionOf } from "../../../model/types/schema.js";
import { InputError, quoted } from "../../../util/errors.js";
import { notePresent, takeValues } from "../../run/identity-values.js";
import type { StatementRun } from "../../run/statement-run.js";
import type { RowChange } from "./keying.js";
import type { NewRows } from "./new-rows.js";

/** Refuses a new row that gives a value for an identity column which only the table may fill in. */
export function checkInserted({ field, allowsExplicit }: IdentityColumn, index: number, { values }: RowChange): void {
  if (values[index] !== null && !allowsExplicit) throw refusal(field.name, MUST_BE_LEFT_OUT);
}

/**
 * Makes the upsert of an existing row keep that row's identity value. If the value is still the stored row's, the
 * column is marked `missing`. Any value that the upsert gave for it is left in place, for the query to compare with the
 * stored one.
 */
export function keepIdentity(
  { field }: IdentityColumn,
  index: number,
  row: RowChange,
  given: RowChange,
  before: RowChange | undefined,
): RowChange {
  const value = given.values[index] ?? null;
  const others = row.missing.filter((it) => it !== index);
  if (!before || before.missing.includes(index))
    return { ...row, values: row.values.with(index, value), missing: [...others, index].sort((a, b) => a - b) };
  if (value !== null && value !== before.values[index]) throw refusal(field.name, CANNOT_CHANGE);
  return { ...row, values: row.values.with(index, before.values[index] ?? null), missing: others };
}

/** Fills in the identity columns of the new rows. The high-water marks that this moves are put in `marks`. */
export function numbered(
  run: StatementRun,
  identities: readonly IdentityColumn[],
  some: NewRows,
  marks: Map<number, bigint>,
): NewRows {
  let { rows } = some;
  for (const column of identities) {
    const index = positionOf(run.schema, column.field);
    const own = rows.filter(({ missing }) => !missing.includes(index));
    const unnumbered = new Set(own.filter(({ values }) => values[index] === null));
    for (const row of own) if (!unnumbered.has(row)) notePresent(run, column, row.values[index] as bigint, marks);
    if (unnumbered.size === 0) continue;
    let value = takeValues(run, column, unnumbered.size, marks) - column.step;
    rows = rows.map((row) =>
      unnumbered.has(row) ? { ...row, values: row.values.with(index, (value += column.step)) } : row,
    );
  }
  return { ...some, rows };
}

function refusal(column: string, reason: string): InputError {
  return new InputError(`The row, column ${quoted(column)}: ${reason}`, { column });
}
