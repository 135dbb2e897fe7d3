import type { RecordBatch, Table } from "apache-arrow";
import { BATCH_BYTES, BATCH_ROWS, weigh } from "../../model/values/batches.js";
import { InputError } from "../../util/errors.js";
import { formatType, type Field } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { fieldsOfArrow } from "./arrow-types.js";
import { columnReader } from "./arrow-values.js";

export type ArrowData = Table | RecordBatch;

export function arrowColumns(data: ArrowData): Field[] {
  return fieldsOfArrow(data.schema.fields);
}

/** A value that no table can hold. */
export interface UnreadableValue {
  /** It has the row's number. */
  readonly error: InputError;
  readonly column: string;
  /** What Arrow's own getter makes of the value, if anything. */
  readonly value: unknown;
}

function fail({ error }: UnreadableValue): never {
  throw error;
}

/**
 * The rows of Arrow data that has these columns, in batches of a bounded size. Their numbers follow `rowsBefore`. If
 * `onUnreadable` returns, the value is read as null.
 */
export function* readArrow(
  data: ArrowData,
  fields: readonly Field[],
  rowsBefore = 0,
  onUnreadable: (value: UnreadableValue) => void = fail,
): Generator<Batch> {
  const shape = (columns: readonly Field[]): string => formatType({ kind: "struct", fields: columns });
  if (shape(arrowColumns(data)) !== shape(fields))
    throw new InputError("The Arrow batches do not all have one schema.");
  for (const batch of "batches" in data ? data.batches : [data]) {
    const readers = fields.map((field, index) =>
      columnReader(batch.data.children[index]!, field, ({ message, column }, row) => {
        const error = new InputError(message, { column, row: rowsBefore + row + 1 });
        onUnreadable({ error, column: field.name, value: rawValue(batch, index, row) });
        return null;
      }),
    );
    for (let start = 0; start < batch.numRows;) {
      const rows = readRows(readers, start, Math.min(BATCH_ROWS, batch.numRows - start));
      start += rows.length;
      yield rows;
    }
    rowsBefore += batch.numRows;
  }
}

function rawValue(batch: RecordBatch, column: number, row: number): unknown {
  try {
    return batch.getChildAt(column)!.get(row);
  } catch {
    return undefined;
  }
}

function readRows(readers: readonly ((row: number) => Datum)[], start: number, limit: number): Batch {
  const columns = readers.map((): Datum[] => []);
  let length = 0;
  for (let weight = 0; length < limit && weight < BATCH_BYTES; length++) {
    for (let index = 0; index < readers.length; index++) {
      const datum = readers[index]!(start + length);
      columns[index]!.push(datum);
      weight += weigh(datum);
    }
  }
  return { length, columns };
}
