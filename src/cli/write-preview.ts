import { formatName } from "../model/types/types.js";
import type { WritePreview } from "../table/preview-write.js";
import { jsonLine } from "./output.js";
import { byteSize, count, print, printLines } from "./terminal.js";

/** The number of files that are listed as text. With `--json`, all are listed. */
const MAX_FILES = 20;

/** Prints what a load would do, and then throws the error that it would stop at, if any. */
export async function printPreview(preview: WritePreview, json: boolean | undefined): Promise<void> {
  const { error } = preview;
  if (json) {
    const { message, file, line, row, column } = error ?? {};
    await print(jsonLine({ ...preview, error: error ? { message, file, line, row, column } : null }));
  } else await printLines(linesOf(preview));
  if (error) throw error;
}

function linesOf({ creates, schema, files, rowsInserted, rowsRejected, notes, error }: WritePreview): string[] {
  const columns = schema?.map(
    ({ name, type, required }) => `${formatName(name)} ${type}${required ? " not null" : ""}`,
  );
  const named = files.slice(0, MAX_FILES).map(({ name, bytes }) => `  ${name}${bytes ? ` (${byteSize(bytes)})` : ""}`);
  const rejected = rowsRejected > 0 ? ` and reject ${count(rowsRejected, "row")}` : "";
  return [
    ...(columns
      ? [`${creates ? "Would create the table with" : "The table would have"} the columns: ${columns.join(", ")}`]
      : []),
    ...notes,
    ...(files.length > 0 ? [`Would read ${count(files.length, "file")}:`, ...named] : []),
    ...(files.length > MAX_FILES ? [`  and ${count(files.length - MAX_FILES, "other")}`] : []),
    `${error ? "The load would fail" : `Would insert ${count(rowsInserted, "row")}${rejected}`}. Nothing was written.`,
  ];
}
