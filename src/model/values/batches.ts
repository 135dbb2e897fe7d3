import { isUint8Array } from "../../util/built-ins.js";
import type { Batch, Datum } from "../types/values.js";

/** The engine's vectors hold this many rows. */
export const BATCH_ROWS = 2048;

/** A batch of large values ends at about this many bytes, though it has at least one row. */
export const BATCH_BYTES = 4 * 2 ** 20;

export function batchOfRows(rows: readonly (readonly Datum[])[], width: number): Batch {
  const columns = Array.from({ length: width }, (_, index) => rows.map((row) => row[index] as Datum));
  return { length: rows.length, columns };
}

export function concatBatches(batches: readonly Batch[], width: number): Batch {
  if (batches.length === 1) return batches[0]!;
  return {
    length: batches.reduce((total, batch) => total + batch.length, 0),
    columns: Array.from({ length: width }, (_, index) => batches.flatMap((batch) => batch.columns[index]!)),
  };
}

/** Roughly the bytes that a value takes, for bounding buffers. */
export function weigh(datum: Datum): number {
  if (typeof datum !== "object" || datum === null) return weighScalar(datum);
  if (isUint8Array(datum)) return 16 + datum.length;
  let total = 16;
  for (let i = 0; i < datum.length; i++) {
    const item = datum[i] as Datum;
    total += typeof item === "object" ? weigh(item) : weighScalar(item);
  }
  return total;
}

function weighScalar(value: unknown): number {
  return typeof value === "string" ? 16 + value.length : 8;
}
