import { extname } from "node:path";
import { CAUSE_COLUMN, escapeCell, RaggedLineError } from "../engine/sources/rejects/bad-rows-format.js";
import { toCsvLine, toJson, toText } from "../model/values/row-text.js";
import type { InputError } from "../util/errors.js";
import { rowLine } from "./output.js";
import { printable } from "./terminal.js";

/**
 * The column for a bad row that could not be split into columns. No table has this column, so loading the file of bad
 * rows refuses the row again until someone corrects it.
 */
const TEXT_COLUMN = "_varve_text";

/** A row of a file, as `onBadRow` gets it: its values, or its text. */
type BadRow = Record<string, unknown> | string;

/** Returns a function that formats each bad row as CSV or JSON Lines, according to the file's extension. */
export function badRowFormatter(
  path: string,
  delimiter: string | undefined,
): (row: unknown, error: InputError) => string {
  const extension = extname(path).toLowerCase();
  const usual = { ".csv": ",", ".tsv": "\t" }[extension];
  const format = usual ? csvFormatter(delimiter ?? usual) : jsonLine;
  return (row, error) => format(typeof row === "string" ? row : withoutCause(row as object), error);
}

/** Removes the old cause from a row that was loaded from an earlier file of bad rows. */
function withoutCause(row: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(row).filter(([name]) => name !== CAUSE_COLUMN));
}

/** The brace that opens an object, and an old cause after it. */
const OPENING = new RegExp(String.raw`^\{\s*("${CAUSE_COLUMN}"\s*:\s*"(?:[^"\\]|\\.)*"\s*,?\s*)?`);

function jsonLine(row: BadRow, error: InputError): string {
  const cause = { [CAUSE_COLUMN]: error.detail };
  if (typeof row !== "string") return rowLine({ ...cause, ...row });
  if (!isJsonObject(row)) return rowLine({ ...cause, [TEXT_COLUMN]: row });
  // The text is kept, because parsing it would round its numbers. In valid JSON these characters are outside strings.
  const members = row.replace(OPENING, "").replace(/[\t\r\n]+/g, " ");
  return `${printable(toJson(cause).slice(0, -1) + (members.startsWith("}") ? "" : ",") + members)}\n`;
}

function isJsonObject(text: string): boolean {
  try {
    return text.startsWith("{") && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** The first row decides the header. A row with other columns is one cell of text, so that none of it is lost. */
function csvFormatter(delimiter: string): (row: BadRow, error: InputError) => string {
  let header: readonly string[] | undefined;
  const line = (cells: readonly (string | null)[]): string =>
    toCsvLine(
      cells.map((cell) => cell && escapeCell(cell)),
      delimiter,
    );
  return (row, error) => {
    const ragged = error instanceof RaggedLineError ? error : undefined;
    const skipped = ragged?.header[0] === CAUSE_COLUMN ? 1 : 0;
    const names = ragged?.header.slice(skipped) ?? (typeof row === "string" ? [TEXT_COLUMN] : Object.keys(row));
    const head = header ? "" : line([CAUSE_COLUMN, ...names]);
    header ??= names;
    const hasSameNames = names.length === header.length && new Set([...names, ...header]).size === new Set(names).size;
    let cells: (string | null)[] = [toText(row)];
    if (ragged && toJson(names) === toJson(header)) cells = ragged.cells.slice(skipped).map((cell) => cell || null);
    else if (typeof row !== "string" && hasSameNames)
      cells = header.map((name) => (row[name] === null ? null : toText(row[name])));
    return head + line([printable(error.detail), ...cells]);
  };
}
