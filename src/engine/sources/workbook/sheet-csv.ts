import { toCsvLine } from "../../../model/values/row-text.js";
import { InputError } from "../../../util/errors.js";
import type { InputFile } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";
import { MAX_UNPACKED_BYTES, tooLarge } from "./archive.js";
import { badCell, badCellMessage } from "./bad-cells.js";
import type { Cell } from "./sheet-rows.js";
import { isLongFraction, type StagedSheet } from "./staged-sheet.js";

const HEAD_LENGTH = 2 ** 18;
const HEAD_ROWS = 20;

/**
 * A copy of the sheet as CSV. In the `rounded` columns a fraction has the 15 digits that a spreadsheet shows. A row with
 * a cell that has no value to give is refused or, if it is to be set aside, left empty.
 */
export async function sheetAsCsv(
  file: InputFile,
  sheet: StagedSheet,
  { decimal = ".", nullValue = [] }: ReadOptions,
  rounded: ReadonlySet<number>,
  setsAside: boolean,
): Promise<InputFile & { readonly hasBadCells: boolean }> {
  const nulls = new Set([nullValue].flat());
  const spell = (cell: Cell): string | null => {
    const [column, kind, text] = cell;
    if (kind !== "number" && nulls.has(text)) return null;
    if (kind !== "number") return text;
    const number = rounded.has(column) && isLongFraction(cell) ? String(Number(Number(text).toPrecision(15))) : text;
    return number.replace(".", decimal);
  };
  /** For each row that takes several lines: the line after it, and how far lines are ahead of rows from there on. */
  const shifts: (readonly [line: number, ahead: number])[] = [];
  let [head, isWhole, hasBadCells] = ["", true, false];
  async function* pieces(): AsyncGenerator<string> {
    let [piece, last, ahead, count, size] = ["", 0, 0, 0, 0];
    for await (const [number, cells] of sheet.rows()) {
      const bad = badCell(cells, nulls);
      if (bad && !setsAside) throw new InputError(badCellMessage(file, number, bad), { file: file.name, row: number });
      hasBadCells ||= bad !== undefined;
      const texts = new Array<string | null>(sheet.width).fill(null);
      if (!bad) for (const cell of cells) texts[cell[0] - sheet.left] = spell(cell);
      const line = "\n".repeat(number - last - 1) + toCsvLine(texts, ",");
      const breaks = line.match(/\r\n?|\n/g)!.length - (number - last);
      if (breaks > 0) shifts.push([number + (ahead += breaks) + 1, ahead]);
      last = number;
      if ((size += line.length) > MAX_UNPACKED_BYTES) throw tooLarge(file.name);
      if (head.length < HEAD_LENGTH || count++ < HEAD_ROWS) head += line;
      else isWhole = false;
      piece += line;
      if (piece.length < 2 ** 15) continue;
      yield piece;
      piece = "";
    }
    yield piece;
  }
  const stored = await file.scratch.copy(pieces());
  const rowOfLine = (line: number): number => {
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (shifts[middle]![0] <= line) low = middle + 1;
      else high = middle;
    }
    return line - (shifts[low - 1]?.[1] ?? 0);
  };
  return { ...file, ...stored, head, isWhole, rowOfLine, hasBadCells };
}
