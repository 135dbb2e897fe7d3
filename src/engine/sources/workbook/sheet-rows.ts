// Varve takes the cells from the sheet's XML itself. The readers of `hucre` and `read-excel-file` give a formula that
// has no saved value as an empty cell, and do not tell an error from other cells.

import { LONE_SURROGATE } from "../../../model/types/values.js";
import { quoted } from "../../../util/errors.js";
import { damaged } from "./archive.js";
import { serialText } from "./number-formats.js";
import { isStringText, type Sheet, type Workbook } from "./workbook.js";
import { unescapeText, type XmlHandler } from "./xml-reader.js";

/**
 * A cell that is not empty. Its kind says what its text is:
 *
 * `literal` is text that must stay text, even if it looks like a number. `spelled` is a date, a time, a boolean or a
 * zero-padded number, written out as text. `error` is a spreadsheet's error value, such as `#N/A`. `fault` is a cell
 * with no usable value, and its text is the end of an error message.
 */
export type Cell = readonly [
  column: number,
  kind: "text" | "literal" | "number" | "spelled" | "error" | "fault",
  text: string,
];

/** Rows count from 1, as a spreadsheet shows them, and columns from 0. */
export type Row = readonly [number: number, cells: readonly Cell[]];

/** The last row of each range that is merged down a column, by the `cellName` of its first cell. */
export type Merges = Map<string, number>;

const [MAX_ROWS, MAX_COLUMNS] = [2 ** 20, 2 ** 14];

export function cellName(column: number, row: number | ""): string {
  return (column < 26 ? "" : cellName(Math.floor(column / 26) - 1, "")) + String.fromCharCode(65 + (column % 26)) + row;
}

function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}

/** The rows that are not empty, a few at a time. `merges` is filled by the end. */
export async function* sheetRows(book: Workbook, sheet: Sheet, merges: Merges): AsyncGenerator<Row[]> {
  const rows: Row[] = [];
  let [row, column] = [0, -1];
  let cells: Cell[] = [];
  let stored: StoredCell = { type: "n", style: 0, hasFormula: false, value: undefined };
  const inOrder = (next: number, last: number, limit: number): number => {
    if (Number.isInteger(next) && next > last && next <= limit) return next;
    throw damaged(book.archive.name, `the cells after row ${row} are out of order, or outside the sheet`);
  };
  const handler: XmlHandler = {
    open: (element, attribute, parent) => {
      if (element === "c" && parent === "row") {
        const reference = attribute("r");
        column = inOrder(reference === undefined ? column + 1 : columnOf(reference), column, MAX_COLUMNS - 1);
        stored = {
          type: attribute("t") ?? "n",
          style: Number(attribute("s") ?? 0),
          hasFormula: false,
          value: undefined,
        };
      } else if (element === "f") stored.hasFormula = true;
      else if (element === "v" || element === "is") stored.value ??= "";
      else if (element === "row" && parent === "sheetData") {
        [row, column] = [inOrder(Number(attribute("r") ?? row + 1), row, MAX_ROWS), -1];
        rows.push([row, (cells = [])]);
      } else if (element === "mergeCell") {
        const [, first, top, bottom] = /^([A-Z]+(\d+)):[A-Z]+(\d+)$/.exec(attribute("ref") ?? "") ?? [];
        if (first !== undefined && top !== bottom) merges.set(first, Number(bottom));
        if (merges.size > MAX_ROWS) throw damaged(book.archive.name, "it has over a million merged ranges");
      }
    },
    text: (text, element, parent) => {
      if (element === "v" || isStringText(element, parent)) stored.value = (stored.value ?? "") + unescapeText(text);
    },
    close: (element) => {
      const cell = element === "c" ? cellOf(column, stored, book) : undefined;
      if (cell) cells.push(cell);
    },
  };
  const used = (some: Row[]): Row[] => some.filter(([, { length }]) => length > 0);
  const steps = book.archive.parseInSteps(sheet.part, handler);
  try {
    // The last row may go on in the next chunk.
    while (!(await steps.next()).done) yield used(rows.splice(0, rows.length - 1));
    yield used(rows);
  } finally {
    await steps.return(undefined);
  }
}

interface StoredCell {
  readonly type: string;
  readonly style: number;
  hasFormula: boolean;
  value: string | undefined;
}

const NO_VALUE = "has a formula with no saved value. Open the workbook in a spreadsheet, and save it.";
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** People store such digits as text, since a number would keep only 15 of them. */
const LONG_ID = /^\d{16,}$/;

function cellOf(column: number, { type, style, hasFormula, value }: StoredCell, book: Workbook): Cell | undefined {
  const isText = type === "str" || type === "inlineStr";
  if (value === undefined || (value === "" && !isText)) return hasFormula ? [column, "fault", NO_VALUE] : undefined;
  // A formula has no other way than "" to leave its cell blank.
  if (value === "" && hasFormula) return undefined;
  const invalid = (): Cell => [column, "fault", `is damaged: it holds ${quoted(value)}.`];
  const format = book.styles[style] ?? "number";
  if (isText || type === "s") {
    const text = isText ? value : book.strings[Number(value)];
    if (text === undefined || LONE_SURROGATE.test(text)) return invalid();
    return [column, format === "text" || LONG_ID.test(text) ? "literal" : "text", text];
  }
  if (type === "e") return [column, "error", value];
  if (type === "d") return [column, "spelled", value];
  if (type === "b")
    return /^(0|1|true|false)$/.test(value) ? [column, "spelled", String(/[1t]/.test(value))] : invalid();
  const number = Number(value);
  if (type !== "n" || !NUMBER.test(value.trim()) || !Number.isFinite(number)) return invalid();
  // Libraries that cannot compute a formula save a zero in its place.
  if (hasFormula && number === 0 && book.isUncomputed) return [column, "fault", NO_VALUE];
  // Some programs write whole numbers with more digits than a double has.
  const digits = /^-?[1-9]\d*$/.test(value) ? value : String(number);
  if (typeof format === "number" && /^\d+$/.test(digits)) return [column, "spelled", digits.padStart(format, "0")];
  if (typeof format === "number" || format === "number" || format === "text") return [column, "number", digits];
  const text = serialText(number, format, book.is1904);
  if (text !== undefined) return [column, "spelled", text];
  const day = Math.floor(number) === 60 ? "29 February 1900, which never was" : "no day in the workbook's calendar";
  return [column, "fault", `is formatted as a date, but its number ${digits} is ${day}.`];
}
