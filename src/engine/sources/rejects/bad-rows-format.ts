// The format of the file to which the command writes bad rows. The CSV and JSON readers know it too, so that the file
// can be corrected and loaded again.
import { escapeFormula } from "../../../model/values/row-text.js";
import { InputError, type ErrorPlace } from "../../../util/errors.js";
import { textLiteral } from "../../sql/sql-text.js";

/** The first column of the file, which says why each row is there. A load leaves it out, unless the table has it. */
export const CAUSE_COLUMN = "_varve_error";

/** The error for a line that does not divide into the header's cells. The command writes its cells back under it. */
export class RaggedLineError extends InputError {
  override name = "InputError";
  readonly header: readonly string[];
  readonly cells: readonly string[];

  constructor(message: string, place: ErrorPlace, header: readonly string[], cells: readonly string[]) {
    super(message, place);
    this.header = header;
    this.cells = cells;
  }
}

/**
 * Puts an apostrophe before a cell that a spreadsheet would run as a formula. A cell that only looks escaped gets one
 * too, so that `unescapeCell` is exact.
 */
export function escapeCell(text: string): string {
  return isFormula(text.replace(/^'+/, "")) && !/^[+-]\d+([.,]\d+)?$/.test(text) ? `'${text}` : text;
}

export function unescapeCell(text: string): string {
  return text.startsWith("'") && isFormula(text.replace(/^'+/, "")) ? text.slice(1) : text;
}

/** SQL for `unescapeCell`. The first character class is what JavaScript means by `\s`. */
export function unescapeCellSql(cell: string): string {
  const escaped = String.raw`^'('*(?:[\s\v\p{Z}\x{feff}]*[=+\-@]|[\t\r]))`;
  return String.raw`regexp_replace(${cell}, ${textLiteral(escaped)}, '\1')`;
}

const isFormula = (text: string): boolean => escapeFormula(text) !== text;
