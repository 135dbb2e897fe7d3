import { quoted } from "../../../util/errors.js";
import type { Header } from "./header.js";
import { MAX_ROW_MIB, OPEN_QUOTE } from "./blocks.js";
import { wrongEncoding, type InputFile } from "../file/file-bytes.js";
import { optionName } from "../file/file-options.js";
import { lineNumber } from "../file/file-reader.js";

/**
 * DuckDB quotes the row, then says what is wrong with it, and then lists the file's path and options. The row can hold
 * any text, so the problem is the last line before that list that names one.
 */
const FAULT =
  /^CSV Error on Line: (\d+)\n(?:Original Line: [\r\n]*(.*)\n)?(Expected Number of Columns: (\d+) Found: (\d+)|Invalid unicode|Value with unterminated quote|Maximum line size)/s;

/** Rewrites DuckDB's error about a CSV file for the user. Undefined if the error is not recognised. */
export async function csvFault(message: string, file: InputFile, header: Header): Promise<string | undefined> {
  if (message.startsWith("The CSV Parser state machine reached an invalid state"))
    return `${file.name} is not valid CSV: it has a stray quote.`;
  const options = message.lastIndexOf(`\n  file = ${file.path}\n`);
  const [, row, text = "", problem, expected, found] =
    FAULT.exec(options < 0 ? message : message.slice(0, options)) ?? [];
  if (problem === undefined) return undefined;
  // DuckDB counts rows, and one row can take several lines.
  const original = text.split(/[\r\n]/, 1)[0]!;
  const line = await lineNumber(file, Number(row) - 1, 1, (candidate) => candidate.trim() === original.trim());
  const where = `Line ${line} of ${file.name}`;
  if (problem === "Invalid unicode") return wrongEncoding(where);
  if (problem === "Maximum line size") return `${where} is longer than ${MAX_ROW_MIB} MiB.`;
  const advice = text.includes('\\"')
    ? " In CSV, a quote inside a cell is doubled, and not escaped with a backslash."
    : "";
  if (expected === undefined) return `${where} ${OPEN_QUOTE}: ${quoted(original)}.${advice}`;
  return raggedMessage(where, original, Number(found), header);
}

/** The message for a row that has the wrong number of cells. */
export function raggedMessage(
  where: string,
  text: string,
  cells: number,
  { hasNames, names, delimiter }: Header,
): string {
  const ragged =
    cells > names.length
      ? `has more cells than the ${hasNames ? "header" : "first row"}'s ${names.length}`
      : `ends before column ${hasNames ? quoted(names[cells] ?? "") : cells + 1}`;
  return `${where} ${ragged}: ${quoted(text)}. If cells are not divided by ${quoted(delimiter)}, set ${optionName("delimiter")}.`;
}
