// For a write that sets bad rows aside. DuckDB cannot say which line a row is on, and stops at a row that has the wrong
// number of cells. So it reads a copy that has only the well-formed rows, each with its line number in an extra cell.
import { isUtf8 } from "node:buffer";
import { InputError } from "../../../util/errors.js";
import { withReadErrors, wrongEncoding } from "../file/file-bytes.js";
import type { Fault } from "../rejects/fault-log.js";
import { OPEN_QUOTE } from "./blocks.js";
import { raggedMessage } from "./faults.js";
import { closingQuote, type Header } from "./header.js";
import { blocksOf, type CsvFile } from "./lines.js";

/** `names` are the columns that the cells fill. The copy has no header. */
export function numberedCsv(
  file: CsvFile,
  header: Header,
  names: readonly string[],
  setAside: (fault: Fault) => void,
): Promise<CsvFile> {
  const { delimiter } = header;
  const { name } = file;
  let hasRowsInCell = false;
  const refuse = (line: number, text: string, problem: (where: string) => string): void => {
    const message = problem(`Line ${line} of ${name}`);
    const ragged = { header: names, cells: cellsOf(text, delimiter) };
    setAside({ file: name, line, message, original: () => text, ragged });
  };
  async function* copy(): AsyncGenerator<string> {
    let next = 1;
    for await (const { bytes } of blocksOf(file, { ...header, spaced: false })) {
      if (!isUtf8(bytes)) throw new InputError(wrongEncoding(name));
      const block = next === 1 ? bytes.toString().replace(/^\ufeff/, "") : bytes.toString();
      let kept = "";
      for (const { text, cells, hasStrayQuote } of rowsOf(block, delimiter)) {
        const line = next;
        const isMultiline = /[\r\n]/.test(text);
        next += isMultiline ? text.split(/\r\n|\r|\n/).length : 1;
        if (line <= header.lines) continue;
        // Such a quote has swallowed the lines after it, and nothing shows where those rows start.
        if (hasStrayQuote && isMultiline) throw new InputError(`Line ${line} of ${name} ${OPEN_QUOTE}.`);
        // As in DuckDB, a row may end in extra delimiters.
        const fits = cells.length >= names.length && cells.slice(names.length).every((cell) => cell === "");
        if (hasStrayQuote) refuse(line, text, (where) => `${where} ${OPEN_QUOTE}.`);
        else if (fits) kept += `"${file.rowOfLine?.(line) ?? line}"${delimiter}${text}\n`;
        else if (cells.join("").trim() !== "")
          refuse(line, text, (where) => raggedMessage(where, text, cells.length, header));
        hasRowsInCell ||= isMultiline;
      }
      yield kept;
    }
  }
  return withReadErrors(name, file.scratch, async () => {
    const stored = await file.scratch.copy(copy());
    return { ...file, ...stored, lineEnd: "\n", hasRowsInCell };
  });
}

interface Row {
  readonly text: string;
  /** As they are written, with their quotes. */
  readonly cells: readonly string[];
  /** Whether a cell goes on after its closing quote. */
  readonly hasStrayQuote: boolean;
}

/** Divides whole rows as DuckDB would. */
function* rowsOf(block: string, delimiter: string): Generator<Row> {
  const cellEnd = new RegExp(`[\\r\\n\\u{${delimiter.codePointAt(0)!.toString(16)}}]`, "gu");
  for (let at = 0; at < block.length; at += block.startsWith("\r\n", at) ? 2 : 1) {
    const [start, cells] = [at, [] as string[]];
    let hasStrayQuote = false;
    for (; ; at += delimiter.length) {
      const cellStart = at;
      const opening = block[at] === " " && delimiter !== " " ? at + 1 : at;
      const unquoted = block[opening] === '"' ? closingQuote(block, opening) + 1 || block.length : at;
      cellEnd.lastIndex = unquoted;
      at = cellEnd.exec(block)?.index ?? block.length;
      hasStrayQuote ||= unquoted > cellStart && /[^ ]/.test(block.slice(unquoted, at));
      cells.push(block.slice(cellStart, at));
      if (!block.startsWith(delimiter, at)) break;
    }
    yield { text: block.slice(start, at), cells, hasStrayQuote };
  }
}

function cellsOf(text: string, delimiter: string): string[] {
  const [row] = rowsOf(text, delimiter);
  return row!.cells.map((cell) => (/^ ?".*" *$/s.test(cell) ? cell.trim().slice(1, -1).replaceAll('""', '"') : cell));
}
