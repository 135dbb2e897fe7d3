import { Option, type Command } from "commander";
import { FILE_FORMATS, type FileOptions, type ReadOptions } from "../../engine/sources/file/file-options.js";
import { InputError } from "../../util/errors.js";
import { repeated, single } from "../arguments.js";

export type FileFlags = ReadOptions & Pick<FileOptions, "glob" | "onlyNew" | "record" | "reload">;

/** Adds the files to read, and the flags that say how. */
export function withFiles(command: Command): Command {
  return command
    .argument(
      "<files...>",
      "files, folders or URLs of Parquet, CSV, TSV, JSON, JSON Lines or .xlsx; - is standard input",
    )
    .optionsGroup("Reading files:")
    .option("--glob <pattern>", "which files of a folder to read, such as '*.csv' or '2024/**'", single)
    .option("--only-new", "take only the files that the table has not loaded yet, and remember them")
    .option(
      "--record <name>",
      "with --only-new: which of the table's records of loaded files to use (default: default)",
    )
    .option("--reload", "with --only-new: take the files even if they were loaded before")
    .addOption(
      new Option("--file-format <format>", "the format, if the file's extension does not show it").choices(
        FILE_FORMATS,
      ),
    )
    .option("--delimiter <character>", "the character between cells (default: detected from the first rows)", (text) =>
      /^(\\t|tab)$/i.test(text) ? "\t" : text,
    )
    .option("--header", "the first row names the columns, even if it looks like values")
    .option("--no-header", "the files have no header row, so the cells fill the table's columns in order")
    .option("--sheet <name>", "the sheet of a workbook (default: the only one with data)")
    .option("--encoding <name>", "such as windows-1252 or utf-16 (default: utf-8)")
    .option("--date-format <format>", "such as DD/MM/YYYY or %m/%d/%y")
    .addOption(new Option("--decimal <mark>", "the decimal separator").choices([".", ","]))
    .option("--null-value <text>", "a cell that stands for null, such as NA; can be repeated", repeated)
    .optionsGroup("Options:");
}

/** The source that the arguments describe, and the command's other flags. */
export function takeFiles<Flags extends FileFlags>(
  files: readonly string[],
  flags: Flags,
): [FileOptions, Omit<Flags, keyof FileFlags>] {
  const {
    glob,
    fileFormat,
    delimiter,
    header,
    sheet,
    encoding,
    dateFormat,
    decimal,
    nullValue,
    onlyNew,
    record,
    reload,
    ...others
  } = flags;
  const reading = { fileFormat, delimiter, header, sheet, encoding, dateFormat, decimal, nullValue };
  if (files.indexOf("-") !== files.lastIndexOf("-")) throw new InputError("Standard input can be read only once.");
  const file = files.map((path) => (path === "-" ? process.stdin : path));
  return [{ file, glob, ...reading, onlyNew, record, reload }, others];
}
