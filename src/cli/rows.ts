import { Option, type Command } from "commander";
import type { WorkOptions } from "../table/shared/options.js";
import type { RowStream } from "../table/run/row-stream.js";
import { exportTo, type AnyExportOptions } from "../table/run/export-to.js";
import { FOLDER_FORMATS } from "../engine/export/options.js";
import { InputError } from "../util/errors.js";
import { commaList, unquote, type Flags } from "./arguments.js";
import { printGrid } from "./grid.js";
import { jsonLine, rowLine } from "./output.js";
import { count, interruption, print, printable, withProgress } from "./terminal.js";

export interface RowFlags extends Flags, Omit<AnyExportOptions, "storage"> {
  readonly count?: boolean;
  readonly output?: string;
}

export function withRowOutput(command: Command): Command {
  return command
    .addOption(new Option("--count", "print only the number of rows").conflicts("output"))
    .optionsGroup("Exporting:")
    .option(
      "--output <file>",
      "a .parquet, .csv, .tsv, .json, .jsonl, .xlsx or .csv.gz file, or a folder/, in any store",
    )
    .addOption(
      new Option("--file-format <format>", "the format, if the file's extension does not show it").choices([
        ...FOLDER_FORMATS,
        "xlsx",
      ]),
    )
    .option("--partition-by <columns>", "write a folder, with a key=value folder for each value", commaList)
    .option("--gzip", "compress the text files of a folder")
    .option("--overwrite", "replace an earlier export in the folder")
    .option("--sheet <name>", "the name of a workbook's sheet")
    .option("--inexact-as-text", "in a workbook, write as text the numbers and dates that a cell would change")
    .option("--escape-formulas", "in CSV for a spreadsheet, put an apostrophe before text that starts with = + - or @")
    .optionsGroup("Options:");
}

/** Prints, counts or exports rows as the flags say, and gives back the stream that it opened. */
export async function printRows<Rows extends RowStream<Record<string, unknown>>>(
  open: (work: WorkOptions) => Rows,
  flags: RowFlags,
): Promise<Rows> {
  const { output, json, fileFormat, gzip, overwrite, sheet, inexactAsText, escapeFormulas } = flags;
  const options = { fileFormat, partitionBy: flags.partitionBy?.map(unquote), gzip, overwrite, sheet, inexactAsText };
  // `--escape-formulas` is not checked, because release 0.1 accepted it without `--output`.
  if (output === undefined && Object.values(options).some((value) => value !== undefined))
    throw new InputError("The flags for exporting need --output.");
  if (output !== undefined) {
    const [rows, written] = await withProgress(async (work) => {
      const opened = open(work);
      return [opened, await exportTo(opened, output, { ...options, escapeFormulas })] as const;
    });
    await print(
      json ? jsonLine({ file: output, rows: written }) : `Wrote ${count(written, "row")} to ${printable(output)}.\n`,
    );
    return rows;
  }
  const rows = open({ signal: interruption });
  if (flags.count) await print(json ? jsonLine({ count: await rows.count() }) : `${await rows.count()}\n`);
  else await (json ? printJsonLines(rows) : printGrid(await rows.columns(), rows));
  return rows;
}

/** Prints rows as JSON Lines. Lines are written in blocks, but a line is never held back to wait for further rows. */
export async function printJsonLines(rows: AsyncIterable<object>): Promise<void> {
  let text = "";
  const flush = (): Promise<void> => {
    const block = text;
    text = "";
    return print(block);
  };
  for await (const row of rows) {
    if (text === "") setImmediate(() => void flush().catch(() => undefined));
    text += rowLine(row);
    if (text.length >= 65_536) await flush();
  }
  await flush();
}
