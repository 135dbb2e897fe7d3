// How wide a sheet is, and which of its cells are merged, is known only at its end. So its rows go to a temporary file
// first, one on each line.
import { createInterface } from "node:readline";
import { InputError, quoted } from "../../../util/errors.js";
import { bytesOf, type InputFile } from "../file/file-bytes.js";
import { optionName } from "../file/file-options.js";
import { Archive, MAX_UNPACKED_BYTES, tooLarge } from "./archive.js";
import { cellName, sheetRows, type Cell, type Merges, type Row } from "./sheet-rows.js";
import { readWorkbook, type Sheet, type Workbook } from "./workbook.js";

export interface StagedSheet {
  readonly name: string;
  /** The first column that has a value, and the number of columns from there to the last. */
  readonly left: number;
  readonly width: number;
  /** By column, the last row whose cell is neither text nor empty. */
  readonly lastTyped: readonly (number | undefined)[];
  /** By column, the last row whose cell is a `literal`. */
  readonly lastLiteral: readonly (number | undefined)[];
  /** The columns that have a fraction of more than 15 digits. */
  readonly longFractions: ReadonlySet<number>;
  rows(): AsyncGenerator<Row>;
}

export const isLongFraction = ([, kind, text]: Cell): boolean =>
  kind === "number" && text.length > 16 && text.includes(".") && Number(Number(text).toPrecision(15)) !== Number(text);

export async function stageSheet(file: InputFile, wanted: string | undefined): Promise<StagedSheet> {
  const archive = await Archive.open(file);
  try {
    const book = await readWorkbook(archive);
    return await stage(file, book, wanted === undefined ? await onlySheet(book) : namedSheet(book, wanted));
  } finally {
    archive.close();
  }
}

const listed = (sheets: readonly Sheet[]): string =>
  sheets
    .slice(0, 30)
    .map(({ name }) => quoted(name))
    .join(", ");

function namedSheet({ sheets, archive }: Workbook, wanted: string): Sheet {
  const loose = (name: string): string => name.trim().toLowerCase();
  const sheet = sheets.find(({ name }) => name === wanted) ?? sheets.find(({ name }) => loose(name) === loose(wanted));
  if (sheet) return sheet;
  throw new InputError(`${archive.name} has no sheet ${quoted(wanted)}. Its sheets are: ${listed(sheets)}.`);
}

/** The one sheet that shows any data. */
async function onlySheet(book: Workbook): Promise<Sheet> {
  const used: Sheet[] = [];
  for (const sheet of book.sheets.filter(({ isHidden }) => !isHidden)) {
    for await (const rows of sheetRows(book, sheet, new Map())) if (rows.length > 0 && used.push(sheet)) break;
  }
  if (used.length === 1) return used[0]!;
  const { name } = book.archive;
  if (used.length === 0) throw new InputError(`${name} is empty: none of its visible sheets has data.`);
  throw new InputError(`${name} has data on several sheets: ${listed(used)}. Name one with ${optionName("sheet")}.`);
}

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16)}`;

async function stage(file: InputFile, book: Workbook, sheet: Sheet): Promise<StagedSheet> {
  const merges: Merges = new Map();
  const lastTyped: number[] = [];
  const lastLiteral: number[] = [];
  const longFractions = new Set<number>();
  let [left, right, count, size] = [Infinity, -1, 0, 0];
  async function* lines(): AsyncGenerator<string> {
    for await (const rows of sheetRows(book, sheet, merges)) {
      for (const [number, cells] of rows) {
        [left, right] = [Math.min(left, cells[0]![0]), Math.max(right, cells.at(-1)![0])];
        for (const cell of cells) {
          if (cell[1] === "number" || cell[1] === "spelled") lastTyped[cell[0]] = number;
          if (cell[1] === "literal") lastLiteral[cell[0]] = number;
          if (isLongFraction(cell)) longFractions.add(cell[0]);
          size += cell[2].length;
        }
      }
      count += rows.length;
      let text = "";
      // A small part can stand for much more: many cells share one string, and empty cells are not stored.
      if (size + count * (right - left + 1) > MAX_UNPACKED_BYTES && count > 0) throw tooLarge(file.name);
      // Newer releases of Node end a line at these two characters too.
      for (const row of rows) text += `${JSON.stringify(row).replace(/[\u2028\u2029]/g, escaped)}\n`;
      yield text;
    }
  }
  const staged = await file.scratch.copy(lines());
  if (count === 0) throw new InputError(`The sheet ${quoted(sheet.name)} of ${file.name} is empty.`);
  async function* rows(): AsyncGenerator<Row> {
    const input = bytesOf(staged);
    const fill = mergeFiller(merges);
    try {
      for await (const line of createInterface({ input })) yield fill(JSON.parse(line) as Row);
    } finally {
      input.destroy();
    }
  }
  return { name: sheet.name, left, width: right - left + 1, lastTyped, lastLiteral, longFractions, rows };
}

/** A cell that is merged down a column gives its value to each of those rows that is not otherwise empty. */
function mergeFiller(merges: Merges): (row: Row) => Row {
  const open = new Map<number, { cell: Cell; last: number }>();
  return (row) => {
    if (merges.size === 0) return row;
    const [number, own] = row;
    for (const [column, { last }] of open) if (last < number) open.delete(column);
    const cells = [...own.filter(([column]) => !open.has(column)), ...[...open.values()].map(({ cell }) => cell)];
    for (const cell of own) {
      const last = merges.get(cellName(cell[0], number));
      if (last !== undefined) open.set(cell[0], { cell, last });
    }
    return [number, cells];
  };
}
