import { writeFile } from "node:fs/promises";
import { writeXlsxStream, XLSX_MAX_ROWS_PER_SHEET } from "hucre/xlsx";
import type { Field, Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import { textFormatter } from "../../model/values/datum-text.js";
import { InputError, quoted } from "../../util/errors.js";
import { rowAt } from "./exported-rows.js";
import type { ExportOptions } from "./options.js";
import { escapeText, numberCells } from "./workbook-cells.js";

const [MAX_COLUMNS, MAX_CHARACTERS] = [16_384, 32_767];
/** The header takes one row. */
const MAX_ROWS = XLSX_MAX_ROWS_PER_SHEET - 1;
const USE_ANOTHER = "Export to CSV or Parquet.";
/** The format that tells a spreadsheet, and a load, not to take `12` for a number. */
const AS_TEXT = "@";

type Cell = string | number | boolean | null;

/** Writes the rows as the one sheet of a workbook, and returns their number. */
export async function exportWorkbook(
  path: string,
  batches: AsyncIterable<Batch>,
  columns: Schema,
  { sheet = "Sheet1", inexactAsText = false }: ExportOptions,
): Promise<number> {
  checkSheetName(sheet);
  if (columns.length > MAX_COLUMNS) throw new InputError(`A sheet holds at most 16,384 columns. ${USE_ANOTHER}`);
  const writers = columns.map((field) => cellWriter(field, inexactAsText));
  let count = 0;
  async function* rows(): AsyncGenerator<Cell[]> {
    yield columns.map(({ name }) => escapeText(name));
    for await (const batch of batches) {
      if (count + batch.length > MAX_ROWS)
        throw new InputError(
          `A sheet holds at most 1,048,575 rows below its header, and there are more. ${USE_ANOTHER}`,
        );
      for (let index = 0; index < batch.length; index++) {
        count++;
        yield rowAt(batch, index).map((datum, column) => (datum === null ? null : writers[column]!(datum, count)));
      }
    }
  }
  const layout = columns.map(({ name, type }) => {
    const numFmt =
      numberCells(type)?.format ?? (type.kind === "string" || type.kind === "binary" ? AS_TEXT : undefined);
    // A date that is wider than its column shows as ####.
    return { numFmt, width: Math.min(Math.max(name.length, numFmt?.length ?? 0, 12), 60) + 2 };
  });
  const source = rows();
  try {
    await writeFile(path, writeXlsxStream(source, { name: sheet, columns: layout, freezePane: { rows: 1 } }));
  } finally {
    await source.return(undefined);
  }
  return count;
}

function cellWriter({ name, type }: Field, inexactAsText: boolean): (datum: Datum, row: number) => Cell {
  if (type.kind === "boolean") return (datum) => datum as boolean;
  const [spell, numbers] = [textFormatter(type), numberCells(type)];
  return (datum, row) => {
    const number = numbers?.exact(datum);
    if (number !== undefined) return number;
    const text = spell(datum);
    const refuse = (problem: string): never => {
      throw new InputError(`Row ${row}, column ${quoted(name)}: ${problem}`, { row, column: name });
    };
    if (numbers && !inexactAsText) {
      refuse(
        `a sheet cannot hold ${text} exactly, since ${numbers.limit}. ` +
          "To write such values as text, set inexactAsText (--inexact-as-text).",
      );
    }
    if (text.length > MAX_CHARACTERS)
      refuse(`the value has ${text.length} characters, and a cell holds at most 32,767. ${USE_ANOTHER}`);
    return escapeText(text);
  };
}

function checkSheetName(sheet: unknown): void {
  if (typeof sheet === "string" && /^(?!'|history$)[^\\/?*[\]:\p{Cc}]+(?<!')$/iu.test(sheet) && sheet.length <= 31)
    return;
  throw new InputError(
    `${quoted(String(sheet))} cannot name a sheet. A name has 1 to 31 characters, none of \\ / ? * [ ] :, ` +
      'no apostrophe at either end, and is not "History".',
  );
}
