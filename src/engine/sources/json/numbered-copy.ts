// For a write that sets bad rows aside. DuckDB cannot say which line an object is on, and stops at a line that is not
// JSON. So it reads a copy that has each line as a string, beside its number, and judges that string in SQL.
import { bytesOf, decode, withReadErrors, type InputFile } from "../file/file-bytes.js";
import { FINGERPRINT } from "../file/file-reader.js";
import { pathList } from "../../sql/sql-text.js";

/** Twice the limit on an object, since escaping can double its size. */
const MAX_LINE_BYTES = 2 ** 25;

/** A query for each line that is not blank, as `json`, with its number for a fingerprint. */
export async function numberedLines(file: InputFile): Promise<string> {
  const { path } = await withReadErrors(file.name, file.scratch, () => file.scratch.copy(numbered(file)));
  return `SELECT json, line AS ${FINGERPRINT} FROM ${readCopy(path, "line: 'BIGINT', json: 'VARCHAR'")}`;
}

/** SQL for the rows of a copy in JSON Lines that has the text of each object as a string. */
export function readCopy(path: string, columns: string): string {
  const options = [
    `columns = {${columns}}, format = 'newline_delimited', compression = 'none'`,
    `hive_partitioning = false, maximum_object_size = ${MAX_LINE_BYTES}`,
  ];
  return `read_json(${pathList([path])}, ${options.join(", ")})`;
}

async function* numbered(file: InputFile): AsyncGenerator<string> {
  let [line, rest] = [0, ""];
  const wrap = (text: string): string => {
    line++;
    const json = text.trim();
    return json === "" ? "" : `${JSON.stringify({ line, json })}\n`;
  };
  for await (const text of decode(bytesOf(file), new TextDecoder("utf-8", { fatal: true }))) {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    yield lines.map(wrap).join("");
  }
  yield wrap(rest);
}
