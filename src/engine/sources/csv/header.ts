import type { Schema } from "../../../model/types/types.js";
import { sumBy } from "../../../util/collections.js";
import type { InputFile } from "../file/file-bytes.js";
import type { ReadOptions } from "../file/file-options.js";

type FileStart = Pick<InputFile, "format" | "head" | "isWhole">;

/** Where a CSV file's rows start, and how they are divided. */
export interface Header {
  readonly delimiter: string;
  /** Whether each delimiter is followed by a space, which is not part of the next cell. */
  readonly spaced: boolean;
  readonly hasNames: boolean;
  /** The cells of the header or, in a file that has none, of the first row. */
  readonly names: readonly string[];
  /** The size of the header and everything above it, in rows (blank ones included) and in lines. */
  readonly rows: number;
  readonly lines: number;
  /** The lines above the header, or 0 if they are all empty. */
  readonly titleLines: number;
  /** The mean number of characters in the first rows. */
  readonly rowLength: number;
}

/**
 * Finds the delimiter and header by trying each delimiter on the first rows. Matching the table's column names counts
 * most.
 */
export function findHeader(file: FileStart, { delimiter: given, header }: ReadOptions, schema: Schema): Header {
  const usual = file.format === "tsv" ? "\t" : ",";
  const start = file.head.split(LINE_BREAK, SAMPLE_ROWS).join("\n");
  const delimiters = given
    ? [given]
    : [...new Set([usual, ...[",", ";", "\t", "|"].filter((mark) => start.includes(mark))])];
  const known = new Set(schema.map(({ name }) => name.toLowerCase()));
  const candidates: { header: Header; scores: number[] }[] = [];
  for (const delimiter of delimiters) {
    const rows = firstRows(file, delimiter);
    const first = Math.max(
      rows.findIndex((row) => filled(row) > 0),
      0,
    );
    for (const index of new Set([first, (header === false ? undefined : belowTitle(rows)) ?? first])) {
      const names = rows[index] ?? [""];
      const below = rows.slice(index + 1).filter((row) => filled(row) > 0);
      const even = below.filter((row) => row.length === names.length).length >= below.length / 2;
      const matched = names.filter((name) => known.has(name.trim().toLowerCase())).length;
      const several = filled(names) > 1;
      if (index !== first && !even) continue;
      // A file is `spaced` if every cell but the first starts with a space. Cells that are empty or quoted may lack the
      // space. Rows with the wrong number of cells are ignored here, since they are bad rows anyway.
      const spaced =
        !given &&
        several &&
        names[1]!.startsWith(" ") &&
        below.some((row) => row.slice(1).some((cell) => cell.startsWith(" "))) &&
        [names, ...below.filter((row) => row.length >= names.length && filled(row) <= names.length)].every((row) =>
          row.slice(1).every((cell) => /^$|^ |["\n]/.test(cell) || cell.includes(delimiter)),
        );
      const above = rows.slice(0, header === false ? index : index + 1);
      candidates.push({
        header: {
          delimiter,
          spaced,
          hasNames: header !== false,
          names,
          rows: above.length,
          rowLength: rows.join().length / rows.length || 1,
          titleLines: index === first ? 0 : linesOf(rows.slice(0, index)),
          lines: linesOf(above),
        },
        scores: [matched, Number(several && even), Number(several), -index, filled(names)],
      });
    }
  }
  return candidates.sort((a, b) => b.scores.map((score, at) => score - a.scores[at]!).find(Boolean) ?? 0)[0]!.header;
}

const SAMPLE_ROWS = 50;

type Row = readonly string[];

const LINE_BREAK = /\r\n|\n|\r/;

const linesOf = (rows: readonly Row[]): number => sumBy(rows, (row) => row.join(",").split(LINE_BREAK).length);

const filled = (row: Row): number => row.filter((cell) => cell.trim() !== "").length;

/** The first rows, blank ones too, divided as DuckDB would divide them. A row that the head cuts short is left out. */
function firstRows({ head, isWhole }: FileStart, delimiter: string): Row[] {
  const cellEnd = new RegExp(`[\\r\\n\\u{${delimiter.codePointAt(0)!.toString(16)}}]`, "gu");
  const rows: Row[] = [];
  let cells: string[] = [];
  for (let at = 0; rows.length < SAMPLE_ROWS && (at < head.length || cells.length > 0);) {
    const opening = head[at] === " " && delimiter !== " " ? at + 1 : at;
    const closing = head[opening] === '"' ? closingQuote(head, opening) : -1;
    if (head[opening] === '"' && closing < 0 && !isWhole && rows.length > 0) break;
    const start = (cellEnd.lastIndex = closing < 0 ? at : closing + 1);
    at = cellEnd.exec(head)?.index ?? head.length;
    const plain = head.slice(start, at);
    cells.push(closing < 0 ? plain : head.slice(opening + 1, closing).replaceAll('""', '"') + plain.trimEnd());
    if (head.startsWith(delimiter, at)) at += delimiter.length;
    else {
      if (at < head.length || isWhole || rows.length === 0) rows.push(cells);
      cells = [];
      at += head.startsWith("\r\n", at) ? 2 : 1;
    }
  }
  return rows;
}

export function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

/**
 * The index of the header row, if a title seems to come before it. A title's rows are single cells or start with `#`,
 * or else are narrower than the header and end in an empty row. No name in the header may look like a number or a date.
 */
function belowTitle(rows: readonly Row[]): number | undefined {
  const widest = Math.max(...rows.map(filled));
  const underNotes = rows.findIndex((row) => filled(row) > 1 && !row[0]!.startsWith("#"));
  const underGap = rows.findIndex((row) => filled(row) === widest);
  const index = underGap > 0 && filled(rows[underGap - 1]!) === 0 ? underGap : underNotes;
  const isValue = (name: string): boolean => /^[\d\s.,:/+-]*\d$/.test(name.trim());
  // A row such as `,total` right above the others is a header whose first column has no name, as pandas writes it.
  const above = rows[index - 1] ?? [];
  if (filled(above) > 0 && above[0]!.trim() === "") return undefined;
  return index > 0 && index < rows.length - 1 && !rows[index]!.some(isValue) ? index : undefined;
}
