import { InputError } from "../../model/errors.js";
import type { Header } from "./csv-header.js";
import { bytesOf, failingAsRead, type LocalFile } from "./file-bytes.js";

// DuckDB's reader of CSV expects one kind of line end, and by default takes the first line break in the file for it,
// even one inside quotes. If that is the wrong kind, or a row is longer than its buffer, it can give too few rows and
// no error. So one pass over the bytes, which follows the quotes as DuckDB does, comes before any query.

export const MAX_ROW_MIB = 16;

export type LineEnd = "\n" | "\r\n" | "\r";

/** A CSV file whose rows all end in the same way. */
export interface CsvFile extends LocalFile {
  readonly lineEnd: LineEnd;
}

type Division = Pick<Header, "delimiter" | "spaced">;

/**
 * The file itself or, if it mixes kinds of line end or has a space after each delimiter, a copy that does not. What is
 * inside quotes stays as it is.
 */
export function regularCsv(file: LocalFile, division: Division): Promise<CsvFile> {
  return failingAsRead(file.name, file.scratch, async () => {
    const ends = new Set<LineEnd>();
    if (!division.spaced) {
      for await (const block of blocksOf(file, division)) for (const end of block.ends) ends.add(end);
      if (ends.size <= 1) return { ...file, lineEnd: [...ends][0] ?? "\n" };
    }
    return { ...file, ...(await file.scratch.copy(regularBytes(file, division))), lineEnd: "\n" };
  });
}

const [LF, CR, SPACE, QUOTE] = [10, 13, 32, 34];

async function* regularBytes(file: LocalFile, division: Division): AsyncGenerator<Uint8Array> {
  for await (const { bytes, irregular } of blocksOf(file, division)) {
    const result = Buffer.allocUnsafe(bytes.length);
    let [length, next] = [0, 0];
    for (let at = 0; at < bytes.length; at++) {
      if (at !== irregular[next]) result[length++] = bytes[at]!;
      else {
        next++;
        if (bytes[at] === CR && bytes[at + 1] !== LF) result[length++] = LF;
      }
    }
    yield result.subarray(0, length);
  }
}

/** Whole rows. */
interface Block {
  readonly bytes: Buffer;
  readonly ends: ReadonlySet<LineEnd>;
  /** The offsets, outside quotes, of carriage returns and of the spaces that belong to delimiters. */
  readonly irregular: readonly number[];
}

async function* blocksOf(file: LocalFile, { delimiter, spaced }: Division): AsyncGenerator<Block> {
  let offset = 0;
  let rest: Buffer = Buffer.alloc(0);
  const next = async (bytes: Buffer, isLast: boolean): Promise<Block> => {
    const block = scan(bytes, Buffer.from(delimiter), spaced, isLast);
    if ("problem" in block)
      throw new InputError(`Line ${await lineAt(file, offset + block.at)} of ${file.name} ${block.problem}.`);
    offset += block.bytes.length;
    rest = bytes.subarray(block.bytes.length);
    return block;
  };
  for await (const chunk of bytesOf(file)) {
    file.scratch.signal?.throwIfAborted();
    yield await next(Buffer.concat([rest, chunk as Buffer]), false);
  }
  yield await next(rest, true);
}

const BYTE_ORDER_MARK = Buffer.from("\ufeff");
const MAX_ROW_BYTES = MAX_ROW_MIB * 2 ** 20;
const TOO_LONG = `is longer than ${MAX_ROW_MIB} MiB, or has a quote that is not closed`;
export const OPEN_QUOTE = "has a quote that is not closed where its cell ends";

/** The whole rows at the start of the bytes, which start with a row. */
function scan(
  bytes: Buffer,
  delimiter: Buffer,
  spaced: boolean,
  isLast: boolean,
): Block | { at: number; problem: string } {
  const ends = new Set<LineEnd>();
  const irregular: number[] = [];
  let row = 0;
  const startsCell = (at: number): boolean =>
    at === row ||
    follows(bytes, at, delimiter) ||
    (at === BYTE_ORDER_MARK.length && follows(bytes, at, BYTE_ORDER_MARK));
  // Most files have neither quotes nor carriage returns, and then only a very long row needs a look at each byte.
  if (!spaced && bytes.length < MAX_ROW_BYTES && !bytes.includes(QUOTE) && !bytes.includes(CR)) {
    row = bytes.lastIndexOf(LF) + 1;
    if (row > 0) ends.add("\n");
    return { bytes: isLast ? bytes : bytes.subarray(0, row), ends, irregular };
  }
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]!;
    if (byte > QUOTE) continue;
    if (byte === SPACE) {
      if (spaced && follows(bytes, at, delimiter)) irregular.push(at);
    } else if (byte === QUOTE && (startsCell(at) || (bytes[at - 1] === SPACE && startsCell(at - 1)))) {
      at = closingQuote(bytes, at);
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
  return { bytes: isLast ? bytes : bytes.subarray(0, row), ends, irregular };
}

function follows(bytes: Buffer, at: number, mark: Buffer): boolean {
  for (let index = 0; index < mark.length; index++) if (bytes[at - mark.length + index] !== mark[index]) return false;
  return true;
}

/** The offset of the quote that closes the one at `opening`, or else the length of the bytes. */
function closingQuote(bytes: Buffer, opening: number): number {
  for (let at = opening + 1; at < bytes.length; at++) {
    if (bytes[at] === QUOTE && bytes[++at] !== QUOTE) return at - 1;
  }
  return bytes.length;
}

/** The number of the line that starts at this offset. */
async function lineAt(file: LocalFile, offset: number): Promise<number> {
  let [line, position, previous] = [1, 0, 0];
  for await (const chunk of bytesOf(file) as AsyncIterable<Buffer>) {
    for (const byte of chunk) {
      if (position++ === offset) return line;
      if (byte === CR || (byte === LF && previous !== CR)) line++;
      previous = byte;
    }
  }
  return line;
}
