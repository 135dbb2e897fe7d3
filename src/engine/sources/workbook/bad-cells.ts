import { InputError, quoted } from "../../../util/errors.js";
import type { InputFile } from "../file/file-bytes.js";
import { optionName, type ReadOptions } from "../file/file-options.js";
import type { Rejects } from "../file/file-reader.js";
import { cellName, type Cell } from "./sheet-rows.js";
import type { StagedSheet } from "./staged-sheet.js";

/** The first cell that has no usable value, if there is one. */
export function badCell(cells: readonly Cell[], nulls: ReadonlySet<string>): Cell | undefined {
  return cells.find(([, kind, text]) => kind === "fault" || (kind === "error" && !nulls.has(text)));
}

export function badCellMessage({ name }: InputFile, row: number, [column, kind, text]: Cell): string {
  const error = `has the error ${quoted(text)}. If it stands for null, name it with ${optionName("nullValue")}.`;
  return `Row ${row} of ${name}: cell ${cellName(column, row)} ${kind === "fault" ? text : error}`;
}

/** Sets aside each row that has a bad cell. One in the header or above it fails the load. */
export async function setAsideBadCells(
  file: InputFile,
  sheet: StagedSheet,
  header: { readonly names: readonly string[]; readonly rows: number },
  { nullValue = [] }: ReadOptions,
  { badRows, part }: Rejects,
): Promise<void> {
  const nulls = new Set([nullValue].flat());
  for await (const [row, cells] of sheet.rows()) {
    const bad = badCell(cells, nulls);
    if (!bad) continue;
    const [message, place] = [badCellMessage(file, row, bad), { file: file.name, row }];
    if (row <= header.rows) throw new InputError(message, place);
    // An empty cell in place of a fault would load as null from the file of bad rows.
    const texts = new Map(
      cells.map(([column, kind, text]) => [column - sheet.left, kind === "fault" ? "#VALUE!" : text]),
    );
    const entries = header.names.flatMap((name, index) =>
      name.trim() === "" && !texts.has(index)
        ? []
        : [[name || `column${index + 1}`, texts.get(index) ?? null] as const],
    );
    badRows.add(part, { ...place, message, original: () => Object.fromEntries(entries) });
  }
}
