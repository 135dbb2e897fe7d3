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

/** The rows of Arrow data that has these columns, in batches of a bounded size. */
export function* readArrow(data: ArrowData, fields: readonly Field[]): Generator<Batch> {
  const shape = (columns: readonly Field[]): string => formatType({ kind: "struct", fields: columns });
  if (shape(arrowColumns(data)) !== shape(fields))
    throw new InputError("The Arrow batches do not all have one schema.");
  for (const batch of "batches" in data ? data.batches : [data]) {
    const readers = fields.map((field, index) => columnReader(batch.data.children[index]!, field));
    for (let start = 0; start < batch.numRows;) {
      const rows = readRows(readers, start, Math.min(BATCH_ROWS, batch.numRows - start));
      start += rows.length;
      yield rows;
    }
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
