import stringWidth from "string-width";
import { toText } from "../model/values/row-text.js";
import { stylesFor } from "./colour.js";
import { print, printable } from "./terminal.js";

/** Columns are sized from this many rows, so that any number can stream. */
const SAMPLE_ROWS = 1000;
const NARROWEST = 8;
const GAP = "  ";
const NULL = "NULL";

/** Null stays apart from the text "NULL", so that it can look different. */
type Cell = string | null;

/** Prints rows in aligned columns. On a terminal, cells are cut to fit its width; in a pipe nothing is cut. */
export async function printGrid(
  names: readonly string[],
  rows: Iterable<Record<string, unknown>> | AsyncIterable<Record<string, unknown>>,
): Promise<void> {
  const fit = process.stdout.isTTY ? process.stdout.columns || Infinity : Infinity;
  const numeric = names.map(() => true);
  const { header, faint } = stylesFor(process.stdout);
  let pending: Cell[][] = [];
  let widths: number[] | undefined;

  const line = (cells: readonly Cell[], style: (text: string) => string = String): string => {
    const padded = cells.map((cell, index) => {
      const width = widths![index]!;
      const text = fit < Infinity && !numeric[index] ? cut(cell ?? NULL, width) : (cell ?? NULL);
      const padding = " ".repeat(Math.max(0, width - stringWidth(text)));
      const styled = cell === null ? faint(text) : style(text);
      return numeric[index] ? padding + styled : index < cells.length - 1 ? styled + padding : styled;
    });
    return `${padded.join(GAP)}\n`;
  };
  const flush = async (): Promise<void> => {
    let heading = "";
    if (!widths) {
      const titles = names.map(printable);
      const natural = titles.map((name, index) =>
        Math.max(stringWidth(name), ...pending.map((cells) => stringWidth(cells[index] ?? NULL))),
      );
      widths = narrow(natural, numeric, fit - GAP.length * (names.length - 1));
      const rules = widths.map((width) => "-".repeat(width));
      heading = line(titles, header) + line(rules);
    }
    await print(heading + pending.map((cells) => line(cells)).join(""));
    pending = [];
  };

  for await (const row of rows) {
    const cells = names.map((name, index) => {
      const value = row[name];
      if (value === undefined) return "";
      if (value === null) return null;
      const text = printable(toText(value));
      if (!widths && !/^-?\d+(\.\d+)?$/.test(text)) numeric[index] = false;
      return text;
    });
    if (pending.push(cells) >= SAMPLE_ROWS) await flush();
  }
  await flush();
}

/**
 * Narrows the columns to fit, the widest text columns first. A number is never cut, since it would read as another
 * number.
 */
function narrow(natural: readonly number[], numeric: readonly boolean[], room: number): number[] {
  const capped = (cap: number): number[] =>
    natural.map((width, index) => (numeric[index] ? width : Math.min(width, cap)));
  let cap = Math.min(room, Math.max(...natural));
  while (cap > NARROWEST && capped(cap).reduce((sum, width) => sum + width, 0) > room) cap--;
  return capped(Math.max(cap, NARROWEST));
}

const graphemes = new Intl.Segmenter();

function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = "";
  for (const { segment } of graphemes.segment(text)) {
    if (stringWidth(kept + segment) >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}
