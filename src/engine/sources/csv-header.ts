import type { Schema } from "../../model/types.js";
import type { Session } from "../engine.js";
import { pathList, textLiteral } from "../sql-text.js";
import type { LocalFile } from "./file-bytes.js";

/** Where a CSV file's rows start, and how they are divided. */
export interface Header {
  readonly delimiter: string;
  /** Each delimiter has a space after it, which is no part of the next cell. */
  readonly spaced: boolean;
  readonly names: readonly string[];
  /** The header and what is above it, counted in rows, blank ones too, and in lines. */
  readonly rows: number;
  readonly lines: number;
}

export const MAX_ROW_MIB = 16;

/** SQL for the cells as text, in columns `c0`, `c1` and so on. Nothing is left to DuckDB's sniffer. */
export function readCsv({ path, gzipped }: LocalFile, delimiter: string, width: number, ...options: string[]): string {
  const columns = Array.from({ length: width }, (_, index) => `c${index}: 'VARCHAR'`);
  const bytes = MAX_ROW_MIB * 2 ** 20;
  return `read_csv(${[
    pathList([path]),
    `columns = {${columns.join(", ")}}, delim = ${textLiteral(delimiter)}, compression = '${gzipped ? "gzip" : "none"}'`,
    `auto_detect = false, header = false, hive_partitioning = false, quote = '"', escape = '"', allow_quoted_nulls = false`,
    `max_line_size = ${bytes}, buffer_size = ${bytes}`,
    ...options,
  ].join(", ")})`;
}

/** Tries each delimiter on the first rows. The table's names, where there is a table, count for most. */
export async function findHeader(
  session: Session,
  file: LocalFile,
  given: string | undefined,
  schema: Schema,
): Promise<Header> {
  const usual = file.format === "tsv" ? "\t" : ",";
  const lines = file.head.split(LINE_BREAK);
  const start = lines.slice(0, SAMPLE_ROWS).join("\n");
  const delimiters = given
    ? [given]
    : [...new Set([usual, ...[",", ";", "\t", "|"].filter((mark) => start.includes(mark))])];
  const known = new Set(schema.map(({ name }) => name.toLowerCase()));
  const candidates: { header: Header; merits: number[] }[] = [];
  for (const delimiter of delimiters) {
    const rows = await firstRows(session, file, delimiter, lines);
    const first = Math.max(
      rows.findIndex((row) => filled(row) > 0),
      0,
    );
    for (const index of new Set([first, belowTitle(rows) ?? first])) {
      const names = rows[index] ?? [""];
      const below = rows.slice(index + 1).filter((row) => filled(row) > 0);
      const even = below.filter((row) => row.length === names.length).length >= below.length / 2;
      const matched = names.filter((name) => known.has(name.trim().toLowerCase())).length;
      const several = filled(names) > 1;
      if (index !== first && !even) continue;
      // Cells that are empty or had to be quoted may lack the space.
      const spaced =
        !given &&
        several &&
        names[1]!.startsWith(" ") &&
        below.some((row) => row.slice(1).some((cell) => cell.startsWith(" "))) &&
        [names, ...below].every((row) =>
          row.slice(1).every((cell) => /^$|^ |["\n]/.test(cell) || cell.includes(delimiter)),
        );
      candidates.push({
        header: {
          delimiter,
          spaced,
          names,
          rows: index + 1,
          lines: rows.slice(0, index + 1).reduce((sum, row) => sum + linesIn(row), 0),
        },
        merits: [matched, Number(several && even), Number(several), -index, filled(names)],
      });
    }
  }
  return candidates.sort((a, b) => b.merits.map((merit, at) => merit - a.merits[at]!).find(Boolean) ?? 0)[0]!.header;
}

const SAMPLE_ROWS = 50;

type Row = readonly string[];

const LINE_BREAK = /\r\n|\n|\r/;

const linesIn = (row: Row): number => row.join(",").split(LINE_BREAK).length;

const filled = (row: Row): number => row.filter((cell) => cell.trim() !== "").length;

async function firstRows(
  session: Session,
  file: LocalFile,
  delimiter: string,
  lines: readonly string[],
): Promise<Row[]> {
  // A header's cells can have line breaks, so it can be wider than any one line.
  const widths = lines.slice(0, SAMPLE_ROWS).map((line) => line.split(delimiter).length);
  const width = Math.min(Math.max(...widths) * 2 + SAMPLE_ROWS, 20_000);
  // With a null string that no cell has, only the padding is null.
  const lenient = "null_padding = true, strict_mode = false, ignore_errors = true, parallel = false, nullstr = chr(1)";
  const rows = await session.json(`FROM ${readCsv(file, delimiter, width, lenient)} LIMIT ${SAMPLE_ROWS}`);
  // DuckDB leaves blank lines out of the rows that it gives, but counts them among those that it skips.
  const all: Row[] = [];
  let line = 0;
  for (const row of rows.map((cells) => Object.values(cells).filter((cell) => typeof cell === "string"))) {
    for (; lines[line] === ""; line++) all.push([""]);
    all.push(row);
    line += linesIn(row);
  }
  return all;
}

/**
 * The header under a title, if the rows look like that. A title's rows are single cells or start with `#`, or else are
 * narrower than the header and end in an empty row. No name in the header is a number or a date, as values would be.
 */
function belowTitle(rows: readonly Row[]): number | undefined {
  const widest = Math.max(...rows.map(filled));
  const underNotes = rows.findIndex((row) => filled(row) > 1 && !row[0]!.startsWith("#"));
  const underGap = rows.findIndex((row) => filled(row) === widest);
  const index = underGap > 0 && filled(rows[underGap - 1]!) === 0 ? underGap : underNotes;
  const isValue = (name: string): boolean => /^[\d\s.,:/+-]*\d$/.test(name.trim());
  return index > 0 && index < rows.length - 1 && !rows[index]!.some(isValue) ? index : undefined;
}
