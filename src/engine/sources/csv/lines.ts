import { InputError } from "../../../util/errors.js";
import { CR, firstBlock, LF, type CsvBlock, type CellLayout, type LineEnd } from "./blocks.js";
import { bytesOf, withReadErrors, type InputFile } from "../file/file-bytes.js";

// DuckDB's CSV reader expects all rows to have the same line ending. By default it takes that from the first line break
// in the file, even one inside quotes. If it guesses wrong, or if a row is longer than its buffer, it can return too
// few rows without an error. So before any query, Varve reads the file once, following the quotes as DuckDB does.

/** A CSV file whose rows all end in the same way. */
export interface CsvFile extends InputFile {
  readonly lineEnd: LineEnd;
  /** A cell has lines in it that look like rows, so a thread that starts in the middle of the file could be misled. */
  readonly hasRowsInCell: boolean;
}

/**
 * The file itself or, if it mixes kinds of line end or has a space after each delimiter, a copy that does not. What is
 * inside quotes stays as it is.
 */
export function regularCsv(file: InputFile, layout: CellLayout): Promise<CsvFile> {
  return withReadErrors(file.name, file.scratch, async () => {
    const ends = new Set<LineEnd>();
    let hasRowsInCell = false;
    for await (const block of blocksOf(file, layout)) {
      for (const end of block.ends) ends.add(end);
      hasRowsInCell ||= block.hasRowsInCell;
    }
    if (ends.size <= 1 && !layout.spaced) return { ...file, lineEnd: [...ends][0] ?? "\n", hasRowsInCell };
    return { ...file, ...(await file.scratch.copy(regularBytes(file, layout))), lineEnd: "\n", hasRowsInCell };
  });
}

async function* regularBytes(file: InputFile, layout: CellLayout): AsyncGenerator<Uint8Array> {
  for await (const { bytes, irregular } of blocksOf(file, layout)) {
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

export async function* blocksOf(file: InputFile, layout: CellLayout): AsyncGenerator<CsvBlock> {
  let offset = 0;
  let rest: Buffer = Buffer.alloc(0);
  const next = async (bytes: Buffer, isLast: boolean): Promise<CsvBlock> => {
    const block = firstBlock(bytes, layout, isLast);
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

/** The number of the line that starts at this offset. */
async function lineAt(file: InputFile, offset: number): Promise<number> {
  let [line, position, previous] = [1 + (file.linesBefore ?? 0), 0, 0];
  for await (const chunk of bytesOf(file) as AsyncIterable<Buffer>) {
    for (const byte of chunk) {
      if (position++ === offset) return line;
      if (byte === CR || (byte === LF && previous !== CR)) line++;
      previous = byte;
    }
  }
  return line;
}
