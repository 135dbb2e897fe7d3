import { rm } from "node:fs/promises";
import { BatchSource } from "../../engine/sources/batch-source.js";
import type { Destination } from "../../engine/write/written-file.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { batchOfRows } from "../../model/values/batches.js";
import { InputError } from "../../util/errors.js";
import { formatType, type Schema } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import type { Transaction } from "../../transaction/transaction.js";
import { append, writeSource } from "../statements/append.js";
import type { TableContext } from "../shared/context.js";
import { StatementRun } from "../run/statement-run.js";

/** A row that a writer has read and not yet committed. */
export interface PendingRow {
  readonly values: readonly Datum[];
  /** The indexes of the columns that the object left out. */
  readonly missing: readonly number[];
}

/**
 * Appends the rows that the table accepts, and puts each of the others in `refused`, with its error. Some rules, such
 * as CHECK constraints, are applied only by the write itself. A failure that is no single row's fault is thrown.
 */
export async function appendAccepted(
  context: TableContext,
  transaction: Transaction,
  schema: Schema,
  rows: readonly PendingRow[],
  refused: Map<PendingRow, unknown>,
): Promise<void> {
  const run = new StatementRun(context, transaction, "append", {});
  const { inputSchema } = await run.rules();
  const sourceOf = (some: readonly PendingRow[]): BatchSource =>
    new BatchSource(schema, batchOfRows(withDefaults(some, schema, inputSchema), schema.length));
  if (!(await refusalOf(append(run, sourceOf(rows))))) return;

  const folder = context.runtime.scratch.newPath();
  try {
    const trial = new TrialRun(context, transaction, folder);
    // If writing zero rows fails too, the schema is at fault and not a row, as when a column has been dropped.
    await writeSource(trial, sourceOf([]));
    await findRefused(rows, (some) => refusalOf(writeSource(trial, sourceOf(some))), refused);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  const accepted = rows.filter((row) => !refused.has(row));
  if (accepted.length > 0) await append(run, sourceOf(accepted));
}

/** Tries ranges of rows. Halving the range after a failure and doubling it after a success keeps the attempts few. */
async function findRefused(
  rows: readonly PendingRow[],
  attempt: (rows: readonly PendingRow[]) => Promise<InputError | undefined>,
  refused: Map<PendingRow, unknown>,
): Promise<void> {
  for (let start = 0, size = Math.ceil(rows.length / 2); start < rows.length;) {
    const range = rows.slice(start, start + size);
    const error = await attempt(range);
    if (!error) [start, size] = [start + size, size * 2];
    else if (range.length > 1) size = range.length >> 1;
    else refused.set(rows[start++]!, error);
  }
}

async function refusalOf(write: Promise<unknown>): Promise<InputError | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    if (error instanceof InputError && error.code === "INVALID_INPUT") return error;
    throw error;
  }
}

/** A write that is made only to see whether it fails. Its files go to a local folder, and cost the table's store nothing. */
class TrialRun extends StatementRun {
  readonly #folder: string;

  constructor(context: TableContext, transaction: Transaction, folder: string) {
    super(context, transaction, "append", {});
    this.#folder = folder;
  }

  override destination(): Destination {
    return {
      ...super.destination(),
      store: this.context.runtime.openStore(this.#folder),
      root: this.#folder,
      willWrite: () => undefined,
    };
  }
}

/**
 * Fills in defaults for missing columns. A default that is an expression has a value only when the rows are committed.
 */
function withDefaults(rows: readonly PendingRow[], schema: Schema, target: Schema): (readonly Datum[])[] {
  const defaults = schema.map(({ name, type }) => {
    const field = target.find((other) => other.name === name);
    return field?.writeDefault !== undefined && formatType(field.type) === formatType(type) ? field.writeDefault : null;
  });
  return rows.map(({ values, missing }) =>
    missing.some((index) => defaults[index] !== null)
      ? values.map((value, index) => (missing.includes(index) ? defaults[index]! : value))
      : values,
  );
}

const acceptedSchemas = new WeakMap<Schema, Schema>();

/** A row may leave out the columns that the table fills in, even those that are NOT NULL. */
export function acceptedSchema(state: TableSnapshot): Schema {
  const { schema } = state.configuration;
  const filled = (state.writeSettings("append").rules ?? []).flatMap((rule) => ("fieldId" in rule ? rule.fieldId : []));
  if (filled.length === 0) return schema;
  if (!acceptedSchemas.has(schema)) {
    acceptedSchemas.set(
      schema,
      schema.map((field) => (filled.includes(field.id) ? { ...field, required: false } : field)),
    );
  }
  return acceptedSchemas.get(schema)!;
}
