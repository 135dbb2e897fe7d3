import { formatName } from "../model/types/types.js";
import type { WritePreview } from "../table/preview-write.js";
import { jsonLine } from "./output.js";
import { byteSize, count, print, printable } from "./terminal.js";

/** The JSON has them all. */
const MAX_FILES = 20;

/** Prints what a load would do, and then throws the error that it would stop at, if any. */
export async function printPreview(preview: WritePreview, json: boolean | undefined): Promise<void> {
  const { fault } = preview;
  if (json) {
    const { message, file, line, row, column } = fault ?? {};
    await print(jsonLine({ ...preview, fault: fault ? { message, file, line, row, column } : null }));
  } else
    await print(
      linesOf(preview)
        .map((line) => `${printable(line)}\n`)
        .join(""),
    );
  if (fault) throw fault;
}

function linesOf({ creates, schema, files, rowsInserted, rowsRejected, notes, fault }: WritePreview): string[] {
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
    `${fault ? "The load would fail" : `Would insert ${count(rowsInserted, "row")}${rejected}`}. Nothing was written.`,
  ];
}
