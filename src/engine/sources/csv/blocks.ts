import type { Header } from "./header.js";

// Finds where the rows of CSV end, following the quotes as DuckDB does.

export const MAX_ROW_MIB = 16;
export const [LF, CR] = [10, 13];
const [SPACE, QUOTE] = [32, 34];

export type LineEnd = "\n" | "\r\n" | "\r";

export type CellLayout = Pick<Header, "delimiter" | "spaced" | "names">;

/** A part of a file that holds only complete rows. */
export interface CsvBlock {
  readonly bytes: Buffer;
  readonly ends: ReadonlySet<LineEnd>;
  /**
   * The offsets of the bytes that `regularCsv` removes or replaces: carriage returns, and spaces that follow a
   * delimiter. Bytes inside quotes are not listed.
   */
  readonly irregular: readonly number[];
  readonly hasRowsInCell: boolean;
}

const BYTE_ORDER_MARK = Buffer.from("\ufeff");
const MAX_ROW_BYTES = MAX_ROW_MIB * 2 ** 20;
const TOO_LONG = `is longer than ${MAX_ROW_MIB} MiB, or has a quote that is not closed`;
export const OPEN_QUOTE = "has a quote that is not closed where its cell ends";

/** Finds the complete rows at the start of `bytes`, which must begin at the start of a row. */
export function firstBlock(
  bytes: Buffer,
  layout: CellLayout,

  isLast: boolean,
): CsvBlock | { at: number; problem: string } {
  const ends = new Set<LineEnd>();
  const irregular: number[] = [];
  const { spaced, names } = layout;
  const delimiter = Buffer.from(layout.delimiter);
  let hasRowsInCell = false;
  let row = 0;
  const startsCell = (at: number): boolean =>
    at === row ||
    follows(bytes, at, delimiter) ||
    (at === BYTE_ORDER_MARK.length && follows(bytes, at, BYTE_ORDER_MARK));
  // Most files have neither quotes nor carriage returns, and then only a very long row needs a look at each byte.
  if (!spaced && bytes.length < MAX_ROW_BYTES && !bytes.includes(QUOTE) && !bytes.includes(CR)) {
    row = bytes.lastIndexOf(LF) + 1;
    if (row > 0) ends.add("\n");
    return { bytes: isLast ? bytes : bytes.subarray(0, row), ends, irregular, hasRowsInCell };
  }
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]!;
    if (byte > QUOTE) continue;
    if (byte === SPACE) {
      if (spaced && follows(bytes, at, delimiter)) irregular.push(at);
    } else if (byte === QUOTE && (startsCell(at) || (bytes[at - 1] === SPACE && startsCell(at - 1)))) {
      const opening = at;
      let breaks = 0;
      for (at++; at < bytes.length && (bytes[at] !== QUOTE || bytes[at + 1] === QUOTE); at++) {
        if (bytes[at] === QUOTE) at++;
        else if (bytes[at] === LF || bytes[at] === CR) breaks++;
      }
      if (breaks > 1 && !hasRowsInCell) {
        const lines = bytes
          .toString("utf8", opening, at)
          .split(/[\r\n]+/)
          .slice(1, -1);
        hasRowsInCell = lines.some((line) => line.split(layout.delimiter).length === names.length);
      }
      if (at === bytes.length && isLast) return { at: row, problem: OPEN_QUOTE };
      // DuckDB would join `"a" "b"` into `a b`.
      let after = at + 1;
      while (bytes[after] === SPACE && delimiter[0] !== SPACE) after++;
      if (bytes[after] === QUOTE) return { at: row, problem: OPEN_QUOTE };
    } else if (byte === LF || (byte === CR && (isLast || at + 1 < bytes.length))) {
      if (at - row > MAX_ROW_BYTES) return { at: row, problem: TOO_LONG };
      const end = byte === LF ? "\n" : bytes[at + 1] === LF ? "\r\n" : "\r";
      if (byte === CR) irregular.push(at);
      ends.add(end);
      row = at + end.length;
      at = row - 1;
    }
  }
  if (bytes.length - row > MAX_ROW_BYTES) return { at: row, problem: TOO_LONG };
  return { bytes: isLast ? bytes : bytes.subarray(0, row), ends, irregular, hasRowsInCell };
}

function follows(bytes: Buffer, at: number, mark: Buffer): boolean {
  for (let index = 0; index < mark.length; index++) if (bytes[at - mark.length + index] !== mark[index]) return false;
  return true;
}
