import { InputError, quoted, VarveError } from "../../util/errors.js";
import type { Field, Schema } from "../types/types.js";
import { rowReader } from "../values/from-javascript.js";

/** A row's number in its source, or words such as "The row". */
export type RowPlace = number | string;

/** Why a value cannot go into its column. Most faults are rescued, so the error is made only on demand. */
export class Fault {
  readonly #path: (string | number)[] = [];
  readonly #explain: (place: RowPlace, column: string) => InputError;

  constructor(explain: (place: RowPlace, column: string) => InputError) {
    this.#explain = explain;
  }

  /** Notes the key or index that leads to the value. */
  within(step: string | number): this {
    this.#path.unshift(step);
    return this;
  }

  toError(place: RowPlace): InputError {
    const steps = this.#path.map((step, index) =>
      typeof step === "number" ? `[${step}]` : index > 0 ? `.${step}` : step,
    );
    return this.#explain(place, steps.join(""));
  }
}

export function errorAt(place: RowPlace, column: string | undefined, message: string): InputError {
  const row = typeof place === "number" ? place : undefined;
  const inColumn = column === undefined ? "" : `, column ${quoted(column)}`;
  return new InputError(`${row === undefined ? place : `Row ${row}`}${inColumn}: ${message}`, { row, column });
}

/** Does work on a row, and adds the row's place to an `InputError` that the work throws. */
export function atPlace<T>(place: RowPlace, column: string | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? errorAt(place, column, error.message) : error;
  }
}

export function faultOf(message: string): Fault {
  return new Fault((place, column) => errorAt(place, column, message));
}

export function unknownType(reason: string): Fault {
  return new Fault((place, column) =>
    errorAt(
      place,
      column,
      `cannot tell the type of the new column ${quoted(column)}: ${reason}. Add it with alter first.`,
    ),
  );
}

/** The fault of a value that the field cannot hold, with the message that an ordinary write would give. */
export function misfit(field: Field, value: unknown): Fault {
  return new Fault(
    (place, name) =>
      refusalOf(() => rowReader([{ ...field, name }])({ [name]: value }, place)) ??
      errorAt(place, name, "the column cannot hold this value."),
  );
}

const loneFields = new WeakMap<Field, Schema>();

/** Whether a write would take this value for the field. */
export function holds(field: Field, value: unknown): boolean {
  let schema = loneFields.get(field);
  if (!schema) loneFields.set(field, (schema = [{ ...field, name: "value" }]));
  return refusalOf(() => rowReader(schema)({ value }, "")) === undefined;
}

/** The error with which the work refuses its input, if it does. */
export function refusalOf(work: () => unknown): InputError | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof VarveError && error.code === "UNSUPPORTED") return new InputError(error.message);
    if (error instanceof InputError) return error;
    throw error;
  }
}
