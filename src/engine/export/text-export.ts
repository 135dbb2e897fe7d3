import { writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { objectFormatter, textFormatter } from "../../model/values/datum-text.js";
import { escapeFormula, toCsvLine } from "../../model/values/row-text.js";
import { rowAt } from "./exported-rows.js";
import type { Encoding, ExportOptions } from "./options.js";

export interface TextFormat {
  readonly head: string;
  /** `index` counts the rows of one file. */
  row(row: readonly Datum[], index: number): string;
  readonly tail: string;
}

export function textFormat({ format }: Encoding, columns: Schema, { escapeFormulas }: ExportOptions): TextFormat {
  const names = columns.map((field) => field.name);
  if (format === "csv" || format === "tsv") {
    const delimiter = format === "csv" ? "," : "\t";
    const spellers = columns.map(({ type }) => textFormatter(type));
    const cell = (datum: Datum, index: number): string | null => {
      if (datum === null) return null;
      const text = spellers[index]!(datum);
      // Only strings are escaped: a negative number must stay a number.
      return escapeFormulas && columns[index]!.type.kind === "string" ? escapeFormula(text) : text;
    };
    return {
      head: toCsvLine(escapeFormulas ? names.map(escapeFormula) : names, delimiter),
      row: (row) => toCsvLine(row.map(cell), delimiter),
      tail: "",
    };
  }
  const object = objectFormatter(columns);
  if (format === "json")
    return { head: "[", row: (row, index) => `${index ? "," : ""}\n${object(row)}`, tail: "\n]\n" };
  return { head: "", row: (row) => `${object(row)}\n`, tail: "" };
}

/**
 * Text is written in pieces of about this many characters. Longer pieces would survive garbage collections, and grow
 * the heap.
 */
export const PIECE_LENGTH = 2 ** 15;

export function writePieces(path: string, pieces: AsyncIterable<string>, { gzip }: Encoding): Promise<void> {
  return gzip ? pipeline(pieces, createGzip(), (bytes) => writeFile(path, bytes)) : writeFile(path, pieces);
}

/** Writes all the rows to one file, and returns their number. */
export async function exportText(
  path: string,
  batches: AsyncIterable<Batch>,
  format: TextFormat,
  encoding: Encoding,
): Promise<number> {
  let count = 0;
  async function* pieces(): AsyncGenerator<string> {
    let piece = format.head;
    for await (const batch of batches) {
      for (let index = 0; index < batch.length; index++) {
        piece += format.row(rowAt(batch, index), count++);
        if (piece.length < PIECE_LENGTH) continue;
        yield piece;
        piece = "";
      }
    }
    yield piece + format.tail;
  }
  await writePieces(path, pieces(), encoding);
  return count;
}
